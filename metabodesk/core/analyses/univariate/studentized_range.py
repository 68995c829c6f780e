"""The upper tail of the studentized range, for many features at once.

SciPy integrates each value separately, which takes milliseconds. Here the range of k normal
values is tabulated once, and one short quadrature mixes it over the estimated variance.
"""

from functools import cache

import numpy as np

from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints
from metabodesk.core.numerics.inference.estimates import Estimate, Significance

_WIDEST, _TABLE_STEP = 56.0, 0.0005  # the tail beyond a range of 56 underflows
_DEPTH = 20  # the quadrature stops where the weight has fallen by about e ** _DEPTH
_BLOCK = 2000


def tukey_test(difference: Estimate, groups: Ints) -> Significance:
    """A pair's t statistic, with a p that allows for all pairs among each feature's groups."""
    t, df = nanstats.ratio(difference.value, difference.error), difference.df
    p = np.full(len(t), np.nan)
    known = ~np.isnan(t) & (df > 0) & (groups >= 2)
    for k in np.unique(groups[known]):
        # Few degrees of freedom spread the variance over many decades.
        for part, nodes in ((df < 8, 240), (df >= 8, 48)):
            places = np.flatnonzero(known & part & (groups == k))
            for at in np.split(places, range(_BLOCK, len(places), _BLOCK)):
                p[at] = _tail(t[at, None] ** 2, df[at, None], int(k), nodes)
    return Significance(t, np.minimum(p, 1), df)


def _tail(t_squared: Floats, df: Floats, k: int, nodes: int) -> Floats:
    """The Gaussian part of the range's tail merges with the chi-squared density in closed form,
    so what is left to average is smooth, and small p-values keep their relative accuracy."""
    reach = np.sqrt(4 * _DEPTH / df) + 2 * _DEPTH / df
    log_variance = -reach + (reach + np.log1p(reach)) * np.linspace(0, 1, nodes)
    variance = np.exp(log_variance)
    weights = np.exp(df / 2 * (1 + log_variance - variance))
    ranges = np.sqrt(2 * t_squared * df / (df + t_squared) * variance)
    place = np.minimum(ranges, _WIDEST) / _TABLE_STEP
    below, table = place.astype(int), _scaled_range_tail(k)
    scaled = table[below] + (place - below) * (table[below + 1] - table[below])
    gaussian = np.exp(-df / 2 * np.log1p(t_squared / df))[:, 0]
    tail: Floats = gaussian * (weights * scaled).sum(1) / weights.sum(1)
    return tail


@cache
def _scaled_range_tail(k: int) -> Floats:
    """P(range of k standard normals > w) exp(w² / 4), at every _TABLE_STEP of w."""
    from scipy.interpolate import CubicSpline
    from scipy.special import log_ndtr

    w, step = np.r_[np.arange(0, 12, 0.02), np.arange(12, _WIDEST + 1, 0.25)][:, None], 0.125
    largest = w / 2 + np.arange(-8, 8, step)
    log_below = log_ndtr(largest)
    log_far = log_ndtr(largest - w) - log_below  # another lies over w below the largest
    some_far = -np.expm1((k - 1) * np.log1p(-np.exp(log_far.clip(-40, -1e-15))))
    logs = (k - 1) * log_below + np.minimum(log_far + 40, 0) + (w**2 / 4 - largest**2 / 2)
    scaled = k * step * (some_far * np.exp(logs)).sum(1) / np.sqrt(2 * np.pi)
    table: Floats = CubicSpline(w[:, 0], scaled)(np.arange(0, _WIDEST + 0.01, _TABLE_STEP))
    return table
