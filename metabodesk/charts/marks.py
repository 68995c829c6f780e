"""Composite marks and axes that several views share."""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from metabodesk.charts.chart import Axis, Bars, Guide, Line, Span
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Mask, Texts
from metabodesk.core.study.study import Study


def strokes(x0: Floats, y0: Floats, x1: Floats, y1: Floats) -> tuple[Floats, Floats]:
    """The x and y of a Line made of separate straight strokes."""
    gap = np.full(len(x0), np.nan)
    return np.column_stack([x0, x1, gap]).ravel(), np.column_stack([y0, y1, gap]).ravel()


def boxes(
    x: Floats, values: Floats, colour: str, width: float = 0.6, ids: Texts | None = None
) -> tuple[Bars, Line, Line]:
    """A Tukey box at each x for that row of `values`; `ids` are those of samples.

    Returns the boxes, their whiskers and their medians.
    """
    lowest, low, middle, high, highest = nanstats.box_numbers(values).T
    left, right = x - width / 2, x + width / 2
    whiskers = np.hstack([strokes(x, lowest, x, low), strokes(x, high, x, highest)])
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
    colour: str = "accent",
    name: str = "",
    opacity: float = 0.85,
) -> Bars:
    """Values beyond the edges count in the end bars. Clicking a bar selects its features."""
    known = ~np.isnan(values)
    place = np.searchsorted(edges[1:-1], values[known], side="right")
    counts = np.bincount(place, minlength=len(edges) - 1).astype(float)
    members = None
    if ids is not None:
        members = np.fromiter((tuple(ids[known][place == i]) for i in range(len(counts))), object)
    return Bars(
        edges[:-1], edges[1:], 0 * counts, counts, members, "feature", colour, opacity, name
    )


def horizontal_bars(
    lengths: Floats, rows: Mask, colour: str = "accent", name: str = "", ids: Texts | None = None
) -> Bars:
    """A bar for each of these `rows` of a `named_axis`; `ids` are those of features."""
    y, ids = np.flatnonzero(rows).astype(float), None if ids is None else ids[rows]
    return Bars(0 * y, lengths[rows], y - 0.35, y + 0.35, ids, colour=colour, name=name)


def diagonal(values: Floats, name: str = "") -> Line:
    """The line y = x over the range of the values."""
    ends = np.array([np.nanmin(values), np.nanmax(values)])
    return Line(ends, ends, "muted", 1, dashed=True, name=name)


def trend(x: Floats, y: Floats, colour: str = "muted") -> list[Line]:
    """The least-squares line, if there is one."""
    x, y = x[~np.isnan(y)], y[~np.isnan(y)]
    if len(set(x)) < 2:
        return []
    ends = np.array([x.min(), x.max()])
    return [Line(ends, np.polynomial.Polynomial.fit(x, y, 1)(ends), colour)]


def p_value_bars(p: pd.Series[float], colour: str = "accent") -> tuple[Bars, Guide]:
    """A histogram of the features' p-values, and the level that chance would give it."""
    ids = p.index.to_numpy(object)
    bars = histogram(p.to_numpy(float), np.linspace(0, 1, 21), ids, colour=colour)
    return bars, Guide("y", bars.y1.mean(), "By chance")


def ellipse(centre: Sequence[float], covariance: Floats, radius: float) -> tuple[Floats, Floats]:
    """The outline at a Mahalanobis distance from the centre."""
    variances, axes = np.linalg.eigh(covariance)
    angle = np.linspace(0, 2 * np.pi, 121)
    x, y = radius * (axes * np.sqrt(variances.clip(0))) @ [np.cos(angle), np.sin(angle)]
    return x + centre[0], y + centre[1]


def batch_spans(study: Study) -> tuple[Span, ...]:
    """Alternating shades behind the batches, on an axis of `study.position`."""
    spans = []
    for index, (name, rows) in enumerate(study.batches.items()):
        start, end = nanstats.minimum(study.position[rows]), nanstats.maximum(study.position[rows])
        if len(study.batches) > 1 and not np.isnan(start):
            spans.append(Span(float(start) - 0.5, float(end) + 0.5, name, shaded=index % 2 == 1))
    return tuple(spans)


def named_axis(names: Iterable[object], label: str = "", *, inverted: bool = False) -> Axis:
    """One place for each name, from 0."""
    ticks = tuple(enumerate(map(str, names)))
    return Axis(label, ticks, (-0.5, len(ticks) - 0.5), inverted)
