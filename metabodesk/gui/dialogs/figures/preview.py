"""The picture of a figure, in which panels, points and ranges are picked with the mouse."""

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QImage, QMouseEvent, QPainter, QPaintEvent, QPixmap
from PySide6.QtWidgets import QLabel

from metabodesk.charts.chart import Points
from metabodesk.charts.geometry import linked_marks, under
from metabodesk.charts.layout.facets import Plot
from metabodesk.charts.layout.page import Page
from metabodesk.gui.plot.painting import pen

_LEAST_DRAG = 8  # pixels


class FigurePreview(QLabel):
    panel_picked = Signal(int)
    point_picked = Signal(str)  # in the panel that was picked last
    range_picked = Signal(object, object, object)  # a Plot of that panel; its x and its y

    def __init__(self) -> None:
        super().__init__()
        self.page: Page | None = None
        self._current = -1
        self._start: QPointF | None = None
        self._band = QRectF()
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)  # so that typing ends before a panel changes
        self.setCursor(Qt.CursorShape.CrossCursor)

    def present(self, page: Page, image: QImage) -> None:
        image.setDevicePixelRatio(self.devicePixelRatioF())
        self.page = page
        self.setPixmap(QPixmap.fromImage(image))
        self.resize(image.deviceIndependentSize().toSize())

    def mark(self, panel: int) -> None:
        self._current = panel
        self.update()

    @property
    def scale(self) -> float:
        """Pixels for each point of the page."""
        return self.width() / self.page.width if self.page else 1

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        parts = self.page.parts if self.page else []
        with QPainter(self) as painter:
            if len(parts) > 1 and 0 <= self._current < len(parts):
                painter.setPen(pen("accent", 1.5, dashed=True))
                box = QRectF(*(self.scale * length for length in parts[self._current].box))
                painter.drawRect(box.adjusted(1, 1, -1, -1))
            if not self._band.isEmpty():
                painter.setPen(pen("highlight"))
                painter.drawRect(self._band)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._start = event.position() if event.button() == Qt.MouseButton.LeftButton else None

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._start is not None:
            self._band = QRectF(self._start, event.position()).normalized()
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        start, self._start, self._band = self._start, None, QRectF()
        self.update()
        if start is None or self.page is None:
            return
        band, (x, y) = QRectF(start, event.position()).normalized(), self._on_page(start)
        for index, part in enumerate(self.page.parts):
            if not part.box.holds(x, y):
                continue
            was_current = index == self._current
            self.panel_picked.emit(index)
            for plot in (plot for plot in part.plots if plot.area.box.holds(x, y)):
                if min(band.width(), band.height()) >= _LEAST_DRAG:
                    corners = (self._value(plot, at) for at in (band.topLeft(), band.bottomRight()))
                    self.range_picked.emit(plot, *map(sorted, zip(*corners, strict=True)))
                elif was_current:  # or choosing a panel would label a point by accident
                    self._pick_point(plot, start)
            return

    def _pick_point(self, plot: Plot, at: QPointF) -> None:
        (x, y), beside = self._value(plot, at), self._value(plot, at + QPointF(1, 1))
        marks = (m for m in linked_marks(plot.facet) if isinstance(m.layer, Points))
        for ids in under(marks, x, y, (abs(beside[0] - x), abs(beside[1] - y))).values():
            if len(ids) == 1:
                self.point_picked.emit(ids[0])

    def _on_page(self, at: QPointF) -> tuple[float, float]:
        return at.x() / self.scale, at.y() / self.scale

    def _value(self, plot: Plot, at: QPointF) -> tuple[float, float]:
        return plot.area.value_at(*self._on_page(at))
