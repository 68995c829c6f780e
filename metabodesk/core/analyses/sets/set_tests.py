"""Tests of whether a set's compounds changed more than the other measured compounds."""

from typing import NamedTuple

import numpy as np

from metabodesk.core.analyses.univariate.findings import Comparison, Contrast
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints, Mask
from metabodesk.core.numerics.inference.linear_model import indicators, residuals

_SMALLEST_P = 1e-300
_ONE_WAY = 0.5  # then three quarters of the evidence points in one direction


class SetTest(NamedTuple):
    p: Floats
    side: Floats  # 1 up, -1 down, 0 in both directions
    correlation: Floats  # the mean among the members


def over_representation(members: Mask, hits: Mask) -> Floats:
    """The hypergeometric chance of at least as many hits. `members` is (sets, compounds)."""
    from scipy.special import gammaln

    total, drawn, sizes = len(hits), int(hits.sum()), members.sum(1)[:, None]
    inside = np.arange(min(drawn, sizes.max()) + 1)

    def log_ways(n: Ints | int, k: Ints | int) -> Floats:
        ways: Floats = gammaln(n + 1) - gammaln(k + 1) - gammaln(np.maximum(n - k, -1) + 1)
        return ways

    ways = log_ways(sizes, inside) + log_ways(total - sizes, drawn - inside)
    as_many = inside >= (members & hits).sum(1)[:, None]
    chances: Floats = np.exp(ways - log_ways(total, drawn)).sum(1, where=as_many).clip(0, 1)
    return chances


def error_directions(comparison: Comparison, contrast: Contrast, columns: Ints) -> Floats:
    """(subjects x hypotheses, features), with unit columns whose products are the correlations of
    the features' estimates: each subject's share in their errors (Liang and Zeger 1986)."""
    cohort, layout, design = comparison.cohort, contrast.layout, contrast.design
    kept = np.isin(np.arange(len(contrast.table)), columns)
    values = layout.units.values(cohort.study.take_features(kept), logs=comparison.test.on_logs)
    left = np.nan_to_num(residuals(design.matrix, values))[:, columns.argsort().argsort()]
    _, sizes, weights = np.linalg.svd(design.hypothesis @ np.linalg.pinv(design.matrix), False)
    subjects = indicators(layout.subjects).T
    shares = np.vstack([(subjects * row) @ left for row in weights[sizes > 1e-9 * sizes[0]]])
    return np.nan_to_num(nanstats.ratio(shares, np.linalg.norm(shares, axis=0)))


def correlated_test(members: Mask, p: Floats, signs: Floats | None, errors: Floats) -> SetTest:
    """Two-sample t tests of the compounds' z-scores, in and out of each set, whose variance allows
    for correlation (after Wu and Smyth 2012). One asks for a common direction and, like an F test
    without `signs`, one for small p in any; Bonferroni's rule makes them one.

    The background's correlation counts too: what all compounds share cancels in the difference.
    """
    from scipy.special import ndtri, stdtr

    p = p.clip(_SMALLEST_P, 1)
    correlation = _Correlation(members, errors)
    # The least evidence is bounded, so that a p of exactly 1 is no outlier.
    t = _t(members, -ndtri(p.clip(None, 1 - 0.5 / len(p))), correlation.of_squares)
    mixed = stdtr(correlation.df, -t)
    if signs is None:
        return SetTest(mixed, np.zeros(len(t)), correlation.within)
    z = -ndtri(p / 2) * signs
    shifted = 2 * stdtr(correlation.df, -np.abs(_t(members, z, correlation.of_values)))
    either = np.minimum(2 * np.minimum(shifted, mixed), 1)
    net, whole = members @ z, members @ np.abs(z)
    return SetTest(either, np.sign(net) * (np.abs(net) >= _ONE_WAY * whole), correlation.within)


def _t(members: Mask, z: Floats, inflation: Floats) -> Floats:
    inside, total = members.sum(1), len(z)
    z = z - z.mean()
    sums, harmonic = members @ z, inside * (total - inside) / total
    variance = (z @ z - sums**2 / harmonic).clip(0) / (total - 2)
    return np.nan_to_num(nanstats.ratio(sums, np.sqrt(variance * harmonic * inflation)))


class _Correlation:
    """How many times correlation inflates the variance of each set's t: of z-scores, which
    correlate as the estimates do (r), and of their sizes, which correlate by at most r squared."""

    def __init__(self, members: Mask, errors: Floats) -> None:
        total, inside = errors.shape[1], members.sum(1)
        self._total, self._inside = total, inside
        sums, whole = errors @ members.T, errors.sum(1)
        lengths = members @ (errors**2).sum(0)  # 0 for a constant feature
        own = (sums**2).sum(0)
        self.within = nanstats.ratio(own - lengths, inside * (inside - 1.0))
        self.of_values = self._inflation(own, whole @ sums, whole @ whole)

        gram = errors @ errors.T
        squares = members @ (gram @ errors * errors).sum(0)
        own = np.array([_squared_products(errors[:, row]) for row in members])
        self.of_squares = self._inflation(own, squares, float((gram**2).sum()))

        # Satterthwaite's: few subjects blur the correlations, and few free compounds the spread.
        centred = gram - np.outer(whole, whole) / total
        spread = nanstats.ratio(np.trace(centred) ** 2, (centred**2).sum())
        self.df = float(np.clip(np.nan_to_num(spread), 1, total - 2))

    def _inflation(self, own: Floats, with_all: Floats, everything: float) -> Floats:
        """From sums of a correlation matrix: over a set's block, its rows, and the whole."""
        inside, outside = self._inside, self._total - self._inside
        across, rest = with_all - own, everything - 2 * with_all + own
        difference = own / inside**2 - 2 * across / (inside * outside) + rest / outside**2
        pooled = (self._total - own / inside - rest / outside) / (self._total - 2)
        found = nanstats.ratio(difference, pooled.clip(1e-9) * (1 / inside + 1 / outside))
        return np.maximum(found, 1)


def _squared_products(columns: Floats) -> float:
    gram = columns.T @ columns if columns.shape[1] < len(columns) else columns @ columns.T
    return float((gram**2).sum())
