"""The error that an injection's features share, told apart from biology by a factor model.

    QC     = technical factors @ L                          + noise of its own
    sample = technical factors @ L + biological factors @ V + noise of its own

Only the QCs can say which factors are technical; the samples, being many, sharpen L and show
which of its directions biology also moves in. Arrays are float32, and loadings are (factors,
features): NumPy is quick only along the long last axis.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.numerics.multivariate.principal_components import gram, leading_eigen, varimax
from metabodesk.core.progress import Progress

_RANK = 32
_MOST_FACTORS = 16  # of each kind
# Stopping early regularises the fit: it stays near its start, in which the QCs' factors are
# technical. More rounds hand more of them to biology, and do not lower the error on real runs.
_EM_ROUNDS = 7
_L1_ROUNDS = 7
_TECHNICAL_PRIOR, _BIOLOGICAL_PRIOR = 2.0, 0.4  # ridge penalties on the loadings, in observations
_LEAST_OWN = 0.01  # share of a feature's variance that no factor may claim
# The fit starts with little biology, which grows where the samples need it. The other way round,
# biological factors would hold on to technical error. So at first the samples' technical variance
# is taken as this many times the QCs', and of the rest this share of the SD as biology.
_SLACK, _FIRST_BIOLOGY = 2.2, 0.3
_FADED = 0.01  # of the largest technical factor
_FAINT = 0.3  # of what noise gives: a weaker biological factor is all but gone
_MARKED_SDS = (2.0, 3.0)  # a loading that stands out so far marks its feature: not, to fully
_DENSE = (2.5, 6.0)  # most loadings' variance over that of noise: a sparse factor, to a dense one
_TINY = 1e-6


@dataclass(frozen=True, eq=False)
class LowRankCovariance:
    """A covariance of features, as its leading components plus a diagonal."""

    components: Floats  # (rank, features), the largest first, each scaled by its SD
    variance: Floats  # (features,), in total
    count: int  # of observations

    @classmethod
    def of(cls, centred: Floats, count: int, progress: Progress) -> LowRankCovariance:
        wide = len(centred) < centred.shape[1]
        product = gram(centred if wide else centred.T, progress).astype(float) / count
        squares, vectors = leading_eigen(product, min(_RANK, len(product)), progress)
        axes = (vectors * (count**-0.5 if wide else np.sqrt(squares))).T.astype(
            np.float32, order="C"
        )
        return cls(axes @ centred if wide else axes, _dots(centred, centred) / count, count)

    def scaled(self, by: Floats) -> LowRankCovariance:
        return LowRankCovariance(self.components * by, self.variance * by**2, self.count)

    def leading(self, most: int) -> Floats:
        """Loadings of the components that exceed the typical one, less that much."""
        strength = np.vecdot(self.components, self.components)
        middle = min(self.count, len(self.variance)) // 2
        if middle < len(strength):
            typical = strength[middle]
        else:
            rest = min(self.count, len(self.variance)) - len(strength)
            typical = max(self.variance.sum() - strength.sum(), 0) / rest
        excess = (strength - typical)[:most]
        real = int((excess > _TINY).sum())
        loadings: Floats = (
            self.components[:real] * np.sqrt(excess[:real] / strength[:real])[:, None]
        )
        return loadings

    def own_noise(self, explained: Floats) -> Floats:
        """A first guess at each feature's variance beyond the factors."""
        variance = self.variance + _TINY
        return np.maximum(variance - explained, 0.2 * variance)

    @cached_property
    def as_biology(self) -> tuple[Floats, Floats, Floats]:
        """For samples: each feature's own SD, and in those units the leading axes and sizes."""
        leading = self.leading(min(_MOST_FACTORS, self.count // 4))
        sd = np.sqrt(self.own_noise(_dots(leading, leading)))
        axes, sizes, _ = np.linalg.svd((leading / sd).T, full_matrices=False)
        return sd, np.ascontiguousarray(axes.T), sizes


class _Injections:
    """The QCs' or the samples' half of several fits: their spread, and each feature's own noise.

    Arrays start with an axis for the fits, and those by feature are (fits, 1, features).
    """

    def __init__(self, spreads: Sequence[LowRankCovariance], own: Floats) -> None:
        self.own, self.components = own, _stacked([spread.components for spread in spreads])
        self.count = np.array([spread.count for spread in spreads], np.float32)[:, None, None]
        variance = np.array([spread.variance for spread in spreads])[:, None]
        self._rest = np.maximum(variance - _dots(self.components, self.components)[:, None], 0)
        self._variance, self._turned = variance + _TINY, self.components.mT.copy()

    def weights(self, loadings: Floats) -> tuple[Floats, Floats]:
        """What turns an injection into its expected scores, and their remaining covariance."""
        weighted = loadings * (1 / self.own)
        precision = np.eye(loadings.shape[1]) + loadings @ weighted.mT
        posterior = np.linalg.inv(precision).astype(np.float32)
        return posterior @ weighted, posterior

    def moments(self, loadings: Floats) -> tuple[Floats, Floats]:
        """Expected products of scores with features, and of scores with scores."""
        weights, posterior = self.weights(loadings)
        cross = (weights @ self._turned) @ self.components
        cross += self._rest * weights
        return cross, weights @ cross.mT + posterior

    def update(self, loadings: Floats, cross: Floats, square: Floats) -> None:
        explained = 2 * _dots(loadings, cross) - _dots(loadings, square @ loadings)
        self.own = np.maximum(self._variance - explained[:, None], _LEAST_OWN * self._variance)

    def ridge(self, loadings: Floats) -> Floats:
        """A ridge for each factor, strong for a weak one, so that needless factors fade away."""
        mean = 1 / self._variance.mT / loadings.shape[2]
        ridge: Floats = self.own @ mean / (loadings**2 @ mean + _TINY) * np.eye(loadings.shape[1])
        return ridge


@dataclass(frozen=True, eq=False)
class SharedError:
    loadings: Floats  # the technical ones first
    weights: Floats  # likewise
    technical: int

    def active_factors(self) -> int:
        """The technical ones that have not faded to next to nothing."""
        sizes = np.linalg.svd(self.loadings[: self.technical], compute_uv=False)
        return int((sizes >= _FADED * sizes[0]).sum())

    def predict(self, centred: Floats) -> Floats:
        """Each value's technical error, as told by the other features of its injection.

        Leaving the feature itself out keeps a difference in it from being shrunk.
        """
        k = self.technical
        self_weight = _dots(self.weights[:k], self.loadings[:k])
        self_weight /= np.maximum(1 - _dots(self.weights, self.loadings), 0.01)
        back = self.loadings * self_weight
        back[:k] += self.loadings[:k]
        error: Floats = (centred @ self.weights.T) @ back
        error -= centred * self_weight
        return error


def fit_shared_errors(
    qcs: Sequence[LowRankCovariance], starts: Sequence[Floats], samples: LowRankCovariance
) -> list[SharedError]:
    """A fit for each set of QCs, by expectation-maximisation from its first technical loadings.

    They advance as one stack, in which a fit with fewer factors has empty ones.
    """
    technical, biological = zip(*map(partial(_first_loadings, samples), qcs, starts), strict=True)
    k, loadings = max(map(len, starts)), np.hstack([_stacked(technical), _stacked(biological)])
    own = [s.own_noise(_dots(first, first)) for s, first in zip(qcs, technical, strict=True)]
    qc = _Injections(qcs, np.array(own)[:, None])
    sample = _Injections([samples], samples.own_noise(samples.variance / 2)[None, None])
    for _ in range(_EM_ROUNDS):
        qc_cross, qc_square = qc.moments(loadings[:, :k])
        cross, square = sample.moments(loadings)

        # Feature j solves (from_samples + qc_weight[j] * from_qcs) @ loadings[:, j] = target[:, j];
        # one basis makes both matrices diagonal, for all features.
        from_samples = sample.count * square.astype(float) + _TINY * np.eye(square.shape[1])
        from_samples[:, k:, k:] += _BIOLOGICAL_PRIOR * sample.ridge(loadings[:, k:])
        from_qcs = np.zeros_like(from_samples)
        from_qcs[:, :k, :k] = qc.count * qc_square + _TECHNICAL_PRIOR * qc.ridge(loadings[:, :k])
        qc_weight = sample.own / qc.own
        target = sample.count * cross
        target[:, :k] += qc.count * qc_weight * qc_cross
        ratios, basis = _joint_axes(from_qcs, from_samples)
        loadings = basis @ (basis.mT @ target / (1 + ratios[:, :, None] * qc_weight))

        qc.update(loadings[:, :k], qc_cross, qc_square)
        sample.update(loadings, cross, square)
        sample.own = np.maximum(sample.own, qc.own)
        # The QCs alone set how large the technical factors are.
        variances, axes = np.linalg.eigh(qc_square)
        loadings[:, :k] = (axes * np.sqrt(variances.clip(0))[:, None] @ axes.mT) @ loadings[:, :k]
    sd = np.sqrt(sample.own)
    effects, marked = _sparse_effects(loadings[:, :k] / sd, loadings[:, k:] / sd, samples.count)
    loadings[:, k:] -= sd * effects
    sample.own /= np.maximum(1 - marked, _TINY) ** 2
    return list(map(SharedError, loadings, sample.weights(loadings)[0], map(len, starts)))


def _stacked(parts: Sequence[Floats]) -> Floats:
    """Those with fewer rows are filled up with zeros."""
    stack = np.zeros((len(parts), max(map(len, parts)), parts[0].shape[1]), np.float32)
    for layer, part in zip(stack, parts, strict=True):
        layer[: len(part)] = part
    return stack


def _joint_axes(top: Floats, bottom: Floats) -> tuple[Floats, Floats]:
    """The diagonal that `top` has in the basis in which `bottom` is the identity, and the basis."""
    whiten = np.linalg.inv(np.linalg.cholesky(bottom))
    ratios, axes = np.linalg.eigh(whiten @ top @ whiten.mT)
    return ratios.clip(0).astype(np.float32), (whiten.mT @ axes).astype(np.float32)


def _first_loadings(
    samples: LowRankCovariance, qcs: LowRankCovariance, technical: Floats
) -> tuple[Floats, Floats]:
    """Split the samples' leading components into what the QCs show too, and the rest.

    Loadings from a few QCs are noisy, and with many features the fit would take them for other
    factors than the same ones in the samples. So what lies outside those is mostly dropped.
    """
    sd, axes, sizes = samples.as_biology
    if not len(sizes):
        return technical, axes
    inside = technical / sd @ axes.T
    outside = technical / sd - inside @ axes
    noise = (qcs.own_noise(_dots(technical, technical)) / sd**2).sum() / qcs.count
    outside *= np.maximum(1 - noise / (np.vecdot(outside, outside) + _TINY), 0)[:, None]
    excess, turn = np.linalg.eigh(np.diag(sizes**2) - _SLACK * inside.T @ inside)
    real = excess > _TINY
    biological = (turn[:, real] * np.sqrt(excess[real])).T @ axes
    return sd * (inside @ axes + outside), sd * _FIRST_BIOLOGY * biological


def _sparse_effects(errors: Floats, biology: Floats, samples: int) -> tuple[Floats, Floats]:
    """The part of the biological loadings that few features carry, and how clearly each does.

    That is what a group effect looks like, and it must have no say in the scores. The fit keeps
    the two kinds of score uncorrelated: it would leave a chance difference in technical error
    between the groups while removing the spread around it, and features without any effect would
    pass a test.
    """
    _, k, features = errors.shape
    along = np.linalg.solve(errors @ errors.mT + np.eye(k), errors @ biology.mT)
    apart = biology - along.mT.astype(np.float32) @ errors
    strength, axes = np.linalg.eigh(apart @ apart.mT)
    real = strength > _FAINT * (1 + features / samples)
    if not real.any():
        return np.zeros_like(biology), np.zeros_like(errors[:, :1])
    axes = (axes.mT * real[:, :, None])[:, real.any(0)]
    axes = varimax(axes @ apart) @ axes
    effects = _l1_residuals(errors, axes @ apart)
    size = np.abs(effects)
    usual = nanstats.MAD_TO_SD * nanstats.median(size, 2)[:, :, None] + _TINY
    # By degrees, so that excluding one injection cannot tip the fit.
    sparse = np.interp(samples * usual**2, _DENSE, (1, 0)).astype(np.float32)
    marked = np.interp(size / usual, _MARKED_SDS, (0, 1)) * sparse
    return (axes * sparse).mT @ effects, marked.max(1, keepdims=True)


def technical_start(qcs: LowRankCovariance) -> Floats:
    """First loadings of the technical factors. There may be none."""
    return qcs.leading(min(_MOST_FACTORS, qcs.count // 2, len(qcs.variance) // 6))


def _l1_residuals(x: Floats, y: Floats) -> Floats:
    """What least absolute deviations on the rows of x leave of each row of y, from no slopes."""
    terms = x.shape[1]
    pairs = np.hstack([x[:, term, None] * x[:, term:] for term in range(terms)])
    place, miss = np.zeros((terms, terms), int), y
    place[np.triu_indices(terms)] = np.arange(pairs.shape[1])
    place = np.maximum(place, place.T)  # the system is symmetric, so half of it is enough
    for _ in range(_L1_ROUNDS):
        size = np.abs(miss)
        size += 0.1 * size.mean(2, keepdims=True) + _TINY
        weight = np.reciprocal(size, out=size)
        system = (weight @ pairs.mT)[:, :, place] + np.eye(terms)
        slopes = np.linalg.solve(system, ((weight * y) @ x.mT)[..., None])[..., 0]
        miss = y - slopes.astype(np.float32) @ x
    return miss


def _dots(left: Floats, right: Floats) -> Floats:
    """Of each column with its counterpart."""
    dots: Floats = np.einsum("...ij,...ij->...j", left, right)
    return dots
