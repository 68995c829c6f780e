"""Pieces that the plots of PCA and of the validated models share."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from metabodesk.charts.chart import Area, Axis, Choice, Facet, Guide, Labels, Layer, Line
from metabodesk.charts.look import Category
from metabodesk.charts.marks import ellipse, horizontal_bars, named_axis, strokes
from metabodesk.charts.scene import Scene
from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Mask
from metabodesk.core.study.study import Study

_MOST_ELLIPSES, _FEWEST_FOR_AN_ELLIPSE = 8, 4
AT_THE_EDGE = "Distant crosses are drawn at the edge"
_NAMED = 6
_EDGE = 0.2  # how far beyond the range an excluded outlier is drawn, as a share of it
CELL_COLOURS = ("#f1f5fa", "#5fa6dc")


def feature_labels(scene: Scene, ids: pd.Index[str]) -> tuple[str, ...]:
    """A model refits filters, so it can hold a feature that the final table lacks."""
    known = ids.isin(scene.study.features.index)
    own, raw = scene.study.feature_names(ids[known]), scene.processed.raw.feature_names(ids[~known])
    names = iter(raw), iter(own)
    return tuple(next(names[is_known]) for is_known in known.tolist())


def cut_text(intensity: float) -> str:
    return format(intensity, ",.0f" if abs(intensity) >= 1000 else ".4g")


def pair(scene: Scene, names: Sequence[str]) -> tuple[int, int, tuple[Choice, ...]]:
    """The two components that the user picked, which are the same in all panels."""
    if len(names) < 2:
        raise NotApplicable("This plot needs two components, and there is only one.")
    places = {name: place for place, name in enumerate(names)}
    x, across = scene.choose("Across", places, shared=True)
    y, up = scene.choose("Up", places, names[1], shared=True)
    return x, y, across + up


def top_choice(scene: Scene) -> tuple[int, tuple[Choice, ...]]:
    return scene.choose("How many", {f"Top {size}": size for size in (10, 20, 50, 100)})


def group_ellipses(categories: Sequence[Category], x: Floats, y: Floats, rows: Mask) -> list[Layer]:
    """Each holds 95% of its group, if that is normal. They show spread, and are no test."""
    shown: list[Layer] = []
    for category in categories if len(categories) <= _MOST_ELLIPSES else ():
        if (at := category.members & rows & np.isfinite(x)).sum() >= _FEWEST_FOR_AN_ELLIPSE:
            outline = ellipse((x[at].mean(), y[at].mean()), np.cov(x[at], y[at]), 2.4477)
            shown.append(Area(*outline, category.colour, 0.13))
    return shown


def higher_in(
    scene: Scene, column: str, classes: Sequence[str], sides: Sequence[Mask]
) -> list[Category]:
    """Features by the class in which they are higher, in that class's own colour."""
    colours = {c.name: c.colour for c in scene.categories(scene.study, column)}
    return [
        Category(f"Higher in {name}", colours.get(name, "muted"), members)
        for name, members in zip(classes, sides, strict=True)
    ]


def outliers_at_edge(
    study: Study, *coordinates: Floats, limits: Floats | None = None
) -> tuple[list[Floats], str]:
    """The coordinates with excluded outliers moved to the edge, so that they no longer set the
    scale of the plot, and the caption that says so.

    The edge lies beyond the `limits` that are drawn, one for each coordinate: within them, an
    outlier would pass for a normal sample.
    """
    placed, moved = [], False
    for place, values in enumerate(coordinates):
        active = values[study.active_rows]
        low, high = nanstats.minimum(active), nanstats.maximum(active)
        low, high = low - _EDGE * (high - low), high + _EDGE * (high - low)
        if limits is not None:
            reach = (1 + _EDGE / 2) * limits[place]
            low, high = np.fmin(low, -reach), np.fmax(high, reach)
        edge = np.fmin(np.fmax(values, low), high) + 0 * values
        moved |= bool((np.abs(edge - values) > 0)[study.excluded & study.sample_like].any())
        placed.append(np.where(study.excluded, edge, values))
    return placed, AT_THE_EDGE * moved


def leading_labels(scene: Scene, ids: pd.Index[str], x: Floats, y: Floats, size: Floats) -> Labels:
    """Names for the features that are largest in `size`."""
    top = np.argsort(-np.nan_to_num(size), kind="stable")[:_NAMED]
    top = top[size[top] > 0]
    return Labels(x[top], y[top], feature_labels(scene, ids[top]))


def loading_marks(scene: Scene, ids: pd.Index[str], x: Floats, y: Floats) -> tuple[Layer, ...]:
    return *scene.feature_points(ids, x, y), leading_labels(scene, ids, x, y, np.hypot(x, y))


def ranked_bars(
    scene: Scene,
    values: pd.Series[float],
    label: str,
    most: int,
    *,
    interval: tuple[Floats, Floats] | None = None,
    categories: Sequence[Category] = (),
    guide: float = 0,
) -> Facet:
    """The features with the largest values, whatever the sign; by default that sets the colour."""
    x = np.nan_to_num(values.to_numpy(float))
    top = np.argsort(-np.abs(x), kind="stable")[: min(most, np.count_nonzero(x))]
    if not len(top):
        raise NotApplicable("It is zero for every feature.")
    if not categories:
        up = "up" if (x < 0).any() else "accent"
        categories = [Category("", up, x > 0), Category("", "down", x < 0)]
    y, ids = np.arange(float(len(top))), values.index.to_numpy(object)[top]
    layers: list[Layer] = [
        horizontal_bars(x[top], at, c.colour, c.name, ids)
        for c in categories
        if (at := c.members[top]).any()
    ]
    if interval:
        layers.append(Line(*strokes(interval[0][top], y, interval[1][top], y), "ink", 1))
    names = named_axis(feature_labels(scene, values.index[top]), inverted=True)
    return Facet(Axis(label), names, (*layers, Guide("x", guide)))


def cell_texts(values: Floats, pattern: str) -> Labels:
    """Each cell's number on an image whose colours are light enough for dark text."""
    row, column = np.nonzero(~np.isnan(values))
    texts = tuple(pattern.format(value) for value in values[row, column])
    return Labels(column.astype(float), row.astype(float), texts, "#1f2933", side="centre")
