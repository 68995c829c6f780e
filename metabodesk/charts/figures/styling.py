"""Applies a panel's settings to its Chart, which any renderer then draws like another."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from metabodesk.charts.chart import (
    Area,
    Axis,
    Bars,
    Chart,
    Facet,
    Image,
    Labels,
    Layer,
    Line,
    Numbering,
    Points,
)
from metabodesk.charts.figures.settings import Panel
from metabodesk.charts.layout.axes import fitted_facets
from metabodesk.charts.models import AT_THE_EDGE, feature_labels
from metabodesk.charts.palette import DIVERGING, MISSING, SEQUENTIAL
from metabodesk.charts.scene import TYPE_MARKS, Scene
from metabodesk.core.errors import MetaboDeskError

Side = Literal["x", "y"]
_SIDES: tuple[Side, Side] = ("x", "y")
_SCALES = {
    "blue_to_red": DIVERGING,
    "purple_to_green": ("#762a83", "#af8dc3", "#f4f4f4", "#7fbf7b", "#1b7837"),
    "viridis": SEQUENTIAL,
    "grey": ("#f4f4f4", "#1f2933"),
}
_MISSING_AMONG_GREYS = "#e69f00"
_NEUTRAL = ("ink", "muted", "faint")  # lines in these are outlines and medians, not a group's
_LOGS = {  # each one's base, and what it shows for 0
    Numbering.LOG10: (10, 1),
    Numbering.LOG2: (2, 1),
    Numbering.LOG2_AS_PERCENT: (2, 100),
}


def styled(chart: Chart, panel: Panel, scene: Scene, colours: Mapping[str, str]) -> Chart:
    facets = []
    for facet in chart.facets:
        layers = [*_without(facet.layers, scene.hidden, qcs=panel.qcs)]
        layers = [_restyled(layer, panel, colours) for layer in _labelled(layers, panel, scene)]
        facets.append(replace(facet, layers=tuple(layers)))
    caption = chart.caption if panel.excluded else chart.caption.replace(AT_THE_EDGE, "").strip()
    chart = replace(chart, facets=tuple(facets), caption=caption)
    for side in _SIDES:
        chart = _with_axis(chart, side, panel)
    return chart


def colours_in(chart: Chart) -> dict[str, str]:
    """The colours that can be replaced, each with its name in the legend if it has one."""
    found: dict[str, str] = {}
    for layer in (layer for facet in chart.facets for layer in facet.layers):
        if (
            isinstance(layer, Points | Line | Area | Bars)
            and layer.opacity
            and _takes_colour(layer)
        ):
            ticks = chart.facets[0].x.ticks or ()
            is_box = isinstance(layer, Bars) and len(layer.x0) == 1
            under = (t for at, t in ticks if isinstance(layer, Bars) and layer.x0 < at < layer.x1)
            name = layer.name or (next(under, "") if is_box else "")
            found[layer.colour] = found.get(layer.colour) or name
    return found


def range_settings(chart: Chart, index: int, x: list[float], y: list[float]) -> dict[str, float]:
    """The settings that show this part of a facet, rounded to about a hundredth of it."""
    settings, facet = dict[str, float](), chart.facets[index]
    for side, ends in zip(_SIDES, (x, y), strict=True):
        if _has_range(chart, facet, side):
            low, high = (_as_shown(getattr(facet, side), end) for end in ends)
            is_log = getattr(facet, side).numbering in _LOGS
            digits = 2 - math.floor(math.log10(min(low, high - low) if is_log else high - low))
            settings |= {f"{side}_low": round(low, digits), f"{side}_high": round(high, digits)}
    return settings


def _has_range(chart: Chart, facet: Facet, side: Side) -> bool:
    """Whether a panel's range applies to this facet: a numbered axis like the main one."""
    axis: Axis = getattr(facet, side)
    return axis.ticks is None and _is_like_the_main(chart, axis, side)


def _as_shown(axis: Axis, plotted: float) -> float:
    if axis.numbering not in _LOGS:
        return plotted
    base, unit = _LOGS[axis.numbering]
    return float(unit * base**plotted)


def _as_plotted(axis: Axis, shown: float) -> float:
    if axis.numbering not in _LOGS:
        return shown
    if shown <= 0:
        raise MetaboDeskError("The axis is logarithmic, so its range must lie above 0.")
    base, unit = _LOGS[axis.numbering]
    return float(np.log(shown / unit) / np.log(base))


def _is_like_the_main(chart: Chart, axis: Axis, side: Side) -> bool:
    """The main facet is the largest. Another with other units keeps its label and range."""
    main: Axis = getattr(max(chart.facets, key=lambda facet: facet.weight), side)
    is_shared = getattr(chart, f"share_{side}")
    return is_shared or (axis.label, axis.numbering) == (main.label, main.numbering)


def _with_axis(chart: Chart, side: Side, panel: Panel) -> Chart:
    label, low, high = (getattr(panel, f"{side}_{name}") for name in ("label", "low", "high"))
    if not label and low is None and high is None:
        return chart
    facets = []
    for facet, fitted in zip(chart.facets, fitted_facets(chart), strict=True):
        axis = getattr(facet, side)
        if label and _is_like_the_main(chart, axis, side):
            axis = replace(axis, label=label)
        if _has_range(chart, facet, side):
            usual = getattr(fitted, side).limits
            start = usual[0] if low is None else _as_plotted(axis, low)
            end = usual[1] if high is None else _as_plotted(axis, high)
            if start >= end:
                raise MetaboDeskError(
                    f"The {side.upper()} axis would run from {_as_shown(axis, start):.4g} to "
                    f"{_as_shown(axis, end):.4g}. It must end above its start."
                )
            axis = replace(axis, limits=(start, end))
        facets.append(replace(facet, x=axis) if side == "x" else replace(facet, y=axis))
    return replace(chart, facets=tuple(facets))


def _without(layers: tuple[Layer, ...], hidden: frozenset[str], *, qcs: bool) -> Iterator[Layer]:
    """Their points, traces and names, and what outlines or joins the QCs."""
    for layer in layers:
        if isinstance(layer, Points) and layer.of == "sample" and layer.ids is not None:
            kept = np.array([name not in hidden for name in layer.ids], bool)
            # The window's tooltip tells what a cross is, but on paper only the legend can.
            name = layer.name or "Excluded" * ((layer.shape, layer.colour) == ("cross", "muted"))
            if kept.any():
                yield replace(
                    layer, x=layer.x[kept], y=layer.y[kept], ids=layer.ids[kept], name=name
                )
        elif isinstance(layer, Labels) and layer.side == "any":
            yield _only(layer, [text not in hidden for text in layer.texts])
        elif not isinstance(layer, Line | Area) or not (
            getattr(layer, "sample", "") in hidden
            or (layer.name == TYPE_MARKS["qc"][0] and not qcs)
        ):
            yield layer


def _only(labels: Labels, kept: list[bool]) -> Labels:
    texts = tuple(text for text, keep in zip(labels.texts, kept, strict=True) if keep)
    at = np.array(kept, bool)
    return replace(labels, x=labels.x[at], y=labels.y[at], texts=texts)


def _labelled(layers: list[Layer], panel: Panel, scene: Scene) -> Iterator[Layer]:
    """A chosen label takes the place of the view's own for that point."""
    chosen: dict[str, tuple[float, float, str]] = {}
    wanted = set(panel.labelled)
    for points in (layer for layer in layers if isinstance(layer, Points) and wanted):
        if points.ids is not None and (at := [n for n, i in enumerate(points.ids) if i in wanted]):
            ids = pd.Index(points.ids[at].tolist())
            texts = feature_labels(scene, ids) if points.of == "feature" else ids
            chosen |= dict(
                zip(ids, zip(points.x[at], points.y[at], texts, strict=True), strict=True)
            )
    places = {(x, y) for x, y, _ in chosen.values()}
    for layer in layers:
        if not (isinstance(layer, Labels) and layer.side == "any"):
            yield layer
        elif panel.own_labels:
            yield _only(layer, [at not in places for at in zip(layer.x, layer.y, strict=True)])
    if chosen:
        x, y, names = zip(*(chosen[name] for name in panel.labelled if name in chosen), strict=True)
        yield Labels(np.array(x), np.array(y), names, chosen=True)


def _takes_colour(layer: Points | Line | Area | Bars | Labels) -> bool:
    return not (isinstance(layer, Line | Labels) and layer.colour in _NEUTRAL)


def _restyled(layer: Layer, panel: Panel, colours: Mapping[str, str]) -> Layer:
    if isinstance(layer, Image) and layer.name:
        return replace(layer, colours=_SCALES.get(panel.colour_scale, layer.colours))
    if panel.colour_scale == "grey":
        colours = {MISSING: _MISSING_AMONG_GREYS, **colours}
    if isinstance(layer, Points):
        layer = replace(layer, size=layer.size * panel.mark_size / 100)
    if isinstance(layer, Points | Line | Area | Bars | Labels) and _takes_colour(layer):
        return replace(layer, colour=colours.get(layer.colour, layer.colour))
    return layer
