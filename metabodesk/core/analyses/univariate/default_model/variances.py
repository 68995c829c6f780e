"""What other features say of a feature's variance, and of how it differs between groups."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints
from metabodesk.core.numerics.inference.linear_model import Solution, indicators
from metabodesk.core.numerics.inference.moderation import variance_prior

_MOST_PRIOR_DF = 50.0
_FEW_SAMPLES = 20
_TREND_FEATURES = 30  # with so many, half of a trend is believed


@dataclass(frozen=True, eq=False)
class VarianceTrend:
    """limma's prior (Smyth 2004), around a line: weak features mostly vary more."""

    centre: float
    slope: float
    variance: float
    df: float

    @classmethod
    def of(cls, squares: Floats, df: Floats, level: Floats) -> VarianceTrend:
        usable = (squares > 0) & (df > 0)
        variance, df, level = squares[usable] / df[usable], df[usable], level[usable]
        if len(variance) < 3:
            return cls(0, 0, 1, 1e-9)
        apart, logs = level - level.mean(), np.log(variance)
        slope = apart @ logs / (apart @ apart + 1e-9) * len(df) / (len(df) + _TREND_FEATURES)
        about = variance / np.exp(slope * apart)
        scale, prior_df = variance_prior(np.maximum(about, 1e-5 * np.median(about)), df)
        return cls(level.mean(), slope, scale, min(prior_df, _MOST_PRIOR_DF, df.sum() / 4))

    def at(self, level: Floats) -> Floats:
        found: Floats = self.variance * np.exp((self.slope * (level - self.centre)).clip(-50, 50))
        return found

    def moderate(self, squares: Floats, df: Floats, level: Floats) -> tuple[Floats, Floats]:
        """Each feature's variance, which is unknown if its values are all alike, and degrees."""
        variance = (squares + self.df * self.at(level)) / (df + self.df)
        return np.where((squares > 0) | (df == 0), variance, np.nan), df + self.df


@dataclass(frozen=True, eq=False)
class GroupSpreads:
    """Each group may have its own variance, as in Welch's test, as far as the features show that
    such differences occur."""

    groups: Ints
    usual: Floats  # (groups, 1): their variances relative to the pooled one, over all features
    prior_df: float

    @classmethod
    def of(cls, plain: Solution, groups: Ints) -> GroupSpreads:
        from scipy.special import polygamma

        squares, df = _within(plain, groups)
        usual = np.ones((len(df), 1))
        for _ in range(5):
            shares = _relative(squares / usual, df)
            usual *= (shares.sum(1, keepdims=True) + 1) / (
                (df * (shares > 0)).sum(1, keepdims=True) + 1
            )
        squares /= usual
        usual /= np.average(usual[:, 0], weights=df.sum(1) + 1e-9)
        # Features vary together, so a few samples can agree in all of them by chance.
        sizes = np.bincount(groups)[:, None]
        usual = np.maximum(usual, usual ** (sizes / (sizes + _FEW_SAMPLES)))
        others, other_df = squares.sum(0) - squares, df.sum(0) - df
        known = (np.minimum(df, other_df) >= 1) & (squares * others > 0)
        df, other_df = df[known], other_df[known]
        ratios = np.log(squares[known] / df * other_df / others[known])
        by_chance = polygamma(1, df / 2) + polygamma(1, other_df / 2)
        # As if a few more features had shown that the variances differ only by chance.
        excess = ((ratios**2 - by_chance) / by_chance**2).sum() / ((by_chance**-2).sum() + 1)
        return cls(groups, usual, 4 / np.clip(excess, 1e-4, 2))

    @property
    def df(self) -> Floats:
        found: Floats = np.bincount(self.groups) - 1 + self.prior_df
        return found

    def weights(self, plain: Solution) -> Floats:
        """(units, features)."""
        squares, df = _within(plain, self.groups)
        own = (_relative(squares / self.usual, df) + self.prior_df) / (df + self.prior_df)
        found: Floats = 1 / (self.usual * own)[self.groups]
        return found


def _within(plain: Solution, groups: Ints) -> tuple[Floats, Floats]:
    """Sums of squares (groups, features), with their degrees of freedom."""
    members = indicators(groups).T
    within = np.maximum(members @ plain.seen - 1, 0)
    # A group whose low values are cut off looks less variable than it is.
    trust = (members @ plain.seen / members.sum(1, keepdims=True)) ** 4
    df = within * plain.df / np.maximum(within.sum(0), 1)
    return trust * (members @ plain.residuals**2), trust * df


def _relative(squares: Floats, df: Floats) -> Floats:
    """In units of each feature's pooled variance."""
    return np.nan_to_num(nanstats.ratio(squares * df.sum(0), squares.sum(0)))
