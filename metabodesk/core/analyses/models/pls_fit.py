"""Partial least squares, for a whole batch of outcomes and training sets at once.

Only Y is deflated (Dayal and MacGregor 1997), so X is shared by every permutation and inner
fold of a batch. Outcomes have the shape (batch, responses, rows).
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from metabodesk.core.numerics.arrays import Floats, Mask

Direction = Callable[[Floats], Floats]
"""From Y residuals that are zero outside the training rows to X w, of shape (batch, rows)."""

_EXHAUSTED = 1e-13  # a squared covariance this small, relative to X and Y, is rounding error
_SPARSE_ROUNDS = 100


class FeatureSpace:
    """Works on X itself, whose columns each member of the batch may multiply by its own
    `factors`. With `keep`, weights are soft-thresholded (Lê Cao et al. 2008)."""

    def __init__(self, x: Floats, keep: int | None = None, factors: Floats | None = None) -> None:
        self.x, self.factors = x, np.ones((1, x.shape[1])) if factors is None else factors
        self.squares = self.factors**2 @ np.einsum("ij,ij->j", x, x)
        self.keep = keep if keep and keep < x.shape[1] else None

    def __call__(self, residual: Floats) -> Floats:
        return self.scores(self.weights(residual)[:, None])[:, 0]

    def scores(self, weights: Floats) -> Floats:
        """(batch, components, features) to (batch, components, rows), not yet centred."""
        scaled = (weights * self.factors[:, None]).reshape(-1, self.x.shape[1])
        return (scaled @ self.x.T).reshape(len(weights), -1, len(self.x))

    def products(self, vectors: Floats) -> Floats:
        """The other way round, for vectors that add up to zero."""
        found = (vectors.reshape(-1, len(self.x)) @ self.x).reshape(*vectors.shape[:2], -1)
        found *= self.factors[:, None]
        return found

    def weights(self, residual: Floats) -> Floats:
        """Unit weights, (batch, features); zero where X has nothing left to say of Y."""
        (batch, responses, _), covariance = residual.shape, self.products(residual)
        weights = _dominant(covariance, covariance)[0]
        alive = _dot(weights, weights) > _EXHAUSTED * self.squares * (residual**2).sum((1, 2))
        weights = _unit(self._sparse(weights))
        moving = np.arange(batch if self.keep and responses > 1 else 0)
        for _ in range(_SPARSE_ROUNDS):
            if not len(moving):
                break
            part = covariance[moving]
            mix = (part @ weights[moving, :, None]).mT
            step = _unit(self._sparse((mix @ part)[:, 0])) - weights[moving]
            weights[moving] += step
            moving = moving[_dot(step, step) > 1e-10]
        found: Floats = weights * alive[:, None]
        return found

    def _sparse(self, weights: Floats) -> Floats:
        if not self.keep:
            return weights
        size = np.abs(weights)
        ordered = np.partition(size, -self.keep, axis=1)
        rest, least_kept = ordered[:, : -self.keep], ordered[:, -self.keep, None]
        # Features tied with the last one kept all stay, or duplicates could cancel a component.
        size -= rest.max(1, where=rest < least_kept * (1 - 1e-12), initial=0, keepdims=True)
        shrunk: Floats = np.copysign(size.clip(0), weights)
        return shrunk


class KernelSpace:
    """Works on X Xᵀ, whose size does not depend on the features (Rännar et al. 1994).

    It needs only the rows of that which are learnt from, if those come first.
    """

    def __init__(self, kernel: Floats) -> None:
        self.kernel, self.squares = kernel, np.trace(kernel)

    def __call__(self, residual: Floats) -> Floats:
        learning = residual.reshape(-1, residual.shape[-1])[:, : len(self.kernel)]
        scores, strength = _dominant(residual, (learning @ self.kernel).reshape(residual.shape))
        own = np.einsum("bmn,bmn->b", residual, residual)
        scores[strength <= _EXHAUSTED * self.squares * own] = 0
        return scores


def components(
    direction: Direction, y: Floats, train: Mask, count: int
) -> Iterator[tuple[Floats, Floats]]:
    """Each component's scores, and what is then left of Y, for all rows.

    Only the `train` rows, (batch, rows), are learnt from: for the others the residual is the
    error of prediction. It is overwritten by the next component.
    """
    inside = train.astype(y.dtype)
    size = inside.sum(1, keepdims=True)
    residual = y - (y @ inside[:, :, None]) / size[:, None]
    earlier: list[tuple[Floats, Floats]] = []
    for _ in range(count):
        scores = direction(residual * inside[:, None])
        scores -= _dot(scores, inside)[:, None] / size
        for previous, regressor in earlier:
            scores -= previous * _dot(scores, regressor)[:, None]
        regressor = scores * inside
        regressor /= _dot(regressor, scores).clip(np.finfo(y.dtype).tiny)[:, None]
        residual -= (residual @ regressor[:, :, None]) * scores[:, None]
        earlier.append((scores, regressor))
        yield scores, residual


@dataclass(frozen=True, eq=False)
class PlsFit:
    scores: Floats  # (rows, components), for training and other rows alike
    weights: Floats  # (features, components)
    loadings: Floats  # (features, components)
    coefficients: Floats  # (features, responses)
    r2x: Floats  # by component
    r2y: Floats

    @property
    def vip(self) -> Floats:
        total = max(self.r2y.sum(), 1e-300)
        return np.sqrt(len(self.weights) * self.weights**2 @ self.r2y / total)


def fit_pls(
    space: FeatureSpace, y: Floats, train: Mask, count: int, orthogonal: bool = False
) -> list[PlsFit]:
    """A model of `y`, (responses, rows), for each set of training rows, (batch, rows).

    A component for which nothing is left is all zeros.
    """
    found = []

    def direction(residual: Floats) -> Floats:
        found.append(space.weights(residual)[:, None])
        return space.scores(found[-1])[:, 0]

    each = components(direction, np.tile(y, (len(train), 1, 1)), train, count)
    scores, weights = np.stack([t for t, _ in each], 1), np.concatenate(found, 1)
    # Signs are arbitrary; this way the last class, or a high outcome, lies to the right.
    sign = np.where(scores * train[:, None] @ y[-1] < 0, -1, 1)[..., None]
    scores *= sign
    weights *= sign
    squares, loadings, y_loadings = _regressed(space, y, train, scores)
    coefficients = (np.linalg.pinv(loadings @ weights.mT) @ y_loadings).mT @ weights
    if orthogonal:
        weights[:, 1:] *= -1
        scores = _orthogonalised(space.scores(weights), train)
        squares, loadings, y_loadings = _regressed(space, y, train, scores)
    size = train.sum(1, keepdims=True)
    x_squares, y_squares = (train @ v**2 - (train @ v) ** 2 / size for v in (space.x, y.T))
    x_squares = _dot(x_squares, space.factors**2)[:, None]
    r2x = squares * _dot(loadings, loadings) / x_squares.clip(1e-300)
    r2y = squares * _dot(y_loadings, y_loadings) / y_squares.sum(1, keepdims=True).clip(1e-300)
    return list(map(PlsFit, scores.mT, weights.mT, loadings.mT, coefficients.mT, r2x, r2y))


def _orthogonalised(scores: Floats, train: Mask) -> Floats:
    """The OPLS form of a one-response model: a predictive component, then orthogonal ones.

    It predicts the same, and the later PLS weights are the orthogonal ones (Trygg and Wold
    2002; Indahl 2014).
    """
    scores -= scores @ (train / train.sum(1, keepdims=True))[..., None]
    order = [*range(1, scores.shape[1]), 0]
    for place, component in enumerate(order):
        for previous in (scores[:, earlier] for earlier in order[:place]):
            inside = previous * train
            slope = _dot(inside, scores[:, component]) / _dot(inside, previous).clip(1e-300)
            scores[:, component] -= previous * slope[:, None]
    return scores


def _regressed(
    space: FeatureSpace, y: Floats, train: Mask, scores: Floats
) -> tuple[Floats, Floats, Floats]:
    """The scores' sums of squares, and the slopes of X and of Y on them."""
    inside = scores * train[:, None]
    squares = _dot(inside, inside)
    regressors = inside / squares.clip(1e-300)[..., None]
    return squares, space.products(regressors), regressors @ y.T


def _dominant(left: Floats, right: Floats) -> tuple[Floats, Floats]:
    """The mix of `right`'s responses along the top eigenvector of left rightᵀ, and its value."""
    if left.shape[1] == 1:
        return right[:, 0], _dot(left[:, 0], right[:, 0])
    values, vectors = np.linalg.eigh(left @ right.mT)
    return (vectors[:, None, :, -1] @ right)[:, 0], values[:, -1]


def _dot(a: Floats, b: Floats) -> Floats:
    product: Floats = np.vecdot(a, b)
    return product


def _unit(rows: Floats) -> Floats:
    unit: Floats = rows / np.sqrt(_dot(rows, rows)).clip(1e-300)[:, None]
    return unit
