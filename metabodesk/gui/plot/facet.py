"""One plotting area: its layers, the highlight on them, and what the mouse does there."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import QBrush

from metabodesk.charts.chart import Bars, Facet, Guide, Image, Points
from metabodesk.charts.geometry import Hits, Linked, linked_marks, under, within
from metabodesk.gui.plot.guide import guide_items
from metabodesk.gui.plot.items import Marks, Rectangles, item_for, pen, polygon
from metabodesk.gui.selection import Selection
from metabodesk.gui.theme import colour, settings


class FacetBox(pg.ViewBox):  # type: ignore[misc]
    """Left drag selects, right or middle drag pans, the wheel zooms and a double click resets."""

    picked = Signal(object, object)  # Hits, keyboard modifiers
    guide_dragged = Signal(str, float)
    menu_wanted = Signal()
    reset_wanted = Signal()

    def __init__(self) -> None:
        super().__init__(enableMenu=False)
        self.disableAutoRange()
        self.linked: list[Linked] = []
        self._items: dict[str, list[Any]] = {"layers": [], "highlight": [], "lasso": []}
        self._path: list[tuple[float, float]] = []

    def present(self, facet: Facet) -> None:
        items: list[Any] = []
        for layer in facet.layers:
            is_guide = isinstance(layer, Guide)
            items += guide_items(layer, self.guide_dragged.emit) if is_guide else [item_for(layer)]  # type: ignore[arg-type]
        self._replace("layers", items)
        self.linked = list(linked_marks(facet))
        self.invertX(facet.x.inverted)
        self.invertY(facet.y.inverted)

    def highlight(self, selection: Selection) -> None:
        items = []
        for linked in self.linked:
            chosen = selection.of(linked.of)
            if linked.of == "feature" and not chosen and isinstance(linked.layer, Points):
                chosen = frozenset([selection.feature or ""])
            if chosen and (at := (share := linked.share_in(chosen)) > 0).any():
                items.append(_highlight(linked, at, share[at], faint=not selection.of(linked.of)))
        self._replace("highlight", items, height=10)

    def hits_at(self, scene_point: QPointF) -> Hits:
        point = self.mapSceneToView(scene_point)
        return under(self.linked, point.x(), point.y(), self.viewPixelSize())

    def _replace(self, group: str, items: list[Any], height: int = 0) -> None:
        for item in self._items[group]:
            self.removeItem(item)
        self._items[group] = items
        for item in items:
            self.addItem(item, ignoreBounds=True)
            item.setZValue(item.zValue() + height)

    def mouseClickEvent(self, event: Any) -> None:
        event.accept()
        if event.button() == Qt.MouseButton.RightButton:
            self.menu_wanted.emit()
        elif event.double():
            self.reset_wanted.emit()
        else:
            self.picked.emit(self.hits_at(event.scenePos()), event.modifiers())

    def mouseDragEvent(self, event: Any, axis: int | None = None) -> None:
        event.accept()
        start, last, now = (
            self.mapSceneToView(at)
            for at in (event.buttonDownScenePos(), event.lastScenePos(), event.scenePos())
        )
        if event.button() != Qt.MouseButton.LeftButton or axis is not None:
            self.translateBy(last - now)
            self.sigRangeChangedManually.emit([True, True])
            return
        if event.isStart():
            self._path = [(start.x(), start.y())]
            self._rectangle = settings().value("rectangle", False, bool)
        self._path.append((now.x(), now.y()))
        outline = np.array([*self._path, self._path[0]])
        if self._rectangle or event.modifiers() & Qt.KeyboardModifier.AltModifier:
            outline = np.column_stack(
                [outline[[0, 0, -2, -2, 0], 0], outline[[0, -2, -2, 0, 0], 1]]
            )
        if event.isFinish():
            self._replace("lasso", [])
            self.picked.emit(within(self.linked, outline), event.modifiers())
        else:
            fill = QBrush(colour("highlight", 0.08))
            self._replace("lasso", [polygon(*outline.T, pen("highlight"), fill)], height=20)  # type: ignore[call-arg]


def _highlight(linked: Linked, at: Any, share: Any, *, faint: bool) -> Any:
    x0, x1, y0, y1 = linked.x0[at], linked.x1[at], linked.y0[at], linked.y1[at]
    if isinstance(linked.layer, Points):
        ring = Points(x0, y0, colour="ink" if faint else "highlight", size=linked.layer.size + 5)
        return Marks(ring, ring=True)
    opacity = 0.3 if isinstance(linked.layer, Image) else 0.8
    return Rectangles(Bars(x0, x1, y0, y0 + (y1 - y0) * share, colour="highlight", opacity=opacity))
