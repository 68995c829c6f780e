"""The light and dark themes."""

from functools import cache, lru_cache
from string import Template
from typing import cast

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QIcon, QPalette
from PySide6.QtWidgets import QApplication

from metabodesk.charts.palette import ROLES, resolve
from metabodesk.core.resources import RESOURCES
from metabodesk.gui.state.preferences import settings

_Role = QPalette.ColorRole
_PALETTE = {
    "paper": (_Role.Base, _Role.Button, _Role.ToolTipBase, _Role.Light),
    "ground": (_Role.Window,),
    "ink": (_Role.Text, _Role.WindowText, _Role.ButtonText, _Role.HighlightedText),
    "muted": (_Role.PlaceholderText,),
    "shade": (_Role.AlternateBase, _Role.Midlight),
    "line": (_Role.Mid, _Role.Dark),
    "tint": (_Role.Highlight,),
    "accent": (_Role.Link, _Role.Accent),
}


@cache  # every painted cell asks
def is_dark() -> bool:
    return QApplication.palette().color(_Role.Base).lightness() < 128


def colour(name: str, opacity: float = 1.0) -> QColor:
    """Shared, so not to be changed."""
    return _colour(name, opacity, is_dark())


@lru_cache(maxsize=1024)
def _colour(name: str, opacity: float, dark: bool) -> QColor:
    found = QColor(resolve(name, dark))
    found.setAlphaF(opacity)
    return found


def icon(name: str) -> QIcon:
    return QIcon(str(RESOURCES / "icons" / f"{name}.svg"))


def apply_theme(dark: bool | None = None) -> None:
    """Without an argument: as the user last chose, else as the system is."""
    app = cast(QApplication, QApplication.instance())
    if dark is None:
        system = app.styleHints().colorScheme() == Qt.ColorScheme.Dark
        dark = bool(settings().value("dark", system, bool))
    colours = {role: resolve(role, dark) for role in ROLES}
    palette = QPalette(QColor(colours["paper"]), QColor(colours["ground"]))
    for name, roles in _PALETTE.items():
        for role in roles:
            palette.setColor(role, QColor(colours[name]))
    for role in _PALETTE["ink"]:
        palette.setColor(QPalette.ColorGroup.Disabled, role, QColor(colours["faint"]))
    if not app.styleSheet():
        app.setStyle("Fusion")
    app.setPalette(palette)
    is_dark.cache_clear()
    sheet = Template((RESOURCES / "window.qss").read_text("utf-8"))
    app.setStyleSheet(sheet.substitute(colours, icons=(RESOURCES / "icons").as_posix()))
