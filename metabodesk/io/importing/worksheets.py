"""What a workbook's other worksheets are: sheets to join, further tables, or unrelated."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from metabodesk.core.errors import MetaboDeskError
from metabodesk.io.importing.cells.feature_table import FeatureTable, Region
from metabodesk.io.importing.cells.files import Book
from metabodesk.io.importing.cells.grid import CellGrid
from metabodesk.io.importing.cells.numbers import NUMBER
from metabodesk.io.importing.cells.table_bounds import header_row
from metabodesk.io.importing.sheets.sheet import Sheet, as_sheet

FEWEST_FEATURES = 100  # more columns of numbers than a sample sheet would have
_NAMED = ("OrigScale", "Peak Area Data", "dataMatrix", "Compounds")


def count_numbers(grid: CellGrid) -> int:
    return int(np.count_nonzero(grid.kinds == NUMBER))


def named_sheet(book: Book) -> str | None:
    """The worksheet that was chosen, or that a format names."""
    if book.choices.sheet is not None:
        return book.find_sheet(book.choices.sheet) or book.choices.sheet
    names = ("Data",) if book.find_sheet("Peak") else _NAMED  # CIMCB has the two
    return next(filter(None, map(book.find_sheet, names)), None)


def main_sheet(book: Book) -> str:
    """The named worksheet, or else the one with the most numbers."""
    if (named := named_sheet(book)) is not None:
        return named
    first = next(iter(book.visible_sheets), "")
    if len(book.visible_sheets) < 2:
        return first
    numbers = {title: count_numbers(grid) for title, grid in worksheets_of(book)[0].items()}
    # Of sheets that are about as large, the first is usually the raw one.
    return next((title for title, n in numbers.items() if n >= 0.8 * max(numbers.values())), first)


def worksheets_of(book: Book) -> tuple[dict[str, CellGrid], list[MetaboDeskError]]:
    """The visible worksheets that hold something, and why others cannot be read."""
    grids, faults = {}, []
    for title in book.visible_sheets:
        try:
            if len((grid := book.grid(title)).used_rows):
                grids[title] = grid
        except MetaboDeskError as error:
            faults.append(error)
    return grids, faults


def describing(others: Mapping[str, CellGrid], main: CellGrid) -> dict[str, Sheet]:
    """Those that may describe the table. One that has its headers is another table."""
    if not others:
        return {}
    names, found = {*main.row(header_row(main)), *main.T.row(int(main.used_columns[0]))}, {}
    for title, grid in others.items():
        with suppress(MetaboDeskError):
            sheet = as_sheet(grid)
            if sheet and len(names & {*sheet.columns}) <= max(0.6 * len(sheet.columns), 2):
                found[title] = sheet
    return found


def is_rival(ours: FeatureTable, theirs: FeatureTable) -> bool:
    """Whether another worksheet's table could be the one that is meant."""
    samples, features = (
        2 * len(set(a) & set(b)) > min(len(set(a)), len(set(b)))
        for a, b in ((ours.sample_ids, theirs.sample_ids), (ours.feature_ids, theirs.feature_ids))
    )
    can_be_joined = theirs.samples_in == "rows" and Region.ID in theirs.regions.columns
    is_clinical = can_be_joined and len(theirs.feature_ids) < FEWEST_FEATURES
    filled, ours_filled = (np.count_nonzero(~np.isnan(table.values)) for table in (theirs, ours))
    is_table = min(theirs.values.shape) > 1 and filled > max(theirs.values.shape)
    is_large = 2 * filled >= ours_filled
    return bool(is_table and (is_large or features or (samples and not is_clinical)))
