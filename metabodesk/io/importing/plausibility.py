"""The one check that every table passes, whatever its layout. A doubt becomes a question."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, takewhile

import numpy as np

from metabodesk.core.numerics.arrays import Floats, Mask
from metabodesk.core.wording import count, listing
from metabodesk.io.importing import vocabulary as words
from metabodesk.io.importing.cells.feature_table import Columns, FeatureTable, Region
from metabodesk.io.importing.cells.numbers import NUMBER, TEXT
from metabodesk.io.importing.choices import Choices
from metabodesk.io.importing.layouts.other_figures import (
    in_series,
    named_as_injections,
    unlike_the_samples,
)
from metabodesk.io.importing.questions import Answer, Question
from metabodesk.io.importing.sheets.joining import Match
from metabodesk.io.importing.vocabulary import is_count, key, keys_of, numbered_stem

_MOST_MEASURES = 30  # a long table has no more columns of numbers than this
_ID_HEADER = re.compile(r"(?i)ids?\b|_id|code|name|number|(?<![a-z])n[or](?![a-z])|#|sample|bin")
_LIMIT = re.compile(r"(?i)(lod|[lu]?loq|limit of|detection limit)(?![a-z])")
_OF_FEATURES = {*words.FEATURE_IDS, *words.FEATURE_SPELLINGS["name"]} - words.EITHER_SIDE


@dataclass(frozen=True)
class Axis:
    """The samples of a table, or its features."""

    noun: str
    ids: list[str]
    metadata: Columns
    values: Floats  # a row for each id
    is_listed: Mask  # by a sheet, or by the user

    @cached_property
    def is_vouched(self) -> Mask:
        """A label speaks for a row or column as a sheet does."""
        labels = [
            np.array(cells, object) != "" for cells in self.metadata.values() if cells != self.ids
        ]
        found: Mask = np.any([self.is_listed, *labels], axis=0)
        return found

    def named(self, chosen: Mask) -> list[str]:
        return list(dict.fromkeys(self.ids[place] for place in np.flatnonzero(chosen)))


class Plausibility:
    """Each method yields the questions about one kind of doubt, which `accept` dismisses."""

    def __init__(self, table: FeatureTable, matches: Sequence[Match], choices: Choices) -> None:
        self.table, self.choices, self.file = table, choices, table.regions.grid.name

        def axis(noun: str, ids: list[str], metadata: Columns, values: Floats) -> Axis:
            listed = {name for match in matches if match.noun == noun for name in match.pairs}
            is_listed = [name in listed or choices.role(name) == "intensity" for name in ids]
            return Axis(noun, ids, metadata, values, np.array(is_listed))

        self.samples = axis("sample", table.sample_ids, table.samples, table.values)
        self.features = axis("feature", table.feature_ids, table.features, table.values.T)
        is_in_rows = table.samples_in == "rows"
        self.rows = self.samples if is_in_rows else self.features
        self.columns = self.features if is_in_rows else self.samples

    def first_question(self) -> Question | None:
        checks: Sequence[tuple[str, Callable[[], Iterator[Question]]]] = (
            ("names", self.long_form),
            ("names", self._measures),
            ("names", self._repeats),
            ("rows", self._limits),
            ("rows", self._rows_left_out),
            ("names", self._numbers_as_names),
            ("rows", self._second_table),
            ("columns", self._other_kinds),
        )
        asked = (check for doubt, check in checks if doubt not in self.choices.accept)
        return next((question for check in asked for question in check()), None)

    def _as_it_is(self, title: str, doubt: str = "names") -> Answer:
        return Answer(title, {"accept": (doubt,)})

    @cached_property
    def _id_header(self) -> str:
        regions = self.table.regions
        places = np.flatnonzero(regions.columns == Region.ID).tolist()
        return regions.column_headers.get(places[0], "") if places else ""

    def long_form(self) -> Iterator[Question]:
        """Rows that only several repeating columns tell apart hold one value each."""
        rows, size = self.rows, len(self.rows.ids)
        if not self.table.samples_in or len(self.columns.ids) > _MOST_MEASURES:
            return
        named = {self._id_header: rows.ids} | rows.metadata
        factors = {h: cells for h, cells in named.items() if 1 < len(set(cells)) <= size / 2}
        has_names = Region.ID in self.table.regions.columns and not is_count(rows.ids)
        if has_names and len(set(rows.ids)) == size:
            others = _OF_FEATURES if rows is self.samples else set(words.SAMPLE_IDS)
            if others.isdisjoint(keys_of(list(factors))):
                return
        is_design = rows is self.samples and all(key(h) in words.SAMPLE_WORDS for h in factors)
        if is_design or len(set(zip(*factors.values(), strict=True))) < 0.9 * size:
            return
        yield Question(
            f"{self.file}: the names in {listing(repr(h) for h in factors)} repeat in blocks, as "
            "in a long table, which has a row for each sample and feature.",
            [*self._long_readings(factors), self._as_it_is(f"Each row is one {rows.noun}")],
        )

    def _long_readings(self, factors: Columns) -> list[Answer]:
        pairs = [
            pair
            for pair in combinations([header for header in factors if header][:12], 2)
            if len(set(zip(*map(factors.__getitem__, pair), strict=True))) == len(self.rows.ids)
        ]
        sizes = np.nansum(np.abs(self.columns.values), axis=1).tolist()
        is_named = [key(name) in words.INTENSITIES for name in self.columns.ids]
        value = max(zip(is_named, sizes, self.columns.ids, strict=True))[-1]
        return [
            Answer(
                f"'{sample}' names the samples, '{feature}' the features",
                {
                    "layout": "long",
                    "columns": {sample: "sample", feature: "feature", value: "intensity"},
                },
            )
            for pair in pairs[:1]
            for sample, feature in (pair, pair[::-1])
            if key(sample) not in _OF_FEATURES and key(feature) not in words.SAMPLE_IDS
        ]

    def _measures(self) -> Iterator[Question]:
        for axis in (self.samples, self.features):
            stems = [word.rstrip("0123456789") for word in keys_of(axis.ids)]
            is_measure = np.array([stem in words.MEASURES for stem in stems])
            if names := axis.named(is_measure & ~axis.is_listed):
                doubt = (
                    f"{self.file} would have {axis.noun}s named {listing(names)}, which are "
                    "measures of a peak. If it is another program's report, choose the layout or "
                    "give its columns their roles."
                )
                is_few = 2 * int(is_measure.sum()) < len(axis.ids)
                apart = [_as_metadata(names)] * is_few
                yield Question(doubt, [*apart, self._as_it_is(f"They are {axis.noun}s")])

    def _repeats(self) -> Iterator[Question]:
        for axis in (self.samples, self.features):
            times = Counter(axis.ids)
            if len(times) <= 0.6 * len(axis.ids) > 2:
                unique = (h for h, c in axis.metadata.items() if len(set(c)) > 0.9 * len(c))
                others = [
                    Answer(f"'{header}' names the {axis.noun}s", {"columns": {header: axis.noun}})
                    for header in unique
                ]
                name, most = times.most_common(1)[0]
                yield Question(
                    f"{self.file} has only {count(len(times), 'name')} for {len(axis.ids):,} "
                    f"{axis.noun}s: '{name}' occurs {most:,} times. It may hold several tables, "
                    "or several rows or columns for each name.",
                    [*others[:2], self._as_it_is(f"Each is a {axis.noun}; number the repeats")],
                )

    def _second_table(self) -> Iterator[Question]:
        """Other names in the midst of the intensities head another table."""
        regions = self.table.regions
        for grid, lines, across, noun in (
            (regions.grid, regions.rows, regions.columns, "row"),
            (regions.grid.T, regions.columns, regions.rows, "column"),
        )[: 2 * (not self.table.blocks)]:
            data, cells = (np.flatnonzero(side == Region.INTENSITY) for side in (lines, across))
            ids = np.flatnonzero(lines == Region.ID)[:1].tolist()
            amid = data[0] + np.flatnonzero(lines[data[0] : data[-1]] == Region.METADATA)
            for line in amid[(grid.kinds[np.ix_(amid, cells)] == TEXT).all(axis=1)].tolist():
                texts, *names = grid.T.columns([line, *ids], cells)
                # Any annotation may have a text of its own in each row.
                is_like_ids = noun == "row" or regions.column_headers.get(line) == self._id_header
                if is_like_ids and len(set(texts)) == len(texts) > 1 and [texts] != names:
                    place = grid.error(line, int(cells[0]), "names stand amid the intensities")
                    yield Question(
                        f"{place} ({listing(texts, 2)}), as if this {noun} began a second table. "
                        "If so, save each table in a file of its own.",
                        [self._as_it_is("It is all one table", "rows")],
                        place.cell,
                    )

    def _limits(self) -> Iterator[Question]:
        """Labs list their limits of detection among the samples, with the label in any column."""
        samples = self.samples
        for cells in (samples.ids, *samples.metadata.values()) if self.table.samples_in else ():
            is_limit = np.array([bool(_LIMIT.match(cell)) for cell in cells]) & ~samples.is_listed
            if 0 < 2 * is_limit.sum() < len(cells):
                apart = [_as_metadata(samples.named(is_limit))] * (cells is samples.ids)
                yield Question(
                    f"{self.file} would have '{cells[is_limit.argmax()]}' as a sample. If it is a "
                    "limit of the method, it must be left out.",
                    [*apart, self._as_it_is("It is a sample", "rows")],
                )

    def _rows_left_out(self) -> Iterator[Question]:
        regions = self.table.regions
        if not self.table.samples_in or self.choices.header_row:
            return
        above = regions.grid.kinds[: (regions.rows > Region.IGNORED).argmax()]
        is_data = (above[:, regions.columns == Region.INTENSITY] == NUMBER).mean(axis=1) > 0.5
        if len(rows := np.flatnonzero(is_data).tolist()):
            first = max((row for row in regions.grid.header_rows if row < rows[0]), default=rows[0])
            yield Question(
                f"{self.file} has {count(len(rows), 'row')} of numbers above the header, from row "
                f"{rows[0] + 1}, which would not be read.",
                [
                    self._as_it_is("Leave them out", "rows"),
                    Answer(f"Row {first + 1} is the header", {"header_row": first + 1}),
                ],
                (self.file, rows[0], int(regions.columns.argmax())),
            )

    def _numbers_as_names(self) -> Iterator[Question]:
        rows, header, regions = self.rows, self._id_header, self.table.regions
        is_explained = key(header) in words.SAMPLE_WORDS | words.FEATURE_WORDS | _OF_FEATURES
        if not self.table.samples_in or self.choices.role(header) or rows.is_listed.any():
            return
        if is_count(rows.ids):
            is_named = _ID_HEADER.search(header) and key(header) not in words.ROW_NUMBERS
            is_settled = is_explained or is_named or rows.metadata or self.choices.samples_in
            if rows is self.samples and not is_settled:
                yield Question(
                    f"{self.file} would have row numbers as the names of its samples.",
                    [
                        Answer("Each row is a sample", {"samples_in": "rows"}),
                        Answer("Each row is a feature", {"samples_in": "columns"}),
                    ],
                )
        elif header and not is_explained and not _ID_HEADER.search(header):
            kinds = regions.grid.kinds[
                np.ix_(regions.rows == Region.INTENSITY, regions.columns == Region.ID)
            ]
            if TEXT not in kinds:
                yield Question(
                    f"{self.file}: '{header}' holds numbers, and no other column names the rows.",
                    [
                        Answer("They are intensities", {"columns": {header: "intensity"}}),
                        Answer(f"They name the {rows.noun}s", {"columns": {header: rows.noun}}),
                    ],
                )

    def _other_kinds(self) -> Iterator[Question]:
        """Where headers say which measure each column holds, none can be of another kind."""
        for axis, find in ((self.samples, _odd_samples), (self.features, _odd_features)):
            if self.table.blocks or axis.is_vouched.all():
                continue
            is_odd = find(axis) | np.isin(axis.ids, self.table.strays)
            if names := axis.named(is_odd & ~axis.is_vouched):
                yield Question(
                    f"{self.file}: the values, the name or the place of "
                    f"{listing(repr(name) for name in names)} are unlike those of the other "
                    f"{axis.noun}s.",
                    [_as_metadata(names), self._as_it_is(f"Read as {axis.noun}s", "columns")],
                )


def _as_metadata(names: Sequence[str]) -> Answer:
    return Answer("Read as metadata", {"columns": dict.fromkeys(names, "metadata")})


def _odd_samples(samples: Axis) -> Mask:
    is_sure: Mask = samples.is_vouched | named_as_injections(samples.ids)
    if is_sure.all():
        return ~is_sure
    is_blank = np.array([words.declared_type(name) == "blank" for name in samples.ids])
    usual = next((m for m in (is_sure & ~is_blank, ~is_blank) if m.sum() > 1), ~is_sure)
    return ~is_sure & unlike_the_samples(samples.values, usual)


def _odd_features(features: Axis) -> Mask:
    """Covariates stand at either end. Features come in all sizes, so size tells nothing."""
    is_numbered, is_odd = in_series(features.ids), np.zeros(len(features.ids), bool)
    stems = Counter(map(numbered_stem, features.ids))
    is_one_series = len(stems) == 2 and is_numbered.sum() >= max(5, 2 * stems[""])

    def is_covariate(place: int) -> bool:
        return not is_numbered[place] and (is_one_series or _is_designed(features.values[place]))

    for places in (range(len(is_odd)), range(len(is_odd))[::-1]):
        is_odd[list(takewhile(is_covariate, places))] = True
    return is_odd if 2 * is_odd.sum() < len(is_odd) else np.zeros_like(is_odd)


def _is_designed(values: Floats) -> bool:
    """A running number, or a few levels that all repeat, as doses do and measurements do not."""
    levels, times = np.unique(values[np.isfinite(values)], return_counts=True)
    if times.sum() < max(6, len(values) / 2) or len(levels) < 2 or (levels * 100 % 1).any():
        return False
    return bool((np.diff(levels) == 1).all() or 1 < times.min() >= times.max() / 4)
