"""A grid of cells, each with its text, its kind and its number. Every layout reads from one."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any
from unicodedata import normalize

import numpy as np

from metabodesk.core.numerics.arrays import Floats, Ints, Mask
from metabodesk.core.numerics.parallel.blocks import map_blocks
from metabodesk.core.progress import UNWATCHED, Progress
from metabodesk.io.formulas import unguarded
from metabodesk.io.importing.cells.delimited import lines_at_once
from metabodesk.io.importing.cells.limits import check_cells
from metabodesk.io.importing.cells.numbers import (
    ABSENT,
    EMPTY,
    NUMBER,
    TEXT,
    Kinds,
    Notation,
    parse_cells,
)
from metabodesk.io.importing.choices import ImportFault
from metabodesk.io.importing.vocabulary import key, keys_of

HEAD = 60  # rows in which a header is looked for
_BLOCK_LINES = 5000
_BLOCK_CELLS = 500_000
_KEPT_AS_TEXT = re.compile(r'="(.*)"')  # how exporters stop Excel from turning 007 into 7
Merge = tuple[tuple[int, int], tuple[int, int]]  # the row and column of its first and last cell


@dataclass(frozen=True, eq=False)
class Page:
    """A text file, a worksheet or a Parquet file, before its cells are parsed."""

    lines: list[bytes]
    stored: Mask | None = None  # the cells that are stored as numbers, where a format does so
    typed: list[bytes] | None = None  # the lines without those, which show no decimal mark
    merged: tuple[Merge, ...] = ()


@dataclass(frozen=True, eq=False)
class CellGrid:
    """Rows and columns count from 0 and include the empty ones, so that places can be named."""

    name: str
    lines: Sequence[bytes]  # tab-separated, in the file's own orientation
    numbers: Floats
    kinds: Kinds
    notation: Notation
    flipped: bool = False
    stored: Mask | None = None  # as in Page; like `lines`, these two are never flipped
    merged: tuple[Merge, ...] = ()
    _rows: dict[int, list[str]] = field(default_factory=dict, init=False)
    _keys: dict[int, dict[str, int]] = field(default_factory=dict, init=False)

    @classmethod
    def parse(
        cls,
        name: str,
        lines: list[bytes],
        notation: Notation,
        progress: Progress = UNWATCHED,
        stored: Mask | None = None,
        merged: tuple[Merge, ...] = (),
    ) -> CellGrid:
        while lines and not lines[-1].strip():
            lines.pop()
        widths = _widths(lines)
        width = int(widths.max(initial=0))
        check_cells(name, len(lines), width)
        if _lacks_corner(lines, widths):
            lines[0], widths[0] = b"\t" + lines[0], width
        numbers = np.empty((len(lines), width))
        kinds = np.empty(numbers.shape, np.uint8)

        def fill(rows: slice) -> None:
            ends = [b"\t" * (width + 1 - filled) for filled in widths[rows].tolist()]
            parts = [part for pair in zip(lines[rows], ends, strict=True) for part in pair]
            kinds[rows] = parse_cells(parts, notation, numbers[rows].ravel()).reshape(-1, width)
            if notation.comma and stored is not None:  # those were written with a point
                pointed = np.empty_like(numbers[rows])
                as_pointed = parse_cells(parts, Notation(), pointed.ravel()).reshape(-1, width)
                np.copyto(numbers[rows], pointed, where=stored[rows])
                np.copyto(kinds[rows], as_pointed, where=stored[rows])
            if widths[rows].min() < width:
                kinds[rows][np.arange(width) >= widths[rows, None]] = ABSENT

        blocks = 2 * -(-numbers.size // (2 * _BLOCK_CELLS)) if numbers.size > 50_000 else 1
        map_blocks(fill, len(lines), -(-len(lines) // blocks), progress)
        return cls(name, lines, numbers, kinds, notation, stored=stored, merged=merged)

    @cached_property
    def T(self) -> CellGrid:
        return replace(self, numbers=self.numbers.T, kinds=self.kinds.T, flipped=not self.flipped)

    @cached_property
    def used_rows(self) -> Ints:
        return np.flatnonzero(self.kinds.max(axis=1, initial=ABSENT) > EMPTY)

    @cached_property
    def used_columns(self) -> Ints:
        return np.flatnonzero(self.kinds.max(axis=0, initial=ABSENT) > EMPTY)

    def rows_after(self, row: int) -> Ints:
        return self.used_rows[self.used_rows > row]

    def row(self, row: int) -> list[str]:
        """Kept for a while, since every layout asks for the same few; not to be changed."""
        if (texts := self._rows.get(row)) is None:
            if self.flipped:
                texts = _read_columns(self.lines, [row])[0]
            else:
                texts = _tidy(self.lines[row].decode().split("\t"))
                texts += [""] * (self.kinds.shape[1] - len(texts))
            if len(self._rows) < 16:
                self._rows[row] = texts
        return texts

    def columns(self, columns: Iterable[int], rows: Ints) -> list[list[str]]:
        """The text of these columns, in these rows. A merged cell shows in each of its rows."""
        wanted = [int(column) for column in columns]
        if self._merged_down.keys().isdisjoint(wanted):
            return self._texts(wanted, rows)
        return [self._texts([column], self._shown_rows(column, rows))[0] for column in wanted]

    @cached_property
    def _merged_down(self) -> dict[int, Ints]:
        """For a column, the first and last row of each merged cell that starts in it."""
        spans: dict[int, list[tuple[int, int]]] = {}
        for corners in sorted(self.merged):
            (top, column), (bottom, _) = (c[::-1] if self.flipped else c for c in corners)
            if bottom > top:
                spans.setdefault(column, []).append((top, bottom))
        return {column: np.array(found) for column, found in spans.items()}

    def _shown_rows(self, column: int, rows: Ints) -> Ints:
        """The row whose cell each row shows. A header above `rows` does not spread into them.

        Only text is ever filled in, never `numbers`, so that no intensity is counted twice.
        """
        if column not in self._merged_down or not len(rows):
            return rows
        spans = self._merged_down[column]
        top, bottom = spans[np.searchsorted(spans[:, 0], rows, "right") - 1].T
        return np.where((rows.min() <= top) & (top <= rows) & (rows <= bottom), top, rows)

    def _texts(self, wanted: list[int], rows: Ints) -> list[list[str]]:
        places = rows.tolist()
        if not self.flipped and len(wanted) == 1 and len(places) > 100:
            texts, first = self.T.row(wanted[0]), places[0]
            is_run = (np.diff(rows) == 1).all()
            return [
                texts[first : first + len(places)] if is_run else [texts[row] for row in places]
            ]
        if not self.flipped:
            return _read_columns([self.lines[row] for row in places], wanted)
        whole = (self.T.row(column) for column in wanted)
        return [[texts[row] for row in places] for texts in whole]

    def column(self, column: int, rows: Ints) -> list[str]:
        return self.columns([column], rows)[0]

    def text(self, row: int, column: int) -> str:
        line, place = (column, row) if self.flipped else (row, column)
        return _read_columns([self.lines[line]], [place])[0][0]

    def described(self, columns: Sequence[int], rows: Ints) -> list[list[str]]:
        """As `columns`, but one that holds only numbers is put in the usual notation."""
        found = self.columns(columns, rows)
        for column, texts in zip(columns, found, strict=True):
            shown = self._shown_rows(column, rows)
            kinds = self.kinds[shown, column]
            if TEXT not in kinds and re.search(
                r"[^-+.0-9eE]" + r"|\." * self.notation.comma, "".join(texts)
            ):
                is_written = kinds == NUMBER
                if self.stored is not None:
                    is_written &= ~(self.stored.T if self.flipped else self.stored)[shown, column]
                for place in np.flatnonzero(is_written):
                    texts[place] = self.notation.plain(texts[place])
        return found

    def keys(self, row: int) -> dict[str, int]:
        """The words in a row, as vocabulary keys, each with its first column."""
        if row not in self._keys:
            places = np.flatnonzero(self.kinds[row] == TEXT).tolist()
            places.reverse()
            if len(places) > 20 or self.flipped:
                texts = self.row(row)
                words = keys_of([texts[place] for place in places])
            else:  # a row of data, which need not be split to its end
                words = keys_of([cells[0] for cells in self.columns(places, np.array([row]))])
            self._keys[row] = dict(zip(words, places, strict=True))
        return self._keys[row]

    def find_row(self, *headers: str) -> int | None:
        """The first row, near the top, that holds all these headers."""
        wanted = {key(header) for header in headers}
        return next((row for row in self.header_rows if wanted <= self.keys(row).keys()), None)

    @cached_property
    def header_rows(self) -> list[int]:
        """The rows near the top that hold more than one word."""
        rows = self.used_rows[:HEAD]
        return [int(row) for row in rows[(self.kinds[rows] == TEXT).sum(axis=1) > 1]]

    def error(self, row: int, column: int, sentence: str) -> ImportFault:
        """At `table.csv, cell C5 (row 5, column 3)`, as the file has it."""
        row, column = (column, row) if self.flipped else (row, column)
        place = f"cell {column_letters(column)}{row + 1} (row {row + 1}, column {column + 1})"
        return ImportFault(f"{self.name}, {place}: {sentence}", cell=(self.name, row, column))


def column_letters(column: int) -> str:
    return (column_letters(column // 26 - 1) if column > 25 else "") + chr(65 + column % 26)


def _widths(lines: Sequence[bytes]) -> Ints:
    """NumPy counts several times faster than `bytes` does, but takes longer to begin."""
    tabs: list[Any] = []
    for first in range(0, len(lines), size := lines_at_once(lines)):
        block = lines[first : first + size]
        if size > 150:
            tabs += [line.count(b"\t") for line in block]
        else:
            is_tab = np.frombuffer(b"".join(block), np.uint8) == ord("\t")
            spans = pairwise(accumulate(map(len, block), initial=0))
            tabs += [np.count_nonzero(is_tab[start:end]) for start, end in spans]
    widths: Ints = np.array(tabs, int) + 1
    return widths


def _lacks_corner(lines: Sequence[bytes], widths: Ints) -> bool:
    """R writes no header over its row names, so that the header is one cell short."""
    return bool(
        len(lines) > 1
        and widths[0] > 1
        and (widths[1:] == widths[0] + 1).all()
        and any(line.rpartition(b"\t")[2].strip() for line in lines[1:])
    )


def _tidy(texts: list[str]) -> list[str]:
    """Without padding, and with accents composed: macOS writes the ü of a file name as two."""
    joined = "\t" + "\t".join(texts) + "\t"
    signs = ("\t ", " \t", "\t'", "\t=")  # one character is found much faster than two
    if joined.isascii() and not any(s.strip("\t") in joined and s in joined for s in signs):
        return texts
    tidy = [text.strip() if text.isascii() else normalize("NFC", text.strip()) for text in texts]
    for place, text in enumerate(tidy):
        if text.startswith(("'", "=")):
            kept = _KEPT_AS_TEXT.fullmatch(text)
            tidy[place] = kept[1] if kept else unguarded(text)
    return tidy


def _read_columns(lines: Sequence[bytes], columns: Sequence[int]) -> list[list[str]]:
    """These cells of each line, a few lines at a time so that other threads can run."""
    found: list[list[str]] = [[] for _ in columns]
    for start in range(0, len(lines) if columns else 0, _BLOCK_LINES):
        block = lines[start : start + _BLOCK_LINES]
        parts = _from_short_lines(block, columns) or _from_long_lines(block, columns)
        for texts, part in zip(found, parts, strict=True):
            texts += _tidy(part)
    return found


def _from_short_lines(lines: Sequence[bytes], columns: Sequence[int]) -> list[list[str]] | None:
    """Short lines of equal width are split all at once."""
    if sum(map(len, lines)) > 500 * len(lines):
        return None
    step = lines[0].count(b"\t") + 2
    if step > 30 or max(columns) >= step - 1:
        return None
    cells = b"\t\n\t".join([*lines, b""]).decode().split("\t")
    if cells[step - 1 :: step] != ["\n"] * len(lines):
        return None
    return [cells[column:-1:step] for column in columns]


def _from_long_lines(lines: Sequence[bytes], columns: Sequence[int]) -> list[list[str]]:
    """Long lines are split only up to the last column that is wanted."""
    reach = max(columns) + 1
    found: list[list[str]] = [[] for _ in columns]
    wanted = list(zip(found, columns, strict=True))
    for line in lines:
        cells = line[: 200 * reach].split(b"\t", reach)
        if len(cells) <= reach:
            cells = line.split(b"\t", reach) + [b""] * reach
        for texts, column in wanted:
            texts.append(cells[column].decode())
    return found
