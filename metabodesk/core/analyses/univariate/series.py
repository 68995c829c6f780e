"""Errors that follow each other in time: AR(1) in continuous time (Jones and Boadi-Boateng 1991).

Two errors of one series correlate by phi ** (the time between them). Taking from each what the
one before it predicts leaves independent errors, so that least squares applies again.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from metabodesk.core.numerics.arrays import Floats, Ints, Mask
from metabodesk.core.numerics.inference.linear_model import indicators

_CACHED_CELLS = 50_000  # so many stay in the processor's cache


@dataclass(frozen=True, eq=False)
class Series:
    """By row of a design. The rows of a subject that have one `chain` number form a series."""

    subjects: Ints
    chains: Ints
    times: Floats  # in units of the median step between time points

    def take(self, rows: Mask) -> Series:
        subjects = np.unique(self.subjects[rows], return_inverse=True)[1]
        return Series(subjects, self.chains[rows], self.times[rows])

    @property
    def is_long(self) -> bool:
        """With two values a series, phi says nothing that a random intercept does not."""
        return bool(np.bincount(self.chains).max() > 2)

    def previous(self, seen: Mask) -> Ints:
        """Like `seen`, (features, rows): the latest earlier row of the series that was seen too,
        or else the row itself."""
        order = np.lexsort((self.times, self.chains))
        places, seen = np.arange(len(order)), seen[:, order]
        latest = np.maximum.accumulate(np.where(seen, places, -1), axis=1)
        before = np.pad(latest[:, :-1], ((0, 0), (1, 0)), constant_values=-1)
        starts = self.chains[order].searchsorted(self.chains[order])
        found: Ints = order[np.where(seen & (before >= starts), before, places)][:, order.argsort()]
        return found


class Whitening:
    """Makes the errors of each feature independent. A row that was not seen stands by itself."""

    def __init__(self, series: Series, previous: Ints, phi: Floats) -> None:
        lags = series.times - series.times[previous]
        self.series, self._previous = series, previous
        self._correlation = np.where(lags > 0, phi[:, None] ** lags, 0)
        self._stretch = 1 / np.sqrt(1 - self._correlation**2)

    def of(self, cells: Floats) -> Floats:
        """`cells` is (features, rows)."""
        earlier = np.take_along_axis(cells, self._previous, 1)
        found: Floats = (cells - self._correlation * earlier) * self._stretch
        return found

    def products(self, columns: Floats, values: Floats, weights: Floats) -> SubjectProducts:
        """Of `columns` (rows, terms), and `values` with their `weights` (rows, features)."""
        root = np.sqrt(weights.T)
        own = root * self._stretch
        earlier = np.take_along_axis(root, self._previous, 1) * self._correlation * self._stretch
        ones, response = own - earlier, self.of(root * values.T)
        members, padded = indicators(self.series.subjects).T, np.pad(columns, ((0, 0), (0, 1)))
        width = padded.shape[1]
        plain, sums = (
            np.empty((len(root), width, width)),
            np.empty((len(root), len(members), width)),
        )
        for start in range(0, len(root), step := _CACHED_CELLS // padded.size + 1):
            some = slice(start, start + step)
            table = np.einsum("fr,rc->frc", own[some], padded)
            table -= np.einsum("fr,frc->frc", earlier[some], padded.take(self._previous[some], 0))
            table[:, :, -1] = response[some]
            plain[some], sums[some] = table.mT @ table, members * ones[some, None] @ table
        return SubjectProducts(plain, sums, ones**2 @ members.T, -2 * np.log(self._stretch).sum(1))


class SubjectProducts(NamedTuple):
    """Cross-products of [columns, values], from which a random intercept can be absorbed."""

    plain: Floats  # (features, width, width)
    sums: Floats  # (features, subjects, width): the products with each subject's intercept
    sizes: Floats  # (features, subjects): those of each intercept with itself
    log_determinant: Floats  # of the errors' correlations

    def absorbed(self, ratio: Floats) -> Floats:
        """`ratio` is the variance between subjects over that of the errors."""
        shrinkage = ratio[:, None] / (1 + ratio[:, None] * self.sizes)
        return self.plain - (self.sums * shrinkage[:, :, None]).mT @ self.sums
