"""Asks for the name under which a preset or a template is saved."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QLineEdit, QWidget

from metabodesk.core.errors import MetaboDeskError
from metabodesk.gui.widgets.basic import Dialog, label, styled


def ask_for_name(
    parent: QWidget,
    noun: str,
    explanation: str,
    path_of: Callable[[str], Path],
    save: Callable[[str], object],
) -> None:
    name, remark = QLineEdit(placeholderText="Name"), label(role="muted", wrap=True)

    def check() -> None:
        try:
            taken = path_of(name.text().strip()).exists()
        except MetaboDeskError as error:
            styled(remark, "muted").setText(str(error))
            opened.accept_button.setEnabled(False)
        else:
            styled(remark, "warn").setText(f"This replaces your {noun} of that name." * taken)
            opened.accept_button.setEnabled(True)

    title, parts = f"Save as {noun.title()}", (label(explanation), name, remark)
    opened = Dialog(parent, title, "Save", lambda: save(name.text().strip()), *parts)
    name.textChanged.connect(check)
    check()
    name.setFocus()
