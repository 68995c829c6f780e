"""The graphics items that put painted layers into a pyqtgraph view."""

from __future__ import annotations

from collections.abc import Iterable

import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPixmap

from metabodesk.charts.chart import Layer, Span
from metabodesk.gui.plot.painting import PlotArea, paint_layer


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
        self.draw(painter, PlotArea(to_pixels.mapRect(self.boundingRect()), to_pixels))

    def draw(self, painter: QPainter, frame: PlotArea) -> None:
        raise NotImplementedError


class LayersItem(PixelItem):
    """Many layers in one item, since adding items is slow, kept as a picture until they move."""

    def __init__(self, height: int) -> None:
        super().__init__()
        self.layers: list[Layer] = []
        self._picture, self._painted_for = QPixmap(), object()
        self.setZValue(height)

    def present(self, layers: Iterable[Layer]) -> None:
        had_any, self.layers = (
            bool(self.layers),
            sorted(layers, key=lambda one: not isinstance(one, Span)),
        )
        self._painted_for = None
        if had_any or self.layers:
            self.update()

    def draw(self, painter: QPainter, frame: PlotArea) -> None:
        box, ratio = frame.box.toAlignedRect(), painter.device().devicePixelRatioF()
        if not self.layers or box.isEmpty():
            return
        if (frame, ratio) != self._painted_for:
            self._picture, self._painted_for = QPixmap(box.size() * ratio), (frame, ratio)
            self._picture.setDevicePixelRatio(ratio)
            self._picture.fill(Qt.GlobalColor.transparent)
            with QPainter(self._picture) as inner:
                inner.setRenderHint(QPainter.RenderHint.Antialiasing)
                inner.setFont(painter.font())
                inner.translate(-box.topLeft())
                for layer in self.layers:
                    paint_layer(inner, layer, frame, self.layers)
        painter.drawPixmap(box.topLeft(), self._picture)
