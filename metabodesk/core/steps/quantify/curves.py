"""Calibration curves of many compounds at once, by weighted least squares."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints, Mask

_LOD, _LOQ = 3.3, 10.0  # SDs over the slope (ICH Q2)


@dataclass(frozen=True, eq=False)
class Curves:
    """Response = intercept + slope x + curvature x². Missing for a compound without a curve."""

    intercept: Floats
    slope: Floats
    curvature: Floats
    intercept_sd: Floats
    r2: Floats

    @classmethod
    def fit(cls, nominal: Floats, response: Floats, degree: int, power: int) -> Curves:
        """Both are (calibrants, compounds), with gaps. The weights are 1 / nominal ** power."""
        used = ((nominal > 0) & np.isfinite(response)).T
        top = np.where(used, nominal.T, 0).max(1, keepdims=True) + ~used.any(1, keepdims=True)
        x, y = np.where(used, nominal.T / top, 1), np.where(used, response.T, 0)
        weights = used / x**power
        design = x[:, :, None] ** np.arange(degree + 1)  # (compounds, calibrants, terms)
        inverse = np.linalg.pinv(design * np.sqrt(weights)[:, :, None])
        terms = np.vecdot(inverse, (np.sqrt(weights) * y)[:, None])
        squares = (weights * (y - np.vecdot(design, terms[:, None])) ** 2).sum(1)
        mean = nanstats.ratio((weights * y).sum(1), weights.sum(1))[:, None]
        variance = nanstats.ratio(squares, (used.sum(1) - degree - 1).clip(0))
        r2 = 1 - nanstats.ratio(squares, (weights * (y - mean) ** 2).sum(1))
        terms = np.pad(terms, ((0, 0), (0, 2 - degree)))
        levels = (np.diff(np.sort(x * used), prepend=0) > 0).sum(1)
        rise = terms[:, 1] + terms[:, 2] * (1 + x.min(1, initial=1))
        valid = (levels > degree) & (rise > 1e-9 * np.abs(y).max(1, initial=0))
        intercept_sd = np.sqrt(variance * (inverse[:, 0] ** 2).sum(1))
        figures = (*(terms / top ** np.arange(3)).T, intercept_sd, r2)
        return cls(*(np.where(valid, figure, np.nan) for figure in figures))

    @property
    def exists(self) -> Mask:
        found: Mask = ~np.isnan(self.slope)
        return found

    def response(self, amounts: Floats, compound: int) -> Floats:
        terms = self.curvature[compound], self.slope[compound], self.intercept[compound]
        return np.polyval(terms, amounts)

    def read_back(self, response: Floats) -> Floats:
        """On the rising branch; infinite for a response that a bent curve never reaches."""
        net = response - self.intercept
        discriminant = self.slope**2 + 4 * self.curvature * net
        # This form of the root loses no digits when the curve is nearly straight.
        root = nanstats.ratio(2 * net, self.slope + np.sqrt(discriminant.clip(0)))
        return np.where(discriminant < 0, np.copysign(np.inf, net), root)

    def detection_limits(self, noise: Floats) -> tuple[Floats, Floats]:
        """LOD and LOQ, from the SD of the response to nothing."""
        amount = nanstats.ratio(noise, np.where(self.slope > 0, self.slope, np.nan))
        return _LOD * amount, _LOQ * amount


@dataclass(frozen=True, eq=False)
class Series:
    """The calibrants of one batch or of the run, with their curves and what they prove."""

    batch: str | None  # None for the run
    rows: Ints
    curves: Curves
    accuracy: Floats  # (calibrants, compounds), in percent
    due: Mask  # likewise: those that have a nominal concentration, even if they were dropped
    used: Mask
    passes: Mask
    lod: Floats
    loq: Floats
    lloq: Floats
    uloq: Floats

    @property
    def passing(self) -> Floats:
        """In percent."""
        return nanstats.ratio(100 * self.passes.sum(0), self.due.sum(0))


def proven_range(nominal: Floats, used: Mask, passes: Mask) -> tuple[Floats, Floats]:
    """The lowest and the highest level at which half of the calibrants pass (ICH M10).

    Where no level does, those of all calibrants.
    """
    share = np.zeros(nominal.shape)
    levels = pd.Series(passes[used], dtype=float).groupby([np.nonzero(used)[1], nominal[used]])
    share[used] = levels.transform("mean")
    counted = np.where((share >= 0.5).any(0), share >= 0.5, used)
    amounts = np.where(counted, nominal, np.nan)
    return nanstats.minimum(amounts), nanstats.maximum(amounts)
