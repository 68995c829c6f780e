"""Draws a page, and each kind of layer, with Matplotlib. A chart's sizes are screen pixels."""

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import LinearSegmentedColormap, Normalize, to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.transforms import Affine2D, Transform

from metabodesk.charts.chart import Area, Bars, Guide, Image, Layer, Line, Points, Span
from metabodesk.charts.layout.area import Box, Stroke
from metabodesk.charts.layout.labels import BACKING_OPACITY
from metabodesk.charts.layout.page import Page
from metabodesk.charts.layout.text import Text
from metabodesk.charts.palette import resolve
from metabodesk.report.typefaces import families_for

_TO_BASELINE = 0.3  # from the middle of a line, in font sizes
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
_BACKING: dict[str, Any] = {"facecolor": resolve("paper"), "alpha": BACKING_OPACITY, "linewidth": 0}


def draw_page(figure: Figure, page: Page) -> None:
    """The figure must have the page's size."""
    place = Affine2D().scale(1 / page.width, -1 / page.height).translate(0, 1) + figure.transFigure
    above: list[Artist] = []
    for part in page.parts:
        for plot in part.plots:
            axes, layers = _add_axes(figure, page, plot.area.box), plot.facet.back_to_front()
            for depth, layer in enumerate(layers):
                _draw_layer(axes, layer, 1 + depth / len(layers))
            axes.set(xlim=plot.area.x, ylim=plot.area.y)
            above.append(_strokes(list(plot.frame()), 0.6))
        for mark, box in part.keys.swatches:
            if isinstance(mark, Image):
                ramp = replace(mark, values=np.linspace(mark.low, mark.high, 256)[:, None])
                _draw_image(_add_axes(figure, page, box), ramp, 1)
            else:
                above.append(_swatch(mark, box))
        for text in part.texts:
            _write(figure, place, text)
        above.append(_strokes([label.leader for label in part.labels if label.leader], 0.5))
        for label in part.labels:
            left, top, width, height = label.box
            if label.backed:
                above.append(Rectangle((left, top), width, height, **_BACKING))
            text = Text(label.text, left + width / 2, top + height / 2, part.keys.font, "center")
            _write(figure, place, text, label.colour)
    for artist in above:
        artist.set(transform=place, zorder=2)
        figure.add_artist(artist)


def _draw_layer(axes: Axes, layer: Layer, depth: float) -> None:
    match layer:
        case Points():
            crowded = len(layer.x) > _MOST_VECTOR_MARKS
            axes.plot(layer.x, layer.y, zorder=depth, rasterized=crowded, **_point_style(layer))
        case Line():
            axes.plot(layer.x, layer.y, zorder=depth, **_line_style(layer))
        case Area():
            axes.fill(layer.x, layer.y, zorder=depth, **_fill_style(layer))
        case Bars() if layer.opacity:  # a clear one is only there to be clicked
            _draw_bars(axes, layer, depth)
        case Image():
            _draw_image(axes, layer, depth)
        case Span(shaded=True):
            axes.axvspan(layer.start, layer.end, color=resolve("shade"), linewidth=0, zorder=0)
        case Guide() if np.isfinite(layer.value):
            rule = axes.axvline if layer.axis == "x" else axes.axhline
            rule(layer.value, color=resolve(layer.colour), lw=0.7, ls=_DASHES, zorder=depth)


def _write(figure: Figure, place: Transform, text: Text, colour: str = "ink") -> None:
    font, turn = text.font, np.radians(text.angle)
    drop = _TO_BASELINE * font.size
    drawn = figure.text(text.x + drop * np.sin(turn), text.y + drop * np.cos(turn), text.text)
    drawn.set(transform=place, ha=text.align, rotation=text.angle, rotation_mode="anchor")
    drawn.set(family=families_for(text.text, font.families), color=resolve(colour))
    drawn.set(size=font.size, weight="bold" if font.bold else "normal")


def _add_axes(figure: Figure, page: Page, box: Box) -> Axes:
    """Only to scale and clip the marks: its frame and texts come from the layout."""
    left, width = box.left / page.width, box.width / page.width
    bottom, height = 1 - (box.top + box.height) / page.height, box.height / page.height
    axes = figure.add_axes((left, bottom, max(width, 1e-6), max(height, 1e-6)))
    axes.set_axis_off()
    return axes


def _swatch(mark: Points | Line | Area | Bars, box: Box) -> Artist:
    middle = box.top + box.height / 2
    if isinstance(mark, Points):
        size = box.height * 0.8 / _POINTS_PER_PIXEL
        return Line2D([box.left + box.width / 2], [middle], **_point_style(mark, size))
    if isinstance(mark, Line):
        return Line2D([box.left, box.left + box.width], [middle, middle], **_line_style(mark))
    return Rectangle(box[:2], box.width, box.height, **_fill_style(mark))


def _strokes(strokes: list[Stroke], width: float) -> Artist:
    ends = [[stroke[:2], stroke[2:]] for stroke in strokes]
    return LineCollection(ends, colors=resolve("muted"), linewidths=width, capstyle="projecting")


def _colour_scale(image: Image) -> ScalarMappable:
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
    scale = _colour_scale(image)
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
