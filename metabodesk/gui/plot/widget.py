"""Lays out a Chart's facets and links them to the selection."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import pyqtgraph as pg
from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import QCursor, QFont, QPainter
from PySide6.QtWidgets import QToolTip, QWidget

from metabodesk.charts.chart import Chart, Facet, Noun
from metabodesk.charts.geometry import Hits, limits
from metabodesk.core.wording import count
from metabodesk.gui.plot.axes import Ticks, Title
from metabodesk.gui.plot.facet import FacetBox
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
    left: Ticks
    bottom: Ticks
    y_title: Title | None  # None where one title serves the whole chart
    x_title: Title | None


class ChartWidget(QWidget):
    guide_dragged = Signal(str, float)
    menu_wanted = Signal()

    def __init__(self, selection: Selection, describe: Callable[[Noun, str], str]) -> None:
        super().__init__()
        self.chart: Chart | None = None
        self._selection, self._describe = selection, describe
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
        self.chart = chart
        self.canvas.setBackground(colour("paper"))
        self._legend.present(chart)
        one_y_title = len({facet.y.label for facet in chart.facets}) == 1
        one_x_title = len({facet.x.label for facet in chart.facets[-chart.columns :]}) == 1 and (
            len({facet.x.label for facet in chart.facets} - {""}) <= 1
        )
        weights = [facet.weight for facet in chart.facets]
        arrangement = (
            weights,
            chart.columns,
            chart.share_x,
            chart.share_y,
            one_x_title,
            one_y_title,
        )
        if arrangement != self._arrangement:
            self._arrangement, keep_zoom = arrangement, False
            self._arrange(chart, one_x_title, one_y_title)
        self._y_title.present(chart.facets[0].y.label if one_y_title else "")
        self._x_title.present(chart.facets[-1].x.label if one_x_title else "")
        for cell, facet in zip(self._cells, chart.facets, strict=True):
            cell.box.present(facet)
            cell.heading.present(facet.title)
            for title, axis in ((cell.x_title, facet.x), (cell.y_title, facet.y)):
                if title:
                    title.present(axis.label)
        self._fit(keep_zoom and self._zoomed)
        self._highlight()

    def _arrange(self, chart: Chart, one_x_title: bool, one_y_title: bool) -> None:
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
                Ticks("left", font),
                Ticks("bottom", font),
                None if one_y_title else Title(font, upright=True),
                None if one_x_title else Title(font),
            )
            parts = (cell.heading, cell.y_title, cell.left, cell.box, cell.bottom, cell.x_title)
            for part, (r, c) in zip(
                parts, [(0, 2), (1, 0), (1, 1), (1, 2), (2, 2), (3, 2)], strict=True
            ):
                if part is not None:
                    grid.addItem(part, top + r, left + c)
            cell.left.linkToView(cell.box)
            cell.bottom.linkToView(cell.box)
            # So the last facet of a row or column decides its share.
            grid.layout.setRowStretchFactor(top + 1, round(100 * facet.weight))
            grid.layout.setColumnStretchFactor(left + 2, round(100 * facet.weight))
            self._cells.append(cell)
        rows = 4 * -(-len(chart.facets) // chart.columns)
        self._y_title, self._x_title = Title(font, upright=True), Title(font)
        grid.addItem(self._y_title, 0, 0, rowspan=rows)
        grid.addItem(self._x_title, rows, 3, colspan=3 * chart.columns - 2)

    def _new_box(self) -> FacetBox:
        box = FacetBox()
        box.setPreferredSize(0, 0)
        box.setMinimumSize(1, 1)
        box.picked.connect(self._pick)
        box.guide_dragged.connect(self.guide_dragged, Qt.ConnectionType.QueuedConnection)
        box.menu_wanted.connect(self.menu_wanted)
        box.reset_wanted.connect(self._fit)
        box.sigRangeChangedManually.connect(lambda: self._follow(box))
        return box

    def _sharing(self, index: int, side: Literal["x", "y"]) -> list[int]:
        """The facets that share an axis with this one: x down a column, y along a row or stack."""
        assert self.chart
        everyone, columns = range(len(self._cells)), self.chart.columns
        if side == "x" and self.chart.share_x:
            return [other for other in everyone if other % columns == index % columns]
        if side == "y" and self.chart.share_y:
            return [o for o in everyone if columns == 1 or o // columns == index // columns]
        return [index]

    def _fit(self, keep_zoom: bool = False) -> None:
        assert self.chart
        self._zoomed = keep_zoom
        facets: tuple[Facet, ...] = self.chart.facets
        for index, cell in enumerate(self._cells):
            x = limits((facets[other] for other in self._sharing(index, "x")), "x")
            y = limits((facets[other] for other in self._sharing(index, "y")), "y")
            cell.bottom.present(facets[index].x, x)
            cell.left.present(facets[index].y, y)
            if not keep_zoom:
                cell.box.setRange(xRange=x, yRange=y, padding=0)
        for across in range(self.chart.columns):
            axes = [cell.left for cell in self._cells[across :: self.chart.columns]]
            width = max((axis.needed_width for axis in axes), default=0)
            for axis in axes:
                if axis.fixedWidth != width:
                    axis.setWidth(width)

    def _follow(self, moved: FacetBox) -> None:
        self._zoomed = True
        index, (x, y) = self.boxes.index(moved), moved.viewRange()
        for other in self._sharing(index, "x"):
            self.boxes[other].setXRange(*x, padding=0)
        for other in self._sharing(index, "y"):
            self.boxes[other].setYRange(*y, padding=0)

    def _pick(self, hits: Hits, modifiers: Qt.KeyboardModifier) -> None:
        self._selection.select(hits.get("sample", ()), hits.get("feature", ()), modifiers)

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
