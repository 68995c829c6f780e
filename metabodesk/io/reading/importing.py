"""One import from start to end, with all that the dialog shows of it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from metabodesk.core.context import Progress, no_progress
from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.scale import LINEAR, Scale
from metabodesk.core.study import Origin, Study
from metabodesk.core.wording import count, listing, suggestion
from metabodesk.io.layouts import LAYOUTS
from metabodesk.io.layouts.base import Layout, Request
from metabodesk.io.reading.cells import Grid
from metabodesk.io.reading.choices import Choices, FilePath, remedy
from metabodesk.io.reading.columns import Description
from metabodesk.io.reading.combining import combine
from metabodesk.io.reading.features import describe_features
from metabodesk.io.reading.files import Book, Contents
from metabodesk.io.reading.joining import Joined, Match, join
from metabodesk.io.reading.numbers import NUMBER
from metabodesk.io.reading.samples import cut_names, describe_samples, group_candidates
from metabodesk.io.reading.sheets import Sheet, as_sheet, header_row, sheets_of
from metabodesk.io.reading.table import Columns, Table, no_intensities, numbered, repeats_notice
from metabodesk.io.reading.vocabulary import bare, key
from metabodesk.io.reading.zeros import settle_zeros

_MAIN_SHEETS = ("OrigScale", "Peak Area Data", "dataMatrix", "Compounds")


@dataclass(frozen=True)
class Reading:
    study: Study
    table: Table
    layout: Layout
    sheet: str
    matches: tuple[Match, ...]
    sample_headers: tuple[str, ...]
    origins: dict[str, str]  # meaning -> the header that has it
    group_candidates: tuple[str, ...]
    zeros: int

    @property
    def summary(self) -> str:
        """`72 injections (7 QC, 5 blank), 1,514 features, 2 batches`."""
        study = self.study
        names = {"qc": "QC", "blank": "blank", "reference": "reference"}
        special = [f"{n:,} {names[t]}" for t in names if (n := int(study.rows(t).sum()))]
        parts = [
            count(len(study.samples), "injection") + f" ({', '.join(special)})" * bool(special),
            count(len(study.features), "feature"),
        ]
        if batches := set(study.labels("batch")) - {""}:
            parts.append(count(len(batches), "batch", "batches"))
        if groups := study.levels("group"):
            parts.append(count(len(groups), "group"))
        return ", ".join(parts)


class Importer:
    """Reads each file once, however often the choices change."""

    def __init__(self) -> None:
        self._contents: dict[Path, Contents] = {}

    def book(self, path: FilePath, choices: Choices, progress: Progress = no_progress) -> Book:
        if Path(path) not in self._contents:
            self._contents[Path(path)] = Contents(path, progress)
        return Book(self._contents[Path(path)], choices, progress)

    def read(
        self, files: Sequence[FilePath], choices: Choices, progress: Progress = no_progress
    ) -> Reading:
        # What is chosen for the table's numbers says nothing about a sheet's.
        for_sheets = replace(choices, decimal=None)
        main = self.book(files[0], choices, progress)
        books = [self.book(path, for_sheets, _at_end(progress)) for path in files[1:]]
        reading = _read_one(main, books)
        if not choices.combine:
            return reading
        more = [self.book(path, replace(choices, sheet=None), progress) for path in choices.combine]
        studies = [reading.study, *(_read_one(book, [], False).study for book in more)]
        return replace(reading, study=combine(studies, [book.name for book in (main, *more)]))


def _at_end(progress: Progress) -> Progress:
    """Sheets are small beside the table, and must not send the progress bar back."""
    return lambda task, fraction: progress(task, 0.3)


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
    numbers = [np.count_nonzero(book.grid(sheet).kinds == NUMBER) for sheet in sheets]
    # Of sheets that are about as large, the first is the raw one as a rule.
    return next(s for s, n in zip(sheets, numbers, strict=True) if n >= 0.8 * max(numbers))


def _read_one(book: Book, others: Sequence[Book], check_roles: bool = True) -> Reading:
    choices, title = book.choices, main_sheet(book)
    grid = book.grid(title)
    if not len(grid.used_rows):
        raise MetaboDeskError(f"{grid.name} is empty. Export the table again.")
    if key(grid.text(grid.used_rows[0], grid.used_columns[0])).startswith("brackettype"):
        raise no_intensities(grid.name)
    files = [sheets_of(other) for other in others]
    own, notices = _other_sheets(book, title, grid)
    layout, table = _table(Request(grid, book, [*own, *(s for file in files for s in file)]))
    joined = join(table, own, files, choices)
    if choices.name_parts:
        parts = cut_names(table.sample_ids, choices.name_separator, choices.name_parts)
        joined.samples.append(("the sample names", parts))
    if check_roles:
        _check_roles(choices, table, joined)
    sample_ids, feature_ids = numbered(table.sample_ids), numbered(table.feature_ids)
    samples = Description(joined.samples, table.meanings, choices, "sample")
    features = Description(joined.features, table.meanings, choices, "feature")
    sample_headers = tuple(dict.fromkeys(h for _, columns in joined.samples for h in columns))
    sample_table = _frame(describe_samples(samples, sample_ids, choices), sample_ids)
    described = describe_features(features, table.feature_ids, table.rt_unit, choices)
    zeros, said = settle_zeros(table.values, book)
    # MetaboLink's sheet has a row for every column of the table, annotations included.
    matches = [replace(match, expected=frozenset(table.features)) for match in joined.matches]
    notices += [
        *table.notices,
        *repeats_notice(table.sample_ids, "sample"),
        *repeats_notice(table.feature_ids, "feature"),
        *(notice for match in matches for notice in match.notices()),
        *samples.notices,
        *features.notices,
        *said,
    ]
    origin = None
    if table.gap_filled is not None:
        origin = (table.gap_filled & ~np.isnan(table.values)) * np.uint8(Origin.GAP_FILLED)
        if filled := np.count_nonzero(origin):
            notices.append(f"The file marks {count(filled, 'value')} as gap-filled.")
    study = Study.from_arrays(
        table.values,
        sample_table,
        _frame(described, feature_ids),
        scale=Scale("log", choices.log_base) if choices.log_base else LINEAR,
        origin=origin,
        notices=tuple(notices),
    )
    awaited = [m.sheet_only for m in matches if m.noun == "sample" and not m.through]
    study = replace(
        study,
        sources=tuple(each.contents.source for each in (book, *others)),
        not_acquired=tuple(dict.fromkeys(name for names in awaited for name in names)),
    )
    candidates = group_candidates(samples, study.rows("sample").tolist())
    book.progress(f"Reading {book.name}", 1.0)
    return Reading(
        study,
        table,
        layout,
        title,
        tuple(matches),
        sample_headers,
        samples.origins | features.origins,
        tuple(column.header for column in candidates),
        zeros,
    )


def _table(request: Request) -> tuple[Layout, Table]:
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


def _other_sheets(book: Book, title: str, main: Grid) -> tuple[list[Sheet], list[str]]:
    """The workbook's sheets that may describe the table, and a notice if it has more tables."""
    sheets, tables = [], []
    numbers = np.count_nonzero(main.kinds == NUMBER) if len(book.sheets) > 1 else 0
    for name in book.visible_sheets:
        if name == title or not len((grid := book.grid(name)).used_rows):
            continue
        headers = set(grid.row(header_row(grid))) - {""}
        names = {*main.row(header_row(main)), *main.column(main.used_columns[0], main.used_rows)}
        is_large = numbers > 200 and np.count_nonzero(grid.kinds == NUMBER) > 0.8 * numbers
        if is_large or len(headers & names) > max(0.6 * len(headers), 2):
            tables.append(name)
        elif sheet := as_sheet(grid):
            sheets.append(sheet)
    notice = (
        f"The intensities are from the sheet '{title}'. {book.name} has more in "
        f"{listing(repr(name) for name in tables)} {remedy('sheet')}."
    )
    return sheets, [notice] if tables and book.choices.sheet is None else []


def _check_roles(choices: Choices, table: Table, joined: Joined) -> None:
    """A mistyped header would leave its column with the role that was to be overruled."""
    if not choices.columns:
        return
    grid = table.regions.grid
    headers = {h for _, columns in joined.samples + joined.features for h in columns}
    headers |= {match.column for match in joined.matches} | set(map(bare, headers))
    headers |= {*table.regions.row_headers.values(), *table.regions.column_headers.values()}
    headers |= {text for row in grid.used_rows[:20] for text in grid.row(row)}
    headers.update(*grid.columns(grid.used_columns[:2], grid.used_rows))
    folded = {header.casefold() for header in headers}
    for name in choices.columns:
        if name.casefold() not in folded:
            advice = suggestion(name, sorted(headers - {""}))
            raise MetaboDeskError(f"No file has a column '{name}' to give a role to. {advice}")


def _frame(columns: Columns, ids: list[str]) -> pd.DataFrame:
    return pd.DataFrame(columns, index=pd.Index(ids, dtype=object), dtype=object)
