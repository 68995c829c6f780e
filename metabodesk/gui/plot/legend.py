"""The strip above a plot: its caption, then its legend, wrapped to the width there is."""

from dataclasses import replace

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QLinearGradient, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from metabodesk.charts.chart import Chart, Image, Line, Mark, Points
from metabodesk.charts.layout.text import elided
from metabodesk.gui.plot.painting import pen, sprite
from metabodesk.gui.widgets.basic import tooltip
from metabodesk.gui.widgets.theme import colour

_MARGIN, _GAP, _SWATCH, _RAMP, _MOST_LINES = 8, 9, 14, 48, 3


class Legend(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self._caption = ""
        self._entries: list[Mark] = []
        self._caption_box = QRectF()
        self._placed: list[tuple[Mark | None, str, QRectF]] = []

    def present(self, chart: Chart) -> None:
        self._caption = " · ".join(filter(None, [chart.caption, chart.hint]))
        self._entries = chart.legend()
        lines = [self._caption, *map(_text, self._entries[:40])]
        self.setToolTip(tooltip("\n".join(lines).strip()))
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
        texts = [elided(_text(e), room - _RAMP, metrics.horizontalAdvance) for e in self._entries]
        entries = list(zip(self._entries, texts, strict=True))
        widths = [metrics.horizontalAdvance(text) + _swatch(entry) for entry, text in entries]
        whole = sum(widths) + _GAP * len(widths)
        if lines and whole <= room < x + whole - _GAP:
            x = room  # rather than split a legend that fits a line of its own
        at_line, self._placed = max(lines - 1, 0), []
        for index, ((entry, text), width) in enumerate(zip(entries, widths, strict=True)):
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

    def _paint_swatch(self, painter: QPainter, entry: Mark, at: QPointF) -> None:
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
            fill = colour(entry.colour, max(entry.opacity, 0.3))
            painter.fillRect(QRectF(at.x(), at.y() - 4, 9, 9), fill)


def _swatch(entry: Mark | None) -> int:
    return _RAMP if isinstance(entry, Image) else _SWATCH if entry else 0


def _text(entry: Mark) -> str:
    if isinstance(entry, Image):
        return f"{entry.name}, {entry.low:.3g} to {entry.high:.3g}"
    return entry.name
