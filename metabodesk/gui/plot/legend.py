"""The strip above a plot: its caption, then its legend, wrapped to the width there is."""

from __future__ import annotations

from dataclasses import replace

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QLinearGradient, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from metabodesk.charts.chart import Area, Bars, Chart, Image, Line, Points
from metabodesk.gui.plot.painting import pen, sprite
from metabodesk.gui.widgets.basic import tooltip
from metabodesk.gui.widgets.theme import colour

Entry = Points | Line | Area | Bars | Image
_MARGIN, _GAP, _SWATCH, _RAMP, _MOST_LINES = 8, 9, 14, 48, 3


class Legend(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self._caption = ""
        self._entries: list[Entry] = []
        self._caption_box = QRectF()
        self._placed: list[tuple[Entry | None, str, QRectF]] = []

    def present(self, chart: Chart) -> None:
        self._caption, self._entries = chart.caption, chart.legend()
        self.setToolTip(
            tooltip("\n".join([chart.caption, *map(_text, self._entries[:40])]).strip())
        )
        self._arrange()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    def _arrange(self) -> None:
        metrics, room = self.fontMetrics(), max(self.width() - 2 * _MARGIN, 60)
        line = metrics.height()
        box = metrics.boundingRect(0, 0, room, 0, Qt.TextFlag.TextWordWrap, self._caption)
        lines = min(round(box.height() / line), _MOST_LINES) if self._caption else 0
        self._caption_box = QRectF(_MARGIN, 0, room, lines * line)
        x = {0: 0, 1: box.width() + 2 * _GAP}.get(lines, room)
        texts = [
            metrics.elidedText(_text(e), Qt.TextElideMode.ElideRight, room - _RAMP)
            for e in self._entries
        ]
        widths = [
            metrics.horizontalAdvance(t) + _swatch(e)
            for t, e in zip(texts, self._entries, strict=True)
        ]
        if (
            x + sum(widths) + _GAP * (len(widths) - 1) > room >= sum(widths) + _GAP * len(widths)
            and lines
        ):
            x = room  # rather than split a legend that fits a line of its own
        at_line, self._placed = max(lines - 1, 0), []
        for index, (entry, text, width) in enumerate(
            zip(self._entries, texts, widths, strict=True)
        ):
            if x and x + width > room:
                if at_line + 1 >= max(lines, 1) + _MOST_LINES - 1:
                    place = self._placed.pop()[2]
                    self._placed.append((None, f"+{len(texts) - index + 1}", place))
                    break
                x, at_line = 0, at_line + 1
            self._placed.append((entry, text, QRectF(_MARGIN + x, at_line * line, width + 2, line)))
            x += width + _GAP
        self.setFixedHeight((at_line + 1) * line if lines or self._placed else 0)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setPen(colour("ink"))
            painter.drawText(self._caption_box, Qt.TextFlag.TextWordWrap, self._caption)
            for entry, text, box in self._placed:
                if entry:
                    self._paint_swatch(painter, entry, QPointF(box.left(), box.center().y()))
                painter.setPen(colour("muted"))
                box = box.adjusted(_swatch(entry), 0, 0, 0)
                painter.drawText(box, Qt.AlignmentFlag.AlignVCenter, text)

    def _paint_swatch(self, painter: QPainter, entry: Entry, at: QPointF) -> None:
        if isinstance(entry, Points):
            stamp = sprite(replace(entry, size=7, opacity=1), self.devicePixelRatioF())
            size = stamp.deviceIndependentSize()
            painter.drawPixmap(at + QPointF(5 - size.width() / 2, -size.height() / 2), stamp)
        elif isinstance(entry, Line):
            painter.setPen(pen(entry.colour, min(entry.width, 2), dashed=entry.dashed))
            painter.drawLine(at, at + QPointF(10, 0))
        elif isinstance(entry, Image):
            ramp = QLinearGradient(at, at + QPointF(_RAMP - 4, 0))
            for index, stop in enumerate(entry.colours):
                ramp.setColorAt(index / max(len(entry.colours) - 1, 1), colour(stop))
            painter.fillRect(QRectF(at.x(), at.y() - 4, _RAMP - 4, 8), ramp)
        else:
            painter.fillRect(
                QRectF(at.x(), at.y() - 4, 9, 9), colour(entry.colour, max(entry.opacity, 0.3))
            )


def _swatch(entry: Entry | None) -> int:
    return _RAMP if isinstance(entry, Image) else _SWATCH if entry else 0


def _text(entry: Entry) -> str:
    if isinstance(entry, Image):
        return f"{entry.name}, {entry.low:.3g} to {entry.high:.3g}"
    return entry.name
