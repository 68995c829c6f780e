"""Turns the rows of a long table into a matrix of samples by features."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from metabodesk.core.numerics.arrays import Floats, Ints
from metabodesk.io.importing.cells.feature_table import folded
from metabodesk.io.importing.cells.grid import CellGrid
from metabodesk.io.importing.cells.intensities import gather
from metabodesk.io.importing.cells.limits import check_cells
from metabodesk.io.importing.cells.numbers import NUMBER
from metabodesk.io.importing.layouts.base import Request
from metabodesk.io.importing.questions import Answer, Question

_BLOCK_ROWS = 100_000


@dataclass(frozen=True)
class Axis:
    """The samples or the features, numbered in order of first appearance."""

    of: Ints  # each row's number
    first: Ints  # each number's first row

    @classmethod
    def by(cls, cells: Sequence[str] | Ints) -> Axis:
        if isinstance(cells, np.ndarray):
            codes = pd.factorize(cells)[0]
        else:
            numbers: dict[str, int] = {}
            codes = np.empty(len(cells), int)
            for start in range(0, len(cells), _BLOCK_ROWS):  # so that other threads can run
                inside, distinct = pd.factorize(
                    np.array(cells[start : start + _BLOCK_ROWS], object)
                )
                known = np.array([numbers.setdefault(name, len(numbers)) for name in distinct])
                codes[start : start + _BLOCK_ROWS] = known[inside]
        return cls(codes, np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1)))

    def __len__(self) -> int:
        return len(self.first)

    def split(self, codes: Ints) -> Axis:
        return Axis.by(self.of * (codes.max() + 1) + codes)

    def agrees(self, codes: Ints) -> bool:
        """Whether all the rows of each member have the same code."""
        return bool((codes == codes[self.first][self.of]).all())

    def sizes(self) -> Ints:
        """For each row, how many rows its member has."""
        return np.bincount(self.of)[self.of]

    def places(self) -> Ints:
        """For each row, how many rows of its member come before it."""
        return pd.Series(self.of).groupby(self.of).cumcount().to_numpy()


class Pivot:
    def __init__(self, request: Request, grid: CellGrid, rows: Ints, naming: list[int]) -> None:
        """`naming` are the columns of the sample, of the feature, and of its variants."""
        self.request, self.grid, self.rows = request, grid, rows
        self.names, *self.parts = map(self.texts, naming)
        for column, cells in zip(naming, (self.names, self.parts[0]), strict=False):
            if "" in cells:
                sentence = "the row has no name. Fill it in, or delete the row."
                raise grid.error(rows[cells.index("")], column, sentence)
        self.axes = {"sample": Axis.by(self.names), "feature": Axis.by(self.parts[0])}
        for part in self.parts[1:]:
            self.axes["feature"] = self.axes["feature"].split(Axis.by(part).of)
        self._join_spellings("sample", [self.names])
        self._join_spellings("feature", self.parts)

    def _join_spellings(self, noun: str, parts: list[list[str]]) -> None:
        """`ALANINE` is `Alanine`, unless a sample has both. The commoner spelling stays."""
        axis, repeats = self.axes[noun], len(self.rows) - len(self.cells())
        spellings = ["\t".join(folded(part[row]) for part in parts) for row in axis.first]
        if len(alike := Axis.by(spellings)) == len(axis):
            return
        self.axes[noun] = joined = Axis.by(alike.of[axis.of])
        if len(self.rows) - len(self.cells()) > repeats:
            self.axes[noun] = axis
            return
        commonest = pd.Series(axis.sizes()).groupby(joined.of).idxmax().to_numpy()
        for part in parts:
            for first, row in zip(joined.first, commonest, strict=True):
                part[first] = part[row]

    def add_to_names(self, column: int) -> None:
        """For samples that only several columns name, such as a subject and a time."""
        cells = self.texts(column)
        self.names = [
            f"{name} {cell}".strip() for name, cell in zip(self.names, cells, strict=True)
        ]
        self.axes["sample"] = Axis.by(self.names)

    def texts(self, column: int) -> list[str]:
        self.request.progress(0.0)  # a long table has millions of rows
        return list(self.grid.column(column, self.rows))

    def codes(self, column: int) -> Ints:
        """A number for each distinct cell. Numbers need not be read as text, which is slow."""
        kinds = self.grid.kinds[self.rows, column]
        if kinds.max() > NUMBER:
            texts = self.texts(column)
            spelt = Axis.by(texts)
            return Axis.by([folded(texts[row]) for row in spelt.first]).of[spelt.of]
        codes: Ints = pd.factorize(self.grid.numbers[self.rows, column])[0] + 1
        return codes

    def cells(self) -> Axis:
        return self.axes["sample"].split(self.axes["feature"].of)

    def has_repeats(self) -> bool:
        return len(self.cells()) < len(self.rows)

    def tell_apart(self, noun: str, column: int) -> None:
        """Splits namesakes by a column, unless it makes more of them than the repeats call for."""
        axis = self.axes[noun]
        split = axis.split(self.codes(column))
        if len(axis) < len(split) <= pd.Series(self.cells().sizes()).groupby(axis.of).max().sum():
            self.axes[noun] = split
            self.parts += [self.texts(column)] * (noun == "feature")

    def count_repeats(self, noun: str, within: Ints | None = None) -> None:
        """Splits namesakes by their place, if they repeat throughout and in the same sequence."""
        axis, other = self.axes[noun], self.axes["feature" if noun == "sample" else "sample"]
        cells = self.cells() if within is None else self.cells().split(within)
        split = axis.split(cells.places())
        sequence = (other if within is None else Axis.by(within)).places()
        if axis.agrees(cells.sizes()) and split.agrees(sequence):
            self.axes[noun] = split

    def positive(self, column: int) -> Floats:
        """For times and widths, where programs write 0 if they have found no peak."""
        numbers = self.grid.numbers[self.rows, column]
        return np.where(numbers > 0, numbers, np.nan)

    def spread(self, cells: Floats) -> Floats:
        samples, features = self.axes.values()
        check_cells(self.grid.name, len(samples), len(features))
        matrix = np.full((len(samples), len(features)), np.nan)
        matrix[samples.of, features.of] = cells
        return matrix

    def values(
        self, column: int, answers: Callable[[], list[Answer]]
    ) -> tuple[Floats, tuple[str, ...]]:
        (cells,), notices = gather(self.grid, self.rows, np.array([column]), self.request.progress)
        values = self.spread(cells)
        stored = values[self.axes["sample"].of, self.axes["feature"].of]
        if len(lost := np.flatnonzero((stored != cells) & ~np.isnan(cells))):
            fault = self.grid.error(
                self.rows[lost[0]],
                column,
                f"'{self.parts[0][lost[0]]}' has another value for the sample "
                f"'{self.names[lost[0]]}' further down. Remove one, unless another column tells "
                "them apart.",
            )
            raise Question(str(fault), found, fault.cell) if (found := answers()) else fault
        return values, notices

    def sample_ids(self) -> list[str]:
        return [self.names[row] for row in self.axes["sample"].first]

    def feature_ids(self) -> list[str]:
        """The molecule's name; where it has several features, also whatever differs among them."""
        keys = [[part[row] for part in self.parts] for row in self.axes["feature"].first]
        names = Counter(parts[0] for parts in keys)
        alike = Counter(
            (parts[0], place, part) for parts in keys for place, part in enumerate(parts)
        )
        return [
            " ".join(
                [name, *(p for n, p in enumerate(rest, 1) if p and alike[name, n, p] < names[name])]
            )
            for name, *rest in keys
        ]
