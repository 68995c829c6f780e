"""Paints a Chart's layers, in pixels."""

from functools import lru_cache
from typing import Any

import numpy as np
import pyqtgraph as pg
from pyqtgraph.graphicsItems.ScatterPlotItem import renderSymbol
from pyqtgraph.Qt.internals import PrimitiveArray
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import (
    QBrush,
    QColor,
    QFont,
    QFontInfo,
    QFontMetrics,
    QGuiApplication,
    QImage,
    QPainter,
    QPen,
    QPixmap,
)

from metabodesk.charts.chart import Area, Bars, Image, Layer, Line, Points, Span
from metabodesk.charts.layout.area import Box, PlotArea
from metabodesk.charts.layout.labels import BACKING_OPACITY, PlacedLabel
from metabodesk.charts.layout.text import Font
from metabodesk.gui.widgets.theme import colour

_SYMBOLS = {"circle": "o", "diamond": "d", "square": "s", "triangle": "t1", "cross": "x"}
_SYMBOLS |= {"wedge": "t", "star": "star", "plus": "+"}
# To look as big as a circle.
_ENLARGED = {"diamond": 1.45, "cross": 1.5, "triangle": 1.2, "wedge": 1.2, "star": 1.6, "plus": 1.4}
_MANY = 2000


class Rings(Points):
    """Points drawn as outlines, to highlight others."""


def pen(name: str, width: float = 1, *, dashed: bool = False, opacity: float = 1) -> QPen:
    style = Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine
    # A cosmetic pen ignores zoom, and so counts the screen's own pixels.
    ratio = QGuiApplication.primaryScreen().devicePixelRatio()
    made = QPen(colour(name, opacity), width * ratio, style)
    made.setCosmetic(True)
    return made


def measured(font: QFont) -> Font:
    metrics = QFontMetrics(font)
    # Arial's own lines are so low that the names of neighbouring rows would touch.
    height = max(metrics.height(), round(1.2 * QFontInfo(font).pixelSize()))
    return Font(metrics.horizontalAdvance, height)


def as_box(rect: QRectF) -> Box:
    return Box(rect.left(), rect.top(), rect.width(), rect.height())


def sprite(points: Points, ratio: float) -> QPixmap:
    ink = colour(points.colour, points.opacity).rgba()
    return QPixmap.fromImage(
        _symbol(points.shape, points.size, ink, ratio, isinstance(points, Rings))
    )


@lru_cache(maxsize=512)
def _symbol(shape: str, size: float, rgba: int, ratio: float, hollow: bool) -> QImage:
    ink, size = QColor.fromRgba(rgba), size * _ENLARGED.get(shape, 1)
    outline = pg.mkPen(ink, width=1.6) if hollow else QPen(Qt.PenStyle.NoPen)
    image: QImage = renderSymbol(
        _SYMBOLS[shape], size, outline, QBrush() if hollow else QBrush(ink), dpr=ratio
    )
    return image


def paint_layer(painter: QPainter, layer: Layer, area: PlotArea) -> None:
    """Labels are placed and painted apart, and a Guide can be dragged and so is an item."""
    match layer:
        case Points():
            _points(painter, layer, area)
        case Line():
            _line(painter, layer, area)
        case Area():
            outline = pg.arrayToQPath(*area.place(layer.x, layer.y), "finite")
            painter.fillPath(outline, colour(layer.colour, layer.opacity))
        case Bars():
            _bars(painter, layer, area)
        case Image():
            _image(painter, layer, area)
        case Span(shaded=True):
            left, right = area.place(np.array([layer.start, layer.end]), 0)[0]
            box = QRectF(left, area.box.top, right - left, area.box.height)
            painter.fillRect(box.intersected(QRectF(*area.box)), colour("shade"))


def _primitives(kind: type, *columns: Any) -> Any:
    """Qt objects filled from arrays, without a Python loop."""
    made = PrimitiveArray(kind, len(columns))
    made.resize(len(columns[0]))
    for index, values in enumerate(columns):
        made.ndarray()[:, index] = values
    return made


def _points(painter: QPainter, points: Points, area: PlotArea) -> None:
    x, y = area.place(points.x, points.y)
    inside = area.box.holds(x, y)
    x, y = x[inside], y[inside]
    if len(x) > _MANY:  # marks that almost coincide look like one
        near = points.size / 2.5
        distinct = np.unique((x // near) * 8192 + y // near, return_index=True)[1]
        x, y = x[distinct], y[distinct]
    if len(x):
        ratio = painter.device().devicePixelRatioF()
        stamp = sprite(points, ratio)
        source = (0, 0, stamp.width(), stamp.height(), 1 / ratio, 1 / ratio, 0, 1)
        fragments = _primitives(QPainter.PixmapFragment, x, y, *source)
        painter.drawPixmapFragments(*fragments.drawargs(), stamp)  # type: ignore[call-arg]


def _line(painter: QPainter, line: Line, area: PlotArea) -> None:
    x, y = area.place(np.asarray(line.x, float), np.asarray(line.y, float))
    painter.setPen(pen(line.colour, line.width, dashed=line.dashed, opacity=line.opacity))
    painter.setBrush(Qt.BrushStyle.NoBrush)
    whole = np.isfinite(x[:-1] + x[1:] + y[:-1] + y[1:])
    if not whole.any():
        return
    if line.dashed or len(x) < 300:
        painter.drawPath(pg.arrayToQPath(x, y, "finite"))
    else:  # stroking one long path takes time that grows faster than its length
        strokes = _primitives(QLineF, *(ends[whole] for ends in (x[:-1], y[:-1], x[1:], y[1:])))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, len(x) < 2 * _MANY)
        painter.drawLines(*strokes.drawargs())
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)


def _bars(painter: QPainter, bars: Bars, area: PlotArea) -> None:
    """Each is at least a pixel wide and high, so that none vanishes."""
    corners = np.array([area.place(bars.x0, bars.y0), area.place(bars.x1, bars.y1)])
    start, size = corners.min(0), np.abs(corners[1] - corners[0])
    if (shown := (size > 0).all(0)).any():
        size[0] -= size[0] > 5  # a seam between neighbours
        boxes = _primitives(QRectF, *start[:, shown], *size[:, shown].clip(1))
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(colour(bars.colour, bars.opacity))
        painter.drawRects(*boxes.drawargs())


def _image(painter: QPainter, image: Image, area: PlotArea) -> None:
    """Only the cells under the plot's pixels are looked up, however large the matrix."""
    box, ratio = area.box, painter.device().devicePixelRatioF()
    across, down = ((np.arange(round(size * ratio)) + 0.5) / ratio for size in box[2:])
    x, y = np.interp(across, (0, box.width), area.x), np.interp(down, (0, box.height), area.y[::-1])
    rows, columns = np.rint(y), np.rint(x)
    on_y = (rows >= 0) & (rows < image.values.shape[0])
    on_x = (columns >= 0) & (columns < image.values.shape[1])
    if not (on_x.any() and on_y.any()):
        return
    cells = image.values[np.ix_(rows[on_y].astype(int), columns[on_x].astype(int))]
    share = (cells - image.low) / (image.high - image.low or 1)
    steps = np.nan_to_num(share.clip(0, 1) * 254, nan=255).astype(np.uint8, order="C")
    stops = [colour(stop) for stop in image.colours]
    ramp = pg.ColorMap(None, stops).getLookupTable(nPts=255, alpha=False)
    height, width = steps.shape
    picture = QImage(steps.data, width, height, width, QImage.Format.Format_Indexed8)
    picture.setColorTable([*(QColor(*rgb).rgba() for rgb in ramp.tolist()), 0])
    picture.setDevicePixelRatio(ratio)
    corner = QPointF(box.left + on_x.argmax() / ratio, box.top + on_y.argmax() / ratio)
    painter.drawImage(corner, picture)


def text_box(box: Box) -> QRectF:
    """A line has more empty room above its letters than below, so they would hang out of it."""
    return QRectF(*box).translated(0, -0.1 * box.height)


def paint_label(painter: QPainter, label: PlacedLabel) -> None:
    box = QRectF(*label.box)
    if label.leader:
        painter.setPen(pen("muted"))
        painter.drawLine(QLineF(*label.leader))
    if label.backed:
        painter.fillRect(box, colour("paper", BACKING_OPACITY))
    painter.setPen(colour(label.colour))
    flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextDontClip
    painter.drawText(text_box(label.box), flags, label.text)
