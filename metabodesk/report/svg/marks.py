"""Each kind of layer as SVG. Qt cannot clip SVG, so marks are cut to the plot's box here."""

import re
from base64 import b64encode
from collections.abc import Iterable
from io import BytesIO
from typing import Any

import numpy as np

from metabodesk.charts.chart import Area, Bars, Guide, Image, Layer, Line, Mark, Points, Span
from metabodesk.charts.layout.area import Box, PlotArea, Stroke
from metabodesk.charts.palette import resolve
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints
from metabodesk.report.svg.text import paint

_POINTS_PER_PIXEL = 0.62
_FINE = 10  # paths are in whole tenths of a point, which keeps them short
_COATS = 6  # marks in one path do not darken each other, so a layer is painted as several
_MANY = 5000
_PIXELS_PER_POINT = 2.5
_PART_OF_A_PATH = re.compile(r".{1,40000}[^M]*")
_LONGEST_STROKE = 2000  # segments


def _star(radii: tuple[float, ...], corners: int, turn: float = 0) -> Floats:
    """Corners (x, y) around a centre, the first one straight up unless it is turned."""
    angles = np.radians(turn + 360 * np.arange(corners) / corners)
    outline: Floats = np.resize(radii, corners) * np.array([np.sin(angles), -np.cos(angles)])
    return outline.T


# In units of a circle's diameter, and about as heavy as that circle.
_OUTLINES = {
    "diamond": _star((0.6,), 4),
    "square": _star((0.63,), 4, 45),
    "triangle": _star((0.68,), 3),
    "wedge": _star((0.68,), 3, 180),
    "star": _star((0.8, 0.33), 10),
    "plus": _star((0.63, 0.63, 0.25), 12, -15),
    "cross": _star((0.7, 0.7, 0.25), 12, 30),
}


def layer_svg(layer: Layer, area: PlotArea) -> str:
    """Text is left to the caller."""
    left, top, width, height = area.box
    match layer:
        case Points():
            x, y = area.place(layer.x, layer.y)
            shown = visible_points(x, y, area.box)
            return _points(layer, x[shown], y[shown], layer.size)
        case Line():
            x, y = area.place(np.asarray(layer.x, float), np.asarray(layer.y, float))
            return _line(layer, *_cut(x, y, area.box))
        case Area():
            corners = held(area, layer.x, layer.y)
            outline = _path("L%d %d", *corners[:, np.isfinite(corners).all(0)])
            return _element("M" + outline[1:], _fill(layer)) if outline else ""
        case Bars():
            x0, x1, y0, y1 = np.broadcast_arrays(layer.x0, layer.x1, layer.y0, layer.y1)
            corners = np.vstack([held(area, x0, y0), held(area, x1, y1)])
            return _boxes(layer, *corners[:, (np.abs(corners[:2] - corners[2:]) > 0).all(0)])
        case Image() if layer.values.size:
            return _image(layer, area)
        case Span(shaded=True):
            start, end = held(area, np.array([layer.start, layer.end]), np.zeros(2))[0]
            return rectangle(Box(min(start, end), top, abs(end - start), height), "shade")
        case Guide():
            at = np.full(2, area.place(layer.value, layer.value)[layer.axis == "y"])
            across, down = left + np.array([0, width]), top + np.array([0, height])
            x, y = (at, down) if layer.axis == "x" else (across, at)
            return _line(Line(x, y, layer.colour, 1.1, dashed=True), *_cut(x, y, area.box))
    return ""


def swatch(mark: Mark, box: Box) -> str:
    """Its key in the legend."""
    left, top, right, bottom = np.array([*box[:2], *np.add(box[:2], box[2:])])[:, None]
    middle = (top + bottom) / 2
    match mark:
        case Image():
            return _shares(np.linspace(1, 0, 64)[:, None], mark.colours, box)
        case Points():
            return _points(mark, (left + right) / 2, middle, 7)
        case Line():
            return _line(mark, left, middle, right, middle)
    return _boxes(mark, left, top, right, bottom)


def rules(strokes: Iterable[Stroke]) -> str:
    """Axes, ticks and leader lines."""
    ends = np.reshape(list(strokes), (-1, 4)).T
    return _element(_path("M%d %dL%d %d", *ends), _stroke("muted", 0.6, 1))


def visible_points(x: Floats, y: Floats, box: Box) -> Ints:
    """Of very many, only one of those that lie within a point of each other."""
    inside = np.flatnonzero(box.holds(x, y, 0.01))
    if len(inside) <= _MANY:
        return inside
    return inside[np.unique(x[inside] // 1 * 4096 + y[inside] // 1, return_index=True)[1]]


def held(area: PlotArea, x: Any, y: Any) -> Floats:
    """(2, places): where these values lie, or the nearest place on the plot's edge."""
    (left, top, width, height), (across, down) = area.box, area.place(x, y)
    return np.array([across.clip(left, left + width), down.clip(top, top + height)])


def _points(points: Points, x: Floats, y: Floats, size: float) -> str:
    size *= _POINTS_PER_PIXEL
    if points.shape == "circle":  # a stroke of almost no length, with round ends
        stamp = "M%d %dh1"
        style = _stroke(points.colour, size, points.opacity) + ' stroke-linecap="round"'
    else:
        corners = np.rint(_FINE * size * _OUTLINES[points.shape]).astype(int)
        first, *steps = (f"{dx} {dy}" for dx, dy in np.diff(corners, axis=0, prepend=0))
        stamp, style = f"M%d %dm{first}l{' '.join(steps)}z", _fill(points)
    coats = range(min(_COATS, len(x)))
    return "".join(_element(_path(stamp, x[n::_COATS], y[n::_COATS]), style) for n in coats)


def _line(line: Line, x0: Floats, y0: Floats, x1: Floats, y1: Floats) -> str:
    """From its segments. Those that meet are joined, so that dashes run on."""
    start, end = (np.rint(_FINE * np.array(place)).astype(int).T for place in ((x0, y0), (x1, y1)))
    has_length = (start != end).any(1)  # of others, Qt makes a faulty PDF
    start, end = start[has_length], end[has_length]
    joined = np.append(False, (start[1:] == end[:-1]).all(1))[: len(start)]
    joined[::_LONGEST_STROKE] = False
    parts = zip(joined.tolist(), start.tolist(), end.tolist(), strict=True)
    path = "".join(f"L{x} {y}" if on else f"M{a} {b}L{x} {y}" for on, (a, b), (x, y) in parts)
    style = _stroke(line.colour, line.width * _POINTS_PER_PIXEL, line.opacity)
    return _element(path, style + ' stroke-dasharray="30 22"' * line.dashed)


def _boxes(layer: Bars | Area, x0: Floats, y0: Floats, x1: Floats, y1: Floats) -> str:
    """Each is wide and high enough to be seen."""
    left, top = np.minimum(x0, x1), np.minimum(y0, y1)
    width, height = np.abs(x1 - x0).clip(0.3), np.abs(y1 - y0).clip(0.3)
    # A pale box needs an outline; hundreds of them would merge into a block.
    is_outlined = isinstance(layer, Bars) and layer.opacity < 0.4 and len(x0) <= 60
    outline = f' stroke="{paint(layer.colour)}" stroke-width="5"' * is_outlined
    path = _path("M%d %dH%dv%dH%dz", left, top, left + width, height, left)
    return _element(path, _fill(layer) + outline)


def rectangle(box: Box, colour: str, opacity: float = 1) -> str:
    return f'<rect {_placed(box)} fill="{paint(colour)}" fill-opacity="{opacity:g}"/>'


def _shares(shares: Floats, colours: tuple[str, ...], box: Box) -> str:
    """A picture whose pixels, top row first, lie so far along these colours. NaN is clear."""
    from PIL import Image as Picture
    from PIL.ImageColor import getrgb

    stops = np.array([getrgb(resolve(colour))[:3] for colour in colours])
    along, places = np.linspace(0, 1, 255), np.linspace(0, 1, len(stops))
    ramp = np.column_stack([np.interp(along, places, part) for part in stops.T])
    steps = np.nan_to_num(np.rint(254 * shares.clip(0, 1)), nan=255).astype(np.uint8)
    picture = Picture.fromarray(steps)
    picture.putpalette(np.rint(ramp).astype(np.uint8).tobytes() + b"\xff" * 3)
    picture.save(file := BytesIO(), "png", transparency=255, compress_level=3)
    source = f"data:image/png;base64,{b64encode(file.getvalue()).decode()}"
    return f'<image {_placed(box)} preserveAspectRatio="none" xlink:href="{source}"/>'


def _image(image: Image, area: PlotArea) -> str:
    rows, columns = image.values.shape
    across, down = np.sort(held(area, np.array([0, columns]) - 0.5, np.array([0, rows]) - 0.5))
    box = Box(across[0], down[0], np.ptp(across), np.ptp(down))
    left, top, width, height = area.box
    x = np.interp(_pixel_edges(box.left, box.width), (left, left + width), area.x)
    y = np.interp(_pixel_edges(box.top, box.height), (top, top + height), area.y[::-1])
    cells = _under_pixels(_under_pixels(image.values, y).T, x).T
    return _shares((cells - image.low) / (image.high - image.low or 1), image.colours, box)


def _pixel_edges(start: float, length: float) -> Floats:
    return np.linspace(start, start + length, max(round(_PIXELS_PER_POINT * length), 1) + 1)


def _under_pixels(values: Floats, edges: Floats) -> Floats:
    """For each pixel, the row that it shows or the mean of the rows that it covers."""
    if edges[0] > edges[-1]:
        return _under_pixels(values, edges[::-1])[::-1]
    starts = np.rint(edges[:-1]).clip(0, len(values) - 1).astype(int)
    if edges[1] - edges[0] <= 1:
        return values.take(starts, axis=0)
    values = values[: round(edges[-1]) + 1]
    known = ~np.isnan(values)
    sums = np.add.reduceat(np.where(known, values, 0), starts, dtype=float)
    return nanstats.ratio(sums, np.add.reduceat(known, starts, dtype=np.int32))


def _cut(x: Floats, y: Floats, box: Box) -> tuple[Floats, ...]:
    """x0, y0, x1 and y1 of the parts of a line's segments that lie in the box (Liang-Barsky)."""
    start, step = np.array([x[:-1], y[:-1]]), np.diff([x, y])
    low = np.array([[box.left], [box.top]]) - 0.01
    high = low + np.array([[box.width], [box.height]]) + 0.02
    with np.errstate(all="ignore"):
        at_edges = np.array([(low - start) / step, (high - start) / step])
        enters, leaves = at_edges.min(0).max(0).clip(0), at_edges.max(0).min(0).clip(None, 1)
    start, step, enters, leaves = (a[..., enters <= leaves] for a in (start, step, enters, leaves))
    return *(start + enters * step), *(start + leaves * step)


def _path(pattern: str, *columns: Floats) -> str:
    numbers = np.rint(_FINE * np.column_stack(columns)).astype(int)
    return pattern * len(numbers) % tuple(numbers.ravel().tolist())


def _element(path: str, style: str) -> str:
    """In parts, since Qt drops what follows a path's first 32,767 corners."""
    parts = _PART_OF_A_PATH.findall(path)
    return "".join(f'<path transform="scale({1 / _FINE})" {style} d="{part}"/>' for part in parts)


def _placed(box: Box) -> str:
    return 'x="{:.2f}" y="{:.2f}" width="{:.2f}" height="{:.2f}"'.format(*box)


def _fill(layer: Points | Area | Bars) -> str:
    return f'fill="{paint(layer.colour)}" fill-opacity="{layer.opacity:g}"'


def _stroke(colour: str, width: float, opacity: float) -> str:
    return (
        f'fill="none" stroke="{paint(colour)}" stroke-width="{_FINE * width:.1f}" '
        f'stroke-opacity="{opacity:g}" stroke-linejoin="round"'
    )
