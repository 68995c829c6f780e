"""Distances between all pairs of rows, and correlations between all pairs of columns."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal

import numpy as np

from metabodesk.core.arrays import Floats
from metabodesk.core.numerics import gappy
from metabodesk.core.numerics.blocks import map_blocks
from metabodesk.core.numerics.principal import gram
from metabodesk.core.numerics.ranks import ranks

Distance = Literal["euclidean", "manhattan", "pearson", "spearman", "cosine"]


def pairwise(points: Floats, distance: Distance, progress: Callable[[float], None]) -> Floats:
    """A square matrix. A flat row has no direction, and is at distance 1 from every other."""
    from scipy.spatial.distance import cdist

    if distance == "manhattan":
        step = int(1e8 // points.size)
        rows = map_blocks(
            lambda b: cdist(points[b], points, "cityblock"), len(points), step, progress
        )
        return np.vstack(rows)
    if distance == "spearman":
        points = ranks(points.T, progress).T
    if distance in ("pearson", "spearman"):
        points = points - points.mean(1, keepdims=True)
    apart = gram(points, progress)
    squares = apart.diagonal().copy()
    if distance == "euclidean":
        apart *= -2
        apart += squares
        apart += squares[:, None]
    else:
        lengths = np.sqrt(np.where(squares > 1e-20 * squares.max(), squares, np.inf))
        apart /= -lengths
        apart /= lengths[:, None]
        apart += 1
    np.fill_diagonal(apart.clip(0, out=apart), 0)
    return np.sqrt(apart, out=apart) if distance == "euclidean" else apart


def correlations(values: Floats) -> Floats:
    """Pearson's, each pair of columns on the rows where both have a value; NaN with under 3."""
    seen = (~np.isnan(values)).astype(float)
    centred = np.nan_to_num(values - gappy.mean(values))
    pairs, sums, squares = seen.T @ seen, centred.T @ seen, (centred**2).T @ seen
    spread = squares - gappy.ratio(sums**2, pairs)
    spread = np.where((pairs >= 3) & (spread > 1e-12 * squares), spread, np.nan)
    together = centred.T @ centred - gappy.ratio(sums * sums.T, pairs)
    return gappy.ratio(together, np.sqrt(spread * spread.T)).clip(-1, 1)
