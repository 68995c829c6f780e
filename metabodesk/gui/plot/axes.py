"""Axes and titles that thin out or shorten their text rather than let it overlap."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QFont, QFontMetrics, QPainter
from PySide6.QtWidgets import QGraphicsWidget

from metabodesk.charts.chart import Axis
from metabodesk.gui.plot.painting import pen
from metabodesk.gui.widgets.theme import colour, is_dark

_WIDEST_TICK = 150
_AS_A_PICTURE = QGraphicsWidget.CacheMode.DeviceCoordinateCache  # painted once, until it changes


class Ticks(pg.AxisItem):  # type: ignore[misc]
    def __init__(self, side: str, font: QFont) -> None:
        super().__init__(side, maxTickLength=3)
        self._named: dict[float, str] | None = None
        self._metrics = QFontMetrics(font)
        self._upright = side == "left"
        self._room = _WIDEST_TICK
        self._look: object = None
        self.needed_width = 0
        self.setCacheMode(_AS_A_PICTURE)
        self.setStyle(tickFont=font, tickTextOffset=3, hideOverlappingLabels=18)

    def present(self, axis: Axis, limits: tuple[float, float]) -> None:
        self._named = None if axis.ticks is None else dict(axis.ticks)
        if self._look != (look := (self._named, is_dark())):  # each of these lays it out anew
            self._look = look
            self.setPen(pen("faint") if axis.ticks != () else None)
            self.setStyle(showValues=axis.ticks != ())
            self.setTextPen(pen("muted"))
        if self._upright:
            numbers = [_number(at) for at in _round_values(*limits, 8)]
            texts = [*numbers, "00.0"] if self._named is None else list(self._named.values())[:300]
            widest = max(map(self._metrics.horizontalAdvance, texts), default=-8)
            self.needed_width = min(widest, _WIDEST_TICK) + 10
        elif self.fixedHeight != (height := 2 if axis.ticks == () else self._metrics.height() + 5):
            self.setHeight(height)

    def tickValues(self, low: float, high: float, pixels: float) -> list[tuple[float, list[float]]]:
        low, high = sorted((low, high))
        if self._named is None:
            return [(1, _round_values(low, high, pixels / (26 if self._upright else 60)))]
        places = sorted(at for at in self._named if low <= at <= high)
        apart = min(np.diff(places), default=high - low) * pixels / (high - low or 1)
        widest = max(
            (self._metrics.horizontalAdvance(self._named[at]) for at in places[:50]), default=0
        )
        needed = self._metrics.height() - 3 if self._upright else min(widest + 6, 34)
        every = math.ceil(needed / max(apart, 1e-3)) or 1
        self._room = _WIDEST_TICK if self._upright else int(apart * every) - 3
        return [(1, places[::every])]

    def tickStrings(self, values: list[float], *_: Any) -> list[str]:
        if self._named is None:
            return [_number(value) for value in values]
        elide = Qt.TextElideMode.ElideMiddle
        return [self._metrics.elidedText(self._named[at], elide, self._room) for at in values]


def _number(value: float) -> str:
    for size, prefix in ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= max(size, 1e4):
            return f"{value / size:.10g}{prefix}"
    return f"{value + 0.0:.10g}"


def _round_values(low: float, high: float, most: float) -> list[float]:
    """Multiples of 1, 2 or 5 times a power of ten."""
    if not 0 < (least_step := (high - low) / max(most, 3.5)) < math.inf:
        return []
    power = 10 ** math.floor(math.log10(least_step))
    steps = [power * digit for digit in (0.5, 1, 2, 5, 10, 20)]
    ticks = [range(math.ceil(low / step), math.floor(high / step) + 1) for step in steps]
    place = next(index for index, step in enumerate(steps) if step >= least_step)
    place -= len(ticks[place]) < 2  # one tick gives no scale
    return [steps[place] * n for n in ticks[place]]


class Title(QGraphicsWidget):
    """One line of plain text, which takes no room while it is empty."""

    def __init__(self, font: QFont, *, upright: bool = False, heading: bool = False) -> None:
        super().__init__()
        self.setFont(font)
        self._text, self._upright, self._heading = "", upright, heading
        self.setPreferredSize(0, 0)
        self.setCacheMode(_AS_A_PICTURE)

    def present(self, text: str) -> None:
        self._text = text
        thickness = QFontMetrics(self.font()).height() if text else 0
        if self._upright:
            self.setMinimumWidth(thickness)
            self.setMaximumWidth(thickness)
        else:
            self.setMinimumHeight(thickness)
            self.setMaximumHeight(thickness)
        self.update()

    def paint(self, painter: QPainter, *_: object) -> None:
        box = self.rect()
        if self._upright:
            painter.rotate(-90)
            box = QRectF(-box.height(), 0, box.height(), box.width())
        painter.setFont(self.font())
        painter.setPen(colour("ink" if self._heading else "muted"))
        align = Qt.AlignmentFlag.AlignLeft if self._heading else Qt.AlignmentFlag.AlignCenter
        text = painter.fontMetrics().elidedText(
            self._text, Qt.TextElideMode.ElideRight, int(box.width())
        )
        painter.drawText(box, align, text)
