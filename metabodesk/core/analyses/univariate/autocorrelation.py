"""Estimates a linear model's autocorrelation beside a random intercept, by restricted likelihood.

A point in the search is phi and the level, log(ratio + _SLIGHT), of the subjects' variance.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from itertools import product

import numpy as np

from metabodesk.core.analyses.univariate.mixed_model import regressed
from metabodesk.core.analyses.univariate.series import Series, SubjectProducts, Whitening
from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.numerics.inference.linear_model import Basis, LinearFit, Solution, in_blocks
from metabodesk.core.progress import UNWATCHED, Progress

_SLIGHT = 0.05  # ratios below this hardly differ
_LOWEST, _HIGHEST = np.array([0, np.log(_SLIGHT)]), np.array([0.99, np.log(1e4)])
_PHIS = np.array([0, 0.25, 0.5, 0.7, 0.85, 0.95])
_LEVELS = np.log(np.array([0, 0.15, 0.5, 1.5, 5, 20, 150]) + _SLIGHT)
_GRID = np.array(list(product(_PHIS, _LEVELS)))
_FIRST_STEPS, _ROUNDS = np.array([0.08, 0.4]), 8
_AROUND = np.array(list(product((-1, 0, 1), repeat=2)))
_TRIALS = np.array(list(product(np.linspace(-3, 3, 25), repeat=2)))
_BLOCK_CELLS = 500_000


class SerialLikelihood:
    """For a block of features. `fixed` has orthonormal columns, from which `plain` holds the
    least-squares residuals. `null` fills in the terms that a feature's gaps leave open."""

    def __init__(
        self,
        series: Series,
        fixed: Floats,
        plain: Solution,
        weights: Floats,
        null: Floats,
        progress: Progress = UNWATCHED,
    ) -> None:
        self._progress = progress
        self._series, self._fixed, self._plain = series, fixed, plain
        self._weights, self._null = weights * plain.seen, null
        self._previous = series.previous(plain.seen.T)
        self._length = np.sqrt(np.where(plain.squares > 0, plain.squares, np.inf))

    def whitening(self, phi: Floats) -> Whitening:
        return Whitening(self._series, self._previous, phi)

    def _products(self, phi: Floats) -> SubjectProducts:
        self._progress()
        response = self._plain.residuals / self._length
        found = self.whitening(phi).products(self._fixed, response, self._weights)
        found.plain[:, :-1, :-1] += self._null
        np.einsum("fii->fi", found.plain)[:] += 1e-9
        return found

    @cached_property
    def _grid_products(self) -> list[SubjectProducts]:
        return [self._products(np.full(len(self._length), phi)) for phi in _PHIS]

    def _deviances(self, by_phi: Iterable[SubjectProducts], levels: Floats) -> Floats:
        """-2 log likelihood, (points, features), for each phi with each row of `levels`."""
        found = []
        for products in by_phi:
            self._progress()
            for ratio in np.exp(levels) - _SLIGHT:
                factor = np.linalg.cholesky(products.absorbed(ratio))
                logs = 2 * np.log(np.einsum("fii->fi", factor))
                spread = np.log1p(ratio[:, None] * products.sizes).sum(1) + products.log_determinant
                found.append(spread + logs[:, :-1].sum(1) + self._plain.df * logs[:, -1])
        return np.array(found)

    def on_grid(self) -> Floats:
        return self._deviances(self._grid_products, np.outer(_LEVELS, np.ones(len(self._length))))

    def maximum(self) -> tuple[Floats, Floats]:
        """Each feature's best point and its covariance. From the best of the grid, it goes to the
        lowest place on a quadratic through nine points nearby, which draw ever closer."""
        point = _GRID[self.on_grid().argmin(0)]
        steps = np.tile(_FIRST_STEPS, (len(point), 1))
        for _ in range(_ROUNDS):
            centre = point.clip(_LOWEST + steps, _HIGHEST - steps)
            near = centre + np.multiply.outer([-1, 0, 1], steps)
            deviances = self._deviances(map(self._products, near[..., 0].clip(0)), near[..., 1])
            shape = (np.linalg.pinv(_quadratic(_AROUND)) @ deviances).T
            curvature = shape[:, [3, 5, 5, 4]].reshape(-1, 2, 2) / _outer(steps)
            trials = (centre[:, None] + _TRIALS * steps[:, None]).clip(_LOWEST, _HIGHEST)
            heights = np.vecdot(
                _quadratic((trials - centre[:, None]) / steps[:, None]), shape[:, None]
            )
            best = trials[np.arange(len(point)), heights.argmin(1)]
            arrived = (np.abs(best - point) < 2 * steps).all(1, keepdims=True)
            point, steps = best, np.where(arrived, steps / 3, steps)
        # Along a flat direction, the point could lie anywhere between the limits.
        scale = _outer(_HIGHEST - _LOWEST) / 12
        sizes, axes = np.linalg.eigh(curvature * np.abs(scale) / 2)
        return point, axes / np.maximum(sizes, 1)[:, None] @ axes.mT * scale

    def solved(self, point: Floats) -> Solution:
        """In the coordinates of `fixed`."""
        return self._solved(self._products(point[:, 0]), point[:, 1])

    def _solved(self, products: SubjectProducts, level: Floats) -> Solution:
        return regressed(products.absorbed(np.exp(level) - _SLIGHT), self._plain, self._null)

    def wobble(self, point: Floats, covariance: Floats) -> Floats:
        """As LinearFit has it, along each axis of the point's covariance."""
        sizes, axes = np.linalg.eigh(covariance)
        at, found, nudge = self.solved(point), [], 1e-3
        for step in (axes * np.sqrt(sizes.clip(0))[:, None]).transpose(2, 0, 1):
            step = step * np.where(step[:, :1] < 0, -nudge, nudge)  # phi may be 0
            beside = self.solved(point + step)
            growth = beside.squares / np.where(at.squares > 0, at.squares, 1)
            found.append((beside.inverse * growth[:, None, None] - at.inverse) / nudge / np.sqrt(2))
        return np.stack(found, 1)

    def averaged(self, posterior: Floats) -> tuple[Floats, Floats]:
        """Each feature's mean phi under a `posterior` on the grid, and the wobble that it has."""
        posterior = posterior.reshape(len(_PHIS), len(_LEVELS), -1) + 1e-300
        shares, levels = posterior.sum(1), _LEVELS @ posterior
        levels /= shares
        shares /= shares.sum(0)
        apart = _PHIS[:, None] - (mean := _PHIS @ shares)
        slopes = shares * apart / np.sqrt(2 * (shares * apart**2).sum(0) + 1e-12)
        fits = list(map(self._solved, self._grid_products, levels))
        squares = np.array([fit.squares for fit in fits])
        slopes *= squares / ((shares * squares).sum(0) + 1e-300)
        return mean, np.einsum("pf,pfij->fij", slopes, np.array([fit.inverse for fit in fits]))


def _outer(pairs: Floats) -> Floats:
    return pairs[..., :, None] * pairs[..., None, :]


def _quadratic(points: Floats) -> Floats:
    x, y = points[..., 0], points[..., 1]
    return np.stack([np.ones_like(x), x, y, x * x / 2, y * y / 2, x * y], -1)


def fit_serial(
    design: Floats,
    values: Floats,
    series: Series,
    wanted: int | None = None,
    progress: Progress = UNWATCHED,
) -> LinearFit:
    """As `fit_mixed`, with each feature's own autocorrelation, as in R's nlme with corCAR1."""
    basis = Basis(design)

    def fit_block(block: Floats) -> LinearFit:
        plain = basis.solve(block)
        likelihood = SerialLikelihood(series, basis.columns, plain, np.ones(1), plain.null)
        point, covariance = likelihood.maximum()
        fit = basis.fit(likelihood.solved(point), wanted, likelihood.wobble(point, covariance))
        return replace(fit, autocorrelation=point[:, 0])

    size = max(_BLOCK_CELLS // (len(design) * (basis.rank + 1)), 8)
    fit: LinearFit = in_blocks(fit_block, values, size, progress)
    return fit
