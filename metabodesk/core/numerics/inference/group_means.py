"""Tests of independent groups that need only each group's count, mean and variance."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints
from metabodesk.core.numerics.inference.estimates import Estimate, Significance, f_test
from metabodesk.core.numerics.inference.linear_model import BLOCK_CELLS, ROUNDING, in_blocks
from metabodesk.core.progress import UNWATCHED, Progress


@dataclass(frozen=True, eq=False)
class Moments:
    """Each is (features, groups)."""

    count: Floats
    mean: Floats
    squares: Floats  # about the group's mean

    @property
    def present(self) -> Floats:
        """How many groups have a value."""
        groups: Floats = (self.count > 0).sum(1).astype(float)
        return groups

    @property
    def between(self) -> Floats:
        """The sum of squares between groups."""
        means = np.nan_to_num(self.mean)
        grand = nanstats.ratio((self.count * means).sum(1), self.count.sum(1))
        squares: Floats = (self.count * (means - grand[:, None]) ** 2).sum(1)
        return np.where(squares > ROUNDING * self.count.sum(1) * grand**2, squares, 0)


def moments(values: Floats, groups: Ints, progress: Progress = UNWATCHED) -> Moments:
    """Of the rows in each group; the groups are numbered from 0."""
    members = [np.flatnonzero(groups == group) for group in np.unique(groups)]

    def summarise(block: Floats) -> Moments:
        count, mean, squares = np.empty((3, len(members), block.shape[1]))
        for group, rows in enumerate(members):
            gaps = np.isnan(own := block[rows].astype(float, copy=False))
            count[group] = len(rows) - nanstats.how_many(gaps)
            mean[group] = nanstats.ratio(nanstats.zeroed(own, gaps).sum(0), count[group])
            own -= mean[group]
            own = nanstats.zeroed(own, gaps)
            squares[group] = np.einsum("ij,ij->j", own, own)
        squares[squares <= ROUNDING * count * mean**2] = 0
        return Moments(count.T, mean.T, squares.T)

    found: Moments = in_blocks(summarise, values, max(BLOCK_CELLS // len(values), 16), progress)
    return found


@dataclass(frozen=True, eq=False)
class Pooled:
    """One variance for all groups: Student's test and the classical analysis of variance."""

    groups: Moments
    variance: Floats
    df: Floats

    @classmethod
    def of(cls, groups: Moments) -> Pooled:
        df = groups.count.sum(1) - groups.present
        return cls(groups, nanstats.ratio(groups.squares.sum(1), df), df)

    def difference(self, first: int, second: int) -> Estimate:
        unscaled = nanstats.ratio(1, self.groups.count[:, [first, second]]).sum(1)
        value = self.groups.mean[:, second] - self.groups.mean[:, first]
        return Estimate(value, np.sqrt(self.variance * unscaled), self.df)

    def overall(self) -> Significance:
        df = self.groups.present - 1
        return f_test(nanstats.ratio(self.groups.between, df * self.variance), df, self.df)


@dataclass(frozen=True, eq=False)
class Welch:
    """Each group has its own variance (Welch 1947, 1951). One with a single value is left out."""

    groups: Moments

    def _of_means(self, which: list[int] | slice) -> tuple[Floats, Floats]:
        """The variances of the groups' means, with their degrees of freedom."""
        count = self.groups.count[:, which]
        df = np.where(count > 1, count - 1, np.nan)
        return self.groups.squares[:, which] / df / count, df

    def difference(self, first: int, second: int) -> Estimate:
        variances, df = self._of_means([first, second])
        total = variances.sum(1)
        value = self.groups.mean[:, second] - self.groups.mean[:, first]
        return Estimate(value, np.sqrt(total), nanstats.ratio(total**2, (variances**2 / df).sum(1)))

    def overall(self) -> Significance:
        variances, df = self._of_means(slice(None))
        used, means = ~np.isnan(variances), np.nan_to_num(self.groups.mean)
        k = np.where(used.sum(1) > 1, used.sum(1), np.nan)
        # A constant group, such as one wholly below the detection limit, is taken in the limit.
        weights = nanstats.ratio(
            1, np.maximum(variances, 1e-12 * nanstats.maximum(variances, 1)[:, None])
        )
        shares = nanstats.ratio(weights, weights.sum(1, where=used, keepdims=True))
        centre = (shares * means).sum(1, where=used, keepdims=True)
        between = (weights * (means - centre) ** 2).sum(1, where=used) / (k - 1)
        spread = ((1 - shares) ** 2 / df).sum(1, where=used)
        statistic = between / (1 + 2 * (k - 2) * spread / (k**2 - 1))
        constants = np.where(variances == 0, means, np.nan)
        statistic[nanstats.sd(constants, 1) > 1e-10 * np.abs(centre[:, 0])] = np.nan  # infinite
        return f_test(statistic, k - 1, nanstats.ratio(k**2 - 1, 3 * spread))
