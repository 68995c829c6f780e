"""What a workbook's other worksheets are: sheets to join, further tables, or unrelated."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from metabodesk.core.errors import MetaboDeskError
from metabodesk.io.importing.cells.feature_table import FeatureTable, Region
from metabodesk.io.importing.cells.files import Book
from metabodesk.io.importing.cells.grid import CellGrid
from metabodesk.io.importing.cells.numbers import NUMBER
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
    numbers = {title: count_numbers(grid) for title, grid in readable_grids(book)}
    # Of sheets that are about as large, the first is usually the raw one.
    return next((title for title, n in numbers.items() if n >= 0.8 * max(numbers.values())), first)


def readable_grids(book: Book, but: Sequence[str] = ()) -> Iterator[tuple[str, CellGrid]]:
    """An unrelated worksheet must not block an import, whatever is wrong with it."""
    for title in book.visible_sheets:
        with suppress(MetaboDeskError):
            if title not in but and len((grid := book.grid(title)).used_rows):
                yield title, grid


def own_sheets(book: Book, main: str) -> dict[str, Sheet]:
    """The other worksheets that may describe the samples or the features."""
    found = {}
    for title, grid in readable_grids(book, [main]):
        with suppress(MetaboDeskError):
            if sheet := as_sheet(grid):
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
    is_large = 2 * theirs.values.size >= ours.values.size
    return min(theirs.values.shape) > 1 and (is_large or features or (samples and not is_clinical))
