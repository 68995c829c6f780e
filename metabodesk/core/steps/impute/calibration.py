"""The line that relates each feature's values to their predictions, from sums alone."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from metabodesk.core.numerics.arrays import Floats

_STEEPEST = 3.0


@dataclass(frozen=True, eq=False)
class RegressionLine:
    intercept: Floats
    slope: Floats
    variance: Floats


@dataclass(frozen=True, eq=False)
class Sums:
    """Of autoscaled values x and their predictions t, one entry for each feature.

    A weak prior on no slope and unit variance keeps a feature with two or three values sane.
    """

    n: Floats
    t: Floats
    tt: Floats
    x: Floats
    xt: Floats
    xx: Floats

    def __add__(self, other: Sums) -> Sums:
        return Sums(*(ours + vars(other)[name] for name, ours in vars(self).items()))

    def line(self) -> RegressionLine:
        mean_t, mean_x = self.t / self.n, self.x / self.n
        slope = (self.xt - self.n * mean_t * mean_x) / (self.tt - self.n * mean_t**2 + 0.5)
        slope = slope.clip(0, _STEEPEST)
        intercept = mean_x - slope * mean_t
        return RegressionLine(intercept, slope, self._squares(intercept, slope) / (self.n + 1))

    def log_likelihood(self, line: RegressionLine) -> Floats:
        squares = self._squares(line.intercept, line.slope)
        found: Floats = -((self.n + 1) * np.log(line.variance) + squares / line.variance) / 2
        return found

    def _squares(self, a: Floats, b: Floats) -> Floats:
        total = self.xx + self.n * a**2 + self.tt * b**2
        total -= 2 * (a * self.x + b * self.xt - a * b * self.t)
        return np.maximum(total, 0) + 1
