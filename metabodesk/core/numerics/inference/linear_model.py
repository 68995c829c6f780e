"""Least squares for every feature at once, each on the rows where it has a value.

`design` is (rows, terms) and `values` is (rows, features). The design may be singular, for all
features or through one feature's gaps: whatever that leaves undetermined comes out as NaN.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints, Mask
from metabodesk.core.numerics.inference.estimates import Estimate, Significance, f_test
from metabodesk.core.numerics.parallel.blocks import map_blocks
from metabodesk.core.progress import UNWATCHED, Progress

_MANY_TERMS = 32  # from here on, the products of all pairs of terms would be a huge table
_NEGLIGIBLE = 1e-9  # an eigenvalue, as a share of the largest possible
ROUNDING = 1e-20  # a sum of squares, as a share of the values' own, that is no real variation
BLOCK_CELLS = 200_000


def indicators(labels: NDArray[Any], levels: Sequence[Any] | None = None) -> Floats:
    """(rows, levels) of 0 and 1; by default for every distinct label, sorted."""
    known = np.unique(labels) if levels is None else np.array(levels, dtype=labels.dtype)
    found: Floats = (labels[:, None] == known).astype(float)
    return found


@dataclass(frozen=True, eq=False)
class LinearFit:
    coefficients: Floats  # (features, terms)
    unscaled: Floats  # (features, terms, terms): their covariance over `variance`
    undetermined: Floats  # likewise shaped: spans the directions that the data leave open
    variance: Floats  # of the residuals
    df: Floats
    # A mixed model's: how far a standard error of each variance parameter moves `unscaled`.
    wobble: Floats | None = None  # (features, parameters, terms, terms)
    autocorrelation: Floats | None = None  # of the errors, where that was estimated

    def contrast(self, weights: Floats) -> Estimate:
        """A weighted sum of the coefficients."""
        used = np.flatnonzero(weights)  # mostly a few of many terms

        def along(matrices: Floats) -> Floats:
            found: Floats = matrices[..., used[:, None], used] @ weights[used] @ weights[used]
            return found

        unscaled = along(self.unscaled)
        known = along(self.undetermined) < _NEGLIGIBLE * unscaled
        unscaled = np.where(known, unscaled, np.nan)
        df = self.df
        if self.wobble is not None:
            df = _satterthwaite(df, np.linalg.norm(along(self.wobble), axis=1) / unscaled)
        value = np.where(known, self.coefficients @ weights, np.nan)
        return Estimate(value, np.sqrt(unscaled * self.variance), df)

    def joint(self, hypothesis: Floats) -> Significance:
        """The F test that each row's contrast is zero, as far as a feature determines them."""
        covariance = hypothesis @ self.unscaled @ hypothesis.T
        size = np.abs(np.einsum("fii->f", covariance))[:, None]
        leak = hypothesis @ self.undetermined @ hypothesis.T
        if (partly := np.einsum("fii->f", leak) > _NEGLIGIBLE * size[:, 0]).any():
            amounts, directions = np.linalg.eigh(leak[partly])
            directions *= (amounts <= _NEGLIGIBLE * (size[partly] + amounts[:, -1:]))[:, None]
            determined = directions @ directions.mT
            covariance[partly] = determined @ covariance[partly] @ determined
        variances, directions = np.linalg.eigh(covariance)
        real = variances > _NEGLIGIBLE**1.5 * size
        variances, rank = np.where(real, variances, np.inf), real.sum(1).astype(float)
        along = np.einsum("fi,fij->fj", self.coefficients @ hypothesis.T, directions)
        statistic = nanstats.ratio((along**2 / variances).sum(1), rank * self.variance)
        if self.wobble is None:
            return f_test(statistic, rank, self.df)
        # Fai and Cornelius (1996): match the mean of a sum of independent squared t statistics.
        moved = hypothesis @ self.wobble @ hypothesis.T @ directions[:, None]
        moved = np.linalg.norm((moved * directions[:, None]).sum(2), axis=1)
        each = _satterthwaite(self.df[:, None], moved / variances)
        mean = nanstats.ratio(each, each - 2).sum(1, where=real)
        df = nanstats.ratio(2 * mean, mean - rank)
        least = np.minimum(np.where(real, each, np.inf).min(1), 2)
        return f_test(statistic, rank, np.where(np.isnan(mean), least, df))


def _satterthwaite(residual_df: Floats, relative_wobble: Floats) -> Floats:
    return nanstats.ratio(residual_df, 1 + residual_df * relative_wobble**2)


@dataclass(frozen=True, eq=False)
class Solution:
    """A block of features, solved in the coordinates of `Basis.columns`."""

    seen: Mask  # (rows, features)
    coefficients: Floats
    inverse: Floats  # of each feature's Gram matrix
    null: Floats  # projects on that matrix's null space
    residuals: Floats  # zero in the gaps
    squares: Floats
    df: Floats


class Basis:
    """Orthonormal columns with a design's span, which keep the normal equations accurate."""

    def __init__(self, design: Floats) -> None:
        lengths = np.linalg.norm(design, axis=0)
        lengths[lengths == 0] = 1
        wide = design.shape[1] > len(design)
        left, singular, right = np.linalg.svd(design / lengths, full_matrices=wide)
        self.rank = rank = int((singular > 1e-7).sum())
        self.columns: Floats = left[:, :rank]
        self.to_terms: Floats = (right[:rank] / lengths).T / singular[:rank]
        self._aliases = (right[rank:] / lengths).T
        self.block_size = max(
            BLOCK_CELLS // (len(design) + rank**2), 64 if rank < _MANY_TERMS else 8
        )

    @cached_property
    def _products(self) -> Floats:
        above, beside = np.triu_indices(self.rank)
        products: Floats = self.columns[:, above] * self.columns[:, beside]
        return products

    def grams(self, weights: Floats) -> Floats:
        """(features, rank, rank), for row weights of shape (rows, features)."""
        grams = np.empty((weights.shape[1], self.rank, self.rank))
        if self.rank < _MANY_TERMS:
            above, beside = np.triu_indices(self.rank)
            grams[:, above, beside] = grams[:, beside, above] = weights.T @ self._products
            return grams
        # All rows together give the identity, so only those that a feature lacks need be read.
        for gram, lacking in zip(grams, 1 - weights.T, strict=True):
            rows = self.columns[lacking != 0]
            gram[:] = np.eye(self.rank) - rows.T * lacking[lacking != 0] @ rows
        return grams

    def solve(self, values: Floats) -> Solution:
        seen = ~(gaps := np.isnan(values))
        filled = nanstats.zeroed(values.astype(float, copy=False), gaps)
        weights = seen.astype(float)
        inverse: Floats
        null: Floats
        if seen.all():
            inverse = np.tile(np.eye(self.rank), (values.shape[1], 1, 1))
            null = np.zeros(inverse.shape)
        else:
            inverse, null = _pseudoinverse(self.grams(weights))
        coefficients = np.einsum("fij,jf->fi", inverse, self.columns.T @ filled)
        size = np.einsum("ij,ij->j", filled, filled)
        filled -= self.columns @ coefficients.T
        filled *= weights
        squares = np.einsum("ij,ij->j", filled, filled)
        squares[squares <= ROUNDING * size] = 0
        df = weights.sum(0) - self.rank + np.einsum("fii->f", null).round()
        return Solution(seen, coefficients, inverse, null, filled, squares, df)

    def fit(
        self, solution: Solution, wanted: int | None, wobble: Floats | None = None
    ) -> LinearFit:
        """The solution in the design's first `wanted` terms."""
        back, aliases = self.to_terms[:wanted], self._aliases[:wanted]
        return LinearFit(
            solution.coefficients @ back.T,
            back @ solution.inverse @ back.T,
            back @ solution.null @ back.T + aliases @ aliases.T,
            nanstats.ratio(solution.squares, solution.df),
            solution.df,
            None if wobble is None else back @ wobble @ back.T,
        )


def _pseudoinverse(grams: Floats) -> tuple[Floats, Floats]:
    """With the null projectors. Only the few singular matrices pay for an eigendecomposition."""
    inverse = np.linalg.inv(grams + 1e-14 * np.eye(grams.shape[1]))
    null = np.zeros(grams.shape)
    if (doubtful := np.abs(np.einsum("fii->fi", inverse)).sum(1) > 1e4).any():
        sizes, directions = np.linalg.eigh(grams[doubtful])
        lost = sizes < _NEGLIGIBLE
        inverse[doubtful] = directions / np.where(lost, np.inf, sizes)[:, None] @ directions.mT
        null[doubtful] = directions * lost[:, None] @ directions.mT
    return inverse, null


def in_blocks(work: Callable[[Floats], Any], values: Floats, size: int, progress: Progress) -> Any:
    """`work` on blocks of columns. It gives a dataclass of arrays whose first axis is features."""
    parts = map_blocks(lambda block: work(values[:, block]), values.shape[1], size, progress)
    pieces = {f.name: [getattr(part, f.name) for part in parts] for f in fields(parts[0])}
    joined = {name: None if p[0] is None else np.concatenate(p) for name, p in pieces.items()}
    return type(parts[0])(**joined)


def fit_linear(
    design: Floats, values: Floats, wanted: int | None = None, progress: Progress = UNWATCHED
) -> LinearFit:
    """Only the first `wanted` terms are kept in the result, which saves memory."""
    basis = Basis(design)
    fit: LinearFit = in_blocks(
        lambda block: basis.fit(basis.solve(block), wanted), values, basis.block_size, progress
    )
    return fit


def residuals(design: Floats, values: Floats, progress: Progress = UNWATCHED) -> Floats:
    """What the design leaves unexplained; gaps stay gaps."""
    basis, left = Basis(design), np.empty(values.shape)

    def fill(block: slice) -> None:
        solution = basis.solve(values[:, block])
        left[:, block] = np.where(
            solution.seen, solution.residuals * (solution.squares > 0), np.nan
        )

    map_blocks(fill, values.shape[1], basis.block_size, progress)
    return left


def welch_contrast(
    design: Floats, values: Floats, weights: Floats, groups: Ints, progress: Progress = UNWATCHED
) -> Estimate:
    """A contrast whose error allows each group its own variance.

    With group indicators as the whole design, this is Welch's test.
    """
    basis, members = Basis(design), indicators(groups).T

    def estimate(block: Floats) -> Estimate:
        solution = basis.solve(block)
        value = basis.fit(solution, len(weights)).contrast(weights).value
        direction = solution.inverse @ (weights @ basis.to_terms[: len(weights)])
        pull = members @ (basis.columns @ direction.T * solution.seen) ** 2
        leverage = [
            np.einsum("fij,fij->f", solution.inverse, basis.grams(solution.seen * rows[:, None]))
            for rows in members
        ]
        df = (members @ solution.seen - leverage).round(9)
        shares = pull * nanstats.ratio(members @ solution.residuals**2, df) * (solution.squares > 0)
        total = shares.sum(0)
        return Estimate(value, np.sqrt(total), nanstats.ratio(total**2, (shares**2 / df).sum(0)))

    found: Estimate = in_blocks(estimate, values, basis.block_size, progress)
    return found
