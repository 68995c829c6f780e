"""The window's axes and titles."""

import math
from dataclasses import replace
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QFont, QFontMetrics, QPainter
from PySide6.QtWidgets import QGraphicsWidget

from metabodesk.charts.chart import Axis
from metabodesk.charts.layout.ticks import x_ticks, y_ticks
from metabodesk.gui.plot.painting import measured, pen
from metabodesk.gui.widgets.basic import cut_to_fit
from metabodesk.gui.widgets.theme import colour, is_dark

_WIDEST_TICK, _BESIDE_TEXT, _TALLEST_AXIS = 150, 10, 2000  # pixels
_TICK, _AFTER_TICK = 3, 3  # pixels
_AS_A_PICTURE = QGraphicsWidget.CacheMode.DeviceCoordinateCache  # painted once, until it changes


class AxisItem(pg.AxisItem):  # type: ignore[misc]
    def __init__(self, side: str, font: QFont) -> None:
        super().__init__(side, maxTickLength=_TICK)
        self._axis, self._font, self._upright = Axis(), measured(font), side == "left"
        self._texts: list[str] = []
        self._look: object = None
        self.needed_width = 0.0
        self.setCacheMode(_AS_A_PICTURE)
        self.setStyle(tickFont=font, tickTextOffset=_AFTER_TICK, hideOverlappingLabels=18)

    def present(self, axis: Axis) -> None:
        self._axis, bare = axis, axis.ticks == ()
        look = axis.ticks, axis.numbering, is_dark()
        if look != self._look:  # each of these lays it out anew
            self._look = look
            self.setPen(None if bare else pen("faint"))
            self.setStyle(showValues=not bare)
            self.setTextPen(pen("muted"))
        if self._upright:
            texts = y_ticks(axis, _TALLEST_AXIS, self._font, math.inf).texts
            texts += ["00.0"] if axis.ticks is None else []  # for the decimals that zooming adds
            widest = max(map(self._font.width, texts), default=-8)
            self.needed_width = min(widest, axis.name_room * _WIDEST_TICK) + _BESIDE_TEXT
        else:  # it paints nothing beyond its height, and an underscore is in a line's last pixel
            height = 2 if bare else _TICK + _AFTER_TICK + self._font.height + 1
            if self.fixedHeight != height:
                self.setHeight(height)

    def tickValues(self, low: float, high: float, pixels: float) -> list[tuple[float, list[float]]]:
        axis = replace(self._axis, limits=(low, high))
        if self._upright:
            ticks = y_ticks(axis, pixels, self._font, self.width() - _BESIDE_TEXT)
        else:  # never slanted, since a panel has no height to spare
            ticks = x_ticks(axis, pixels, self._font)
        self._texts = ticks.texts
        return [(1, ticks.values)]

    def tickStrings(self, *_: Any) -> list[str]:
        return self._texts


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
        thickness = QFontMetrics(self.font()).height() + 2 * self._heading if text else 0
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
        painter.drawText(box, align, cut_to_fit(self._text, painter.fontMetrics(), box.width()))
