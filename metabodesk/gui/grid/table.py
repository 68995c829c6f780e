"""The table view, linked to the selection."""

from __future__ import annotations

import numpy as np
import pandas as pd
from PySide6.QtCore import QItemSelection, QItemSelectionModel, Qt, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QScrollBar, QTableView

from metabodesk.core.numerics.arrays import Ints
from metabodesk.core.recipe.edits import Edit
from metabodesk.core.study.metadata import as_text
from metabodesk.gui.grid.model import PageModel, brief
from metabodesk.gui.grid.pages import GridPage
from metabodesk.gui.grid.painting import CellPainter, Header
from metabodesk.gui.state.selection import Selection

_NARROWEST_NAME = 90  # pixels


class TableView(QTableView):
    edited = Signal(object)  # a list of Edits
    copy_wanted = Signal()

    def __init__(self, selection: Selection) -> None:
        super().__init__()
        self._selection = selection
        self._syncing = False
        self.cells = PageModel(self)
        self._painter = CellPainter(self, self.cells)
        self.setHorizontalHeader(Header(Qt.Orientation.Horizontal, self, self.cells))
        self.setVerticalHeader(Header(Qt.Orientation.Vertical, self, self.cells))
        self.setModel(self.cells)
        self.setItemDelegate(self._painter)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        header, typical = self.horizontalHeader(), "m/z 888.8888 @ 88.88"
        header.setDefaultSectionSize(self.fontMetrics().horizontalAdvance(typical) + 16)
        header.sectionPressed.disconnect()  # a click sorts, and selects nothing
        header.sectionEntered.disconnect()
        header.sectionClicked.connect(self.sort_by)
        self.cells.cell_edited.connect(self._edit, Qt.ConnectionType.QueuedConnection)
        selection.changed.connect(self._follow)

    def present(self, page: GridPage) -> None:
        old, current = self.cells.page, self.currentIndex()
        place = self.verticalScrollBar().value(), self.horizontalScrollBar().value()
        if page.name != old.name:
            self.cells.sorting = page.first_sorting
        self.cells.arrange(page)
        self._painter.take_ids()
        if (page.name, page.headers) != (old.name, old.headers):
            self._fit_sizes()
        if page.name == old.name:
            keep = QItemSelectionModel.SelectionFlag.NoUpdate
            self.selectionModel().setCurrentIndex(
                self.cells.index(current.row(), current.column()), keep
            )
            self.verticalScrollBar().setValue(place[0])
            self.horizontalScrollBar().setValue(place[1])
        elif len(self.cells.rows):
            self.updateGeometries()
            self.horizontalScrollBar().setValue(0)
            # Past the blanks with which a run starts.
            self.verticalScrollBar().setValue(int(page.dimmed[self.cells.rows].argmin()))
        self._light()
        if page.matrix and (page.name, len(page.headers)) != (old.name, len(old.headers)):
            self._reveal_feature()

    def search(self, text: str) -> None:
        self.cells.search = text
        self.cells.arrange()

    def sort_by(self, column: int) -> None:
        """Ascending, then descending, then as it came."""
        name, sorting = self.cells.header(column), self.cells.sorting
        self.cells.sorting = None if sorting == (name, True) else (name, sorting == (name, False))
        self.cells.arrange()

    def chosen(self) -> tuple[Ints, Ints]:
        """The page's rows and columns that hold selected cells, in the order on screen."""
        rows = np.zeros(len(self.cells.rows), bool)
        columns = np.zeros(len(self.cells.columns), bool)
        selected = self.selectionModel().selection()
        for block in map(selected.at, range(selected.count())):
            rows[block.top() : block.bottom() + 1] = True
            columns[block.left() : block.right() + 1] = True
        return self.cells.rows[rows], self.cells.columns[columns]

    def frame(self) -> pd.DataFrame:
        """All that is listed, as searched and sorted."""
        return self.cells.page.frame(self.cells.rows, self.cells.columns)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            self.copy_wanted.emit()
        else:
            super().keyPressEvent(event)

    def selectionChanged(self, selected: QItemSelection, deselected: QItemSelection) -> None:
        self.viewport().update()  # Qt's own version works out regions cell by cell
        page = self.cells.page
        if self._syncing or not (page.noun or page.sets):
            return
        rows, columns = self.chosen()
        ids = page.ids[rows].tolist()
        if page.sets and not page.noun:
            ids = [feature for name in ids for feature in page.sets.features[name]]
        self._syncing = True
        if page.matrix and len(columns) == 1:
            self._selection.feature = page.matrix.features.index[columns[0]]
        self._selection.select(*((ids, ()) if page.noun == "sample" else ((), ids)))
        self._syncing = False

    def _fit_sizes(self) -> None:
        """From the first rows only."""
        page, measure = self.cells.page, self.fontMetrics().horizontalAdvance
        some_ids = page.ids[:: len(page.ids) // 60 + 1]
        widest = max((measure(as_text(name)) for name in some_ids), default=0)
        self.verticalHeader().setFixedWidth(min(widest, 220) + 18)
        self.verticalHeader().setVisible(page.ids.name is not None)
        for place in range(min(len(self.cells.columns), 60)):  # another table's may linger
            self.setColumnWidth(place, self.horizontalHeader().defaultSectionSize())
        for place, index in enumerate([] if page.matrix else self.cells.columns[:60]):
            cells = page.column(index)[self.cells.rows]
            known = cells[~pd.isna(cells)]
            some = *known[:15].tolist(), *known[:: len(known) // 15 + 1].tolist()
            texts = (brief(value, page.headers[index]) for value in some)
            widest = max(map(measure, [f"▴ {page.heading(index)}", *texts]))
            most = 520 if index == len(page.headers) - 1 else 240
            self.setColumnWidth(place, min(widest, most) + 18)
        listed = [page.headers[index] for index in self.cells.columns[:60]]
        if not page.matrix and "q" in listed and listed[0] == "label":  # long names give way to q
            needed = sum(map(self.columnWidth, range(listed.index("q") + 1)))
            beside = self.verticalHeader().width() + self.verticalScrollBar().sizeHint().width()
            left = max(self.columnWidth(0) + self.width() - beside - needed, _NARROWEST_NAME)
            self.setColumnWidth(0, min(self.columnWidth(0), left))

    def _light(self) -> None:
        noun = self.cells.page.noun
        self._painter.lit = self._selection.of(noun) if noun else frozenset()
        self._painter.lit_features = self._selection.features
        self.viewport().update()

    def _follow(self) -> None:
        self._light()
        page, selection = self.cells.page, self._selection
        if self._syncing or not (page.noun or page.sets):
            return
        self._syncing = True
        self.clearSelection()
        self._syncing = False
        if page.noun and self._painter.lit:
            current = getattr(selection, page.noun)
            _reveal(self.verticalScrollBar(), page.ids, self.cells.rows, current)
        if selection.features:
            self._reveal_feature()

    def _reveal_feature(self) -> None:
        if matrix := self.cells.page.matrix:
            bar = self.horizontalScrollBar()
            _reveal(bar, matrix.features.index, self.cells.columns, self._selection.feature)

    def _edit(self, row: int, column: str, text: str) -> None:
        """Typing in one of several selected rows fills them all."""
        page, rows = self.cells.page, self.chosen()[0]
        if self.cells.rows[row] not in rows:
            rows = self.cells.rows[[row]]
        self.edited.emit(
            [Edit(column=column, value=text, **{str(page.noun): name}) for name in page.ids[rows]]
        )


def _reveal(bar: QScrollBar, ids: pd.Index[str], listed: Ints, name: str | None) -> None:
    places = np.flatnonzero(np.isin(listed, ids.get_indexer_for(pd.Index([name]))))
    if len(places) and not bar.value() <= places[0] < bar.value() + bar.pageStep():
        bar.setValue(int(places[0]) - bar.pageStep() // 2)
