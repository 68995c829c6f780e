"""The graphics items that draw a Chart's layers."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyqtgraph as pg
from pyqtgraph.graphicsItems.ScatterPlotItem import renderSymbol
from pyqtgraph.Qt.internals import PrimitiveArray
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QBrush, QPainter, QPen, QPixmap
from PySide6.QtWidgets import QGraphicsPathItem

from metabodesk.charts.chart import Area, Bars, Image, Labels, Layer, Line, Points, Span
from metabodesk.core.arrays import Floats
from metabodesk.gui.theme import colour

SYMBOLS = {"circle": "o", "diamond": "d", "square": "s", "triangle": "t1", "cross": "x"}
_ENLARGED = {"diamond": 1.45, "cross": 1.5, "triangle": 1.2}  # to look as big as a circle


def pen(name: str, width: float = 1, *, dashed: bool = False, opacity: float = 1) -> QPen:
    style = Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine
    made: QPen = pg.mkPen(colour(name, opacity), width=width, style=style)
    return made


def sprite(points: Points, ratio: float, *, ring: bool = False) -> QPixmap:
    outline = pen(points.colour, 1.6) if ring else QPen(Qt.PenStyle.NoPen)
    fill = QBrush() if ring else QBrush(colour(points.colour, points.opacity))
    size = points.size * _ENLARGED.get(points.shape, 1)
    return QPixmap.fromImage(renderSymbol(SYMBOLS[points.shape], size, outline, fill, dpr=ratio))


class PixelItem(pg.GraphicsObject):  # type: ignore[misc]
    """Covers the view, and paints in pixels what is placed in data coordinates."""

    def boundingRect(self) -> QRectF:
        return self.viewRect() or QRectF()

    def viewTransformChanged(self) -> None:
        super().viewTransformChanged()
        self.prepareGeometryChange()

    def paint(self, painter: QPainter, *_: object) -> None:
        to_pixels = painter.transform()
        painter.resetTransform()
        painter.setFont(self.getViewWidget().font())

        def place(x: Any, y: Any) -> Any:
            return x * to_pixels.m11() + to_pixels.dx(), y * to_pixels.m22() + to_pixels.dy()

        self.draw(painter, place, to_pixels.mapRect(self.boundingRect()))

    def draw(self, painter: QPainter, place: Any, frame: QRectF) -> None:
        raise NotImplementedError


class Marks(PixelItem):
    """Stamps one sprite. ScatterPlotItem styles each point in Python, which is far slower."""

    def __init__(self, points: Points, *, ring: bool = False) -> None:
        super().__init__()
        self.points, self._ring = points, ring
        self._fragments = PrimitiveArray(QPainter.PixmapFragment, 10)

    def draw(self, painter: QPainter, place: Any, frame: QRectF) -> None:
        x, y = place(self.points.x, self.points.y)
        inside = (x > frame.left()) & (x < frame.right()) & (y > frame.top()) & (y < frame.bottom())
        x, y = x[inside], y[inside]
        if len(x) > 2000:  # in a crowd, marks within two pixels of each other look like one
            distinct = np.unique((x // 2) * 8192 + y // 2, return_index=True)[1]
            x, y = x[distinct], y[distinct]
        ratio = painter.device().devicePixelRatioF()
        stamp = sprite(self.points, ratio, ring=self._ring)
        self._fragments.resize(len(x))
        rows = self._fragments.ndarray()
        rows[:, 0], rows[:, 1] = x, y
        rows[:, 2:] = 0, 0, stamp.width(), stamp.height(), 1 / ratio, 1 / ratio, 0, 1
        if len(x):
            painter.drawPixmapFragments(*self._fragments.drawargs(), stamp)  # type: ignore[call-arg]


class Texts(PixelItem):
    """Tries each side of a point for its label, and leaves out one that fits nowhere."""

    def __init__(self, labels: Labels) -> None:
        super().__init__()
        self._labels = labels

    def draw(self, painter: QPainter, place: Any, frame: QRectF) -> None:
        labels, metrics = self._labels, painter.fontMetrics()
        painter.setPen(colour(labels.colour))
        taken: list[QRectF] = []
        for x, y, whole in zip(*place(labels.x, labels.y), labels.texts, strict=True):
            if not frame.contains(x, y):
                continue
            text = metrics.elidedText(whole, Qt.TextElideMode.ElideRight, 170)
            width, height = metrics.horizontalAdvance(text) + 2, metrics.height() - 2
            sides = [(6.0, -height / 2), (-width - 6.0, -height / 2)]
            if x < frame.center().x():  # outwards first, where there are fewer points
                sides.reverse()
            sides += [(-width / 2, -height - 4), (-width / 2, 4)]
            for right, down in [(-width / 2, -height / 2)] if labels.centred else sides:
                box = QRectF(x + right, y + down, width, height)
                if frame.contains(box) and not any(box.intersects(other) for other in taken):
                    if not labels.centred:
                        painter.fillRect(box, colour("paper", 0.55))
                    painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)
                    taken.append(box)
                    break


class Band(PixelItem):
    def __init__(self, span: Span) -> None:
        super().__init__()
        self._span = span
        self.setZValue(-10)

    def draw(self, painter: QPainter, place: Any, frame: QRectF) -> None:
        span = self._span
        left, right = place(span.start, 0)[0], place(span.end, 0)[0]
        box = QRectF(left, frame.top(), right - left, frame.height()).intersected(frame)
        if span.shaded:
            painter.fillRect(box, colour("shade"))
        if painter.fontMetrics().horizontalAdvance(span.label) + 6 < box.width():
            painter.setPen(colour("muted"))
            corner = Qt.AlignmentFlag.AlignBottom | Qt.AlignmentFlag.AlignLeft
            painter.drawText(box.adjusted(3, 0, 0, 0), corner, span.label)


class Rectangles(PixelItem):
    """Bars, each at least a pixel wide and high so that none vanishes."""

    def __init__(self, bars: Bars) -> None:
        super().__init__()
        self._bars = bars
        self._boxes = PrimitiveArray(QRectF, 4)

    def draw(self, painter: QPainter, place: Any, frame: QRectF) -> None:
        bars = self._bars
        corners = np.array([place(bars.x0, bars.y0), place(bars.x1, bars.y1)]).clip(-1e5, 1e5)
        start, size = corners.min(0), np.abs(corners[1] - corners[0])
        shown = (size > 0).all(0)
        size[0] -= size[0] > 5  # a seam between neighbours
        self._boxes.resize(int(shown.sum()))
        self._boxes.ndarray()[:] = np.vstack([start, size.clip(1)]).T[shown]
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(colour(bars.colour, bars.opacity))
        if shown.any():
            painter.drawRects(*self._boxes.drawargs())


def _picture(image: Image) -> Any:
    stops = pg.ColorMap(None, [colour(stop) for stop in image.colours])
    levels = (image.low, image.high if image.high > image.low else image.low + 1)
    item = pg.ImageItem(axisOrder="row-major")
    item.setImage(np.asarray(image.values, np.float32), levels=levels, lut=stops.getLookupTable())
    item.setPos(image.left - 0.5, image.top - 0.5)
    return item


def _curve(line: Line) -> Any:
    x, y = (np.asarray(values, float) for values in (line.x, line.y))
    stroke = pen(line.colour, line.width, dashed=line.dashed, opacity=line.opacity)
    item = pg.PlotCurveItem(x, y, pen=stroke, connect="finite", antialias=len(x) < 3000)
    item.setSegmentedLineMode("on" if len(x) > 400 and not line.dashed else "off")
    return item


def polygon(x: Floats, y: Floats, outline: QPen, fill: QBrush) -> QGraphicsPathItem:
    item = QGraphicsPathItem(pg.arrayToQPath(np.asarray(x, float), np.asarray(y, float), "finite"))
    item.setPen(outline)
    item.setBrush(fill)
    return item


def item_for(layer: Layer) -> Any:
    """The item for any layer but a Guide."""
    match layer:
        case Points():
            return Marks(layer)
        case Line():
            return _curve(layer)
        case Area():
            fill = QBrush(colour(layer.colour, layer.opacity))
            return polygon(layer.x, layer.y, QPen(Qt.PenStyle.NoPen), fill)
        case Bars():
            return Rectangles(layer)
        case Image():
            return _picture(layer)
        case Labels():
            return Texts(layer)
        case Span():
            return Band(layer)
    raise TypeError(layer)
