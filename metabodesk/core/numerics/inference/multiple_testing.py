"""Adjusts p-values for the number of tests. A missing p stays missing and does not count."""

from functools import cache
from typing import Literal

import numpy as np

from metabodesk.core.numerics.arrays import Floats

Adjustment = Literal["bh", "by", "holm", "bonferroni", "storey"]
ADJUSTMENT_NAMES: dict[Adjustment, str] = {
    "bh": "the Benjamini-Hochberg method",
    "by": "the Benjamini-Yekutieli method",
    "holm": "Holm's method",
    "bonferroni": "Bonferroni's method",
    "storey": "Storey's q-value method",
}
_CUTS = np.arange(1, 20) / 20
_FEWEST_FOR_PI0 = 100  # with fewer, the top twentieth of the range holds a handful of p-values


def adjust(p: Floats, method: Adjustment = "bh") -> Floats:
    """The adjusted values of a vector of p, as R's `p.adjust` and `qvalue` give them."""
    if method == "holm":
        return holm(p)
    tested = np.flatnonzero(~np.isnan(p))
    ranked = tested[np.argsort(p[tested])]
    tests, rank = len(ranked), np.arange(1, len(ranked) + 1)
    if method == "bonferroni":
        adjusted = p[ranked] * tests
    else:
        adjusted = np.minimum.accumulate((p[ranked] * tests / rank)[::-1])[::-1]
        if method == "by":
            adjusted *= (1 / rank).sum()
        elif method == "storey":
            adjusted *= null_share(p)
    q = np.full(len(p), np.nan)
    q[ranked] = np.minimum(adjusted, 1)
    return q


def holm(p: Floats) -> Floats:
    """Holm's adjustment along the first axis, so that each column can be a family."""
    order = np.argsort(p, axis=0)
    ordered = np.take_along_axis(p, order, 0)
    remaining = (~np.isnan(ordered))[::-1].cumsum(0)[::-1]
    adjusted = np.empty(p.shape)
    np.put_along_axis(adjusted, order, np.maximum.accumulate(ordered * remaining), 0)
    return np.minimum(adjusted, 1)


def null_share(p: Floats) -> float:
    """pi0, the share of features without an effect (Storey and Tibshirani 2003).

    Where it cannot be estimated it is 1, which turns Storey's q into Benjamini and Hochberg's.
    """
    p = p[~np.isnan(p)]
    if len(p) < _FEWEST_FOR_PI0 or p.max() < _CUTS[-1]:
        return 1.0
    shares = (p >= _CUTS[:, None]).mean(1) / (1 - _CUTS)
    smoothed = float(_last_smoother_row() @ shares)
    return smoothed if 0 < smoothed < 1 else 1.0


@cache
def _last_smoother_row() -> Floats:
    """Weights that give a cubic smoothing spline with 3 degrees of freedom at the last cut."""
    inner = len(_CUTS) - 2
    bends = np.diff(np.eye(len(_CUTS)), 2, axis=0)
    overlap = (4 * np.eye(inner) + np.eye(inner, k=1) + np.eye(inner, k=-1)) / 6
    roughness, modes = np.linalg.eigh(bends.T @ np.linalg.solve(overlap, bends))
    penalties = np.geomspace(1, 1e4, 2000)
    freedom = (1 / (1 + np.outer(penalties, roughness))).sum(1)
    penalty = np.interp(-3, -freedom, penalties)
    weights: Floats = modes @ (modes[-1] / (1 + penalty * roughness))
    return weights
