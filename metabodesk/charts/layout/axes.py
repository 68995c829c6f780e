"""The range of each axis, and which facet shows an axis that several share."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from metabodesk.charts.chart import (
    Area,
    Bars,
    Chart,
    Facet,
    Guide,
    Image,
    Layer,
    Line,
    Points,
    Span,
)
from metabodesk.core.numerics.arrays import Floats


def fitted_facets(chart: Chart) -> list[Facet]:
    """The facets as they are drawn: every axis has limits, and a shared one is titled once."""
    fitted = []
    for index, facet in enumerate(chart.facets):
        if chart.share_x and index + chart.columns < len(chart.facets):  # another lies below it
            layers = (replace(a, label="") if isinstance(a, Span) else a for a in facet.layers)
            facet = replace(facet, x=replace(facet.x, label="", ticks=()), layers=tuple(layers))
        x = replace(facet.x, limits=_limits(chart.facets if chart.share_x else [facet], "x"))
        y = replace(facet.y, limits=_limits(chart.facets if chart.share_y else [facet], "y"))
        if chart.share_y and index % chart.columns:
            y = replace(y, label="")
        fitted.append(replace(facet, x=x, y=y))
    return fitted


def _limits(facets: Sequence[Facet], side: Literal["x", "y"]) -> tuple[float, float]:
    """The range that shows all of these facets, with a margin except beside images."""
    fixed = getattr(facets[0], side).limits
    if fixed and -np.inf < fixed[0] < fixed[1] < np.inf:
        return float(fixed[0]), float(fixed[1])
    layers = [layer for facet in facets for layer in facet.layers]
    values = np.concatenate([[], *(part for layer in layers for part in _extent(layer, side))])
    if not len(values := values[np.isfinite(values)]):
        return 0.0, 1.0
    low, high = float(values.min()), float(values.max())
    if low < high and any(isinstance(layer, Image) for layer in layers):
        return low, high
    margin = (0.03 if side == "x" else 0.08) * (high - low)
    if margin <= 1e-10 * abs(high):
        margin = 0.5 + 1e-3 * abs(high)
    if side == "y" and any(isinstance(layer, Span) and layer.label for layer in layers):
        before, after = (1, 3.5) if facets[0].y.inverted else (3.5, 1)
        return low - before * margin, high + after * margin  # the labels go below the marks
    stands_on_zero = low == 0 < high and any(isinstance(layer, Bars) for layer in layers)
    return low - margin * (not stands_on_zero), high + margin


def _extent(layer: Layer, side: str) -> list[Floats]:
    match layer:
        case Points() | Line() | Area():
            return [getattr(layer, side)]
        case Bars():
            return [getattr(layer, f"{side}0"), getattr(layer, f"{side}1")]
        case Image():
            return [np.array([0, layer.values.shape[side == "x"]]) - 0.5]
        case Guide() if layer.axis == side:
            return [np.array([layer.value])]
    return []
