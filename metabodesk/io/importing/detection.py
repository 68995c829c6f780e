"""Finds the table in a file: its sheet and its layout. Also recognises a second table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.wording import listing, suggestion
from metabodesk.io.importing.cells.feature_table import FeatureTable, no_intensities
from metabodesk.io.importing.cells.files import Book
from metabodesk.io.importing.cells.grid import CellGrid
from metabodesk.io.importing.cells.numbers import NUMBER
from metabodesk.io.importing.cells.table_bounds import header_row
from metabodesk.io.importing.choices import Choices, remedy
from metabodesk.io.importing.combining import partners_of, without_mode
from metabodesk.io.importing.layouts import LAYOUTS
from metabodesk.io.importing.layouts.base import Layout, Request
from metabodesk.io.importing.sheets.sheet import Sheet, as_sheet
from metabodesk.io.importing.vocabulary import FEATURE_SPELLINGS, SAMPLE_WORDS, key

_FEWEST_FEATURES = 100  # more numeric columns than a sample sheet would have
_MAIN_SHEETS = ("OrigScale", "Peak Area Data", "dataMatrix", "Compounds")


@dataclass(frozen=True)
class Found:
    book: Book
    sheet: str
    layout: Layout
    table: FeatureTable
    own_sheets: list[Sheet]
    notices: list[str]


def count_numbers(grid: CellGrid) -> int:
    return int(np.count_nonzero(grid.kinds == NUMBER))


def main_sheet(book: Book) -> str:
    """The sheet that was chosen, or that a format names, or else that has the most numbers."""
    if book.choices.sheet is not None:
        return book.find_sheet(book.choices.sheet) or book.choices.sheet
    is_cimcb = book.find_sheet("Peak")
    for name in ("Data",) if is_cimcb else _MAIN_SHEETS:
        if found := book.find_sheet(name):
            return found
    sheets = book.visible_sheets
    if len(sheets) < 2:
        return next(iter(sheets), "")
    numbers = [count_numbers(book.grid(sheet)) for sheet in sheets]
    # Of sheets that are about as large, the first is usually the raw one.
    return next(s for s, n in zip(sheets, numbers, strict=True) if n >= 0.8 * max(numbers))


def find_table(book: Book, sheets: Sequence[Sheet]) -> Found:
    title = main_sheet(book)
    grid = book.grid(title)
    if not len(grid.used_rows):
        raise MetaboDeskError(f"{grid.name} is empty. Export the table again.")
    if key(grid.text(grid.used_rows[0], grid.used_columns[0])).startswith("brackettype"):
        raise no_intensities(grid.name)
    own, notices = _other_sheets(book, title, grid)
    layout, table = _table(Request(grid, book, [*own, *sheets]))
    if table.worksheets:
        own, notices = _other_sheets(book, title, grid, table.worksheets)
    return Found(book, title, layout, table, own, notices)


def as_table(book: Book) -> Found | None:
    """A file that came as a sheet, if it also reads as a table of intensities."""
    if book.contents.is_xml or count_numbers(grid := book.grid(main_sheet(book))) < 6:
        return None
    headers = {key(text) for text in grid.row(header_row(grid))}
    if len(headers) < _FEWEST_FEATURES and headers & SAMPLE_WORDS:
        return None
    try:
        return find_table(replace(book, choices=Choices(missing=book.choices.missing)), [])
    except MetaboDeskError:
        return None


def belong_together(first: Found, other: Found) -> bool:
    """Whether `other` is a second table. Joined as a sheet, it would overwrite m/z and names."""
    ours, theirs = first.table, other.table
    if first.layout is other.layout and ours.blocks and theirs.blocks:
        return True
    is_twin = without_mode(first.book.name) == without_mode(other.book.name)
    masses, other_masses = _masses(ours), _masses(theirs)
    if masses and 2 * len(masses & other_masses) < min(len(masses), len(other_masses)):
        return True
    shared = partners_of(ours.sample_ids, theirs.sample_ids)
    is_table = is_twin or bool(other_masses) or len(theirs.feature_ids) >= _FEWEST_FEATURES
    return is_table and 2 * len(shared) > len(theirs.sample_ids)


def _masses(table: FeatureTable) -> set[str]:
    """To two decimals, so that rounding hardly matters."""
    columns = (cells for h, cells in table.features.items() if key(h) in FEATURE_SPELLINGS["mz"])
    return {
        f"{float(cell):.2f}" for cell in next(columns, []) if cell.replace(".", "", 1).isdecimal()
    }


def _table(request: Request) -> tuple[Layout, FeatureTable]:
    choices, by_name = request.choices, {layout.name: layout for layout in LAYOUTS}
    wanted = choices.layout
    if wanted and wanted not in by_name:
        raise MetaboDeskError(f"There is no layout '{wanted}'. {suggestion(wanted, by_name)}")
    for layout in [by_name[wanted]] if wanted else LAYOUTS:
        if table := layout.read(request):
            if choices.block and not table.blocks:
                raise MetaboDeskError(
                    f"{request.grid.name} has only one kind of intensity, so '{choices.block}' "
                    f"cannot be chosen {remedy('block')}."
                )
            return by_name.get(table.layout, layout), table
    raise MetaboDeskError(
        f"{request.grid.name} lacks the headers of the layout '{wanted}'. Choose another "
        f"{remedy('layout')}, or give its columns their roles {remedy('column')}."
    )


def _other_sheets(
    book: Book, title: str, main: CellGrid, read: Sequence[str] = ()
) -> tuple[list[Sheet], list[str]]:
    """The workbook's sheets that may describe the table, and a notice if it has more tables."""
    sheets, tables = [], []
    numbers = count_numbers(main) if len(book.sheets) > 1 else 0
    for name in book.visible_sheets:
        if name in (title, *read) or not len((grid := book.grid(name)).used_rows):
            continue
        headers = set(grid.row(header_row(grid))) - {""}
        names = {*main.row(header_row(main)), *main.column(main.used_columns[0], main.used_rows)}
        is_large = numbers > 200 and count_numbers(grid) > 0.8 * numbers
        if is_large or len(headers & names) > max(0.6 * len(headers), 2):
            tables.append(name)
        elif sheet := as_sheet(grid):
            sheets.append(sheet)
    notice = (
        f"The intensities are from the sheet '{title}'. {book.name} has more in "
        f"{listing(repr(name) for name in tables)} {remedy('sheet')}."
    )
    return sheets, [notice] if tables and book.choices.sheet is None else []
