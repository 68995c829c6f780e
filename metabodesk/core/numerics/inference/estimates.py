"""Estimates and test statistics, one per feature, with their p-values. NaN is untestable."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats

Z_95 = 1.959964  # 95% of a normal distribution lies within so many SDs


@dataclass(frozen=True, eq=False)
class Significance:
    statistic: Floats
    p: Floats
    df: Floats | None = None  # of the error, or of a chi-squared statistic
    df_effect: Floats | None = None  # an F statistic's numerator


@dataclass(frozen=True, eq=False)
class Estimate:
    value: Floats
    error: Floats  # the standard error
    df: Floats

    def times(self, factor: float) -> Estimate:
        return Estimate(self.value * factor, self.error * abs(factor), self.df)

    def t_test(self) -> Significance:
        """Two-sided, against zero."""
        from scipy.special import stdtr

        t = nanstats.ratio(self.value, self.error)
        df = np.where(np.isnan(t), np.nan, self.df)
        return Significance(t, 2 * stdtr(df, -np.abs(t)), df)

    def interval(self, level: float = 0.95) -> tuple[Floats, Floats]:
        from scipy.special import stdtrit

        # The quantile is slow, and most features share their degrees of freedom.
        distinct, place = np.unique(np.where(self.error > 0, self.df, np.nan), return_inverse=True)
        reach = stdtrit(distinct, (1 + level) / 2)[place] * self.error
        return self.value - reach, self.value + reach


def f_test(statistic: Floats, df_effect: Floats, df: Floats) -> Significance:
    from scipy.special import fdtrc

    known = ~np.isnan(statistic) & (df_effect > 0) & (df > 0)
    statistic, df_effect, df = (
        np.where(known, part, np.nan) for part in (statistic, df_effect, df)
    )
    return Significance(statistic, fdtrc(df_effect, df, statistic), df, df_effect)
