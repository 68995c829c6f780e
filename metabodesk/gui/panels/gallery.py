"""Shows a Gallery. Only the visible tiles are ever made, so their number costs nothing."""

from collections.abc import Callable
from functools import lru_cache

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QHelpEvent, QMouseEvent, QPainter, QPaintEvent, QPixmap, QResizeEvent
from PySide6.QtWidgets import QAbstractScrollArea, QFrame, QToolTip

from metabodesk.charts.chart import Chart, Facet, Noun
from metabodesk.charts.gallery import Gallery
from metabodesk.charts.layout.area import PlotArea
from metabodesk.charts.layout.labels import place_labels
from metabodesk.gui.plot.painting import as_box, measured, paint_label, paint_layer, pen
from metabodesk.gui.state.selection import Selection
from metabodesk.gui.widgets.basic import cut_name, tooltip
from metabodesk.gui.widgets.theme import colour

_LEAST_WIDTH, _HEIGHT, _GAP = 175, 92, 3
_KEPT_PICTURES = 300


class GalleryWidget(QAbstractScrollArea):
    menu_wanted = Signal()

    def __init__(self, selection: Selection, describe: Callable[[Noun, str], str]) -> None:
        super().__init__()
        self._selection, self._describe = selection, describe
        self._gallery: Gallery | None = None
        self._ids: tuple[str, ...] = ()
        self._of: Noun = "feature"
        self._shown: str | None = None  # the current id when it was last scrolled to
        self._picture = lru_cache(_KEPT_PICTURES)(self._draw)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.verticalScrollBar().setSingleStep(_HEIGHT // 3)
        selection.changed.connect(self._follow_selection)

    def present(self, gallery: Gallery, *, keep_place: bool = False) -> None:
        self._gallery, self._ids, self._of = gallery, gallery.ids, gallery.of
        self._picture.cache_clear()
        self._set_range()
        if not keep_place and gallery.of == "feature":  # another ranking; samples keep their order
            self.verticalScrollBar().setValue(0)
        if self._selection.of(self._of) and gallery.of == "sample":
            self._follow_selection()
        self.viewport().update()

    def page(self) -> Chart | None:
        """The tiles from the first visible one, to export."""
        return self._gallery.page(self._visible().start) if self._gallery else None

    @property
    def first_visible(self) -> int:
        return self._visible().start

    def step(self, by: int) -> None:
        """Select a neighbour of the current tile, or else the first visible one."""
        place = self._visible().start
        if self._current in self._ids and self._selection.of(self._of):
            place = self._ids.index(self._current) + by
        if 0 <= place < len(self._ids):
            self._select(self._ids[place])

    @property
    def _current(self) -> str | None:
        return self._selection.sample if self._of == "sample" else self._selection.feature

    def _select(
        self, name: str | None, modifiers: Qt.KeyboardModifier = Qt.KeyboardModifier.NoModifier
    ) -> None:
        ids = [name] if name else []
        samples, features = (ids, []) if self._of == "sample" else ([], ids)
        self._selection.select(samples, features, modifiers)

    def tile_rect(self, index: int) -> QRectF:
        width, (line, place) = self.viewport().width() // self._across, divmod(index, self._across)
        top = line * _HEIGHT - self.verticalScrollBar().value()
        return QRectF(place * width, top, width, _HEIGHT).adjusted(_GAP, _GAP, -_GAP, -_GAP)

    @property
    def _across(self) -> int:
        return max(self.viewport().width() // _LEAST_WIDTH, 1)

    def _visible(self) -> range:
        top = self.verticalScrollBar().value()
        first, last = top // _HEIGHT, (top + self.viewport().height()) // _HEIGHT
        return range(first * self._across, min((last + 1) * self._across, len(self._ids)))

    def _id_at(self, point: QPointF) -> str | None:
        found = (index for index in self._visible() if self.tile_rect(index).contains(point))
        return next((self._ids[index] for index in found), None)

    def _set_range(self) -> None:
        lines, height = -(-len(self._ids) // self._across), self.viewport().height()
        self.verticalScrollBar().setRange(0, max(lines * _HEIGHT - height, 0))
        self.verticalScrollBar().setPageStep(height)

    def _follow_selection(self) -> None:
        current, bar = self._current, self.verticalScrollBar()
        if current != self._shown and current in self._ids:
            top = self._ids.index(current) // self._across * _HEIGHT
            bar.setValue(min(max(bar.value(), top + _HEIGHT - self.viewport().height()), top))
        self._shown = current
        self.viewport().update()

    def _draw(self, index: int, width: float, height: float, ratio: float) -> QPixmap:
        assert self._gallery
        picture = QPixmap(round(width * ratio), round(height * ratio))
        picture.setDevicePixelRatio(ratio)
        picture.fill(colour("paper"))
        with QPainter(picture) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            font = self.font()
            font.setPointSizeF(0.88 * font.pointSizeF())
            painter.setFont(font)
            _paint_tile(painter, self._gallery.tile(index), QRectF(0, 0, width, height))
        return picture

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self.viewport()) as painter:
            painter.fillRect(event.rect(), colour("paper"))
            for index in self._visible():
                box, ratio = self.tile_rect(index), self.devicePixelRatioF()
                picture = self._picture(index, box.width(), box.height(), ratio)
                painter.drawPixmap(box.topLeft(), picture)
                selected = self._ids[index] in self._selection.of(self._of)
                painter.setPen(pen("highlight", 2) if selected else pen("line"))
                painter.drawRect(box)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._set_range()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        name = self._id_at(event.position())
        if event.button() == Qt.MouseButton.LeftButton:
            self._select(name, event.modifiers())
        elif event.button() == Qt.MouseButton.RightButton:
            if name and name not in self._selection.of(self._of):
                self._select(name)
            self.menu_wanted.emit()

    def viewportEvent(self, event: QEvent) -> bool:
        if not isinstance(event, QHelpEvent):
            return super().viewportEvent(event)
        name = self._id_at(QPointF(event.pos()))
        text = tooltip(self._describe(self._of, name)) if name else ""
        QToolTip.showText(event.globalPos(), text, self)
        return True


def _paint_tile(painter: QPainter, tile: Facet, box: QRectF) -> None:
    metrics = painter.fontMetrics()
    heading = QRectF(4, 1, box.width() - 8, metrics.height())
    plot = box.adjusted(3, heading.bottom() + 1, -3, -2)
    painter.setPen(colour("ink"))
    title = cut_name(tile.title, metrics, heading.width())
    painter.drawText(heading, Qt.AlignmentFlag.AlignLeft, title)
    area = PlotArea(as_box(plot), tile.x.ends, tile.y.ends)
    for layer in tile.layers:
        paint_layer(painter, layer, area)
    for label in place_labels(tile.layers, area, measured(painter.font())):
        paint_label(painter, label)
