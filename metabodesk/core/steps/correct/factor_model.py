"""Factor analysis of standardized residuals, and FAMT's choice of the number of factors."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Mask
from metabodesk.core.numerics.inference.estimates import Z_95
from metabodesk.core.numerics.multivariate.principal_components import leading_loadings
from metabodesk.core.progress import Progress

_LEAST_UNIQUENESS = 0.005  # as in R's factanal: no feature may be a factor all by itself
_MOST_ROUNDS, _SETTLED = 200, 1e-3  # the relative change of a uniqueness
_PAIRED_FEATURES = 500
_LEVEL = 0.05  # of the tests whose false positives are counted; Z_95 is their critical value


@dataclass(frozen=True, eq=False)
class FactorModel:
    """The features' correlations are loadings @ loadings.T + diag(uniqueness)."""

    loadings: Floats  # (features, factors)
    uniqueness: Floats

    @classmethod
    def of(cls, unit: Floats, start: Floats, progress: Progress) -> FactorModel:
        """Maximum likelihood by EM (Rubin and Thayer 1982), from the loadings `start`.

        `unit` is (samples, features), with centred columns of length 1.
        """
        model = cls(start, np.maximum(1 - np.vecdot(start, start), _LEAST_UNIQUENESS))
        for done in range(_MOST_ROUNDS):
            progress(done / _MOST_ROUNDS)
            scoring, doubt = model.scoring()
            scores = unit @ scoring
            # The factors' own covariance is estimated too and folded into the loadings, which
            # saves hundreds of rounds (Liu, Rubin and Wu 1998).
            root = np.linalg.cholesky(doubt + scores.T @ scores)
            loadings = (scores @ np.linalg.inv(root).T).T @ unit
            uniqueness = np.maximum(1 - (loadings**2).sum(0), _LEAST_UNIQUENESS)
            moved = np.abs(uniqueness / model.uniqueness - 1).max()
            model = cls(loadings.T, uniqueness)
            if moved < _SETTLED:
                break
        return model

    def scoring(self, counted: Mask | bool = True) -> tuple[Floats, Floats]:
        """Weights (features, factors) that give a sample's expected scores from the `counted`
        features, and the covariance of the true scores around those."""
        weighted = self.loadings * (counted / self.uniqueness)[:, None]
        doubt = np.linalg.inv(np.eye(weighted.shape[1]) + weighted.T @ self.loadings)
        return weighted @ doubt, doubt


def inverse_lengths(left: Floats) -> Floats:
    return np.nan_to_num(nanstats.ratio(1, np.linalg.norm(left, axis=0)))


def principal_loadings(unit: Floats, count: int, progress: Progress) -> Floats:
    directions, squares = leading_loadings(unit, count, progress=progress)
    return directions * np.sqrt(squares)


def variance_inflation(unit: Floats, most: int, progress: Progress) -> Floats:
    """With 0, 1, 2 ... factors: the variance of the number of false positives, over what
    independent tests would give (Friguet et al. 2009, section 4). `unit` is as above."""
    features = unit.shape[1]
    # Any key will do that leaves the order of the table no say.
    order = np.argsort((unit**4).sum(0).round(9), kind="stable")
    some = unit[:, order[:: features // _PAIRED_FEATURES + 1]]
    size, correlations = some.shape[1], some.T @ some
    start, pairs = principal_loadings(some, most, progress.at(0)), np.triu_indices(size, 1)
    found = []
    for count in range(start.shape[1] + 1):
        # With few features, the loadings fit a good part of the chance correlations too.
        if (free := ((size - count) ** 2 - size - count) / (size * (size - 1))) <= 0:
            break
        model = FactorModel.of(some, start[:, :count], progress.part(count, most + 1))
        left = correlations - model.loadings @ model.loadings.T
        left /= np.sqrt(np.outer(model.uniqueness, model.uniqueness))
        found.append(1 + (features - 1) * hit_correlation(left[pairs]).mean() / free)
    return np.array(found)


def hit_correlation(correlation: Floats) -> Floats:
    """Between two tests being false positives, given the correlation of their statistics.

    The bivariate normal probability is the integral of its density over the correlation
    (Plackett 1954), which is smooth in the angle.
    """
    steps = 1000
    step = np.pi / 2 / steps
    sine = np.sin((np.arange(steps) + 0.5) * step)
    slope = np.exp(-(Z_95**2) / (1 + sine)) - np.exp(-(Z_95**2) / (1 - sine))
    covariance = np.cumulative_sum(slope, include_initial=True) * step / np.pi
    place = np.rint(np.arcsin(np.minimum(np.abs(correlation), 1)) / step).astype(int)
    found: Floats = covariance[place] / (_LEVEL * (1 - _LEVEL))
    return found
