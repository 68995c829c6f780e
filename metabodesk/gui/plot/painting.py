"""Paints a Chart's layers, in pixels."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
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
    QGuiApplication,
    QImage,
    QPainter,
    QPen,
    QPixmap,
    QTransform,
)

from metabodesk.charts.chart import Area, Bars, Image, Labels, Layer, Line, Points, Span
from metabodesk.gui.widgets.theme import colour

_SYMBOLS = {"circle": "o", "diamond": "d", "square": "s", "triangle": "t1", "cross": "x"}
_ENLARGED = {"diamond": 1.45, "cross": 1.5, "triangle": 1.2}  # to look as big as a circle
_CROWD = 2000
_MOST_HIDDEN = 3  # marks that a label may cover
_FAR = 1e6  # pixels; Qt's rasteriser gives up on coordinates much beyond this


class Rings(Points):
    """Points drawn as outlines, to highlight others."""


@dataclass(frozen=True)
class PlotArea:
    """A plotting area on screen, and the way from data to its pixels."""

    box: QRectF
    transform: QTransform

    def place(self, x: Any, y: Any) -> Any:
        to = self.transform
        return np.clip(x * to.m11() + to.dx(), -_FAR, _FAR), np.clip(
            y * to.m22() + to.dy(), -_FAR, _FAR
        )


def pen(name: str, width: float = 1, *, dashed: bool = False, opacity: float = 1) -> QPen:
    style = Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine
    # A cosmetic pen ignores zoom, and so counts the screen's own pixels.
    ratio = QGuiApplication.primaryScreen().devicePixelRatio()
    made = QPen(colour(name, opacity), width * ratio, style)
    made.setCosmetic(True)
    return made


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


def paint_layer(
    painter: QPainter, layer: Layer, frame: PlotArea, others: Sequence[Layer] = ()
) -> None:
    """Any layer but a Guide, which can be dragged and so is an item of its own."""
    match layer:
        case Points():
            _points(painter, layer, frame)
        case Line():
            _line(painter, layer, frame)
        case Area():
            outline = pg.arrayToQPath(*frame.place(layer.x, layer.y), "finite")
            painter.fillPath(outline, colour(layer.colour, layer.opacity))
        case Bars():
            _bars(painter, layer, frame)
        case Image():
            _image(painter, layer, frame)
        case Labels():
            _labels(painter, layer, frame, others)
        case Span():
            _span(painter, layer, frame)


def _primitives(kind: type, *columns: Any) -> Any:
    """Qt objects filled from arrays, without a Python loop."""
    made = PrimitiveArray(kind, len(columns))
    made.resize(len(columns[0]))
    for index, values in enumerate(columns):
        made.ndarray()[:, index] = values
    return made


def _points(painter: QPainter, points: Points, frame: PlotArea) -> None:
    x, y = frame.place(points.x, points.y)
    box = frame.box
    inside = (x > box.left()) & (x < box.right()) & (y > box.top()) & (y < box.bottom())
    x, y = x[inside], y[inside]
    if len(x) > _CROWD:  # marks that all but coincide look like one
        near = points.size / 2.5
        distinct = np.unique((x // near) * 8192 + y // near, return_index=True)[1]
        x, y = x[distinct], y[distinct]
    if len(x):
        ratio = painter.device().devicePixelRatioF()
        stamp = sprite(points, ratio)
        source = (0, 0, stamp.width(), stamp.height(), 1 / ratio, 1 / ratio, 0, 1)
        fragments = _primitives(QPainter.PixmapFragment, x, y, *source)
        painter.drawPixmapFragments(*fragments.drawargs(), stamp)  # type: ignore[call-arg]


def _line(painter: QPainter, line: Line, frame: PlotArea) -> None:
    x, y = frame.place(np.asarray(line.x, float), np.asarray(line.y, float))
    painter.setPen(pen(line.colour, line.width, dashed=line.dashed, opacity=line.opacity))
    painter.setBrush(Qt.BrushStyle.NoBrush)
    whole = np.isfinite(x[:-1] + x[1:] + y[:-1] + y[1:])
    if not whole.any():
        return
    if line.dashed or len(x) < 300:
        painter.drawPath(pg.arrayToQPath(x, y, "finite"))
    else:  # stroking one long path takes time that grows faster than its length
        strokes = _primitives(QLineF, *(ends[whole] for ends in (x[:-1], y[:-1], x[1:], y[1:])))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, len(x) < 2 * _CROWD)
        painter.drawLines(*strokes.drawargs())
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)


def _bars(painter: QPainter, bars: Bars, frame: PlotArea) -> None:
    """Each is at least a pixel wide and high, so that none vanishes."""
    corners = np.array([frame.place(bars.x0, bars.y0), frame.place(bars.x1, bars.y1)])
    start, size = corners.min(0), np.abs(corners[1] - corners[0])
    if (shown := (size > 0).all(0)).any():
        size[0] -= size[0] > 5  # a seam between neighbours
        boxes = _primitives(QRectF, *start[:, shown], *size[:, shown].clip(1))
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(colour(bars.colour, bars.opacity))
        painter.drawRects(*boxes.drawargs())


def _image(painter: QPainter, image: Image, frame: PlotArea) -> None:
    """Only the cells under the frame's pixels are looked up, however large the matrix."""
    box, ratio = frame.box, painter.device().devicePixelRatioF()
    to_data = frame.transform.inverted()[0]
    across, down = (
        start + (np.arange(round(length * ratio)) + 0.5) / ratio
        for start, length in ((box.left(), box.width()), (box.top(), box.height()))
    )
    x, y = PlotArea(box, to_data).place(across, down)
    rows, columns = np.rint(y - image.top).astype(int), np.rint(x - image.left).astype(int)
    on_y = (rows >= 0) & (rows < image.values.shape[0])
    on_x = (columns >= 0) & (columns < image.values.shape[1])
    if not (on_x.any() and on_y.any()):
        return
    share = (image.values[np.ix_(rows[on_y], columns[on_x])] - image.low) / (
        image.high - image.low or 1
    )
    steps = np.nan_to_num(share.clip(0, 1) * 254, nan=255).astype(np.uint8, order="C")
    ramp = pg.ColorMap(None, [colour(stop) for stop in image.colours]).getLookupTable(
        nPts=255, alpha=False
    )
    picture = QImage(
        steps.data, steps.shape[1], len(steps), steps.shape[1], QImage.Format.Format_Indexed8
    )
    picture.setColorTable([*(QColor(*rgb).rgba() for rgb in ramp.tolist()), 0])
    picture.setDevicePixelRatio(ratio)
    painter.drawImage(QPointF(across[on_x][0] - 0.5 / ratio, down[on_y][0] - 0.5 / ratio), picture)


def _labels(painter: QPainter, labels: Labels, frame: PlotArea, others: Sequence[Layer]) -> None:
    """Each goes to the side of its point where it hides the fewest marks, or is left out."""
    metrics = painter.fontMetrics()
    painter.setPen(colour(labels.colour))
    marks = [frame.place(other.x, other.y) for other in others if isinstance(other, Points)]
    xs, ys = np.hstack([np.empty((2, 0)), *marks])
    taken: list[QRectF] = []

    def hidden_by(box: QRectF) -> int:
        level = (ys > box.top()) & (ys < box.bottom())
        return int(np.count_nonzero(level & (xs > box.left() - 2) & (xs < box.right() + 2)))

    for x, y, whole in zip(*frame.place(labels.x, labels.y), labels.texts, strict=True):
        text = metrics.elidedText(whole, Qt.TextElideMode.ElideRight, 170)
        width, height = metrics.horizontalAdvance(text) + 2, metrics.height() - 2
        sides = [(-width / 2, -height / 2)]
        if not labels.centred:
            sides = [(7.0, -height / 2), (-width - 7.0, -height / 2)]
            sides += [(-width / 2, -height - 4), (-width / 2, 4)]
        boxes = (QRectF(x + right, y + down, width, height) for right, down in sides)
        free = [b for b in boxes if frame.box.contains(b) and not any(map(b.intersects, taken))]
        if free and frame.box.contains(x, y):
            box = min(free, key=hidden_by)
            if not labels.centred and (hidden := hidden_by(box)):
                if hidden > _MOST_HIDDEN and taken:
                    continue
                painter.fillRect(box, colour("paper", 0.55))
            painter.drawText(box, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextDontClip, text)
            taken.append(box)


def _span(painter: QPainter, span: Span, frame: PlotArea) -> None:
    left, right = frame.place(span.start, 0)[0], frame.place(span.end, 0)[0]
    box = QRectF(left, frame.box.top(), right - left, frame.box.height()).intersected(frame.box)
    if span.shaded:
        painter.fillRect(box, colour("shade"))
    if painter.fontMetrics().horizontalAdvance(span.label) + 6 < box.width():
        painter.setPen(colour("muted"))
        corner = Qt.AlignmentFlag.AlignBottom | Qt.AlignmentFlag.AlignLeft
        painter.drawText(box.adjusted(3, 0, 0, 0), corner, span.label)
