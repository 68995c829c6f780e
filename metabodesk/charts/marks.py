"""Composite marks that several views share."""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Sequence

import numpy as np

from metabodesk.charts.chart import Bars, Layer, Line, Noun, Span
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Texts
from metabodesk.core.study.study import Study


def strokes(x0: Floats, y0: Floats, x1: Floats, y1: Floats) -> tuple[Floats, Floats]:
    """The x and y of a Line made of separate straight strokes."""
    gap = np.full(len(x0), np.nan)
    return np.column_stack([x0, x1, gap]).ravel(), np.column_stack([y0, y1, gap]).ravel()


def boxes(
    x: Floats, values: Floats, colour: str, width: float = 0.6, ids: Texts | None = None
) -> tuple[Layer, ...]:
    """A Tukey box at each x for that row of `values`; `ids` are those of samples."""
    low, middle, high = (nanstats.quantile(values, share, axis=1) for share in (0.25, 0.5, 0.75))
    reach = 1.5 * (high - low)
    near = np.where(
        (values >= (low - reach)[:, None]) & (values <= (high + reach)[:, None]), values, np.nan
    )
    left, right = x - width / 2, x + width / 2
    whiskers = np.hstack(
        [
            strokes(x, nanstats.minimum(near, 1), x, low),
            strokes(x, high, x, nanstats.maximum(near, 1)),
        ]
    )
    return (
        Bars(left, right, low, high, ids, "sample", colour, opacity=0.25),
        Line(whiskers[0], whiskers[1], colour, 1),
        Line(*strokes(left, middle, right, middle), colour, 2),
    )


def jitter(ids: Iterable[str], width: float = 0.44) -> Floats:
    """A sideways offset that stays with each id from plot to plot."""
    return np.array([width * (zlib.crc32(name.encode()) / 2**32 - 0.5) for name in ids])


def histogram(
    values: Floats,
    edges: Floats,
    ids: Texts | None = None,
    of: Noun = "feature",
    colour: str = "accent",
    name: str = "",
    opacity: float = 0.85,
) -> Bars:
    """Values beyond the edges count in the end bars. Clicking a bar selects what it counts."""
    known = ~np.isnan(values)
    place = np.searchsorted(edges[1:-1], values[known], side="right")
    counts = np.bincount(place, minlength=len(edges) - 1).astype(float)
    members = None
    if ids is not None:
        members = np.fromiter((tuple(ids[known][place == i]) for i in range(len(counts))), object)
    return Bars(edges[:-1], edges[1:], 0 * counts, counts, members, of, colour, opacity, name)


def ellipse(centre: Sequence[float], covariance: Floats, radius: float) -> tuple[Floats, Floats]:
    """The outline at a Mahalanobis distance from the centre."""
    variances, axes = np.linalg.eigh(covariance)
    angle = np.linspace(0, 2 * np.pi, 121)
    x, y = radius * (axes * np.sqrt(variances.clip(0))) @ [np.cos(angle), np.sin(angle)]
    return x + centre[0], y + centre[1]


def batch_spans(study: Study, *, labelled: bool = True) -> tuple[Span, ...]:
    """Alternating shades behind the batches, on an axis of `study.position`."""
    extents = [
        (
            name,
            float(nanstats.minimum(study.position[rows])),
            float(nanstats.maximum(study.position[rows])),
        )
        for name, rows in study.batches.items()
    ]
    return tuple(
        Span(start - 0.5, end + 0.5, name if labelled else "", shaded=index % 2 == 1)
        for index, (name, start, end) in enumerate(extents)
        if len(extents) > 1 and not np.isnan(start)
    )
