"""What all features together show: hidden factors, and a common offset."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints
from metabodesk.core.numerics.inference.estimates import Estimate
from metabodesk.core.numerics.lots import lowest_lots
from metabodesk.core.numerics.multivariate.principal_components import (
    leading_loadings,
    varimax,
)
from metabodesk.core.numerics.nanstats import HUBER

_MOST_FACTORS = 12
_EFFECTS = 2.6 * 1.5 ** np.arange(12)  # the sizes of true effects, in typical standard errors
_FIT_FEATURES = 1500
_BIOLOGY = 0.05  # the prior odds that the groups really differ along a widespread factor
# The share of a factor that lies outside its leading tenth of the features, at which it is not
# removed, and fully. Normally distributed loadings give 0.56.
_WIDESPREAD = (0.25, 0.4)


@dataclass(frozen=True, eq=False)
class HiddenFactors:
    """The leading components of all features' residuals."""

    loadings: Floats  # (features, factors): the residuals' coordinates along them
    left: Floats  # (features,): the share of the variance that other features cannot predict
    df_left: float  # the share of the degrees of freedom that stands behind that
    df: float  # of the residuals
    by_group: Floats  # how much of that variance each group has, relative to all

    @classmethod
    def of(cls, left: Floats, sd: Floats, df: float, groups: Ints, lots: Floats) -> HiddenFactors:
        """`left` is (units, features), and 0 in the gaps. `lots` picks the features to learn from.

        Components fit the residuals better than they would fit a new sample, such as a contrast.
        So `left` is what leaving out one direction at a time gives, averaged over all rotations.
        """
        usable = lowest_lots(lots, sd > 0, _FIT_FEATURES)
        scaled = left.take(usable, 1) / sd[usable]
        if (count := int(min(_MOST_FACTORS, df - 1, len(usable) / 10))) < 1 or not scaled.any():
            return cls(np.zeros((len(sd), 0)), np.ones(len(sd)), 1.0, df, np.ones(groups.max() + 1))
        vectors, squares = leading_loadings(scaled.T, count)
        others = df - len(squares)
        noise = max(np.vdot(scaled, scaled) - squares.sum(), 1e-6 * squares.sum()) / others
        kept = np.minimum(noise / squares, 1)
        loadings, total = left.T @ vectors, np.einsum("ij,ij->j", left, left)
        share = 1 - np.nan_to_num(nanstats.ratio(loadings**2 @ (1 - kept**2), total))
        spectrum = squares * kept**2 / noise
        df_left = (spectrum.sum() + others) ** 2 / (spectrum @ spectrum + others)
        # A group may vary in ways of its own, which the factors of the others do not predict.
        sizes, removed = np.bincount(groups), vectors * (1 - kept)
        missed = scaled - removed @ (vectors.T @ scaled)
        missed = np.einsum("ij,ij,j->i", missed, missed, 1 / ((missed**2).sum(0) + 1e-30))
        dimensions = (sizes - 1) * df / max((sizes - 1).sum(), 1)
        room = dimensions - np.bincount(groups, np.vecdot(removed, vectors))
        by_group = np.bincount(groups, missed) * dimensions / np.maximum(room, 0.01) ** 2
        by_group /= np.average(by_group, weights=sizes) + 1e-30
        return cls(loadings, share * (df / (kept.sum() + others)) ** 2, df_left / df, df, by_group)

    def rotated(self, variance_left: Floats) -> tuple[Floats, Floats]:
        """Loadings that set classes of features apart, and how far each factor may be removed.

        Only unchanged features show a chance imbalance along a factor. One that few features
        carry, such as a class of lipids, may have none of those, and so has to stay.
        """
        scaled = np.nan_to_num(self.loadings.T / np.sqrt(variance_left))
        turn = varimax(scaled)
        squares = np.sort((turn @ scaled) ** 2)
        outside = squares[:, : len(scaled.T) * 9 // 10].sum(1) / (squares.sum(1) + 1e-30)
        return self.loadings @ turn.T, np.interp(outside, _WIDESPREAD, (0, 1))


@dataclass(frozen=True, eq=False)
class SharedShift:
    """What all features' estimates of one contrast have in common."""

    slopes: Floats  # on the columns that were given
    covariance: Floats
    unchanged: float  # the share of features without an effect


def fit_shared_shift(
    effect: Estimate, columns: Floats, prior_sd: Floats, lots: Floats
) -> SharedShift:
    """Regresses the estimates on `columns` (features, terms), by expectation-maximisation. Each
    feature has no effect, or one from a grid with learnt weights (Gerard and Stephens 2020)."""
    known = (effect.error > 0) & np.isfinite(effect.value)
    usable = lowest_lots(lots, known, _FIT_FEATURES)
    slopes, prior = np.zeros(len(prior_sd)), np.diag(prior_sd**-2.0)
    if len(usable) < 3:
        return SharedShift(slopes, 0 * prior, 1.0)
    value, error, x = effect.value[usable], effect.error[usable], columns[usable]
    df = float(np.clip(np.median(effect.df[usable]), 3, 30))
    sizes = np.median(error) * _EFFECTS
    sizes = sizes[: np.searchsorted(sizes, np.abs(value).max()) + 1]
    means = np.concatenate([[0], sizes, -sizes])[:, None]
    precision = 1 / (error**2 + (means / 4) ** 2)
    shares = np.where(means[:, 0] == 0, 0.8, 0.1 / len(sizes))
    # There may be several maxima. Start from Huber's regression, which fits even a small cluster
    # of features, with the densest part of what it leaves as the unchanged ones.
    for _ in range(10):
        weight = 1 / (error * np.maximum(np.abs(value - x @ slopes), HUBER * error))
        slopes = np.linalg.solve(x.T * weight @ x + prior, x.T * weight @ value)
    miss = value - x @ slopes
    trials = np.quantile(miss, np.linspace(0.02, 0.98, 49))
    density = (np.exp(-0.5 * ((miss - trials[:, None]) / error) ** 2)).sum(1)
    slopes[np.ptp(x, axis=0) == 0] += trials[density.argmax()]
    height, narrowness = np.sqrt(precision), precision / df
    for _ in range(100):
        miss = value - x @ slopes - means
        tail = 1 / (1 + miss**2 * narrowness)
        member = shares[:, None] * height * np.exp((df + 1) / 2 * np.log(tail)) + 1e-200
        member *= 1 / member.sum(0)
        shares = (member.sum(1) + 9 * (means[:, 0] == 0) + 0.01) / (len(value) + 9)
        weight = member * narrowness * tail * (df + 1)
        scores = np.einsum("ij,ij->j", weight, miss)
        information = x.T * weight.sum(0) @ x + prior
        slopes += (step := np.linalg.solve(information, x.T @ scores - prior @ slopes))
        if step @ information @ step < 1e-4:
            break
    # The information that is left once the shares have been estimated too.
    each, by_share = x * scores[:, None], member - shares[:, None]
    between = by_share @ each
    information = each.T @ each - between.T @ np.linalg.solve(
        by_share @ by_share.T + np.eye(len(shares)), between
    )
    # Effects too slight for the grid scatter the estimates more than their errors say.
    curvature = (weight * (2 * tail - 1) - weight**2 * miss**2 / member).sum(0) + scores**2
    scatter = max((scores * error) @ (scores * error) / max(curvature @ error**2, 1e-9), 1)
    covariance = np.linalg.inv(information / scatter**2 + prior)
    return SharedShift(slopes, covariance, float(member[0].mean()))


def chance_of_biology(z: Floats, weights: Floats) -> float:
    """That groups which differ by `z` standard errors along each factor really differ along one."""
    spread = 25
    log_ratios = z**2 / 2 * spread / (1 + spread) - np.log1p(spread) / 2
    odds = _BIOLOGY * np.exp(np.minimum(log_ratios, 50)) @ weights
    return float(odds / (1 + odds))
