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
    """Works on X itself. With `keep`, weights are soft-thresholded (Lê Cao et al. 2008)."""

    def __init__(self, x: Floats, keep: int | None = None) -> None:
        self.x, self.squares = x, np.vdot(x, x)
        self.keep = keep if keep and keep < x.shape[1] else None

    def __call__(self, residual: Floats) -> Floats:
        return self.weights(residual) @ self.x.T

    def weights(self, residual: Floats) -> Floats:
        """Unit weights, (batch, features); zero where X has nothing left to say of Y."""
        batch, responses, rows = residual.shape
        covariance = (residual.reshape(-1, rows) @ self.x).reshape(batch, responses, -1)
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
    """Works on X Xᵀ, whose size does not depend on the features (Rännar et al. 1994)."""

    def __init__(self, kernel: Floats) -> None:
        self.kernel, self.squares = kernel, np.trace(kernel)

    def __call__(self, residual: Floats) -> Floats:
        product = (residual.reshape(-1, len(self.kernel)) @ self.kernel).reshape(residual.shape)
        scores, strength = _dominant(residual, product)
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
    inside = train.astype(float)
    size = inside.sum(1, keepdims=True)
    residual = y - (y @ inside[:, :, None]) / size[:, None]
    earlier: list[tuple[Floats, Floats]] = []
    for _ in range(count):
        scores = direction(residual * inside[:, None])
        scores -= _dot(scores, inside)[:, None] / size
        for previous, regressor in earlier:
            scores -= previous * _dot(scores, regressor)[:, None]
        regressor = scores * inside
        regressor /= _dot(regressor, scores).clip(1e-300)[:, None]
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


def fit_pls(x: Floats, y: Floats, train: Mask, count: int, keep: int | None = None) -> PlsFit:
    """One model. `x` is centred on its training rows, and `y` is (responses, rows).

    A component for which nothing is left is all zeros.
    """
    space, found = FeatureSpace(x, keep), []

    def direction(residual: Floats) -> Floats:
        found.append(space.weights(residual))
        return found[-1] @ x.T

    scores = np.vstack([t for t, _ in components(direction, y[None], train[None], count)]).T
    weights = np.vstack(found).T
    # Signs are arbitrary; this way the last class, or a high outcome, lies to the right.
    sign = np.where(y[-1, train] @ scores[train] < 0, -1, 1)
    return _described(x, y, train, scores * sign, weights * sign)


def orthogonalised(fit: PlsFit, x: Floats, y: Floats, train: Mask) -> PlsFit:
    """The OPLS form of a one-response model: a predictive component, then orthogonal ones.

    It predicts the same, and the later PLS weights are the orthogonal ones (Trygg and Wold
    2002; Indahl 2014).
    """
    weights = fit.weights * np.where(np.arange(len(fit.r2y)) > 0, -1, 1)
    scores = x @ weights
    order = [*range(1, weights.shape[1]), 0]
    for place, component in enumerate(order):
        for previous in scores[:, order[:place]].T:
            overlap = previous[train] @ scores[train, component]
            scores[:, component] -= (
                previous * overlap / max(previous[train] @ previous[train], 1e-300)
            )
    return _described(x, y, train, scores, weights, fit.coefficients)


def _described(
    x: Floats,
    y: Floats,
    train: Mask,
    scores: Floats,
    weights: Floats,
    coefficients: Floats | None = None,
) -> PlsFit:
    inside = scores * train[:, None]
    squares = (inside**2).sum(0)
    regressors = inside / squares.clip(1e-300)
    loadings, y_loadings = (regressors.T @ x).T, y @ regressors
    if coefficients is None:
        coefficients = weights @ np.linalg.pinv(loadings.T @ weights) @ y_loadings.T
    x_squares = max(_dot(x, x)[train].sum(), 1e-300)
    y_squares = max(train.sum() * y[:, train].var(1).sum(), 1e-300)
    r2x = squares * (loadings**2).sum(0) / x_squares
    r2y = squares * (y_loadings**2).sum(0) / y_squares
    return PlsFit(scores, weights, loadings, coefficients, r2x, r2y)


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
