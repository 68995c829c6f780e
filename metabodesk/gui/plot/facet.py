"""One plotting area: its layers, the highlight on them, and what the mouse does there."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, Qt, Signal

from metabodesk.charts.chart import Area, Bars, Facet, Guide, Image, Layer, Line, Points
from metabodesk.charts.geometry import Hits, Linked, linked_marks, under, within
from metabodesk.gui.plot.items import LabelsItem, LayersItem
from metabodesk.gui.plot.painting import Rings, pen
from metabodesk.gui.state.preferences import settings
from metabodesk.gui.state.selection import Selection

_EDGE_GAP, _EDGE_MARK = 0.005, 0.03  # a selection's mark beside a heat map, as shares of its size
_RADIANS_A_PIXEL = 0.01


class FacetBox(pg.ViewBox):  # type: ignore[misc]
    """Left drag selects, right or middle drag pans, the wheel zooms and a double click resets.

    In a facet that can be turned, right drag does that.
    """

    picked = Signal(object, object, object)  # Hits, keyboard modifiers, minutes along a trace
    guide_dragged = Signal(str, float)
    offer_taken = Signal(object)  # a function that gives the Offer
    menu_wanted = Signal()
    reset_wanted = Signal()
    turn_wanted = Signal(float, float)

    def __init__(self) -> None:
        super().__init__(enableMenu=False)
        self.disableAutoRange()
        self.linked: list[Linked] = []
        self._layers: tuple[Layer, ...] = ()
        self._guides: list[Any] = []
        self._turns = False
        self._path: list[tuple[float, float]] = []
        self._base, self.highlights, self._lasso = LayersItem(-1), LayersItem(10), LayersItem(20)
        self._labels = LabelsItem(5)
        for item in (self._base, self._labels, self.highlights, self._lasso):
            self.addItem(item, ignoreBounds=True)

    def present(self, facet: Facet) -> None:
        self._base.present(facet.back_to_front())
        self._layers, self._turns = facet.layers, facet.angles is not None
        self._labels.present(facet.layers)
        for item in self._guides:
            self.removeItem(item)
        self._guides = [self._guide_line(a) for a in facet.layers if isinstance(a, Guide)]
        for item in self._guides:
            self.addItem(item, ignoreBounds=True)
        self.linked = list(linked_marks(facet))
        self.invertX(facet.x.inverted)
        self.invertY(facet.y.inverted)

    def _guide_line(self, guide: Guide) -> Any:
        line = pg.InfiniteLine(
            guide.value,
            angle=90 if guide.axis == "x" else 0,
            pen=pen(guide.colour, 1.3 if guide.movable else 1, dashed=True),
            hoverPen=pen("highlight", 3),
            movable=guide.movable,
        )
        if guide.movable:
            shapes = {"x": Qt.CursorShape.SplitHCursor, "y": Qt.CursorShape.SplitVCursor}
            line.setCursor(shapes[guide.axis])
            line.sigDragged.connect(lambda moved: self._drag(guide, moved.value()))
            line.sigPositionChangeFinished.connect(lambda moved: self._drop(guide, moved.value()))
        return line

    def _drag(self, guide: Guide, at: float) -> None:
        live = guide.while_dragging
        label = live(at) if live else f"{guide.to_parameter(at):.3g}"
        moved = replace(guide, value=at, label=label)
        self._labels.present([moved, *(layer for layer in self._layers if layer is not guide)])

    def _drop(self, guide: Guide, at: float) -> None:
        if guide.offer:
            self.offer_taken.emit(partial(guide.offer, at))
        else:
            self.guide_dragged.emit(guide.parameter, guide.to_parameter(at))

    def highlight(self, selection: Selection) -> None:
        items = []
        for linked in self.linked:
            chosen = selection.of(linked.of)
            if linked.of == "feature" and not chosen and isinstance(linked.layer, Points):
                chosen = frozenset([selection.feature or ""])
            if chosen and (at := (share := linked.share_in(chosen)) > 0).any():
                items.append(_highlight(linked, at, share[at], faint=not selection.of(linked.of)))
        self.highlights.present(items)

    def hits_at(self, scene_point: QPointF) -> Hits:
        point = self.mapSceneToView(scene_point)
        return under(self.linked, point.x(), point.y(), self.viewPixelSize())

    def mouseClickEvent(self, event: Any) -> None:
        event.accept()
        if event.button() == Qt.MouseButton.RightButton:
            self.menu_wanted.emit()
        elif event.double():
            self.reset_wanted.emit()
        else:
            hits, x = self.hits_at(event.scenePos()), self.mapSceneToView(event.scenePos()).x()
            traces = (layer for layer in self._layers if isinstance(layer, Line))
            times = (x + line.lag for line in traces if line.sample in hits.get("sample", ()))
            self.picked.emit(hits, event.modifiers(), next(times, None))

    def mouseDragEvent(self, event: Any, axis: int | None = None) -> None:
        event.accept()
        if self._turns and event.button() == Qt.MouseButton.RightButton:
            moved = (event.scenePos() - event.lastScenePos()) * _RADIANS_A_PIXEL
            self.turn_wanted.emit(moved.x(), moved.y())
            return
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
            (x0, y0), (x1, y1) = self._path[0], self._path[-1]
            outline = np.array([(x0, y0), (x0, y1), (x1, y1), (x1, y0), (x0, y0)])
        if event.isFinish():
            self._lasso.present([])
            self.picked.emit(within(self.linked, outline), event.modifiers(), None)
        else:
            x, y = outline.T
            self._lasso.present([Area(x, y, "highlight", 0.08), Line(x, y, "highlight", 1)])


def with_room_for_marks(facet: Facet) -> Facet:
    """Its limits also take in the marks of a selection beside a heat map."""
    x, y = sorted(facet.x.ends), sorted(facet.y.ends)
    for image in (layer for layer in facet.layers if isinstance(layer, Image)):
        bottom, right = np.array(image.values.shape) * (1 + _EDGE_MARK) - 0.5
        x = x if image.row_ids is None else [x[0], max(x[1], float(right))]
        y = y if image.column_ids is None else [y[0], max(y[1], float(bottom))]
    return replace(
        facet, x=replace(facet.x, limits=(x[0], x[1])), y=replace(facet.y, limits=(y[0], y[1]))
    )


def _highlight(linked: Linked, at: Any, share: Any, *, faint: bool) -> Layer:
    if isinstance(linked.layer, Line):
        return replace(linked.layer, colour="highlight", width=2, opacity=1)
    x0, x1, y0, y1 = linked.x0[at], linked.x1[at], linked.y0[at], linked.y1[at]
    if isinstance(linked.layer, Points):
        return Rings(x0, y0, colour="ink" if faint else "highlight", size=linked.layer.size + 5)
    if isinstance(linked.layer, Image):  # a tint would pass for other values, so beside it
        rows, columns = linked.layer.values.shape
        if linked.ids is linked.layer.row_ids and (x1 - x0 == columns).all():
            x0, x1 = x1 + _EDGE_GAP * columns, x1 + _EDGE_MARK * columns
        else:
            y0, y1 = y1 + _EDGE_GAP * rows, y1 + _EDGE_MARK * rows
        return Bars(x0, x1, y0, y1, colour="highlight", opacity=1)
    return Bars(x0, x1, y0, y0 + (y1 - y0) * share, colour="highlight", opacity=0.8)
