"""The graphics items that put painted layers into a pyqtgraph view."""

from collections.abc import Iterable

import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPixmap

from metabodesk.charts.chart import Layer, Span
from metabodesk.charts.layout.area import PlotArea
from metabodesk.charts.layout.labels import place_labels
from metabodesk.gui.plot.painting import as_box, measured, paint_label, paint_layer


class PixelItem(pg.GraphicsObject):  # type: ignore[misc]
    """Covers the view, and paints in pixels what is placed in data coordinates."""

    def __init__(self, height: int) -> None:
        super().__init__()
        self.layers: list[Layer] = []
        self._drawn_for: object = None  # what a subclass worked out its drawing for
        self.setZValue(height)

    def present(self, layers: Iterable[Layer]) -> None:
        had_any, self._drawn_for = bool(self.layers), None
        self.layers = sorted(layers, key=lambda layer: not isinstance(layer, Span))
        if had_any or self.layers:
            self.update()

    def boundingRect(self) -> QRectF:
        return self.viewRect() or QRectF()

    def viewTransformChanged(self) -> None:
        super().viewTransformChanged()
        self.prepareGeometryChange()

    def paint(self, painter: QPainter, *_: object) -> None:
        to_pixels = painter.transform()
        painter.resetTransform()
        view = self.boundingRect()
        x, y = (view.left(), view.right()), (view.top(), view.bottom())
        x, y = x if to_pixels.m11() > 0 else x[::-1], y if to_pixels.m22() < 0 else y[::-1]
        if self.layers and not (box := to_pixels.mapRect(view)).isEmpty():
            self.draw(painter, PlotArea(as_box(box), x, y))

    def draw(self, painter: QPainter, area: PlotArea) -> None:
        raise NotImplementedError


class LayersItem(PixelItem):
    """Many layers in one item, since adding items is slow, kept as a picture until they move."""

    def draw(self, painter: QPainter, area: PlotArea) -> None:
        box, ratio = QRectF(*area.box).toAlignedRect(), painter.device().devicePixelRatioF()
        if (area, ratio) != self._drawn_for:
            self._picture, self._drawn_for = QPixmap(box.size() * ratio), (area, ratio)
            self._picture.setDevicePixelRatio(ratio)
            self._picture.fill(Qt.GlobalColor.transparent)
            with QPainter(self._picture) as inner:
                inner.setRenderHint(QPainter.RenderHint.Antialiasing)
                inner.translate(-box.topLeft())
                for layer in self.layers:
                    paint_layer(inner, layer, area)
        painter.drawPixmap(box.topLeft(), self._picture)


class LabelsItem(PixelItem):
    """The text of the layers, apart from their marks so that dragging a guide repaints none."""

    def draw(self, painter: QPainter, area: PlotArea) -> None:
        painter.setFont(font := self.getViewWidget().font())
        if area != self._drawn_for:
            self._placed, self._drawn_for = place_labels(self.layers, area, measured(font)), area
        for label in self._placed:
            paint_label(painter, label)
