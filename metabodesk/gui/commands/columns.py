"""Editing the sample table: adding columns, and giving one a meaning."""

from PySide6.QtWidgets import QLineEdit

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.recipe.edits import Edit
from metabodesk.gui.grid.grid import GridTab
from metabodesk.gui.shell.command import Command, has_results
from metabodesk.gui.shell.window import Window
from metabodesk.gui.widgets.basic import Dialog, Picker, label, row

_MEANINGS = ("group", "batch", "order", "subject", "time", "type")


def show_samples(window: Window) -> None:
    window.workbench.grid.show_tab(GridTab.SAMPLES)
    window.workbench.grid.table.setFocus()


def use_column(window: Window, role: str = "group") -> None:
    assert window.document.processed
    raw = window.document.in_assay(window.document.processed).raw
    source, meaning = Picker(), Picker()
    unused = next((name for name in raw.samples.columns if name not in _MEANINGS), "")
    source.offer(raw.samples.columns, window.workbench.grid.clicked_column or unused)
    meaning.offer(_MEANINGS, role)

    def apply() -> None:
        name, role = source.value, meaning.value
        copies = {role: name}
        if role in raw.samples and not any(
            raw.samples[role].equals(raw.samples[c]) for c in raw.samples if c != role
        ):
            copies[f"former {role}"] = role  # so that it can be chosen again
        edits = [
            Edit(sample=sample, column=target, value=value)
            for target, origin in copies.items()
            for sample, value in zip(raw.samples.index, raw.labels(origin), strict=True)
        ]
        if name != role:
            window.document.edit_cells(f"Use {name} as {role}", edits)

    sentence = row(label("Use"), source, label("as"), meaning, None)
    Dialog(window, "Use a column", "Use", apply, sentence)


def add_column(window: Window) -> None:
    assert window.document.processed
    raw = window.document.in_assay(window.document.processed).raw
    name = QLineEdit(placeholderText="Name")
    if (tab := window.workbench.grid.tab) is GridTab.FEATURES:
        noun, table = "feature", raw.features
    else:
        noun, table, tab = "sample", raw.samples, GridTab.SAMPLES

    def apply() -> None:
        if not (column := name.text().strip()) or column in table:
            raise MetaboDeskError("A new column needs a name that is not taken.")
        window.document.edit_cells(f"Add {column}", [Edit(column=column, **{noun: table.index[0]})])
        window.workbench.grid.show_tab(tab)

    Dialog(window, f"Add a {noun} column", "Add", apply, name)


COMMANDS = (
    Command(
        "use_column",
        "Use a Column as Group, Batch, Order…",
        "Data",
        use_column,
        50,
        enabled=has_results,
        popups=("grid",),
    ),
    Command("use_as_order", "Use a Column as Order…", "", lambda w: use_column(w, "order")),
    Command(
        "add_column", "Add a Column…", "Data", add_column, 51, enabled=has_results, popups=("grid",)
    ),
    Command("show_samples", "Edit the Samples", "Data", show_samples, 52),
)
