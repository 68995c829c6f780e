"""Reshapes reports that have a part for each compound, or for each sample, into one long table.

The parts may stand side by side under two header rows, in blocks one below the other, or on
a worksheet each.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from metabodesk.core.numerics.arrays import Ints
from metabodesk.io.importing.cells.feature_table import Region, Regions
from metabodesk.io.importing.cells.files import Book
from metabodesk.io.importing.cells.grid import CellGrid
from metabodesk.io.importing.cells.numbers import ABSENT, EMPTY, TEXT
from metabodesk.io.importing.choices import ImportFault


@dataclass(frozen=True)
class Part:
    grid: CellGrid
    header: int
    rows: Ints
    columns: dict[str, int]  # by the header that each has in the long table
    constants: Mapping[str, str] = field(default_factory=dict)  # such as the name in its title

    @classmethod
    def below(cls, grid: CellGrid, header: int, end: int, constants: Mapping[str, str]) -> Part:
        rows = grid.used_rows[slice(*np.searchsorted(grid.used_rows, [header + 1, end]))]
        return cls(grid, header, rows, by_header(dict(enumerate(grid.row(header)))), constants)


@dataclass(frozen=True, eq=False, kw_only=True)
class Stack(CellGrid):
    """A long table with its header in row 0. It knows where in the file each cell is from."""

    parts: Sequence[Part]
    part_of: Ints  # for each row below the header

    @classmethod
    def of(cls, parts: Sequence[Part]) -> Stack:
        headers = list(dict.fromkeys(h for p in parts for h in (*p.constants, *p.columns)))
        part_of = np.repeat(np.arange(len(parts)), [len(part.rows) for part in parts])
        numbers = np.full((len(part_of) + 1, len(headers)), np.nan)
        kinds = np.full(numbers.shape, EMPTY, np.uint8)
        kinds[0], lines = TEXT, ["\t".join(headers).encode()]
        split = {grid: _split(grid) for grid in {part.grid for part in parts}}
        for part in parts:
            rows = slice(len(lines), len(lines) + len(part.rows))
            source = np.ix_(part.rows, np.array(list(part.columns.values())))
            _check_complete(part, part.grid.kinds[source].min(axis=1) == ABSENT)
            places = [headers.index(header) for header in part.columns]
            cells = np.full((len(part.rows), len(headers)), b"", object)
            cells[:, places] = split[part.grid][source]
            numbers[rows, places] = part.grid.numbers[source]
            kinds[rows, places] = np.maximum(part.grid.kinds[source], EMPTY)
            for header, text in part.constants.items():
                cells[:, headers.index(header)] = text.encode()
                kinds[rows, headers.index(header)] = TEXT if text else EMPTY
            lines += map(b"\t".join, cells.tolist())
        first = parts[0].grid
        return cls(first.name, lines, numbers, kinds, first.notation, parts=parts, part_of=part_of)

    def error(self, row: int, column: int, sentence: str) -> ImportFault:
        number = int(self.part_of[row - 1])
        part, place = self.parts[number], row - 1 - np.searchsorted(self.part_of, number)
        return part.grid.error(part.rows[place], part.columns.get(self.row(0)[column], 0), sentence)

    def regions(self, grid: CellGrid, roles: Ints) -> Regions:
        """The roles of this table's columns, shown on one of the grids that it was made from."""
        rows, columns = (np.full(n, Region.IGNORED, np.uint8) for n in grid.kinds.shape)
        role_of, headers = dict(zip(self.row(0), roles, strict=True)), {}
        for part in self.parts:
            if part.grid is grid:
                rows[part.header], rows[part.rows] = Region.ID, Region.INTENSITY
                for header, column in part.columns.items():
                    columns[column], headers[column] = role_of[header], header
        return Regions(grid, rows, columns, {}, headers)


def by_header(headers: Mapping[int, str]) -> dict[str, int]:
    """The first column of each header."""
    columns: dict[str, int] = {}
    for column, header in headers.items():
        columns.setdefault(header, column)
    columns.pop("", None)
    return columns


def column_groups(grid: CellGrid, top: int) -> Iterator[tuple[str, dict[str, int]]]:
    """Two header rows: each title in the upper one, with the columns up to the next title."""
    titles, headers = grid.row(top), grid.row(top + 1)
    starts = [0, *(column for column, title in enumerate(titles) if title and column)]
    for start, end in pairwise([*starts, len(titles)]):
        if columns := by_header({column: headers[column] for column in range(start, end)}):
            yield titles[start], columns


def titled_blocks(grid: CellGrid, title: str) -> Iterator[tuple[re.Match[str], int, int]]:
    """Each row that starts with a title: the match, the row, and the row of the next title."""
    rows = grid.used_rows[grid.kinds[grid.used_rows, grid.used_columns[0]] == TEXT]
    matches = map(re.compile(title, re.IGNORECASE).match, grid.column(grid.used_columns[0], rows))
    titles = [(match, row) for match, row in zip(matches, rows.tolist(), strict=True) if match]
    ends = [*(row for _, row in titles[1:]), len(grid.kinds)]
    return ((match, row, end) for (match, row), end in zip(titles, ends, strict=False))


def worksheet_parts(book: Book, part_of: Callable[[CellGrid], Part | None]) -> dict[str, Part]:
    """The worksheets in which `part_of` finds its table."""
    found = {name: part_of(book.grid(name)) for name in book.visible_sheets}
    return {name: part for name, part in found.items() if part}


def _split(grid: CellGrid) -> np.ndarray:
    cells = np.full(grid.kinds.shape, b"", object)
    for row, line in enumerate(grid.lines):
        texts = line.split(b"\t")
        cells[row, : len(texts)] = texts
    return cells


def _check_complete(part: Part, is_short: np.ndarray) -> None:
    """A row that has lost a cell would have its values under the wrong headers."""
    if is_short.any() and not is_short.all():
        last = max(part.columns.values())
        # Some editors drop the empty cells at the end of every row.
        if EMPTY in part.grid.kinds[part.rows, -1] or is_short.sum() == 1:
            sentence = "the row ends early, so a cell is lost or the file is cut short."
            raise part.grid.error(part.rows[is_short][0], last, f"{sentence} Export it again.")
