"""Metadata for the open study: pasted, from a file or cut from names; and further tables."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QApplication, QFormLayout, QRadioButton

from metabodesk.core.progress import Progress
from metabodesk.core.recipe.assays import only_in
from metabodesk.core.recipe.edits import Edit
from metabodesk.core.wording import count, listing
from metabodesk.gui.grid.grid import GridTab
from metabodesk.gui.shell.command import Command, has_results
from metabodesk.gui.shell.file_dialogs import ask_for_file
from metabodesk.gui.widgets.basic import Dialog, Picker, label

if TYPE_CHECKING:
    from metabodesk.gui.shell.window import Window
    from metabodesk.io.importing.sheets.sheet import Sheet


# The reader is imported where it is used, since the window imports every command as it starts.


def _join(
    window: Window, what: str, read: Callable[[Progress], tuple[list[Sheet], list[str]]]
) -> None:
    """`read` gives the sheets, and what it had to assume."""
    from metabodesk.io.importing.sheets.amending import sheet_edits

    raw, study = window.document.study, window.document.edited_assay()
    assay = window.document.assay

    def apply(found: tuple[list[Edit], list[str]]) -> None:
        edits, notices = found
        if raw and window.document.study is raw:
            window.document.edit_cells(what, (only_in(edit, raw, assay) for edit in edits))
            columns = listing(dict.fromkeys(edit.column for edit in edits), 8) or "no column"
            done = f"Set {count(len(edits), 'cell')} in {columns}."
            window.tell(" ".join([done, *notices]), "warn" if notices else "good")

    def work(progress: Progress) -> tuple[list[Edit], list[str]]:
        sheets, assumed = read(progress)
        edits, notices = sheet_edits(study, sheets, assay)
        return edits, [*assumed, *notices]

    window.worker.submit("sheet", work, apply)


def paste(window: Window) -> None:
    from metabodesk.io.importing.sheets.sheet import pasted_sheet

    text = QApplication.clipboard().text()
    _join(window, "Paste metadata", lambda progress: ([pasted_sheet(text)], []))


def add_sheet(window: Window) -> None:
    from metabodesk.io.importing.choices import Choices, without_remedies
    from metabodesk.io.importing.importer import Importer
    from metabodesk.io.importing.sheets.sheet import sheets_of

    def read(path: Path, progress: Progress) -> tuple[list[Sheet], list[str]]:
        book = Importer().book(path, Choices(), progress)
        return sheets_of(book), list(map(without_remedies, book.contents.notices))

    if path := ask_for_file(window, "Add a sheet or a sequence"):
        _join(window, f"Add {path.name}", partial(read, path))


def cut_names(window: Window) -> None:
    from metabodesk.gui.dialogs.importing.names import ask_for_parts
    from metabodesk.io.importing.sheets.amending import name_edits

    study = window.document.edited_assay()

    def apply(separator: str, parts: list[str]) -> None:
        window.document.edit_cells("Cut sample names", name_edits(study, separator, parts))
        window.workbench.grid.show_tab(GridTab.SAMPLES)

    ask_for_parts(window, study.samples.index.tolist(), apply)


def use_row_order(window: Window) -> None:
    from metabodesk.io.importing.sheets.amending import row_order_edits

    study = window.document.edited_assay()
    window.document.edit_cells("Use the table's order", row_order_edits(study))
    window.tell(f"The injection order is now {listing(study.samples.index, 3)}.", "good")


def link_reinjection(window: Window) -> None:
    from metabodesk.io.importing.sheets import amending

    study, original, repeat = window.document.edited_assay(), Picker(), Picker()
    in_order = study.samples.index[study.run_order].tolist()
    picked = [name for name in in_order if name in window.selection.samples] or in_order
    original.offer(in_order, picked[0])
    repeat.offer(in_order, picked[-1] if len(picked) > 1 else in_order[-1])
    form, use_repeat = QFormLayout(), QRadioButton("Use the re-injection")
    form.addRow("Original", original)
    form.addRow("Re-injection", repeat)
    use_repeat.setChecked(True)

    def apply() -> None:
        first, second = original.value, repeat.value
        use = second if use_repeat.isChecked() else first
        window.document.edit_assay(
            f"Link {second} to {first}",
            lambda recipe: amending.link_reinjection(recipe, study, first, second, use),
        )

    note = "The re-injection takes over the sample's metadata. The one not in use is excluded."
    parts = (form, use_repeat, QRadioButton("Use the original"), label(note, "muted", wrap=True))
    Dialog(window, "Link a re-injection", "Link", apply, *parts)


COMMANDS = (
    Command("add_sheet", "Add a Sheet or Sequence…", "Data", add_sheet, 10),
    Command("paste_metadata", "Paste Metadata", "Data", paste, 11, "Ctrl+V", popups=("grid",)),
    Command("cut_names", "Cut Columns from Sample Names…", "Data", cut_names, 12),
    Command("row_order", "Use Table Order as Injection Order", "Data", use_row_order, 13),
    Command(
        "link_reinjection",
        "Link a Re-injection…",
        "Data",
        link_reinjection,
        14,
        enabled=has_results,
    ),
)
