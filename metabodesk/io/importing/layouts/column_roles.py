"""Sorts the columns of a plain table into ids, metadata and intensities; and likewise its rows."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from metabodesk.core.numerics.arrays import Ints
from metabodesk.io.importing import vocabulary as words
from metabodesk.io.importing.cells.feature_table import Lines
from metabodesk.io.importing.cells.grid import CellGrid
from metabodesk.io.importing.cells.numbers import NUMBER, TEXT
from metabodesk.io.importing.choices import Choices
from metabodesk.io.importing.layouts.base import text_columns
from metabodesk.io.importing.layouts.headers import Headers
from metabodesk.io.importing.vocabulary import bare, is_count, keys_of, numbered_stem

_COMMON = (*words.ANY_IDS, *words.ROW_NUMBERS, *words.REMARKS, "name", "label")
_METADATA = {
    "sample": words.SAMPLE_WORDS.union(words.SAMPLE_IDS, _COMMON),
    "feature": words.FEATURE_WORDS.union(
        words.FEATURE_IDS, words.SUMMARIES, words.INTENSITIES, _COMMON
    ),
}
_NAMES = (*words.FEATURE_SPELLINGS["name"], "label")
_IDS = {
    "sample": (*words.SAMPLE_IDS, *words.ANY_IDS, "name", "label"),
    "feature": (*words.FEATURE_IDS, *words.ANY_IDS, *_NAMES),
}
_SUBJECTS = (*words.SAMPLE_SPELLINGS["subject"], *words.STAND_INS["subject"])
_REPEATED = words.FEATURE_WORDS.union(words.SUMMARIES, words.REMARKS)
_MARKED_NUMBER = re.compile(r"[0-9][0-9.,]{2,}( [^\W\d]\S{0,7}|[*#]+)")  # with a unit or a flag
_MOST_STRAYS = 25  # a longer run of numbers is data wherever it stands


@dataclass(frozen=True)
class Split:
    data: list[int]
    metadata: list[int]
    strays: list[int]  # data that other columns cut off from the rest
    notable: list[int]  # metadata that might be taken for intensities
    names: dict[int, str] = field(default_factory=dict)  # that differ from the headers

    def set_apart(self, columns: Collection[int]) -> None:
        """These hold no intensities after all."""
        for own in (self.data, self.strays):
            own[:] = [column for column in own if column not in columns]
        self.metadata.extend(columns)
        self.notable.extend(sorted(columns))

    def take_back(self, columns: Collection[int]) -> None:
        """These hold intensities after all."""
        self.data[:] = sorted([*self.data, *columns])
        for others in (self.metadata, self.notable):
            others[:] = [column for column in others if column not in columns]


@dataclass(frozen=True)
class ColumnRoles:
    """The columns of `grid`; for the rows of a table, `grid` is the transposed table.

    In the methods, `noun` is what each row of `grid` is: a sample or a feature.
    """

    grid: CellGrid
    header: int
    corner: int
    columns: Ints
    rows: Ints
    has_margins: bool

    @cached_property
    def headers(self) -> list[str]:
        return self.grid.row(self.header)

    @cached_property
    def keys(self) -> list[str]:
        return keys_of(self.headers)

    @cached_property
    def names(self) -> list[str]:
        return [self.headers[column] for column in self.columns.tolist()]

    @cached_property
    def wordy(self) -> Ints:
        return self.columns[text_columns(self.grid, self.rows)[self.columns]]

    def split(self, noun: str, choices: Choices, listed: Collection[str] = ()) -> Split:
        """Text and known headers are metadata. All other columns of numbers are intensities."""
        wordy, known = set(self.wordy.tolist()), self._known(noun)
        runs: list[list[int]] = [[]]
        metadata, chosen, notable = [], [], []
        for column, name in zip(self.columns.tolist(), self.names, strict=True):
            role = choices.role(name)
            if role == "intensity" or (name in listed and not role):
                chosen.append(column)
            elif role or listed:
                metadata.append(column)
            elif column in known or (
                column in wordy and not self._is_bad_data(column, bool(runs[-1]))
            ):
                metadata.append(column)
                word = self.keys[column]
                has_numbers = NUMBER in self.grid.kinds[self.rows, column]
                # A sample may be called SD, and a feature Dose.
                notable += [column] * (has_numbers and (any(runs) or word in words.SUMMARIES))
                ends_annotations = noun == "feature" and word not in words.SUMMARIES
                runs += [[]] * (bool(runs[-1]) and (column in wordy or ends_annotations))
            else:
                runs[-1].append(column)
        main = max(reversed(runs), key=len)
        strays = [c for run in runs if run is not main and len(run) <= _MOST_STRAYS for c in run]
        return Split(sorted(set(chosen).union(*runs)), metadata, strays, notable)

    def is_code(self, column: int, others: list[int]) -> bool:
        """A class written as 0 and 1, ahead of values that are nothing like it."""
        codes, times = np.unique(self.grid.numbers[self.rows, column], return_counts=True)
        if not (1 < len(codes) <= 5 and times.min() > 2 and set(codes) <= set(range(10))):
            return False
        rest = self.grid.numbers[self.rows[:, None], others[:20]]
        return len(others) > 1 and bool(np.mean((rest > 99) | (rest % 1 > 0)) > 0.5)

    def _known(self, noun: str) -> set[int]:
        """A word that repeats, such as `no` or `case`, is a factor's level and not a header."""
        usual = _METADATA[noun]
        found = {c: word for c, word in enumerate(self.keys) if word in usual or word == "no"}
        times = Counter(found.values())

        def is_known(column: int, word: str) -> bool:
            if word == "no" and np.any(np.diff(self.grid.numbers[self.rows, column]) <= 0):
                return column < self.corner + 2 and times[word] == 1  # NO is also nitric oxide
            return word in usual and (times[word] == 1 or word in _REPEATED)

        return {column for column, word in found.items() if is_known(column, word)}.union(
            range(self.corner * self.has_margins),
            (column for column, name in enumerate(self.headers) if bare(name) != name),
        )

    def _is_bad_data(self, column: int, follows_numbers: bool) -> bool:
        """Whether a column of mostly text is meant as intensities, and so must be refused."""
        kinds, stem = self.grid.kinds[self.rows, column], numbered_stem(self.headers[column])
        numbers, texts = (kinds == NUMBER).sum(), (kinds == TEXT).sum()
        cells = self.grid.column(column, self.rows[:50])
        if 2 * len(set(filter(_MARKED_NUMBER.fullmatch, cells))) > len(cells):
            return True
        beside = self.headers[column - 1 if follows_numbers else (column + 1) % len(self.headers)]
        is_alike = bool(stem) and stem == numbered_stem(beside)
        if self.grid.flipped:  # label rows are pure text, and tell some columns from others
            is_uniform = len(set(self.grid.column(column, self.rows))) == 1
            return bool(numbers or (follows_numbers and (is_alike or is_uniform)))
        if follows_numbers:
            return bool(is_alike or 10 * numbers > 3 * texts)
        return bool(is_alike and numbers)

    def ids(self, noun: str, metadata: Collection[int], rows: Ints) -> int | None:
        """The first column that tells the rows apart: the corner's, unless it has another role."""
        by_word = {self.keys[c]: c for c in sorted([*metadata, self.corner], reverse=True)}
        named = [by_word[word] for word in _IDS[noun] if word in by_word]
        unknown = [c for c in self.wordy.tolist() if self.keys[c] not in _METADATA[noun]][:1]
        word, corner = self.keys[self.corner], [self.corner] * (self.corner not in self.columns)
        is_id = word in (*_IDS[noun], *_SUBJECTS)
        has_role = word in _METADATA[noun] and not is_id and word not in _COMMON
        if self.has_margins and noun == "feature":  # its corner is just the last annotation
            has_role = not is_id
        if has_role:
            tried = [*named, *corner * (noun == "sample"), *unknown]
        elif not is_id and is_count(self.grid.column(self.corner, rows)):
            tried = [*named, *unknown, *corner]
        else:
            tried = [*corner, *named]
        distinct = {}
        for column in tried:
            distinct[column] = len(set(self.grid.column(column, rows)) - {""})
            if distinct[column] == len(rows):
                return column
        # A column that mostly repeats is a factor, unless its header or its place says otherwise.
        is_kept = not has_role and (is_id or self.grid.flipped or noun == "feature")
        mostly = [c for c in tried if 2 * distinct[c] > len(rows) and c in (*named, *corner)]
        full = [column for column in named if all(self.grid.column(column, rows))]
        if has_role:
            return next(iter(full), None)
        return next(iter([*mostly, *corner * is_kept]), None)

    def lines(self, noun: str, split: Split, ids: int | None, names_row: int | None) -> Lines:
        if names_row is not None:
            names = self.grid.row(names_row)
            data = {column: split.names.get(column, names[column]) for column in split.data}
        else:
            numbered = enumerate(split.data, 1)
            data = {column: f"Sample {n}" * (noun == "feature") for n, column in numbered}
        headers = {c: self.headers[c] or f"Column {c + 1}" for c in (*split.metadata, self.corner)}
        if self.corner in split.data:
            del headers[self.corner]
        # Metabolon's corner cell names both its row and its column: `Group      HMDB_ID`.
        if self.has_margins and len(halves := re.split(r"\s{2,}", headers[self.corner])) == 2:
            headers[self.corner] = halves[noun == "feature"]
        elif self.has_margins and noun == "sample":
            headers[self.corner] = "Header"
        if ids is not None and not self._has_meaning(noun, ids):
            del headers[ids]
        return Lines(data, headers, ids)

    def _has_meaning(self, noun: str, ids: int) -> bool:
        """Whether the ids also have a meaning, which making them unique must not take away."""
        word = self.keys[ids]
        if noun == "feature":
            return word in _NAMES
        repeats = len(set(self.grid.column(ids, self.rows))) < len(self.rows)
        return word in words.SAMPLE_SPELLINGS["order"] or (word in _SUBJECTS and repeats)


def columns_and_rows(grid: CellGrid, frame: Headers) -> tuple[ColumnRoles, ColumnRoles]:
    """The columns and the rows. Columns are judged on the numeric rows, and the reverse."""
    body = frame.rows[frame.rows > frame.header]
    right = frame.columns[frame.columns > frame.corner] if frame.has_margins else frame.columns
    across = ColumnRoles(grid, frame.header, frame.corner, frame.columns, body, frame.has_margins)
    numeric = np.setdiff1d(right, across.wordy, assume_unique=True)
    numeric = numeric if len(numeric) else right
    down = ColumnRoles(grid.T, frame.corner, frame.header, frame.rows, numeric, frame.has_margins)
    if len(values := np.setdiff1d(body, down.wordy, assume_unique=True)) not in (0, len(body)):
        across = replace(across, rows=values)
    return across, down
