"""Distances between all pairs of rows, and correlations between all pairs of columns."""

from typing import Literal

import numpy as np

from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.numerics.inference.ranks import ranks
from metabodesk.core.numerics.multivariate.principal_components import gram
from metabodesk.core.numerics.parallel.blocks import map_blocks
from metabodesk.core.progress import Progress

Distance = Literal["euclidean", "manhattan", "pearson", "spearman", "cosine"]


def pairwise(points: Floats, distance: Distance, progress: Progress) -> Floats:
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


def correlations(these: Floats, those: Floats | None = None, fewest: int = 3) -> Floats:
    """Pearson's r of each column of `these` with each of `those`, by default the same.

    Each pair is taken on the rows where both have a value, and is NaN with under `fewest`.
    """
    x, has_x = _centred(these)
    y, has_y = (x, has_x) if those is None else _centred(those)
    pairs = has_x.T @ has_y
    pairs[pairs < fewest] = np.nan

    def spread(sums: Floats, squares: Floats) -> Floats:
        about_mean = squares - sums**2 / pairs
        return np.where(about_mean > 1e-12 * squares, about_mean, np.nan)

    sum_x, sum_y = x.T @ has_y, has_x.T @ y
    spreads = spread(sum_x, (x**2).T @ has_y) * spread(sum_y, has_x.T @ y**2)
    return nanstats.ratio(x.T @ y - sum_x * sum_y / pairs, np.sqrt(spreads)).clip(-1, 1)


def _centred(values: Floats) -> tuple[Floats, Floats]:
    """With 0 in the gaps; and 1 where there is a value."""
    return np.nan_to_num(values - nanstats.mean(values)), (~np.isnan(values)).astype(values.dtype)
