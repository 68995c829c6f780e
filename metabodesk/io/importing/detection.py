"""Finds the table in a file: its sheet and its layout. Also recognises a second table."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.wording import listing, numbered, suggestion
from metabodesk.io.assay_names import common_names, without_mode
from metabodesk.io.importing.cells.feature_table import FeatureTable, no_intensities
from metabodesk.io.importing.cells.files import Book
from metabodesk.io.importing.cells.grid import CellGrid
from metabodesk.io.importing.cells.table_bounds import header_row
from metabodesk.io.importing.choices import Choices, remedy
from metabodesk.io.importing.layouts import LAYOUTS
from metabodesk.io.importing.layouts.base import Layout, Request
from metabodesk.io.importing.plausibility import first_question
from metabodesk.io.importing.plausibility.names import long_form
from metabodesk.io.importing.plausibility.proposal import Proposal
from metabodesk.io.importing.questions import Answer, Question
from metabodesk.io.importing.sheets.sheet import Sheet
from metabodesk.io.importing.vocabulary import FEATURE_SPELLINGS, SAMPLE_WORDS, key
from metabodesk.io.importing.worksheets import (
    FEWEST_FEATURES,
    count_numbers,
    describing,
    is_rival,
    main_sheet,
    named_sheet,
    worksheets_of,
)


@dataclass(frozen=True)
class Found:
    book: Book
    sheet: str
    layout: Layout
    table: FeatureTable
    own_sheets: list[Sheet]
    notices: list[str]


def find_table(book: Book, sheets: Sequence[Sheet], is_first: bool = True) -> Found:
    """Only for the first file can the user choose a worksheet."""
    title = main_sheet(book)
    grid = book.grid(title)
    if not len(grid.used_rows):
        raise MetaboDeskError(f"{grid.name} is empty. Export the table again.")
    if key(grid.text(grid.used_rows[0], grid.used_columns[0])).startswith("brackettype"):
        raise no_intensities(grid.name)
    others, faults = worksheets_of(book)
    others.pop(title, None)
    is_guess = is_first and named_sheet(book) is None
    if faults and is_guess:
        doubt = f"{faults[0]} If it is not the table, choose the worksheet that is."
        raise Question(doubt, [Answer(f"The sheet '{title}'", {"sheet": title})])
    own = describing(others, grid)
    try:
        layout, table = _table(request := Request(grid, book, [*own.values(), *sheets]))
    except Question as asked:
        raise _long_form_question(request) or asked from None
    unread = {other: cells for other, cells in others.items() if other not in table.worksheets}
    rivals = [other for other, cells in unread.items() if _holds_rival(book, cells, table)]
    if rivals and is_guess:
        titles = [other for other in book.sheets if other in (title, *rivals)]
        raise Question(
            f"{book.name} has tables on {len(titles)} worksheets. Which holds the intensities?",
            [Answer(f"The sheet '{other}'", {"sheet": other}) for other in titles],
        )
    notice = (
        f"The intensities are from the sheet '{title}'. {book.name} has more in "
        f"{listing(repr(name) for name in rivals)} {remedy('sheet')}."
    )
    joinable = [sheet for other, sheet in own.items() if other not in (*rivals, *table.worksheets)]
    notices = [notice] if rivals and book.choices.sheet is None else []
    return Found(book, title, layout, table, joinable, notices)


def _long_form_question(request: Request) -> Question | None:
    """A long table is wrong either way round, so that doubt comes before the orientation."""
    if request.choices.samples_in or "blocks" in request.choices.accept:
        return None
    choices = replace(request.choices, samples_in="rows")
    with suppress(MetaboDeskError):
        table = _table(replace(request, book=replace(request.book, choices=choices)))[1]
        return next(long_form(Proposal(table, [], choices)), None)
    return None


def _holds_rival(book: Book, grid: CellGrid, ours: FeatureTable) -> bool:
    """A table that is not plausible, such as a list of statistics, is no rival."""
    untried = [Choices(missing=book.choices.missing)]
    for choices in untried:
        try:
            theirs = _table(Request(grid, replace(book, choices=choices), []))[1]
            if is_rival(ours, theirs) and not first_question(theirs, [], choices):
                return True
        except Question as asked:
            untried += [way for a in asked.answers if (way := a.applied_to(choices)) not in untried]
        except MetaboDeskError:
            continue
    return False


def as_table(book: Book, samples_in: str | None = None) -> Found | None:
    """A file that came as a sheet, if it also reads as a table of intensities."""
    if book.contents.is_xml or count_numbers(grid := book.grid(main_sheet(book))) < 6:
        return None
    headers = {key(text) for text in grid.row(header_row(grid))}
    if len(headers) < FEWEST_FEATURES and headers & SAMPLE_WORDS:
        return None
    try:
        choices = Choices(missing=book.choices.missing, samples_in=samples_in)
        return find_table(replace(book, choices=choices), [], False)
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
    is_table = is_twin or bool(other_masses) or len(theirs.feature_ids) >= FEWEST_FEATURES
    return is_table and _share_samples(ours, theirs)


def _share_samples(ours: FeatureTable, theirs: FeatureTable) -> bool:
    left, right = common_names(numbered(ours.sample_ids), numbered(theirs.sample_ids))
    return 2 * len(set(left) & set(right)) > len(right)


def ask_if_table(first: Found, other: Found) -> None:
    """A sheet of nothing but numbers for the same samples could be a small second table."""
    ours, theirs = first.table, other.table
    if len(theirs.feature_ids) > 3 and _share_samples(ours, theirs):
        more = (*first.book.choices.combine, (other.book.contents.source.path,))
        raise Question(
            f"{other.book.name} has only numbers: {listing(theirs.feature_ids, 3)}.",
            [
                Answer("They are further features", {"combine": more}),
                Answer("They describe the samples", {"accept": ("sheets",)}),
            ],
        )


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
