"""RRmix's model of a table, fitted by expectation-maximisation (Salerno et al. 2017).

A feature's centred values are

    factors @ loadings + groups @ effect + noise,

in which its loadings are standard normal, its effect is either zero or normal, and the variance
of its noise is inverse gamma. The samples' `factors` are parameters, and may lean on the groups.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.numerics.inference.linear_model import Basis
from metabodesk.core.numerics.inference.moderation import moderate
from metabodesk.core.progress import Progress

_MOST_ROUNDS, _SETTLED = 300, 1e-3  # the change of a feature's probability
_NULL_FEATURES = 10  # imagined ones, which settle the share where the data cannot
# The least variance of effects, in squared standard errors. Smaller ones would pass for none at
# all, and on noise any share of the features could then be said to have them.
_LEAST_EFFECT = 4


@dataclass(frozen=True, eq=False)
class EffectMixture:
    probability: Floats  # by feature: that it has an effect
    scoring: Floats  # (features, factors): gives a sample's factors from the features without one


class _Posterior(NamedTuple):
    """Of every feature's standard normal coefficients on some columns."""

    mean: Floats  # (features, columns)
    axes: Floats  # (columns, columns), along which they are independent
    variances: Floats  # (features, axes)
    explained: Floats  # the sum of squares that they account for, over the noise variance

    @classmethod
    def of(cls, columns: Floats, products: Floats, noise: Floats) -> _Posterior:
        """`products` is (features, columns): the values times the columns."""
        sizes, axes = np.linalg.eigh(columns.T @ columns)
        along, total = products @ axes, sizes.clip(0) + noise[:, None]
        explained = (along**2 / total).sum(1) / noise
        return cls(along / total @ axes.T, axes, noise[:, None] / total, explained)

    def moments(self, weights: Floats) -> Floats:
        """The weighted sum of the coefficients' expected products."""
        spread = self.axes * (weights @ self.variances) @ self.axes.T
        found: Floats = self.mean.T * weights @ self.mean + spread
        return found


def fit_effect_mixture(
    centred: Floats, known: Floats, start: Floats, progress: Progress
) -> EffectMixture:
    """`centred` is (samples, features), `known` the design's columns with its constant, and
    `start` (samples, factors) a first guess of the factors."""
    from scipy.special import expit

    groups = Basis((known - known.mean(0)).round(12)).columns
    start = Basis(start).columns
    whole = Basis(np.hstack([known, start]))
    df, squares = len(centred) - whole.rank, np.einsum("ij,ij->j", centred, centred)
    left = np.maximum(squares - ((whole.columns.T @ centred) ** 2).sum(0), 1e-6 * squares)
    noise, noise_df = moderate(left / df, np.full(len(left), float(df)))
    count, on_groups = start.shape[1], centred.T @ groups
    factors = start * np.sqrt(((start.T @ centred) ** 2).mean(1))
    least = _LEAST_EFFECT * np.median(noise)
    share, size, probability = 0.1, np.sqrt(4 * least), np.zeros(len(noise))
    for done in range(_MOST_ROUNDS):
        progress(done / _MOST_ROUNDS)
        on_factors = (factors.T @ centred).T
        null = _Posterior.of(factors, on_factors, noise)
        real = _Posterior.of(
            np.hstack([factors, size * groups]), np.hstack([on_factors, size * on_groups]), noise
        )
        # The noise variance is not known exactly, which gives the evidence Student's tails.
        gain = np.log1p((real.explained - null.explained).clip(0) / noise_df)
        cost = np.log(null.variances).sum(1) - np.log(real.variances).sum(1)
        evidence = ((noise_df + groups.shape[1]) * gain - cost) / 2
        before, probability = probability, expit(evidence + np.log(share / (1 - share)))
        if done and np.abs(probability - before).max() < _SETTLED:
            break
        unchanged = 1 - probability
        share = (probability.sum() + 1) / (len(noise) + 1 + _NULL_FEATURES)
        plain, precise = real.moments(probability), real.moments(probability / noise)
        loadings = null.mean * unchanged[:, None] + real.mean[:, :count] * probability[:, None]
        factors = np.linalg.solve(
            null.moments(unchanged / noise) + precise[:count, :count],
            (centred @ (loadings / noise[:, None]) - size * groups @ precise[count:, :count]).T,
        ).T
        # As in factor_model, the loadings' covariance is folded into the factors.
        spread = (null.moments(unchanged) + plain[:count, :count]) / len(noise)
        factors = factors @ np.linalg.cholesky(spread)
        effects = (plain[count:, count:].diagonal().mean() + 1) / (probability.sum() + 1)
        size = np.sqrt(max(size**2 * effects, least))
    return EffectMixture(probability, null.mean * ((1 - probability) / noise)[:, None])
