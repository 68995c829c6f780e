"""Recovers the part of a trend that lies along the groups (Wang et al. 2017).

Trends found in the residuals of a group model are orthogonal to the groups. The real ones never
quite are, and their imbalance passes for a group effect in every feature that they touch. Since
most features have no effect, it shows as the slope of the apparent effects on the loadings.
"""

from __future__ import annotations

import numpy as np

from metabodesk.core.arrays import Floats
from metabodesk.core.numerics import gappy
from metabodesk.core.numerics.linear_model import Report, fit_linear

_HUBER, _BISQUARE = 1.345, 4.685


def with_imbalance(trends: Floats, protected: Floats, values: Floats, progress: Report) -> Floats:
    """`trends` (rows, trends) plus their estimated part within the span of `protected`."""
    left, singular, _ = np.linalg.svd(protected - protected.mean(0), full_matrices=False)
    directions = left[:, singular > 1e-9 * singular.max(initial=0)]
    trends = np.nan_to_num(gappy.ratio(trends - trends.mean(0), gappy.sd(trends)))
    design = np.column_stack([directions, trends, np.ones(len(values))])
    fit, split = fit_linear(design, values, progress=progress), directions.shape[1]
    for place, direction in enumerate(directions.T):
        effect = fit.contrast(np.eye(design.shape[1])[place])
        known = effect.error > 0
        loadings = fit.coefficients[known, split:-1] / effect.error[known, None]
        slopes = _robust_slopes(loadings, effect.value[known] / effect.error[known])
        trends = trends + np.outer(direction, slopes)
    return trends


def _robust_slopes(loadings: Floats, t: Floats) -> Floats:
    """Huber's estimate leads to Tukey's. By chance alone a slope is standard normal, which
    serves as its prior and keeps a trend that hardly loads on anything from running away."""
    weights: Floats = np.ones(len(t))
    slopes: Floats = np.zeros(loadings.shape[1])
    for iteration in range(40 if len(t) else 0):
        weighted = loadings.T * weights
        slopes = np.linalg.solve(weighted @ loadings + np.eye(len(slopes)), weighted @ t)
        misfit = np.abs(t - loadings @ slopes)
        misfit /= max(gappy.MAD_TO_SD * np.median(misfit), 1e-6)
        if iteration < 20:
            weights = _HUBER / np.maximum(misfit, _HUBER)
        else:
            weights = np.maximum(1 - (misfit / _BISQUARE) ** 2, 0) ** 2
    return slopes
