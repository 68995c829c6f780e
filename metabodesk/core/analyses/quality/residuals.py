"""PCA of the residuals after batch, order and group. A step suggests an unrecorded batch."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints
from metabodesk.core.numerics.multivariate.principal_components import leading_loadings

_COMPONENTS, _MIXTURES = 10, 3
_SHORTEST_SIDE = 6
_LEAST_T, _LEAST_JUMP = 7, 3  # the jump is in SDs of the scores around the fitted step
_LEAST_SHARE = 0.02  # of the residual variance


@dataclass(frozen=True, eq=False)
class Jump:
    mixture: int  # the one that shows it
    before: int  # the study's row on the near side
    after: Ints  # its rows from this step to the next, or to the end of the batch


@dataclass(frozen=True, eq=False)
class ResidualPca:
    rows: Ints  # of the study, in run order
    scores: Floats  # (rows, components)
    explained: Floats
    slow: Floats  # (rows, mixtures of the components)
    jumps: tuple[Jump, ...]  # in run order within each batch


def residual_pca(residuals: Floats, rows: Ints, batch: Ints, order: Floats) -> ResidualPca | None:
    """`residuals` is rows x features, in run order. None where nothing is left."""
    spread = nanstats.robust_sd(residuals)
    # Clipped, so that single outliers do not dominate the components.
    z = np.nan_to_num(nanstats.ratio(residuals, np.where(spread > 1e-9, spread, 0))).clip(-3, 3)
    z -= z.mean(0)
    loadings, squares = leading_loadings(z, min(_COMPONENTS, max(len(z) // 8, 2), z.shape[1]))
    if not len(squares):
        return None
    scores, explained = z @ loadings, squares / (z**2).sum()
    slow = _autocorrelation_factors(scores, explained)
    jumps = []
    for code in np.unique(batch) if not np.isnan(order).any() else ():
        members = np.flatnonzero(batch == code)
        steps = _steps(slow[members])
        for (place, mixture), (end, _) in pairwise([*steps, (len(members), 0)]):
            jumps.append(Jump(mixture, int(rows[members[place - 1]]), rows[members[place:end]]))
    return ResidualPca(rows, scores, explained, slow, tuple(jumps))


def _autocorrelation_factors(scores: Floats, explained: Floats) -> Floats:
    """Rotates the components so that neighbours in the run are most alike on the first.

    These maximum autocorrelation factors separate a step from biological variation.
    """
    whitened = scores / scores.std(0)
    changes = np.diff(whitened, axis=0)
    weights = np.linalg.eigh(changes.T @ changes)[1][:, :_MIXTURES]
    weights *= np.sign(weights[np.abs(weights).argmax(0), np.arange(weights.shape[1])])
    slow: Floats = whitened @ weights[:, explained @ weights**2 > _LEAST_SHARE]
    return slow


def _steps(scores: Floats, start: int = 0) -> list[tuple[int, int]]:
    """Binary segmentation: the clearest step, and then those on either side of it."""
    size = len(scores)
    # Two steps can hide each other in the whole stretch, but not in each of its parts.
    parts = [(0, size)] + [(i * size // 6, (i + 2) * size // 6) for i in range(5)]
    for first, end in parts:
        if found := _clearest_step(scores[first:end]):
            place, column = first + found[0], found[1]
            break
    else:
        return []
    earlier, later = _steps(scores[:place], start), _steps(scores[place:], start + place)
    return [*earlier, (start + place, column), *later]


def _clearest_step(scores: Floats) -> tuple[int, int] | None:
    """The place and column of a step that a smooth curve (a low polynomial) does not explain."""
    size = len(scores)
    if size < 2 * _SHORTEST_SIDE + 4 or not scores.size:
        return None
    curve = np.linalg.qr(np.vander(np.linspace(-1, 1, size), 6 if size > 40 else 4))[0]
    left = scores - curve @ (curve.T @ scores)
    places = np.arange(_SHORTEST_SIDE, size - _SHORTEST_SIDE + 1)
    # With the curve projected out, a step's products with anything are cumulative sums.
    overlap = left.cumsum(0)[places - 1]
    length = (places - (curve.cumsum(0)[places - 1] ** 2).sum(1))[:, None]
    noise = ((left**2).sum(0) - overlap**2 / length) / (size - curve.shape[1] - 1)
    jump = np.nan_to_num(nanstats.ratio(np.abs(overlap) / length, np.sqrt(noise.clip(0))))
    t = np.where(jump > _LEAST_JUMP, jump * np.sqrt(length), 0)
    place, column = np.unravel_index(t.argmax(), t.shape)
    return (int(places[place]), int(column)) if t.max() > _LEAST_T else None
