"""Recovers the part of a trend that lies along the groups (after Wang et al. 2017).

Trends found in the residuals of a group model are orthogonal to the groups. The real ones never
quite are, and their imbalance passes for a group effect in every feature that they touch. Since
most features have no effect, it shows as the slope of the apparent effects on the loadings.
"""

import numpy as np

from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.numerics.inference.linear_model import Basis, fit_linear, residuals
from metabodesk.core.numerics.nanstats import HUBER
from metabodesk.core.progress import Progress

_BISQUARE = 4.685


def with_imbalance(trends: Floats, protected: Floats, values: Floats, progress: Progress) -> Floats:
    """`trends` (rows, trends), scored again so that they may lean towards `protected`.

    Rows and group effects are scored by one weighting of the features. A feature that largely
    makes a trend then loses as much of its effect as of its variance, and its test stays fair.
    """
    ones = np.ones((len(values), 1))
    directions = Basis((protected - protected.mean(0)).round(12)).columns
    trends = Basis(residuals(np.hstack([ones, directions]), trends)).columns * np.sqrt(len(ones))
    design, split = np.hstack([directions, trends, ones]), directions.shape[1]
    fit = fit_linear(design, values, progress=progress)
    # A feature whose gaps leave its terms poorly determined has no say.
    inflation = np.einsum("fii->fi", fit.unscaled + 1e6 * fit.undetermined) * (design**2).sum(0)
    usable = (fit.variance > 0) & (inflation.mean(1) < 10)
    sd = np.sqrt(fit.variance[usable])
    effects, loadings = np.hsplit(fit.coefficients[usable, :-1] / sd[:, None], [split])
    scoring = _robust_scoring(loadings, effects)
    left = np.nan_to_num(residuals(design, values[:, usable], progress) / sd, copy=False)
    scores: Floats = directions @ (scoring @ effects).T + trends @ (scoring @ loadings).T
    scores += left @ scoring.T
    return scores


def _robust_scoring(loadings: Floats, effects: Floats) -> Floats:
    """(trends, features): a regression on the loadings that passes over the real effects.

    Huber's weights lead to Tukey's. By chance alone a slope is standard normal, which serves as
    its prior and keeps a trend that hardly loads on anything from running away.
    """
    weights: Floats = np.ones(len(loadings))
    for iteration in range(40):
        weighted = loadings.T * weights
        scoring = np.linalg.solve(weighted @ loadings + np.eye(len(weighted)), weighted)
        misfit = np.abs(effects - loadings @ (scoring @ effects))
        misfit = (misfit / np.fmax(nanstats.MAD_TO_SD * nanstats.median(misfit), 1)).max(
            1, initial=0
        )
        if iteration < 20:
            weights = HUBER / np.maximum(misfit, HUBER)
        else:
            weights = np.maximum(1 - (misfit / _BISQUARE) ** 2, 0) ** 2
    return scoring
