"""The way on from a panel that has nothing to show."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QBoxLayout, QMenu, QPushButton

from metabodesk.core.analysis import Analysis
from metabodesk.core.requirements import ORDER
from metabodesk.gui.method_menus import fill
from metabodesk.gui.widgets import button, column, label, menu_button, row

_SHEET, _COLUMN = ("Add a sample sheet…", "add_sheet"), "Choose a column…"
# Words in a message about what the study lacks, and the commands that supply it.
_REMEDIES = {
    ORDER.remedy: (_SHEET, (_COLUMN, "use_as_order"), ("Use the table's order", "row_order")),
    "No groups": (_SHEET, (_COLUMN, "use_column"), ("Cut from the names…", "cut_names")),
    "Samples table": (_SHEET, ("Edit the samples", "show_samples")),
}


def remedies(message: str, run: Callable[[str], None]) -> list[QPushButton]:
    found = next((commands for words, commands in _REMEDIES.items() if words in message), ())
    return [button(text, partial(run, command)) for text, command in found]


def invitation(kinds: Sequence[type[Analysis]], add: Callable[[Analysis], None]) -> QBoxLayout:
    """The first kind is the usual one: it gets a sentence and the button."""
    usual, *others = kinds
    lines = label(usual.title, "strong"), label(usual.description(brief=True), "muted", wrap=True)
    for line in lines:
        line.setAlignment(Qt.AlignmentFlag.AlignCenter)
    buttons = [button(f"Add {usual.title}", partial(add, usual()), "primary")]
    if others:
        buttons.append(menu_button("Or another…", QMenu(lines[0])))
        fill(buttons[1].menu(), others, add)
    return column(*lines, row(None, *buttons, None))
