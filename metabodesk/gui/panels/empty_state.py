"""The buttons that a panel offers when it has nothing to show."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtWidgets import QBoxLayout, QMenu, QPushButton

from metabodesk.core.errors import Need
from metabodesk.core.recipe.analysis import Analysis
from metabodesk.gui.widgets.basic import button, column, label, menu_button, row
from metabodesk.gui.widgets.method_menus import fill

_SHEET, _COLUMN = ("Add a sample sheet…", "add_sheet"), "Choose a column…"
# The commands that supply what the study lacks.
_REMEDIES = {
    Need.ORDER: (_SHEET, (_COLUMN, "use_as_order"), ("Use the table's order", "row_order")),
    Need.GROUPS: (_SHEET, (_COLUMN, "use_column"), ("Cut from the names…", "cut_names")),
    Need.COMPOUNDS: (("Annotate compounds", "annotate"),),
    Need.RAW_FILES: (("Link raw files…", "link_raw"),),
    Need.SAMPLE_DETAILS: (_SHEET, ("Edit the samples", "show_samples")),
}


def remedies(need: Need, run: Callable[[str], None]) -> list[QPushButton]:
    return [button(text, partial(run, command)) for text, command in _REMEDIES[need]]


def offer_to_add(kinds: Sequence[type[Analysis]], add: Callable[[Analysis], None]) -> QBoxLayout:
    """The first kind is the usual one: it gets a sentence and the button."""
    usual, *others = kinds
    title = label(usual.title, "strong", centred=True)
    about = label(usual.description(brief=True), "muted", wrap=True, centred=True)
    buttons = [button(f"Add {usual.title}", partial(add, usual()), "primary")]
    if others:
        buttons.append(menu_button("Or another…", QMenu(title)))
        fill(buttons[1].menu(), others, add)
    return column(title, about, row(None, *buttons, None))
