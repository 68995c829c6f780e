"""The error that an injection's features share, told apart from biology by a factor model.

    QC     = technical factors @ L.T                            + noise of its own
    sample = technical factors @ L.T + biological factors @ V.T + noise of its own

Only the QCs can say which factors are technical; the samples, being many, sharpen L and show
which of its directions biology also moves in. Arrays are float32.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from metabodesk.core.arrays import Floats
from metabodesk.core.numerics import gappy

_RANK = 32
_MOST_FACTORS = 16  # of each kind
_ROUNDS, _TURNS = 7, 10
_NOISE_EDGE = 1.5  # a QC component must be this many times the typical one
_TECHNICAL_PRIOR, _BIOLOGICAL_PRIOR = 2.0, 0.4  # the pull of loadings to 0, in observations
_LEAST_OWN = 0.01  # share of a feature's variance that no factor may claim
_SAMPLES_PER_QC = 2.5  # the most that the samples weigh, together, against the QCs
# The fit starts with little biology, which grows where the samples need it. The other way round,
# biological factors would hold on to technical error. So at first the samples' technical variance
# is taken as this many times the QCs', and of the rest this share of the SD as biology.
_SLACK, _FIRST_BIOLOGY = 2.2, 0.55
_FAINT = 0.3  # of what noise gives: a weaker biological factor is all but gone
_MARKED_SDS = (2.0, 3.0)  # a loading that stands out so far marks its feature: not, to fully
_CHANCE = (1.5, 4.0)  # most loadings' variance over that of noise: a sparse factor, to a dense one
_TINY = 1e-6


@dataclass(frozen=True, eq=False)
class Spread:
    """A covariance of features, as its leading components plus a diagonal."""

    components: Floats  # (features, rank), the largest first, each scaled by its SD
    variance: Floats  # (features,), in total
    count: int  # of observations

    @classmethod
    def of(cls, centred: Floats, count: int, tick: Callable[[], None]) -> Spread:
        """By subspace iteration, which takes time in proportion to the matrix."""
        rank = min(_RANK, *centred.shape)
        width = min(rank + 8, *centred.shape)
        # The start is drawn by feature, so that excluding an injection does not change it.
        reduced = np.random.default_rng(0).standard_normal((centred.shape[1], width), np.float32)
        for _ in range(1 if width == len(centred) else 4):
            tick()
            reduced = centred.T @ np.linalg.qr(centred @ reduced)[0]
        turn = np.linalg.eigh((reduced.T @ reduced).astype(float))[1][:, ::-1][:, :rank]
        variance = np.einsum("ij,ij->j", centred, centred) / count
        return cls(reduced @ (turn / count**0.5).astype(np.float32), variance, count)

    def scaled(self, by: Floats) -> Spread:
        return Spread(self.components * by[:, None], self.variance * by**2, self.count)

    def leading(self, most: int, edge: float) -> Floats:
        """Loadings of the components that exceed `edge` times the typical one, less that much."""
        strength = (self.components**2).sum(0)
        middle = min(self.count, len(self.variance)) // 2
        if middle < len(strength):
            typical = strength[middle]
        else:
            rest = min(self.count, len(self.variance)) - len(strength)
            typical = max(self.variance.sum() - strength.sum(), 0) / rest
        excess = (strength - edge * typical)[:most]
        real = int((excess > _TINY).sum())
        loadings: Floats = self.components[:, :real] * np.sqrt(excess[:real] / strength[:real])
        return loadings


class _Side:
    """The QCs' or the samples' half of the model: their spread, and each feature's own noise."""

    def __init__(self, spread: Spread, explained: Floats) -> None:
        self.spread = spread
        self.variance = spread.variance + _TINY
        self.own = np.maximum(self.variance - explained, 0.2 * self.variance)
        self._rest = np.maximum(spread.variance - _row_dots(*[spread.components] * 2), 0)[:, None]

    def weights(self, loadings: Floats) -> tuple[Floats, Floats]:
        """What turns an injection into its expected scores, and their remaining covariance."""
        weighted = loadings / self.own[:, None]
        precision = np.eye(loadings.shape[1]) + loadings.T @ weighted
        doubt = np.linalg.inv(precision).astype(np.float32)
        return weighted @ doubt, doubt

    def moments(self, loadings: Floats) -> tuple[Floats, Floats]:
        """Expected products of features with scores, and of scores with scores."""
        weights, doubt = self.weights(loadings)
        components = self.spread.components
        cross = components @ (components.T @ weights) + self._rest * weights
        return cross, weights.T @ cross + doubt

    def update(self, loadings: Floats, cross: Floats, square: Floats) -> None:
        explained = _row_dots(loadings, 2 * cross - loadings @ square)
        self.own = np.maximum(self.variance - explained, _LEAST_OWN * self.variance)

    def pull(self, loadings: Floats) -> Floats:
        """A ridge for each factor, strong for a weak one, so that needless factors fade away."""
        usual = (1 / self.variance) @ loadings**2 / len(loadings)
        ridge: Floats = np.mean(self.own / self.variance) / (usual + _TINY)
        return ridge


@dataclass(frozen=True, eq=False)
class SharedError:
    loadings: Floats  # (features, factors), the technical ones first
    weights: Floats  # likewise
    technical: int

    def predict(self, centred: Floats) -> Floats:
        """Each value's technical error, as told by the other features of its injection.

        Leaving the feature itself out keeps a difference in it from being shrunk.
        """
        k = self.technical
        own_say = _row_dots(self.weights[:, :k], self.loadings[:, :k])
        own_say /= np.maximum(1 - _row_dots(self.weights, self.loadings), 0.01)
        back = self.loadings * own_say[:, None]
        back[:, :k] += self.loadings[:, :k]
        error: Floats = (centred @ self.weights) @ back.T - centred * own_say
        return error


def fit_shared_error(qcs: Spread, technical: Floats, samples: Spread) -> SharedError:
    """By expectation-maximisation, starting from the `technical` loadings."""
    from scipy.linalg import eigh

    k = technical.shape[1]
    biological = samples.leading(min(_MOST_FACTORS, samples.count // 4), 1)
    if biological.size:
        technical, biological = _first_loadings(qcs, technical, samples, biological)
    loadings = np.hstack([technical, biological])
    qc, sample = _Side(qcs, _row_dots(technical, technical)), _Side(samples, samples.variance / 2)
    # However many the samples are, they must not outvote the QCs on what is technical.
    qc_weight = max(samples.count / qcs.count / _SAMPLES_PER_QC, 1)
    for _ in range(_ROUNDS):
        qc_cross, qc_square = qc.moments(loadings[:, :k])
        cross, square = sample.moments(loadings)

        # Feature j solves (from_samples + trust[j] * from_qcs) @ loadings[j] = target[j];
        # one basis makes both matrices diagonal, for all features.
        from_samples = samples.count * square.astype(float)
        from_samples[k:, k:] += np.diag(_BIOLOGICAL_PRIOR * sample.pull(loadings[:, k:]))
        from_qcs = np.zeros_like(from_samples)
        from_qcs[:k, :k] = qcs.count * qc_square
        from_qcs[:k, :k] += np.diag(_TECHNICAL_PRIOR * qc.pull(loadings[:, :k]))
        trust = qc_weight * (sample.own / qc.own)[:, None]
        target = samples.count * cross
        target[:, :k] += qcs.count * trust * qc_cross
        ratios, basis = eigh(from_qcs, from_samples + _TINY * np.eye(len(square)))
        ratios, basis = ratios.clip(0).astype(np.float32), basis.astype(np.float32)
        loadings = (target @ basis / (1 + trust * ratios)) @ basis.T

        qc.update(loadings[:, :k], qc_cross, qc_square)
        sample.update(loadings, cross, square)
        sample.own = np.maximum(sample.own, qc.own)
        # The QCs alone set how large the technical factors are.
        variances, axes = np.linalg.eigh(qc_square)
        loadings[:, :k] = loadings[:, :k] @ (axes * np.sqrt(variances.clip(0)) @ axes.T)
    sd = np.sqrt(sample.own)[:, None]
    effects, marked = _sparse_effects(loadings[:, :k] / sd, loadings[:, k:] / sd, samples.count)
    loadings[:, k:] -= sd * effects
    sample.own /= np.maximum(1 - marked, _TINY) ** 2
    return SharedError(loadings, sample.weights(loadings)[0], k)


def _first_loadings(
    qcs: Spread, technical: Floats, samples: Spread, leading: Floats
) -> tuple[Floats, Floats]:
    """Split the samples' `leading` components into what the QCs show too, and the rest.

    Loadings from a few QCs are noisy, and with many features the fit would take them for other
    factors than the same ones in the samples. So what lies outside those is mostly dropped.
    """
    sd = np.sqrt(_Side(samples, _row_dots(leading, leading)).own)[:, None]
    axes, sizes, _ = np.linalg.svd(leading / sd, full_matrices=False)
    inside = axes.T @ (technical / sd)
    outside = technical / sd - axes @ inside
    noise = (_Side(qcs, _row_dots(technical, technical)).own / sd[:, 0] ** 2).sum() / qcs.count
    outside *= np.maximum(1 - noise / ((outside**2).sum(0) + _TINY), 0)
    excess, turn = np.linalg.eigh(np.diag(sizes**2) - _SLACK * inside @ inside.T)
    real = excess > _TINY
    biological = axes @ (turn[:, real] * np.sqrt(excess[real]))
    return sd * (axes @ inside + outside), sd * _FIRST_BIOLOGY * biological


def _sparse_effects(errors: Floats, biology: Floats, samples: int) -> tuple[Floats, Floats]:
    """The part of the biological loadings that few features carry, and how clearly each does.

    That is what a group effect looks like, and it must have no say in the scores. The fit keeps
    the two kinds of score uncorrelated: it would leave a chance difference in technical error
    between the groups while removing the spread around it, and features without any effect would
    pass a test.
    """
    along = np.linalg.solve(errors.T @ errors + np.eye(errors.shape[1]), errors.T @ biology)
    apart = biology - errors @ along.astype(np.float32)
    strength, axes = np.linalg.eigh(apart.T @ apart)
    axes = axes[:, strength > _FAINT * (1 + len(apart) / samples)]
    if not axes.size:
        return np.zeros_like(biology), np.zeros(len(biology))
    axes = axes @ _varimax(apart @ axes)
    effects = _l1_residuals(errors, apart @ axes)
    size = np.abs(effects)
    usual = gappy.MAD_TO_SD * gappy.median(size) + _TINY
    # By degrees, so that excluding one injection cannot tip the fit.
    sparse = np.interp(samples * usual**2, _CHANCE, (1, 0))
    marked = np.interp(size / usual, _MARKED_SDS, (0, 1)) * sparse
    return effects * sparse.astype(np.float32) @ axes.T, marked.max(1)


def technical_start(qcs: Spread) -> Floats:
    """First loadings of the technical factors. There may be none."""
    return qcs.leading(min(_MOST_FACTORS, qcs.count // 2, len(qcs.variance) // 6), _NOISE_EDGE)


def _l1_residuals(x: Floats, y: Floats) -> Floats:
    """What least absolute deviations leave of each column of y, starting from no slopes."""
    terms = x.shape[1]
    pairs, miss = (x[:, :, None] * x[:, None, :]).reshape(len(x), -1), y
    for _ in range(_ROUNDS):
        size = np.abs(miss)
        weight = 1 / (size + 0.1 * size.mean(0) + _TINY)
        system = (weight.T @ pairs).reshape(-1, terms, terms) + np.eye(terms)
        slopes = np.linalg.solve(system, ((weight * y).T @ x)[:, :, None])[:, :, 0]
        miss = y - x @ slopes.T.astype(np.float32)
    return miss


def _varimax(loadings: Floats) -> Floats:
    """The rotation under which each factor involves as few features as may be (Kaiser 1958)."""
    turn = np.eye(loadings.shape[1], dtype=np.float32)
    for _ in range(_TURNS):
        turned = loadings @ turn
        squares = turned**2
        left, _, right = np.linalg.svd(loadings.T @ (turned * (squares - squares.mean(0))))
        turn = left @ right
    return turn


def _row_dots(left: Floats, right: Floats) -> Floats:
    dots: Floats = np.einsum("ij,ij->i", left, right)
    return dots
