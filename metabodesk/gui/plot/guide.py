"""A line across a plot, which the user may drag to set a parameter."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter

from metabodesk.charts.chart import Guide
from metabodesk.gui.plot.items import PixelItem
from metabodesk.gui.plot.painting import PlotArea, pen
from metabodesk.gui.widgets.theme import colour


class _GuideLabel(PixelItem):
    def __init__(self, guide: Guide, line: Any) -> None:
        super().__init__()
        self._guide, self._line = guide, line
        line.sigDragged.connect(lambda: self.update())

    def draw(self, painter: QPainter, frame: PlotArea) -> None:
        guide, at = self._guide, self._line.value()
        text = guide.label
        if self._line.moving:
            text = (
                guide.while_dragging(at)
                if guide.while_dragging
                else f"{guide.to_parameter(at):.3g}"
            )
        width, height = (
            painter.fontMetrics().horizontalAdvance(text) + 6,
            painter.fontMetrics().height(),
        )
        x, y = frame.place(at, at)
        if guide.axis == "x":
            box = QRectF(
                x + 2 if x + width < frame.box.right() else x - width - 2,
                frame.box.top(),
                width,
                height,
            )
        else:
            top = y - height - 1 if y - height > frame.box.top() else y + 1
            box = QRectF(frame.box.right() - width, top, width, height)
        if text:
            painter.fillRect(box, colour("paper", 0.7 * self._line.moving))
            painter.setPen(colour(guide.colour))
            painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)


def guide_items(guide: Guide, dragged: Callable[[str, float], None]) -> list[Any]:
    line = pg.InfiniteLine(
        guide.value,
        angle=90 if guide.axis == "x" else 0,
        pen=pen(guide.colour, 1.3 if guide.parameter else 1, dashed=True),
        hoverPen=pen("highlight", 3),
        movable=bool(guide.parameter),
    )
    if guide.parameter:
        shapes = {"x": Qt.CursorShape.SplitHCursor, "y": Qt.CursorShape.SplitVCursor}
        line.setCursor(shapes[guide.axis])
        line.sigPositionChangeFinished.connect(
            lambda moved: dragged(guide.parameter, guide.to_parameter(moved.value()))
        )
    return [line, _GuideLabel(guide, line)]
