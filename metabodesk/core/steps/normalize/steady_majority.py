"""What a median ratio takes for dilution when many features change in one direction.

If a third of the features double in some samples, those samples' median ratio rises, and dividing
by it lowers every other feature there. No single sample shows this. Over all samples it does: the
change is a principal direction, along which most features share one small slope that is not zero.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.numerics.multivariate.principal_components import gram, leading_eigen

_FEWEST_SAMPLES, _FEWEST_FEATURES = 8, 50
_MOST_COMPONENTS = 6
_REACH = 3.0  # in standard errors: a slope further from the shared one has no say in it
_AGREEING = 2.0  # over half of the slopes must lie within this of the shared one
_STRAY = 0.05  # the share that may lie beyond it on the wrong side; noise alone gives 0.02
_CLEAR = 4.0  # standard errors of the shared slope from zero


@dataclass(frozen=True, eq=False)
class Excess:
    """Tells by how much, in log2, an injection's factor was too high."""

    centre: Floats  # (features,)
    weights: Floats  # (features, components)
    loadings: Floats  # likewise
    slopes: Floats  # (components,), shared by most features

    def of(self, logs: Floats) -> Floats:
        return -_scores(logs - self.centre, self.weights, self.loadings) @ self.slopes


def find_excess(logs: Floats) -> Excess | None:
    """From normalized log2 values (samples, features), if a steady majority clearly shows any."""
    sd = nanstats.sd(logs)
    usable = (nanstats.count(logs) > 0.7 * len(logs)) & (sd > 1e-9)
    n, p = len(logs), int(usable.sum())
    if n < _FEWEST_SAMPLES or p < _FEWEST_FEATURES:
        return None
    centre, sd = np.where(usable, nanstats.mean(logs), np.nan), sd[usable]
    filled = (logs - centre).compress(usable, 1)
    gaps = np.isnan(filled)
    np.putmask(filled, gaps, 0)
    scaled, seen = filled / sd, (~gaps).astype(float)
    squares, vectors = leading_eigen(gram(scaled), _MOST_COMPONENTS)
    by_chance = (np.sqrt(n - 1) + np.sqrt(p)) ** 2 * seen.mean()  # the edge of Marchenko-Pastur
    k = min(int((squares > by_chance).sum()), n // 4)
    if not k:
        return None
    scores = vectors[:, k - 1 :: -1]
    loadings = filled.T @ scores / np.maximum(seen.T @ scores**2, 0.1)
    residuals = np.subtract(filled, scores @ loadings.T, out=filled)
    noise = (
        np.einsum("ij,ij,ij->j", residuals, residuals, seen) / (seen.sum(0) - k - 1) / seen.mean(0)
    )
    # Averaging with the usual variance keeps a feature that is quiet by chance from ruling.
    error = np.sqrt((noise + np.median(noise)) / 2) + 1e-9

    slopes, remaining = np.zeros(k), np.eye(k)
    while remaining.size and (found := _steadiest(loadings @ remaining, error)):
        direction, slope = found
        slopes += slope * (remaining @ direction)
        remaining = remaining @ np.linalg.svd(direction[:, None])[0][:, 1:]
    if not slopes.any():
        return None
    everywhere = np.zeros((2, len(usable), k))
    everywhere[:, usable] = loadings / sd[:, None] ** 2, loadings
    return Excess(centre, everywhere[0], everywhere[1], slopes)


def _scores(centred: Floats, weights: Floats, loadings: Floats) -> Floats:
    """Each row's weighted regression on the loadings, over the features that it has."""
    k = weights.shape[1]
    products = (weights[:, :, None] * loadings[:, None, :]).reshape(-1, k * k)
    grams = (~np.isnan(centred) @ products).reshape(-1, k, k)
    # The ridge keeps a nearly empty injection near zero.
    grams += 0.01 * products.sum(0).reshape(k, k)
    scores: Floats = np.linalg.solve(grams, (np.nan_to_num(centred) @ weights)[..., None])[..., 0]
    return scores


def _steadiest(loadings: Floats, error: Floats) -> tuple[Floats, float] | None:
    """The direction in which most features most clearly share a slope, and that slope."""
    k, precision = loadings.shape[1], 1 / error
    pairs = (loadings[:, :, None] * loadings[:, None, :]).reshape(-1, k * k)
    # One search starts from each axis, and they advance together.
    directions, slopes = np.eye(k), np.array([_densest_half(axis) for axis in loadings.T])
    support, moving = np.empty(k), np.arange(k)
    for _ in range(20):
        misfit = np.abs(directions[moving] @ loadings.T - slopes[moving, None]) * precision
        reach = np.maximum(_REACH, 1.2 * nanstats.median(misfit, 1))[:, None]
        weights = (np.maximum(1 - (misfit / reach) ** 2, 0) * precision) ** 2
        support[moving] = weights.sum(1)
        weights /= support[moving, None]
        middle = weights @ loadings
        scatter = (weights @ pairs).reshape(-1, k, k) - middle[:, :, None] * middle[:, None, :]
        before, after = directions[moving], np.linalg.eigh(scatter)[1][:, :, 0]
        directions[moving], slopes[moving] = after, np.vecdot(middle, after)
        if k > 1 and not len(moving := moving[np.abs(np.vecdot(before, after)) <= 1 - 1e-8]):
            break
    clarity = np.abs(slopes) * np.sqrt(support)
    for best in np.argsort(-clarity, kind="stable"):
        departure = (slopes[best] - loadings @ directions[best]) * precision * np.sign(slopes[best])
        if clarity[best] > _CLEAR and _is_one_sided(departure):
            return directions[best], float(slopes[best])
    return None


def _is_one_sided(departure: Floats) -> bool:
    """Whether most features sit on the shared slope, and the rest on the side that explains it.

    `departure` is in standard errors, and positive on that side. A factor that touches every
    feature a little has no such peak, and spills over to both sides.
    """
    agreeing, against = np.abs(departure) < _AGREEING, departure < -_AGREEING
    changed = departure > _AGREEING
    most_strays = min(_STRAY * len(departure) + 2, changed.sum() / 3)
    return bool(agreeing.mean() > 0.5 and against.sum() < most_strays)


def _densest_half(values: Floats) -> float:
    ordered, half = np.sort(values), len(values) // 2
    start = int((ordered[half:] - ordered[:-half]).argmin())
    return float(ordered[start + half // 2])
