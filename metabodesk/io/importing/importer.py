"""One import from start to end, with all that the dialog shows of it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.progress import UNWATCHED, Progress
from metabodesk.core.study.metadata import KNOWN_AMOUNTS, TYPE_NOUNS
from metabodesk.core.study.scale import LINEAR, Scale
from metabodesk.core.study.study import Origin, Study
from metabodesk.core.wording import count, numbered, suggestion
from metabodesk.io.combining import combine
from metabodesk.io.importing.cells.feature_table import Columns, FeatureTable, repeats_notice
from metabodesk.io.importing.cells.files import Book, Contents
from metabodesk.io.importing.choices import Choices, fits
from metabodesk.io.importing.detection import (
    Found,
    as_table,
    ask_if_table,
    belong_together,
    find_table,
)
from metabodesk.io.importing.layouts.base import Layout
from metabodesk.io.importing.plausibility import first_question
from metabodesk.io.importing.questions import Question
from metabodesk.io.importing.saved_choices import load_template
from metabodesk.io.importing.sheets.awaited import awaited_rows, not_acquired
from metabodesk.io.importing.sheets.columns import Description
from metabodesk.io.importing.sheets.features import describe_features
from metabodesk.io.importing.sheets.joining import Match, Names, join
from metabodesk.io.importing.sheets.samples import cut_names, describe_samples, group_candidates
from metabodesk.io.importing.sheets.sheet import Sheet, pasted_sheet, sheets_of
from metabodesk.io.importing.sheets.subjects import (
    numbering_question,
    subject_question,
    with_subjects,
)
from metabodesk.io.importing.vocabulary import bare
from metabodesk.io.importing.worksheets import count_numbers, main_sheet
from metabodesk.io.importing.zeros import zeros_to_missing
from metabodesk.io.output import FilePath


@dataclass(frozen=True, kw_only=True)
class Reading:
    study: Study
    table: FeatureTable
    layout: Layout
    sheet: str
    matches: tuple[Match, ...]
    sample_headers: tuple[str, ...]
    feature_headers: tuple[str, ...]
    origins: dict[str, str]  # meaning -> the header that has it
    group_candidates: tuple[str, ...]
    rt_unit: str
    question: Question | None  # that must be answered before the study is used
    combined: tuple[str, ...] = ()  # the names of further tables

    @property
    def summary(self) -> str:
        """`72 injections (7 QC, 5 blank), 1,514 features, 2 batches`."""
        study = self.study
        kinds = ("qc", "blank", "reference", *KNOWN_AMOUNTS)
        special = [f"{n:,} {TYPE_NOUNS[kind]}" for kind in kinds if (n := study.rows(kind).sum())]
        parts = [
            count(len(study.samples), "injection") + f" ({', '.join(special)})" * bool(special),
            count(len(study.features), "feature"),
        ]
        if batches := set(study.labels("batch")) - {""}:
            parts.append(count(len(batches), "batch", "batches"))
        if groups := study.levels("group"):
            parts.append(count(len(groups), "group"))
        if subjects := study.levels("subject"):
            parts.append(count(len(subjects), "subject"))
        return ", ".join(parts)


class Importer:
    """Reads each file once, however often the choices change."""

    def __init__(self) -> None:
        self._contents: dict[Path, Contents] = {}

    @property
    def is_unicode(self) -> bool:
        """Otherwise a file has been read whose encoding only the user can know."""
        return all(contents.is_unicode for contents in self._contents.values())

    def book(self, path: FilePath, choices: Choices, progress: Progress = UNWATCHED) -> Book:
        progress = progress.doing(f"Reading {Path(path).name}")
        known = self._contents.get(Path(path))
        if not (known and known.is_read_as(choices.encoding)):
            self._contents[Path(path)] = Contents(path, progress, choices.encoding)
        return Book(self._contents[Path(path)], choices, progress)

    def read(
        self,
        files: Sequence[FilePath],
        choices: Choices,
        progress: Progress = UNWATCHED,
        asks: bool = True,
    ) -> Reading:
        """Raises the first question; unless `asks` is off, as it is for an answer's preview."""
        progress = _monotonic(progress)
        # The table's decimal mark and worksheet do not apply to the sample sheets.
        for_sheets = replace(choices, decimal=None, sheet=None)
        first, *combined = (Path(path).resolve() for path in (files[0], *choices.combine))
        if first in combined:
            raise MetaboDeskError(
                f"{first.name} cannot be combined with itself. Save each table as a file."
            )
        paths = [path for path in files[1:] if Path(path).resolve() not in combined]
        books = [self.book(path, for_sheets, progress.between(0, 0.02)) for path in paths]
        alone = {book: as_table(book) for book in books}
        sheets = {book: sheets_of(book) for book in books if not alone[book]}
        main = self.book(files[0], choices, progress)
        found = find_table(main, [sheet for file in sheets.values() for sheet in file])
        if way := found.table.samples_in:  # a second table may not show its orientation by itself
            alone = {book: other or as_table(book, way) for book, other in alone.items()}
        more = [book for book, other in alone.items() if other and belong_together(found, other)]
        for book, other in alone.items():
            if other and book not in more and asks and "sheets" not in choices.accept:
                ask_if_table(found, other)
        sheets = {book: sheets.get(book) or sheets_of(book) for book in books if book not in more}
        more += [self.book(path, for_sheets, progress) for path in choices.combine]
        reading, own = _describe(found, sheets), replace(choices, sheet=None, pasted="")
        others = [_describe(find_table(replace(b, choices=own), [], False), {}) for b in more]
        _check_roles(choices, [reading, *others])
        if asks and (
            question := next(filter(None, (r.question for r in (reading, *others))), None)
        ):
            raise question
        if more:
            studies = [each.study for each in (reading, *others)]
            names = tuple(book.name for book in more)
            reading = replace(reading, study=combine(studies, [main.name, *names]), combined=names)
        main.progress(1.0)
        return reading

    def table_first(self, paths: Sequence[Path], progress: Progress) -> list[Path]:
        """Dropped files come in any order. The first with about the most numbers is the table."""
        if len(paths) < 2:
            return list(paths)
        books = (self.book(path, Choices(), progress) for path in paths)
        sizes = [0 if b.contents.is_xml else count_numbers(b.grid(main_sheet(b))) for b in books]
        first = next(path for path, n in zip(paths, sizes, strict=True) if 2 * n >= max(sizes))
        return sorted(paths, key=lambda path: path != first)


def _monotonic(progress: Progress) -> Progress:
    furthest = 0.0

    def report(task: str, fraction: float) -> None:
        nonlocal furthest
        furthest = max(furthest, fraction)
        progress.doing(task)(furthest)

    return Progress(report)


def _describe(found: Found, sheets: Mapping[Book, Sequence[Sheet]]) -> Reading:
    book, table, choices = found.book, found.table, found.book.choices
    pasted = [[pasted_sheet(choices.pasted)]] if choices.pasted else []
    names = Names(
        table.regions.grid.name, table.sample_ids, table.feature_ids, table.samples, table.features
    )
    joined = join(names, found.own_sheets, [*sheets.values(), *pasted], choices)
    if choices.name_parts:
        parts = cut_names(table.sample_ids, choices.name_separator, choices.name_parts)
        joined.samples.append(("the sample names", parts))
    sample_ids, feature_ids = numbered(table.sample_ids), numbered(table.feature_ids)
    samples = Description(joined.samples, table.meanings, choices, "sample")
    features = Description(joined.features, table.meanings, choices, "feature")
    of_samples = describe_samples(samples, sample_ids, choices)
    sample_table = _frame(with_subjects(of_samples, table.sample_ids, choices), sample_ids)
    described = describe_features(features, table.feature_ids, table.rt_unit, choices)
    # MetaboLink's sheet has a row for every column of the table, annotations included.
    matches = [replace(match, expected=frozenset(table.features)) for match in joined.matches]
    notices = [
        *(notice for each in (book, *sheets) for notice in each.contents.notices),
        *found.notices,
        *joined.notices,
        *table.notices,
        *repeats_notice(table.sample_ids, "sample"),
        *repeats_notice(table.feature_ids, "feature"),
        *(notice for match in matches for notice in match.notices()),
        *samples.notices,
        *features.notices,
        *zeros_to_missing(table.values, book),
        *choices.notices(),
    ]
    origin = None
    if table.gap_filled is not None:
        origin = (table.gap_filled & ~np.isnan(table.values)) * np.uint8(Origin.GAP_FILLED)
        if filled := int(np.count_nonzero(origin)):
            notices.append(f"The file marks {count(filled, 'value')} as gap-filled.")
    study = Study.from_arrays(
        table.values,
        sample_table,
        _frame(described, feature_ids),
        scale=Scale("log", choices.log_base) if choices.log_base else LINEAR,
        origin=origin,
        notices=tuple(notices),
    )
    study = replace(
        study,
        sources=(
            replace(book.contents.source, options=json.dumps(choices.given(), default=list)),
            *(sheet.contents.source for sheet in sheets),
        ),
        not_acquired=not_acquired(matches),
        awaited=awaited_rows(matches, choices),
        measures={
            name: pd.DataFrame(cells, study.samples.index, study.features.index, copy=False)
            for name, cells in table.measures.items()
        },
    )
    candidates = group_candidates(samples, study.rows("sample").tolist())
    free = [
        c
        for c in samples.columns
        if not (c.role or c.meaning or c.header in samples.origins.values())
    ]
    return Reading(
        question=first_question(table, matches, choices)
        or subject_question(study, free)
        or numbering_question(study, samples, choices),
        study=study,
        table=table,
        layout=found.layout,
        sheet=found.sheet,
        matches=tuple(matches),
        sample_headers=_headers(joined.samples),
        feature_headers=_headers(joined.features),
        origins=samples.origins | features.origins,
        rt_unit=features.rt_unit,
        group_candidates=tuple(column.header for column in candidates),
    )


def _headers(sources: Sequence[tuple[str, Columns]]) -> tuple[str, ...]:
    return tuple({h: None for _, columns in sources for h, cells in columns.items() if any(cells)})


def _check_roles(choices: Choices, readings: Sequence[Reading]) -> None:
    """A mistyped header would leave its column with the role that was to be overruled."""
    headers: set[str] = set()
    for reading in readings if choices.columns else ():
        regions = reading.table.regions
        headers |= {*reading.sample_headers, *reading.feature_headers}
        headers |= {header for match in reading.matches for header in match.sheet.columns}
        headers |= set(map(bare, headers))
        headers |= {*regions.row_headers.values(), *regions.column_headers.values()}
    folded = {header.casefold() for header in headers}
    # A template may well name a column that this file lacks.
    saved = load_template(choices.template).get("columns", {}) if choices.template else {}
    for name in choices.columns:
        if name not in saved and not any(fits(header, name.casefold()) for header in folded):
            advice = suggestion(name, sorted(headers - {""}))
            raise MetaboDeskError(f"No file has a column '{name}' to give a role to. {advice}")


def _frame(columns: Columns, ids: list[str]) -> pd.DataFrame:
    return pd.DataFrame(columns, index=pd.Index(ids, dtype=object), dtype=object)
