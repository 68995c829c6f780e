"""Regression of every feature on batch, injection order and group, over its observed values.

Batches are absorbed by centring within them (Frisch and Waugh 1933), so that each feature needs
only a small matrix of cross-products, however many batches there are and wherever its gaps lie.
"""

from __future__ import annotations

import copy
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints

_COLLINEAR = 1e-9


@dataclass(frozen=True, eq=False)
class ResidualVariation:
    """One model's residual sum of squares and degrees of freedom, for each feature."""

    squares: Floats
    free: Floats

    @property
    def variance(self) -> Floats:
        return nanstats.ratio(self.squares, self.free)

    def p_value(self, fuller: ResidualVariation) -> Floats:
        """Of the F test for the terms that the fuller model adds; NaN where it adds none."""
        from scipy.special import fdtrc

        terms = self.free - fuller.free
        gain = nanstats.ratio(np.maximum(self.squares - fuller.squares, 0), terms)
        p: Floats = fdtrc(terms, fuller.free, nanstats.ratio(gain, fuller.variance))
        return p


@dataclass(frozen=True, eq=False)
class RunEffects:
    """Each array has one entry a feature. Shares are of the total variance, adjusted for chance."""

    slope: Floats  # per injection, within batches
    p_order: Floats  # beside batch and group
    p_batch: Floats  # beside order and group
    p_trend: Floats  # of order, with batches ignored
    batch: Floats  # beside group
    order: Floats  # beside group and batch
    group: Floats  # beside batch and order
    confounded: Floats  # what group explains no better than batch and order do


def run_effects(values: Floats, batch: Ints, order: Floats, group: Ints) -> RunEffects:
    """`values` is rows x features. `batch` and `group` are codes from 0; `order` has no gaps."""
    design = _design(order, group)
    groups, trend = range(design.shape[1] - 1), [design.shape[1] - 1]
    pooled, within = _Regression(values, design, 0 * batch), _Regression(values, design, batch)

    total = pooled.fit()
    by_group, by_group_order = pooled.add(groups), pooled.add(trend)
    by_batch_order = within.copy().add(trend)
    by_group_batch, full = within.add(groups), within.add(trend)

    def share(without: ResidualVariation, with_term: ResidualVariation) -> Floats:
        return nanstats.ratio(without.variance - with_term.variance, total.variance)

    group_share = share(by_batch_order, full)
    return RunEffects(
        slope=np.where(full.free < by_group_batch.free, within.coefficients[:, -1], np.nan),
        p_order=by_group_batch.p_value(full),
        p_batch=by_group_order.p_value(full),
        p_trend=by_group.p_value(by_group_order),
        batch=share(by_group, by_group_batch).clip(0, 1),
        order=share(by_group_batch, full).clip(0, 1),
        group=group_share.clip(0, 1),
        confounded=(share(total, by_group) - group_share.clip(0)).clip(0, 1),
    )


def run_residuals(values: Floats, batch: Ints, order: Floats, group: Ints) -> Floats:
    """The residuals of the full model of `run_effects`."""
    design = _design(order, group)
    regression = _Regression(values, design, batch)
    regression.add(range(design.shape[1]))
    return regression.residuals()


def _design(order: Floats, group: Ints) -> Floats:
    """Indicators of all groups but the first, and then the order."""
    return np.column_stack([group[:, None] == np.arange(1, group.max() + 1), order - order.mean()])


class _Regression:
    """Least squares with a mean for each stratum, to which the design's columns are added."""

    def __init__(self, values: Floats, design: Floats, strata: Ints) -> None:
        self._design, self._terms = design, design.shape[1]
        self._strata = [np.flatnonzero(strata == code) for code in np.unique(strata)]
        self._centred = self._centre(values)
        gaps = np.isnan(values)
        seen, filled = (~gaps).astype(float), np.where(gaps, 0, self._centred)
        pairs = (design[:, :, None] * design[:, None, :]).reshape(len(design), -1)
        products = (seen.T @ pairs).reshape(-1, self._terms, self._terms)
        self._size = np.einsum("fii->fi", products).copy()
        self._free = seen.sum(0)
        for rows in self._strata:
            sums, number = seen[rows].T @ design[rows], seen[rows].sum(0)
            products -= sums[:, :, None] * (sums / np.maximum(number, 1)[:, None])[:, None, :]
            self._free -= number > 0
        # [X'X | X'y], reduced by Gauss-Jordan steps as terms are added.
        self._system = np.concatenate([products, (filled.T @ design)[:, :, None]], axis=2)
        self._squares = np.einsum("if,if->f", filled, filled)
        self._rounding = 1e-20 * len(values) + 1e-12 * self._squares
        self._used = np.zeros(self._size.shape, bool)

    def _centre(self, values: Floats) -> Floats:
        if len(self._strata) == 1:
            return values - nanstats.mean(values)
        centred = np.empty_like(values)
        for rows in self._strata:
            block = values[rows]
            centred[rows] = block - nanstats.mean(block)
        return centred

    def copy(self) -> _Regression:
        twin = copy.copy(self)
        twin._system, twin._used = self._system.copy(), self._used.copy()
        return twin

    def fit(self) -> ResidualVariation:
        return ResidualVariation(
            np.where(self._squares > self._rounding, self._squares, 0), self._free
        )

    def add(self, terms: Iterable[int]) -> ResidualVariation:
        """A term that a feature's observed rows cannot tell from earlier ones is skipped."""
        for term in terms:
            pivot = self._system[:, term, term]
            self._used[:, term] = usable = pivot > _COLLINEAR * self._size[:, term]
            row = self._system[:, term] / np.where(usable, pivot, np.inf)[:, None]
            self._squares = self._squares - row[:, -1] * self._system[:, term, -1]
            self._free = self._free - usable
            self._system -= self._system[:, :, term, None] * row[:, None, :]
            self._system[:, term] = row
        return self.fit()

    @property
    def coefficients(self) -> Floats:
        return np.where(self._used, self._system[:, :, -1], 0)

    def residuals(self) -> Floats:
        return self._centre(self._centred - self._design @ self.coefficients.T)
