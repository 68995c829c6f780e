"""A weighted linear model with random effects and censored gaps, for a block of features.

The mixed-model equations (Henderson 1975) are kept as one matrix of cross-products a feature, of
[random columns, fixed columns, values]. Subjects are absorbed into it, however many they are.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from metabodesk.core.analyses.univariate.default_model.equations import (
    cholesky,
    cross_products,
    diagonal,
    eliminated,
    regression,
)
from metabodesk.core.analyses.univariate.series import Whitening
from metabodesk.core.numerics.arrays import Floats, Ints
from metabodesk.core.numerics.inference.mixtures import mixture_weights, relative

_CENSORING_ROUNDS, _SETTLED = 4, 0.02  # in standard errors of a mean, about
_RATE_PRIOR = 20  # values with which a feature starts out at the usual rate of random gaps
_EFFECT_ODDS = 0.2  # that an effect, rather than the run, is behind a feature's difference
_JITTER = 1e-9  # keeps the sum of squares positive where the terms explain all


@dataclass(frozen=True, eq=False)
class Terms:
    """Columns by unit. `fixed` is orthonormal, and ends with the `tested` columns."""

    fixed: Floats
    tested: int
    random: dict[str, Floats]  # each set is scaled to a variance of 1
    subjects: Ints | None  # None where each unit is its own

    @property
    def names(self) -> tuple[str, ...]:
        return (*["subject"] * (self.subjects is not None), *self.random)

    @cached_property
    def columns(self) -> Floats:
        return np.hstack([*self.random.values(), self.fixed])

    @cached_property
    def places(self) -> dict[str, slice]:
        ends = np.cumsum([0, *(columns.shape[1] for columns in self.random.values())])
        return dict(zip(self.random, map(slice, ends[:-1], ends[1:]), strict=True))

    @property
    def fixed_place(self) -> slice:
        return slice(self.columns.shape[1] - self.fixed.shape[1], self.columns.shape[1])

    def by_subject(self, cells: Floats) -> Floats:
        from scipy.sparse import csr_array

        assert self.subjects is not None
        rows = np.arange(len(self.subjects))
        sums = csr_array((np.ones(len(rows)), (self.subjects, rows))) @ cells.reshape(len(rows), -1)
        return np.reshape(sums, (-1, *cells.shape[1:]))


class MixedBlock:
    """`values` and `weights` are (units, features); a gap has the weight 0. `null` projects on the
    fixed terms that a feature's gaps leave open, and fills them in. `whitening` is for errors that
    are correlated over time."""

    def __init__(
        self,
        terms: Terms,
        values: Floats,
        weights: Floats,
        df: Floats,
        null: Floats,
        whitening: Whitening | None = None,
    ) -> None:
        self.terms, self.df, self._null = terms, np.maximum(df, 0), null.transpose(1, 2, 0)
        self._whitening = whitening
        # A random effect's variance is tried at these ratios to the residual one. Those below
        # `slight` hardly differ, so ratios are averaged as log(ratio + slight).
        self._slight = slight = min(0.05, 1 / len(values))
        self._grid = slight * np.append(0.003, (300 / slight) ** np.linspace(0, 1, 8) ** 1.4)
        self.ratios = {name: np.full(len(df), self._grid[0]) for name in terms.names}
        self.errors: dict[str, Floats] = {}  # of log(ratio + slight)
        self._pull = np.zeros(values.shape)  # how the gaps move the fit when its SD changes
        self._take(values, weights)

    def _take(self, values: Floats, weights: Floats) -> None:
        self.values, self.weights = values, weights
        columns, weighted = self.terms.columns, weights * values
        if self._whitening:
            plain, self._sums, self._sizes, _ = self._whitening.products(columns, values, weights)
            plain = plain.transpose(1, 2, 0).copy()
        else:
            plain = np.empty((columns.shape[1] + 1, columns.shape[1] + 1, len(self.df)))
            plain[:-1, :-1] = cross_products(columns, weights)
            plain[-1, :-1] = plain[:-1, -1] = columns.T @ weighted
            plain[-1, -1] = np.einsum("ij,ij->j", weighted, values)
            if self.terms.subjects is not None:
                cells = np.dstack([weights[:, :, None] * columns[:, None], weighted])
                self._sums = self.terms.by_subject(cells).swapaxes(0, 1).copy()
                self._sizes = self.terms.by_subject(weights).T
        plain[self.terms.fixed_place, self.terms.fixed_place] += self._null
        plain[-1, -1] = plain[-1, -1] * (1 + _JITTER) + 1e-30
        self._plain = plain

    def errors_left(self, fitted: Floats) -> Floats:
        """(units, features), independent and of equal variance."""
        left: Floats = (self.values - fitted) * np.sqrt(self.weights)
        return self._whitening.of(left.T).T if self._whitening else left

    def _shrinkage(self, ratio: Floats) -> Floats:
        shares: Floats = ratio[:, None] / (1 + ratio[:, None] * self._sizes)
        return shares

    def _products(self, ratios: Mapping[str, Floats]) -> Floats:
        products = self._plain.copy()
        if "subject" in ratios:
            shrunk = self._sums * self._shrinkage(ratios["subject"])[:, :, None]
            products -= (shrunk.mT @ self._sums).transpose(1, 2, 0)
        for name, place in self.terms.places.items():
            diagonal(products)[place] += 1 / ratios[name]
        return products

    def _on_grid(self, name: str) -> Iterator[tuple[Floats, Floats]]:
        """At each of one effect's ratios: the products, and the log determinant of its covariance.

        Other random columns are the same at every ratio, and so are eliminated once.
        """
        if name == "subject":
            for ratio in self._grid:
                ratios = self.ratios | {name: np.full(len(self.df), ratio)}
                yield self._products(ratios), np.log1p(ratio * self._sizes).sum(1)
            return
        terms, size = np.arange(len(self._plain)), self.terms.random[name].shape[1]
        others = np.delete(terms[: self.terms.fixed_place.start], self.terms.places[name])
        order = np.append(others, np.delete(terms, others))
        products = self._products(self.ratios | {name: np.full(len(self.df), np.inf)})
        left = eliminated(products[np.ix_(order, order)], len(others))
        for ratio in self._grid:
            products = left.copy()
            diagonal(products)[:size] += 1 / ratio
            yield products, size * np.log(ratio)

    def _log_likelihoods(self, name: str, taken: Floats) -> tuple[Floats, Floats]:
        """(ratios, features): the restricted likelihood, and the density of no effect under it."""
        restricted, no_effect = np.empty((2, len(self._grid), len(self.df)))
        count = self.terms.tested
        tested, upper = slice(-1 - count, -1), np.tri(count).T[:, :, None] * taken.T
        for row, (products, spread) in enumerate(self._on_grid(name)):
            factor = cholesky(products)
            logs = np.log(diagonal(factor))
            restricted[row] = -logs[:-1].sum(0) - spread / 2 - self.df * logs[-1]
            effect = factor[tested, -1] + (factor[tested, tested] * upper).sum(1)
            explained = (effect**2).sum(0) / factor[-1, -1] ** 2
            no_effect[row] = logs[tested].sum(0) - count * logs[-1]
            no_effect[row] -= (self.df + count) / 2 * np.log1p(explained)
        return restricted, no_effect

    def estimate(self, name: str, priors: dict[str, Floats], taken: Floats) -> None:
        """Sets one ratio to its posterior mean. A missing prior is learnt from this block.
        `taken` holds the tested columns' coefficients that were subtracted from the values."""
        restricted, no_effect = self._log_likelihoods(name, taken)
        if name not in priors:
            # Where the groups go with the run, only the many features without an effect show how
            # much of the run's variation lies along them.
            odds = 1 if name == "subject" else relative(no_effect) + _EFFECT_ODDS
            priors[name] = mixture_weights((relative(restricted) * odds)[:, self.df > 0])
        posterior = relative(restricted) * priors[name][:, None]
        posterior /= posterior.sum(0)
        scale = np.log(self._grid + self._slight)
        mean = scale @ posterior
        self.ratios[name] = np.maximum(np.exp(mean) - self._slight, self._grid[0])
        self.errors[name] = np.sqrt(np.maximum(scale**2 @ posterior - mean**2, 0))

    def solve(self) -> tuple[Floats, Floats]:
        """The fitted values, and the residual sum of squares."""
        coefficients, squares = regression(self._products(self.ratios))
        fitted = self.terms.columns @ coefficients
        if self.terms.subjects is not None:
            sums = self._sums[..., -1] - np.vecdot(self._sums[..., :-1], coefficients.T[:, None])
            fitted += (sums * self._shrinkage(self.ratios["subject"])).T[self.terms.subjects]
        return fitted, squares

    def censor(
        self,
        cells: tuple[Ints, ...],
        limit: Floats,
        level: Floats,
        known: Floats,
        limited: Floats,
        rate: float,
        weight: Floats,
        prior: tuple[Floats, float],
    ) -> tuple[Floats, Floats]:
        """Lets gaps count as far as they are likely to lie below their `limit`, by Newton's method
        on the censored likelihood. `level` is their mean if no group differs. `known` is -1
        or 1 for a gap that is surely below or above its limit. Returns the fitted values and the
        sum of squares."""
        from scipy.special import erfcx, ndtr

        def total(by_gap: Floats) -> Floats:
            return np.bincount(cells[1], by_gap, len(self.df)).astype(float)

        (prior_variance, prior_df), hidden, spread = prior, 0 * self.df, 0 * self.df
        missing, rates = total(np.ones(len(limit))), np.full(len(self.df), rate)
        beyond, moved, sure, down = 0 * self.df, np.inf, known != 0, np.where(known > 0, -1, 1)
        flat = np.ravel_multi_index(cells, self.values.shape)  # quicker than rows and columns
        stand_in, share = self.values.take(flat), self.weights.take(flat)
        was, pull = np.zeros((2, len(limit)))
        for done in range(_CENSORING_ROUNDS + 1):
            fitted, squares = self.solve()
            expected = fitted.take(flat)
            squares -= total(share * (stand_in - expected) ** 2)
            variance = (squares + spread + prior_df * prior_variance) / (
                self.df + hidden + prior_df
            )
            if done == _CENSORING_ROUNDS or moved < _SETTLED * np.sqrt(len(fitted)):
                break
            sd = np.sqrt(variance[cells[1]] / weight)
            z = (down * (limit - expected) / sd - beyond[cells[1]] * ~sure).clip(-8, 8)
            mills = np.sqrt(2 / np.pi) / erfcx(-z / np.sqrt(2))
            # One high value must not make the other gaps of its group pass for random ones.
            below = limited[cells[1]] * ndtr(np.maximum(z, (limit - level) / sd))
            censored = np.where(sure, 1, below / (below + (rates / (1 - rates))[cells[1]]))
            # A gap whose cause is in doubt tells less; a floor keeps the steps short.
            curvature = np.maximum(z + censored * mills, (mills + z) / 4)
            stand_in = expected - down * sd / curvature
            share = weight * censored * mills * curvature
            # A sure gap's share never changes, so its place tells whether the fit has settled.
            moved = max(np.abs(total(censored) - hidden).max(), total(sure * np.abs(z - was)).max())
            was, pull = z, down * share * (z + 1 / curvature) / np.sqrt(weight)
            hidden, spread = total(censored), variance * total(censored * (1 - z * mills))
            rates = (missing - hidden + _RATE_PRIOR * rate) / (len(fitted) - hidden + _RATE_PRIOR)
            # The limit lies a little below the lowest value: by the usual step between values.
            beyond = 1 / (total(censored * mills) + 2)
            self.values.put(flat, stand_in)
            self.weights.put(flat, share)
            self._take(self.values, self.weights)
        self._pull.put(flat, pull)
        found: Floats = np.maximum(squares + spread - hidden * variance, squares / 2)
        return fitted, found

    def plain_covariance(self, kept: Floats) -> Floats:
        """As below, if there were no random effects."""
        fixed = self.terms.fixed_place
        inverse = np.linalg.inv(self._plain[fixed, fixed].transpose(2, 0, 1))
        found: Floats = kept[:, fixed] @ inverse @ kept[:, fixed].T
        return found

    def covariance(self, kept: Floats, prior_df: float) -> tuple[Floats, Floats, Floats]:
        """Of the sums of coefficients in the rows of `kept`: their values, their covariance over
        the residual variance, and how far the ratios' errors move that (Satterthwaite 1946)."""
        products = self._products(self.ratios).transpose(2, 0, 1)
        sides = np.dstack(
            [np.broadcast_to(kept.T, (len(products), *kept.T.shape)), products[:, :-1, -1]]
        )
        solved = np.linalg.solve(products[:, :-1, :-1], sides)
        along, coefficients = solved[:, :, :-1], solved[:, :, -1]
        unscaled, wobble = kept @ along, np.zeros((len(products), len(kept), len(kept)))
        pull = self._pull.T @ self.terms.columns
        if "subject" in self.ratios:
            absorbed = self.terms.by_subject(self._pull).T * self._shrinkage(self.ratios["subject"])
            pull -= np.einsum("fs,fsc->fc", absorbed, self._sums[:, :, :-1])
        pull = pull[:, None] @ along
        unscaled += pull.mT @ pull / (2 * (self.df + prior_df))[:, None, None]
        ends = np.column_stack([-coefficients, np.ones(len(products))])
        squares = np.vecdot(ends, products[:, -1])
        for name, error in self.errors.items():
            ratio = self.ratios[name]
            if name == "subject":
                slope = self._shrinkage(ratio) / ratio[:, None]
                moved = self._sums[:, :, :-1] @ along * slope[:, :, None]
                left = np.vecdot(self._sums, ends[:, None]) * slope
            else:
                place = self.terms.places[name]
                moved = along[:, place] / ratio[:, None, None]
                left = coefficients[:, place] / ratio[:, None]
            falls = self.df / (self.df + prior_df) * np.vecdot(left, left) / squares
            step = error * (ratio + self._slight) / np.sqrt(2)
            wobble += (moved.mT @ moved - unscaled * falls[:, None, None]) * step[:, None, None]
        return coefficients @ kept.T, unscaled, wobble
