"""Ranks within each column, and the tests built on them. Gaps are passed over.

As in R, p is exact for fewer than 50 values without ties; otherwise it comes from the normal
approximation, corrected for ties and for continuity.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints, Mask
from metabodesk.core.numerics.inference.estimates import Significance
from metabodesk.core.numerics.inference.group_means import Moments
from metabodesk.core.numerics.inference.linear_model import BLOCK_CELLS
from metabodesk.core.numerics.parallel.blocks import map_blocks
from metabodesk.core.progress import UNWATCHED, Progress

_EXACT_BELOW = 50


def ranks(values: Floats, progress: Progress = UNWATCHED) -> Floats:
    """From 1 within each column; tied values share their mean rank."""
    ranked, place = np.empty(values.shape), np.arange(1.0, len(values) + 1)

    def fill(block: slice) -> None:
        columns = np.array(values[:, block].T, order="C")
        gaps = np.isnan(columns)
        columns[gaps] = np.inf  # NumPy's fast argsort does not take NaN
        order = columns.argsort()
        ordered = np.take_along_axis(columns, order, 1)
        rises = np.ones((len(ordered), len(place) + 1), bool)
        rises[:, 1:-1] = ordered[:, 1:] != ordered[:, :-1]
        first = np.maximum.accumulate(place * rises[:, :-1], 1)
        last = np.minimum.accumulate(np.where(rises[:, 1:], place, np.inf)[:, ::-1], 1)[:, ::-1]
        np.put_along_axis(columns, order, (first + last) / 2, 1)
        columns[gaps] = np.nan
        ranked[:, block] = columns.T

    map_blocks(fill, values.shape[1], BLOCK_CELLS // len(values), progress)
    return ranked


def auc(values: Floats, positive: Mask, progress: Progress = UNWATCHED) -> Floats:
    """The chance that a `positive` row exceeds another row; a tie counts half.

    Each value carries its label in its last bit, since sorting is far faster than ranking.
    """
    labels, place = positive.astype(np.int64), np.arange(float(len(values)))

    def area(block: slice) -> Floats:
        columns = np.add(values[:, block].T, 0.0, order="C")  # adding zero turns -0.0 into 0.0
        bits = columns.view(np.int64)
        bits &= -2
        bits |= labels
        columns.sort()
        seen = ~np.isnan(columns)
        hits = (bits & seen).astype(float)
        positives, below = hits.sum(1), hits @ place
        # Where the labels alone decided an order, take the mean with the opposite decision.
        if (tied := (((bits[:, 1:] ^ bits[:, :-1]) == 1) & seen[:, 1:]).any(1)).any():
            flipped = np.sort((bits[tied] ^ 1).view(float)).view(np.int64)
            below[tied] = (below[tied] + (~flipped & seen[tied]) @ place) / 2
        wins = below - positives * (positives - 1) / 2
        return nanstats.ratio(wins, positives * (seen.sum(1) - positives))

    return np.concatenate(map_blocks(area, values.shape[1], BLOCK_CELLS // len(values), progress))


@dataclass(frozen=True, eq=False)
class RankedGroups:
    """Tests on the moments of ranks. The ranks' own variance allows for ties."""

    groups: Moments

    @property
    def variance(self) -> Floats:
        total = self.groups.between + self.groups.squares.sum(1)
        return nanstats.ratio(total, self.groups.count.sum(1) - 1)

    def mann_whitney(self) -> Significance:
        """U counts the pairs in which the second group is the higher."""
        first, second = self.groups.count.T
        n, pairs = first + second, first * second
        u = np.round(2 * second * self.groups.mean[:, 1] - second * (second + 1)) / 2
        p = _normal_p(u - pairs / 2, self.variance * nanstats.ratio(pairs, n))
        untied = self.variance > n * (n + 1) / 12 - 1e-6
        exact = untied & (pairs > 0) & (np.maximum(first, second) < _EXACT_BELOW)
        for a, b in np.unique(self.groups.count[exact], axis=0):
            at = exact & (first == a) & (second == b)
            p[at] = _exact_p(_rank_sum_ways(int(min(a, b)), int(max(a, b))), u[at])
        return Significance(u, p)

    def kruskal_wallis(self) -> Significance:
        from scipy.special import chdtrc

        df = np.where(self.groups.present > 1, self.groups.present - 1, np.nan)
        statistic = nanstats.ratio(self.groups.between, self.variance)
        return Significance(statistic, chdtrc(df, statistic), df)

    def dunn(self, first: int, second: int) -> Significance:
        """Not yet adjusted for the number of pairs."""
        from scipy.special import ndtr

        variance = self.variance * nanstats.ratio(1, self.groups.count[:, [first, second]]).sum(1)
        z = nanstats.ratio(
            self.groups.mean[:, second] - self.groups.mean[:, first], np.sqrt(variance)
        )
        return Significance(z, 2 * ndtr(-np.abs(z)))


def signed_rank(differences: Floats, progress: Progress = UNWATCHED) -> Significance:
    """Wilcoxon's test, without the zeros. The statistic sums the ranks of the rises."""
    # Equal differences of unequal numbers come out a rounding error apart.
    sizes = nanstats.ratio(np.abs(differences), nanstats.maximum(np.abs(differences))).round(12)
    ranked = ranks(np.where(sizes > 0, sizes, np.nan), progress)
    n, squares = nanstats.count(ranked), np.nansum(ranked**2, 0)
    rises = ranked.sum(0, where=(differences > 0) & (sizes > 0))
    p = _normal_p(rises - n * (n + 1) / 4, squares / 4)
    untied = (squares == n * (n + 1) * (2 * n + 1) / 6) & (n == nanstats.count(differences))
    for size in np.unique(n[untied & (n > 0) & (n < _EXACT_BELOW)]):
        at = untied & (n == size)
        p[at] = _exact_p(_signed_rank_ways(int(size)), rises[at])
    return Significance(rises, p)


def _normal_p(excess: Floats, variance: Floats) -> Floats:
    from scipy.special import ndtr

    p: Floats = 2 * ndtr(-nanstats.ratio(np.maximum(np.abs(excess) - 0.5, 0), np.sqrt(variance)))
    return p


def _exact_p(ways: Floats, statistic: Floats) -> Floats:
    """Two-sided, from the number of ways to reach each value of a symmetric statistic."""
    nearer_end: Ints = np.minimum(statistic, len(ways) - 1 - statistic).astype(int)
    p: Floats = np.minimum(2 * ways.cumsum()[nearer_end] / ways.sum(), 1)
    return p


@cache
def _rank_sum_ways(fewer: int, more: int) -> Floats:
    if not fewer:
        return np.ones(1)
    # The largest value either belongs to the smaller group, and beats all the others, or not.
    ways = np.zeros(fewer * more + 1)
    ways[more:] += _rank_sum_ways(fewer - 1, more)
    ways[:-fewer] += _rank_sum_ways(min(fewer, more - 1), max(fewer, more - 1))
    return ways


@cache
def _signed_rank_ways(n: int) -> Floats:
    if not n:
        return np.ones(1)
    return np.pad(_signed_rank_ways(n - 1), (0, n)) + np.pad(_signed_rank_ways(n - 1), (n, 0))
