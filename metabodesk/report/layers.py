"""Draws each kind of layer on Matplotlib axes. A chart's sizes are screen pixels."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap, Normalize, to_rgba
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from metabodesk.charts.chart import Area, Bars, Facet, Guide, Image, Layer, Line, Points, Span
from metabodesk.charts.layout.area import Box, PlotArea
from metabodesk.charts.layout.labels import BACKING_OPACITY, place_labels
from metabodesk.charts.layout.text import Font
from metabodesk.charts.palette import resolve

SMALL = 7  # points, for text within a plot
_POINTS_PER_PIXEL = 0.62  # under a screen's 0.75, since a figure is smaller than a panel
_MOST_VECTOR_MARKS = 20_000  # more than this makes an SVG or PDF that editors choke on
_MARKERS = {"circle": "o", "diamond": "D", "square": "s", "triangle": "^", "cross": "X"} | {
    "wedge": "v",
    "star": "*",
    "plus": "P",
}
_MARKER_SIZES = {
    "diamond": 0.8,
    "square": 0.9,
    "cross": 1.25,
    "triangle": 1.1,
    "wedge": 1.1,
    "star": 1.6,
    "plus": 1.2,
}
_DASHES = (0, (4, 3))
_BACKING = {"facecolor": resolve("paper"), "alpha": BACKING_OPACITY, "linewidth": 0, "pad": 0.3}


def draw_layer(axes: Axes, layer: Layer, depth: float) -> None:
    """Text is left to `draw_labels`."""
    match layer:
        case Points():
            crowded = len(layer.x) > _MOST_VECTOR_MARKS
            axes.plot(layer.x, layer.y, zorder=depth, rasterized=crowded, **_point_style(layer))
        case Line():
            axes.plot(layer.x, layer.y, zorder=depth, **_line_style(layer))
        case Area():
            axes.fill(layer.x, layer.y, zorder=depth, **_fill_style(layer))
        case Bars():
            _draw_bars(axes, layer, depth)
        case Image():
            _draw_image(axes, layer, depth)
        case Span(shaded=True):
            axes.axvspan(layer.start, layer.end, color=resolve("shade"), linewidth=0, zorder=0)
        case Guide() if np.isfinite(layer.value):
            rule = axes.axvline if layer.axis == "x" else axes.axhline
            rule(layer.value, color=resolve(layer.colour), lw=0.7, ls=_DASHES, zorder=depth)


def draw_labels(axes: Axes, facet: Facet, font: Font) -> None:
    """Only once the axes have their final size."""
    width, height = size_in_points(axes)
    area = PlotArea(Box(0, 0, width, height), facet.x.ends, facet.y.ends)
    for text, box, colour, backed in place_labels(facet.layers, area, font):
        x, y = (box.left + box.width / 2) / width, 1 - (box.top + box.height / 2) / height
        drawn = axes.text(x, y, text, transform=axes.transAxes, ha="center", va="center_baseline")
        drawn.set(size=SMALL, color=resolve(colour), zorder=100, bbox=_BACKING if backed else None)


def size_in_points(axes: Axes) -> tuple[float, float]:
    return 72 * axes.bbox.width / axes.figure.dpi, 72 * axes.bbox.height / axes.figure.dpi


def legend_key(layer: Points | Line | Area | Bars) -> Artist:
    if isinstance(layer, Points):
        return Line2D([], [], **_point_style(layer, size=7))
    if isinstance(layer, Line):
        return Line2D([], [], **_line_style(layer))
    return Patch(**_fill_style(layer))


def colour_scale(image: Image) -> ScalarMappable:
    stops = [resolve(colour) for colour in image.colours]
    colours = LinearSegmentedColormap.from_list("", stops * 2 if len(stops) == 1 else stops)
    return ScalarMappable(Normalize(image.low, image.high), colours)


def _point_style(points: Points, size: float | None = None) -> dict[str, Any]:
    size = (size or points.size) * _POINTS_PER_PIXEL * _MARKER_SIZES.get(points.shape, 1)
    return {
        "linestyle": "none",
        "marker": _MARKERS[points.shape],
        "markersize": size,
        "markeredgewidth": 0,
        "color": resolve(points.colour),
        "alpha": points.opacity,
    }


def _line_style(line: Line) -> dict[str, Any]:
    return {
        "color": resolve(line.colour),
        "linewidth": line.width * _POINTS_PER_PIXEL,
        "linestyle": _DASHES if line.dashed else "solid",
        "alpha": line.opacity,
        "solid_capstyle": "butt",
    }


def _fill_style(layer: Area | Bars) -> dict[str, Any]:
    colour = resolve(layer.colour)
    # A pale box needs an outline; hundreds of them would merge into a block.
    outlined = isinstance(layer, Bars) and layer.opacity < 0.4 and len(layer.x0) <= 60
    return {
        "facecolor": to_rgba(colour, layer.opacity),
        "edgecolor": colour,
        "linewidth": 0.5 if outlined else 0,
    }


def _draw_bars(axes: Axes, bars: Bars, depth: float) -> None:
    x0, x1, y0, y1 = np.broadcast_arrays(bars.x0, bars.x1, bars.y0, bars.y1)
    corners = np.stack([x0, y0, x1, y0, x1, y1, x0, y1], axis=1).reshape(-1, 4, 2)
    corners = corners[np.isfinite(corners).all(axis=(1, 2))]
    axes.add_collection(PolyCollection(corners, zorder=depth, **_fill_style(bars)))


def _draw_image(axes: Axes, image: Image, depth: float) -> None:
    rows, columns = image.values.shape
    if not image.values.size:
        return
    scale = colour_scale(image)
    axes.imshow(
        _pooled(_pooled(image.values).T).T,
        cmap=scale.get_cmap(),
        vmin=image.low,
        vmax=image.high,
        origin="lower",
        aspect="auto",
        interpolation="nearest" if max(rows, columns) <= 400 else "antialiased",
        zorder=depth,
        extent=(-0.5, columns - 0.5, -0.5, rows - 0.5),
    )


def _pooled(values: Any, most: int = 2000) -> Any:
    """Means of neighbouring rows, where there are more rows than a figure has pixels."""
    if len(values) <= most:
        return values
    starts, known = np.arange(most) * len(values) // most, ~np.isnan(values)
    sums = np.add.reduceat(np.where(known, values, 0), starts, dtype=float)
    counts = np.add.reduceat(known, starts, dtype=np.int32)
    return np.divide(sums, counts, out=np.full_like(sums, np.nan), where=counts > 0)
