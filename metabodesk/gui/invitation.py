"""What a panel shows while the recipe lacks the analysis behind its view."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QBoxLayout, QMenu

from metabodesk.core.analysis import Analysis
from metabodesk.gui.method_menus import fill, help_of
from metabodesk.gui.widgets import button, column, label, menu_button, row


def invitation(kinds: Sequence[type[Analysis]], add: Callable[[Analysis], None]) -> QBoxLayout:
    """The first kind is the usual one: it gets a sentence and the button."""
    usual, *others = kinds
    lines = label(usual.title, "strong"), label(help_of(usual, brief=True), "muted", wrap=True)
    for line in lines:
        line.setAlignment(Qt.AlignmentFlag.AlignCenter)
    buttons = [button(f"Add {usual.title}", partial(add, usual()), "primary")]
    if others:
        buttons.append(menu_button("Or another…", QMenu(lines[0])))
        fill(buttons[1].menu(), others, add)
    return column(*lines, row(None, *buttons, None))
