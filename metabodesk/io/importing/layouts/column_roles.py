"""Sorts the columns of a plain table into ids, metadata and intensities; and likewise its rows."""

import re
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
from metabodesk.io.importing.vocabulary import bare, keys_of, numbered_stem

_COMMON = (*words.ANY_IDS, *words.ROW_NUMBERS, *words.REMARKS, "name", "label")
_METADATA = {
    "sample": words.SAMPLE_WORDS.union(words.SAMPLE_IDS, _COMMON),
    "feature": words.FEATURE_WORDS.union(words.FEATURE_IDS, words.SUMMARIES, _COMMON),
}
_NAMES = (*words.FEATURE_SPELLINGS["name"], "label")
_IDS = {
    "sample": (*words.SAMPLE_IDS, *words.ANY_IDS, "name", "label"),
    "feature": (*words.FEATURE_IDS, *words.ANY_IDS, *_NAMES),
}
_SUBJECTS = (*words.SAMPLE_SPELLINGS["subject"], *words.STAND_INS["subject"])
_MOST_STRAYS = 25


@dataclass(frozen=True)
class Split:
    data: list[int]
    metadata: list[int]
    doubtful: list[int]  # metadata that might be intensities
    names: dict[int, str] = field(default_factory=dict)  # that differ from the headers

    def set_apart(self, columns: Collection[int]) -> None:
        """These hold no intensities after all."""
        self.data[:] = [column for column in self.data if column not in columns]
        self.metadata.extend(columns)
        self.doubtful.extend(columns)

    def take_back(self, columns: Collection[int]) -> None:
        """These hold intensities after all."""
        self.data[:] = sorted([*self.data, *columns])
        for others in (self.metadata, self.doubtful):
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
        """The intensities are the longest run of numbers, less what is known to be metadata."""
        wordy = set(self.wordy.tolist())
        runs: list[list[int]] = [[]]
        metadata, chosen, mixed = [], [], []
        for column, name in zip(self.columns.tolist(), self.names, strict=True):
            role = choices.role(name)
            if runs[-1] and runs[-1][-1] < self.corner < column:
                runs.append([])
            if role == "intensity" or (name in listed and not role):
                chosen.append(column)
            elif role or listed or self._is_known(column, noun):
                metadata.append(column)
                runs += [[]] * (column in wordy and not role and bool(runs[-1]))
            elif column not in wordy or self._is_bad_data(column, bool(runs[-1])):
                runs[-1].append(column)
            else:
                metadata.append(column)
                runs.append([])
                is_odd = self.grid.flipped and noun == "feature"  # a row of text among samples
                mixed += [column] * (is_odd or NUMBER in self.grid.kinds[self.rows, column])
        main = max(reversed(runs), key=len)
        strays = [column for run in runs if run is not main for column in run]
        stem = numbered_stem(self.headers[main[0]]) if main else None
        doubtful = [c for c in strays if not stem or numbered_stem(self.headers[c]) != stem]
        if len(doubtful) > _MOST_STRAYS:
            doubtful = []
        if noun == "sample" and len(main) > 2 and self._is_code(main[0], main[1:]):
            doubtful.append(main[0])
        data = sorted(set(chosen).union(*runs) - set(doubtful))
        # A sample may be called SD, and a feature Dose.
        mixed += [
            column
            for column in metadata
            if column not in wordy
            and not (listed or choices.role(self.headers[column]))
            and data
            and (data[0] < column < data[-1] or self.keys[column] in words.SUMMARIES)
        ]
        return Split(data, metadata + doubtful, mixed + doubtful)

    def _is_code(self, column: int, others: list[int]) -> bool:
        """A class written as 0 and 1, ahead of values that are nothing like it."""
        codes, times = np.unique(self.grid.numbers[self.rows, column], return_counts=True)
        if not (1 < len(codes) <= 5 and times.min() > 2 and set(codes) <= set(range(10))):
            return False
        rest = self.grid.numbers[self.rows[:, None], others[:20]]
        return bool(np.mean((rest > 99) | (rest % 1 > 0)) > 0.5)

    def _is_known(self, column: int, noun: str) -> bool:
        name = self.headers[column]
        is_outside = self.has_margins and column < self.corner
        return is_outside or self.keys[column] in _METADATA[noun] or bare(name) != name

    def _is_bad_data(self, column: int, follows_numbers: bool) -> bool:
        """Whether a column of mostly text is meant as intensities, and so must be refused."""
        kinds, stem = self.grid.kinds[self.rows, column], numbered_stem(self.headers[column])
        numbers, texts = (kinds == NUMBER).sum(), (kinds == TEXT).sum()
        beside = self.headers[column - 1 if follows_numbers else (column + 1) % len(self.headers)]
        is_alike = bool(stem) and stem == numbered_stem(beside)
        if self.grid.flipped:  # label rows are pure text, and tell some columns from others
            is_uniform = len(set(self.grid.column(column, self.rows))) == 1
            return bool(numbers or (follows_numbers and (is_alike or is_uniform)))
        if follows_numbers:
            return bool(is_alike or 10 * numbers > 3 * texts)
        return bool(is_alike and numbers)

    def ids(self, noun: str, metadata: Collection[int], rows: Ints) -> int | None:
        """The column that names each row. The corner's does, unless it has another role."""
        by_word = {self.keys[c]: c for c in sorted([*metadata, self.corner], reverse=True)}
        named = [by_word[word] for word in _IDS[noun] if word in by_word]
        unknown = [c for c in self.wordy.tolist() if self.keys[c] not in _METADATA[noun]]
        word, cells = self.keys[self.corner], self.grid.column(self.corner, rows)
        has_role = word in _METADATA[noun] and word not in (*_IDS[noun], *_COMMON, *_SUBJECTS)
        if self.has_margins and noun == "feature":  # its corner is just the last annotation
            has_role = word not in _IDS[noun]
        is_count = cells == [str(number + 1) for number in range(len(rows))]
        if has_role:
            tried = [*named, *[self.corner] * (noun == "sample" and not is_count), *unknown[:1]]
        elif is_count and word not in (*_IDS[noun], *_SUBJECTS):
            tried = [*named, *unknown[:1]]
        else:
            tried = [self.corner, *named]
        for column in tried:
            if len(set(self.grid.column(column, rows)) - {""}) == len(rows):
                return column
        if not has_role or (noun == "sample" and is_count):
            return self.corner
        return next((column for column in named if all(self.grid.column(column, rows))), None)

    def lines(self, noun: str, split: Split, ids: int | None, names_row: int | None) -> Lines:
        if names_row is not None:
            names = self.grid.row(names_row)
            data = {column: split.names.get(column, names[column]) for column in split.data}
        else:
            numbered = enumerate(split.data, 1)
            data = {column: f"Sample {n}" * (noun == "feature") for n, column in numbered}
        headers = {c: self.headers[c] or f"Column {c + 1}" for c in (*split.metadata, self.corner)}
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
    numeric = np.setdiff1d(right, across.wordy)
    numeric = numeric if len(numeric) else right
    down = ColumnRoles(grid.T, frame.corner, frame.header, frame.rows, numeric, frame.has_margins)
    if len(values := np.setdiff1d(body, down.wordy)) not in (0, len(body)):
        across = replace(across, rows=values)
    return across, down
