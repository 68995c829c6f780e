"""Tests of what t tests and the analysis of variance assume, for every feature at once."""

import numpy as np
from numpy.polynomial.polynomial import polyval

from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints
from metabodesk.core.numerics.inference.estimates import Significance
from metabodesk.core.numerics.inference.group_means import Pooled, moments

# Royston (1995), algorithm AS R94: corrections to the outer two weights, in 1 / sqrt(n).
_OUTER_WEIGHTS = (
    (0, 0.221157, -0.147981, -2.071190, 4.434685, -2.706056),
    (0, 0.042981, -0.293762, -1.752461, 5.682633, -3.582633),
)


def shapiro_wilk(values: Floats) -> Significance:
    """Needs three values that are not all the same."""
    ordered = np.array((values - nanstats.mean(values)).T, order="C")
    ordered.sort()
    counts = nanstats.count(values)
    w, p = np.full((2, len(counts)), np.nan)
    for n in np.unique(counts[counts >= 3]):
        sample = ordered[at := counts == n, :n]
        w[at] = nanstats.ratio((sample @ _weights(n)) ** 2, (sample**2).sum(1)).clip(0, 1 - 1e-16)
        p[at] = _normality_p(w[at], n)
    return Significance(w, p)


def _weights(n: int) -> Floats:
    from scipy.special import ndtri

    scores: Floats = ndtri((np.arange(1, n + 1) - 0.375) / (n + 0.25))
    scores /= np.linalg.norm(scores)
    if n == 3:
        return scores
    ends = 1 if n <= 5 else 2
    outer = scores[::-1][:ends] + [polyval(n**-0.5, terms) for terms in _OUTER_WEIGHTS[:ends]]
    inner = scores[ends:-ends]
    inner = inner * np.sqrt((1 - 2 * (outer**2).sum()) / (inner**2).sum())
    return np.concatenate([-outer, inner, outer[::-1]])


def _normality_p(w: Floats, n: int) -> Floats:
    from scipy.special import ndtr

    if n == 3:
        return np.asarray(6 / np.pi * (np.arcsin(np.sqrt(w)) - np.pi / 3)).clip(0, 1)
    y = np.log1p(-w)
    if n <= 11:
        y = -np.log(np.maximum(0.459 * n - 2.273 - y, 1e-300))
        mean = polyval(n, (0.544, -0.39978, 0.025054, -6.714e-4))
        log_sd = polyval(n, (1.3822, -0.77857, 0.062767, -0.0020322))
    else:
        mean = polyval(np.log(n), (-1.5861, -0.31082, -0.083751, 0.0038915))
        log_sd = polyval(np.log(n), (-0.4803, -0.082676, 0.0030302))
    p: Floats = ndtr((mean - y) / np.exp(log_sd))
    return p


def brown_forsythe(values: Floats, groups: Ints) -> Significance:
    """Levene's test of equal variances, on distances from each group's median."""
    medians = np.array([nanstats.median(values[groups == group]) for group in np.unique(groups)])
    return Pooled.of(moments(np.abs(values - medians[groups]), groups)).overall()
