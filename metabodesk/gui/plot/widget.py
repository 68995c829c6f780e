"""Lays out a Chart's facets and links them to the selection."""

from collections.abc import Callable
from dataclasses import dataclass

import pyqtgraph as pg
from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import QCursor, QFont, QPainter
from PySide6.QtWidgets import QToolTip, QWidget

from metabodesk.charts.chart import Chart, Facet, Noun
from metabodesk.charts.geometry import Hits
from metabodesk.charts.layout.axes import fitted_facets
from metabodesk.core.wording import count
from metabodesk.gui.plot.axes import AxisItem, Title
from metabodesk.gui.plot.facet import FacetBox, with_room_for_marks
from metabodesk.gui.plot.legend import Legend
from metabodesk.gui.state.selection import Selection
from metabodesk.gui.widgets.basic import column, tooltip
from metabodesk.gui.widgets.theme import colour

# A lasso needs every mouse position.
pg.setConfigOptions(mouseRateLimit=0)


@dataclass(frozen=True)
class _Cell:
    box: FacetBox
    heading: Title
    left: AxisItem
    bottom: AxisItem
    y_title: Title
    x_title: Title


class ChartWidget(QWidget):
    guide_dragged = Signal(str, float)
    offer_taken = Signal(object)
    menu_wanted = Signal()

    def __init__(self, selection: Selection, describe: Callable[[Noun, str], str]) -> None:
        super().__init__()
        self.chart: Chart | None = None
        self._selection, self._describe = selection, describe
        self._facets: list[Facet] = []
        self._cells: list[_Cell] = []
        self._arrangement: object = None
        self._zoomed = False
        self._small = QFont(self.font())
        self._small.setPointSizeF(self.font().pointSizeF() * 0.92)
        self._legend = Legend()
        self.canvas = pg.GraphicsLayoutWidget()
        self.canvas.setRenderHint(QPainter.RenderHint.Antialiasing)
        self.canvas.setMinimumSize(120, 60)
        self.canvas.ci.setContentsMargins(4, 7, 14, 3)
        self.canvas.ci.setSpacing(0)
        for part in (self._legend, self.canvas):
            part.setFont(self._small)
        self.setLayout(column(self._legend, self.canvas, spacing=0))
        self.canvas.scene().sigMouseMoved.connect(self._hover)
        selection.changed.connect(self._highlight)

    @property
    def boxes(self) -> list[FacetBox]:
        return [cell.box for cell in self._cells]

    def present(self, chart: Chart, *, keep_zoom: bool = False) -> None:
        before = self.chart.facets[0].angles if self.chart and keep_zoom else None
        self._show(chart.seen_from(*before) if before else chart, keep_zoom)

    def _turn(self, sideways: float, upwards: float) -> None:
        if self.chart and (angles := self.chart.facets[0].angles):
            self._show(self.chart.seen_from(angles[0] + sideways, angles[1] + upwards), True)

    def _show(self, chart: Chart, keep_zoom: bool) -> None:
        self.chart = chart
        self.canvas.setBackground(colour("paper"))
        self._legend.present(chart)
        self._facets = [with_room_for_marks(facet) for facet in fitted_facets(chart)]
        # Stacked facets are too low for a title each.
        one_y_title = chart.share_y or len(chart.facets) == 1
        weights = [facet.weight for facet in chart.facets]
        arrangement = weights, chart.columns, chart.share_x, one_y_title
        if arrangement != self._arrangement:
            self._arrangement, keep_zoom = arrangement, False
            self._arrange(chart)
        self._y_title.present(chart.facets[0].y.label if one_y_title else "")
        for cell, facet in zip(self._cells, self._facets, strict=True):
            cell.box.present(facet)
            cell.heading.present(facet.title)
            cell.x_title.present(facet.x.label)
            cell.y_title.present("" if one_y_title else facet.y.label)
            cell.bottom.present(facet.x)
            cell.left.present(facet.y)
        self._align_y_axes(chart.columns)
        if not (keep_zoom and self._zoomed):
            self._fit()
        self._highlight()
        # Left until the painting, these would ask for a second one.
        self.canvas.ci.layout.activate()
        self.canvas.scene().prepareForPaint()

    def _arrange(self, chart: Chart) -> None:
        """Each facet takes four rows and three columns of the grid."""
        grid, font = self.canvas.ci, self._small
        grid.clear()
        for index in range(grid.layout.rowCount()):
            grid.layout.setRowStretchFactor(index, 0)
        for index in range(grid.layout.columnCount()):
            grid.layout.setColumnStretchFactor(index, 0)
        self._cells = []
        for index, facet in enumerate(chart.facets):
            down, across = divmod(index, chart.columns)
            top, left = 4 * down, 1 + 3 * across
            cell = _Cell(
                self._new_box(),
                Title(font, heading=True),
                AxisItem("left", font),
                AxisItem("bottom", font),
                Title(font, upright=True),
                Title(font),
            )
            parts = (cell.heading, cell.y_title, cell.left, cell.box, cell.bottom, cell.x_title)
            places = (0, 2), (1, 0), (1, 1), (1, 2), (2, 2), (3, 2)
            for part, (r, c) in zip(parts, places, strict=True):
                grid.addItem(part, top + r, left + c)
            cell.left.linkToView(cell.box)
            cell.bottom.linkToView(cell.box)
            # So the last facet of a row or column decides its share.
            grid.layout.setRowStretchFactor(top + 1, round(100 * facet.weight))
            grid.layout.setColumnStretchFactor(left + 2, round(100 * facet.weight))
            self._cells.append(cell)
        self._y_title = Title(font, upright=True)
        grid.addItem(self._y_title, 0, 0, rowspan=4 * -(-len(chart.facets) // chart.columns))

    def _new_box(self) -> FacetBox:
        box = FacetBox()
        box.setPreferredSize(0, 0)
        box.setMinimumSize(1, 1)
        box.picked.connect(self._pick)
        box.guide_dragged.connect(self.guide_dragged, Qt.ConnectionType.QueuedConnection)
        box.offer_taken.connect(self.offer_taken, Qt.ConnectionType.QueuedConnection)
        box.menu_wanted.connect(self.menu_wanted)
        box.turn_wanted.connect(self._turn)
        box.reset_wanted.connect(self._fit)
        box.sigRangeChangedManually.connect(lambda: self._follow(box))
        return box

    def _align_y_axes(self, columns: int) -> None:
        for across in range(columns):
            axes = [cell.left for cell in self._cells[across::columns]]
            width = max((axis.needed_width for axis in axes), default=0)
            for axis in axes:
                if axis.fixedWidth != width:
                    axis.setWidth(width)

    def _fit(self) -> None:
        self._zoomed = False
        for box, facet in zip(self.boxes, self._facets, strict=True):
            box.setRange(xRange=facet.x.limits, yRange=facet.y.limits, padding=0)

    def _follow(self, moved: FacetBox) -> None:
        assert self.chart
        self._zoomed, (x, y) = True, moved.viewRange()
        for box in self.boxes:
            if self.chart.share_x:
                box.setXRange(*x, padding=0)
            if self.chart.share_y:
                box.setYRange(*y, padding=0)

    def _pick(self, hits: Hits, modifiers: Qt.KeyboardModifier, time: float | None) -> None:
        self._selection.select(hits.get("sample", ()), hits.get("feature", ()), modifiers, time)

    def _highlight(self) -> None:
        if self.isVisible():
            for box in self.boxes:
                box.highlight(self._selection)

    def showEvent(self, event: object) -> None:
        self._highlight()

    def _hover(self, point: QPointF) -> None:
        lines = [
            self._describe(noun, ids[0]) if len(ids) == 1 else count(len(ids), noun)
            for box in self.boxes
            if box.sceneBoundingRect().contains(point) and not self.canvas.scene().dragButtons
            for noun, ids in box.hits_at(point).items()
        ]
        QToolTip.showText(QCursor.pos(), tooltip("\n".join(lines)), self.canvas)
