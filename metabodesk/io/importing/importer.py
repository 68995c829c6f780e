"""One import from start to end, with all that the dialog shows of it."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.progress import UNWATCHED, Progress
from metabodesk.core.study.metadata import KNOWN_AMOUNTS, TYPE_NOUNS
from metabodesk.core.study.scale import LINEAR, Scale
from metabodesk.core.study.study import Origin, Study
from metabodesk.core.wording import count, numbered, suggestion
from metabodesk.io.assay_names import assay_names
from metabodesk.io.combining import combined
from metabodesk.io.importing.assay_sheets import deal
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
    choices: Choices
    assays: Mapping[str, Reading] = field(default_factory=dict)  # of each table, if several

    @property
    def summary(self) -> str:
        """`72 injections (7 QC, 5 blank), 1,514 features, 2 batches`; a line for each assay."""
        if self.assays:
            return "\n".join(f"{name}: {each.summary}" for name, each in self.assays.items())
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


class Mismatch(MetaboDeskError):
    """Each table can be read, but they cannot be joined by sample."""

    def __init__(self, message: str, reading: Reading):
        super().__init__(message)
        self.reading = reading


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
        first, *tables = (Path(group[0]).resolve() for group in (files, *choices.combine))
        if first in tables:
            raise MetaboDeskError(
                f"{first.name} cannot be combined with itself. Save each table as a file."
            )
        paths = [path for path in files[1:] if Path(path).resolve() not in tables]
        books = [self.book(path, for_sheets, progress.between(0, 0.02)) for path in paths]
        alone = {book: as_table(book) for book in books}
        sheets = {book: sheets_of(book) for book in books if not alone[book]}
        main = self.book(files[0], choices, progress)
        found = find_table(main, [sheet for file in sheets.values() for sheet in file])
        if way := found.table.samples_in:  # a second table may not show its orientation by itself
            alone = {book: other or as_table(book, way) for book, other in alone.items()}
        groups: list[list[Book]] = [[main]]  # each table, and the files that follow it
        for book, other in alone.items():
            if other and belong_together(found, other):
                groups.append([book])
                continue
            if other and asks and "sheets" not in choices.accept:
                ask_if_table(found, other)
            groups[-1].append(book)
        loose = {book: sheets.get(book) or sheets_of(book) for g in groups for book in g[1:]}
        for group in choices.combine:
            groups.append([self.book(path, for_sheets, progress) for path in group])
        if len(groups) == 1:
            reading = _checked([_describe(found, loose)], asks)[0]
        else:
            reading = _of_assays(found, groups, loose, asks)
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


def _checked(readings: list[Reading], asks: bool) -> list[Reading]:
    _check_roles(readings[0].choices, readings)
    if asks and (question := next(filter(None, (r.question for r in readings)), None)):
        raise question
    return readings


def _of_assays(
    first: Found, groups: list[list[Book]], loose: Mapping[Book, Sequence[Sheet]], asks: bool
) -> Reading:
    """The first table's reading, with the study of all. `loose` sheets may be any table's."""
    choices = first.book.choices
    names = assay_names([group[0].contents.source.path for group in groups])
    given = [{book: sheets_of(book) for book in g[1:] if book not in loose} for g in groups]
    tables, own = [first], replace(choices, sheet=None, pasted="")
    for group, files in zip(groups[1:], given[1:], strict=True):
        hints = [sheet for file in (files or loose).values() for sheet in file]
        tables.append(find_table(replace(group[0], choices=own), hints, False))
    follows = {book: name for name, group in zip(names, groups, strict=True) for book in group}
    found = dict(zip(names, tables, strict=True))
    dealt = deal(
        {name: each.table for name, each in found.items()},
        dict(zip(names, given, strict=True)),
        loose,
        follows,
        choices,
    )
    readings = [_describe(found[name], dealt[name].sheets) for name in names]
    assays = dict(zip(names, _checked(readings, asks), strict=True))
    same = names if choices.same_order else [name for name in dealt if dealt[name].shares_order]
    reading = replace(readings[0], assays=assays)
    try:
        studies = {name: each.study for name, each in assays.items()}
        return replace(reading, study=combined(studies, choices.match_by, same))
    except MetaboDeskError as error:
        raise Mismatch(str(error), reading) from error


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
        choices=choices,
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
