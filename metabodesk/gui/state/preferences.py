"""What the program remembers of a user's choices."""

from PySide6.QtCore import QSettings


def settings() -> QSettings:
    """The user's preferences, in a plain file rather than the Windows registry."""
    scope = QSettings.Scope.UserScope
    return QSettings(QSettings.Format.IniFormat, scope, "MetaboDesk", "MetaboDesk")
