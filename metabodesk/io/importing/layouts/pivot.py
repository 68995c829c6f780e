"""Turns the rows of a long table into a matrix of samples by features."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from metabodesk.core.numerics.arrays import Floats, Ints
from metabodesk.io.importing.cells.grid import CellGrid
from metabodesk.io.importing.cells.intensities import gather
from metabodesk.io.importing.cells.limits import check_cells
from metabodesk.io.importing.cells.numbers import NUMBER
from metabodesk.io.importing.choices import remedy
from metabodesk.io.importing.layouts.base import Request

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

    def texts(self, column: int) -> list[str]:
        self.request.progress(0.0)  # a long table has millions of rows
        return self.grid.column(column, self.rows)

    def codes(self, column: int) -> Ints:
        """A number for each distinct cell. Numbers need not be read as text, which is slow."""
        kinds = self.grid.kinds[self.rows, column]
        if kinds.max() > NUMBER:
            return Axis.by(self.texts(column)).of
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

    def values(self, column: int) -> tuple[Floats, tuple[str, ...]]:
        (cells,), notices = gather(self.grid, self.rows, np.array([column]), self.request.progress)
        values = self.spread(cells)
        stored = values[self.axes["sample"].of, self.axes["feature"].of]
        if len(lost := np.flatnonzero((stored != cells) & ~np.isnan(cells))):
            raise self.grid.error(
                self.rows[lost[0]],
                column,
                f"'{self.parts[0][lost[0]]}' has another value for the sample "
                f"'{self.names[lost[0]]}' further down. Remove one, or choose the columns that "
                f"tell them apart {remedy('column')}.",
            )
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
