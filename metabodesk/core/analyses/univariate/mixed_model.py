"""A linear model with a random intercept for each subject, by REML, for every feature at once.

Degrees of freedom are Satterthwaite's, as in lmerTest (Kuznetsova et al. 2017). With `ratio` the
variance between subjects over that within, the weighted cross-products of design and feature are

    within + sum over m of between[m] / (1 + m ratio),

where between[m] comes from the subjects that have m values. So once those are made, a trial
ratio costs one small Cholesky factorisation a feature, however many rows there are.
"""

from dataclasses import replace

import numpy as np

from metabodesk.core.numerics.arrays import Floats, Ints
from metabodesk.core.numerics.inference.linear_model import Basis, LinearFit, Solution, in_blocks
from metabodesk.core.progress import UNWATCHED, Progress

_LOG_RATIOS = np.array([-14, -6, -4, -3, -2, -1, 0, 1, 2, 3, 4.5, 6, 9, 14])
_GOLDEN = (np.sqrt(5) - 1) / 2
_NUDGE = 0.01  # of the log ratio, for derivatives
_BLOCK_CELLS = 1_500_000


def fit_mixed(
    design: Floats,
    values: Floats,
    subjects: Ints,
    wanted: int | None = None,
    progress: Progress = UNWATCHED,
) -> LinearFit:
    """As `fit_linear`, with each row's subject numbered from 0."""
    basis, sizes = Basis(design), np.bincount(subjects)
    width = basis.rank + 1
    cells = len(design) + width * len(sizes) + width**2 * min(sizes.max(), 30)
    fit: LinearFit = in_blocks(
        lambda block: _Likelihood(basis, basis.solve(block), subjects).fit(wanted),
        values,
        max(_BLOCK_CELLS // cells, 16),
        progress,
    )
    return fit


def regressed(products: Floats, plain: Solution, null: Floats) -> Solution:
    """From the weighted cross-products of the design and of `plain`'s residuals at unit length."""
    inverse = np.linalg.inv(products[:, :-1, :-1]) - null
    shift = np.einsum("fij,fj->fi", inverse, products[:, :-1, -1])
    left = products[:, -1, -1] - (shift * products[:, :-1, -1]).sum(1)
    return replace(
        plain,
        coefficients=plain.coefficients + shift * np.sqrt(plain.squares)[:, None],
        inverse=inverse,
        squares=left * plain.squares,
    )


class _Likelihood:
    """Works on the least-squares residuals, scaled to unit length, which loses no digits."""

    def __init__(self, basis: Basis, plain: Solution, subjects: Ints) -> None:
        self.basis, self.plain, rank = basis, plain, basis.rank
        self.length = np.sqrt(np.where(plain.squares > 0, plain.squares, np.inf))
        seen, response = plain.seen.T.astype(float), plain.residuals.T / self.length[:, None]
        counts = np.empty((len(seen), subjects.max() + 1))
        sums = np.empty((*counts.shape, rank + 1))
        for subject in range(counts.shape[1]):
            rows = np.flatnonzero(subjects == subject)
            counts[:, subject] = seen[:, rows].sum(1)
            sums[:, subject, :rank] = seen[:, rows] @ basis.columns[rows]
            sums[:, subject, rank] = response[:, rows].sum(1)
        self.sizes = np.unique(np.maximum(counts, 1))
        self.subjects = (counts[:, :, None] == self.sizes).sum(1)
        self.between = np.stack(
            [(sums * (counts == m)[:, :, None]).mT @ sums / m for m in self.sizes], 1
        )
        self.within = -self.between.sum(1)
        # The null space is filled in to keep the matrix invertible; no estimate depends on it.
        self.within[:, :rank, :rank] += basis.grams(seen.T) + plain.null
        self.within += np.diag([*[1e-13] * rank, 1 + 1e-13])
        absorbed = np.einsum(
            "fij,fmij,m->f", plain.inverse, self.between[..., :-1, :-1], self.sizes
        )
        self.subjects_vary = counts.sum(1) - absorbed > 1e-6  # beyond what the design explains

    def products(self, log_ratio: Floats) -> Floats:
        weights = 1 / (1 + np.outer(np.exp(log_ratio), self.sizes))
        found: Floats = self.within + np.einsum("fm,fmij->fij", weights, self.between)
        return found

    def deviance(self, log_ratio: Floats) -> Floats:
        """-2 log restricted likelihood, with the residual variance profiled out."""
        logs = 2 * np.log(np.einsum("fii->fi", np.linalg.cholesky(self.products(log_ratio))))
        spread = (self.subjects * np.log1p(np.outer(np.exp(log_ratio), self.sizes))).sum(1)
        deviance: Floats = spread + logs[:, :-1].sum(1) + self.plain.df * logs[:, -1]
        return deviance

    def best_log_ratio(self) -> Floats:
        """A coarse grid, since there may be two minima, and then golden sections."""
        grid = [self.deviance(np.full(len(self.length), point)) for point in _LOG_RATIOS]
        best, last = np.argmin(grid, 0), len(_LOG_RATIOS) - 1
        near, far = _LOG_RATIOS[(best - 1).clip(0)], _LOG_RATIOS[(best + 1).clip(0, last)]
        point = far + _GOLDEN * (near - far)
        lowest = self.deviance(point)
        for _ in range(20):
            trial = near + _GOLDEN * (far - near)
            better = (deviance := self.deviance(trial)) < lowest
            near, far = np.where(better, point, trial), np.where(better, far, near)
            point, lowest = np.where(better, trial, point), np.minimum(deviance, lowest)
        return np.asarray(point)

    def solved(self, log_ratio: Floats) -> Solution:
        return regressed(self.products(log_ratio), self.plain, self.plain.null)

    def fit(self, wanted: int | None) -> LinearFit:
        at = self.best_log_ratio()
        points = (at - _NUDGE, at, at + _NUDGE)
        before, best, after = (self.solved(point) for point in points)
        curvature = np.array([1, -2, 1]) @ [self.deviance(point) for point in points] / _NUDGE**2
        # How the coefficients' covariance moves with the ratio, the residual variance included.
        low, high = (
            side.inverse
            * (side.squares / np.where(best.squares > 0, best.squares, 1))[:, None, None]
            for side in (before, after)
        )
        steepness = 2 * _NUDGE * np.sqrt(np.maximum(curvature, 1e-5))
        # Without variation both between and within subjects, the two cannot be told apart.
        separable = (self.subjects_vary & (at < _LOG_RATIOS[-1] - 0.1)) | (self.sizes.max() == 1)
        best = replace(best, df=np.where(separable, best.df, 0))
        return self.basis.fit(best, wanted, ((high - low) / steepness[:, None, None])[:, None])
