"""The file's cells, coloured by what the import makes of them."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, Qt, Signal
from PySide6.QtGui import QCursor, QPixmap
from PySide6.QtWidgets import QBoxLayout, QHeaderView, QLabel, QMenu, QTableView

from metabodesk.gui.grid.model import ROOT, Index
from metabodesk.gui.widgets.basic import label, menu_item, row, tooltip
from metabodesk.gui.widgets.theme import colour
from metabodesk.io.importing.cells.feature_table import Region, Regions
from metabodesk.io.importing.cells.grid import CellGrid, column_letters
from metabodesk.io.importing.cells.numbers import NUMBER, TEXT
from metabodesk.io.importing.cells.table_bounds import header_row

_Role = Qt.ItemDataRole
_LEGEND = {
    Region.ID: ("Ids", "#E69F00", 0.34),
    Region.METADATA: ("Metadata", "#009E73", 0.22),
    Region.INTENSITY: ("Intensities", "#3D9BE0", 0.2),
    Region.IGNORED: ("Ignored", "#808080", 0.1),
}
ROLE_TITLES = {
    "sample": "Sample names",
    "feature": "Feature ids",
    "intensity": "Intensities",
    "metadata": "Other metadata",
    "ignore": "Ignore",
    "type": "Type",
    "group": "Group",
    "batch": "Batch",
    "order": "Order",
    "subject": "Subject",
    "time": "Time point",
    "mz": "m/z",
    "rt": "Retention time",
    "name": "Compound name",
}


def legend() -> QBoxLayout:
    parts = []
    for title, tint, opacity in _LEGEND.values():
        swatch, square = QLabel(), QPixmap(12, 12)
        square.fill(colour(tint, 2 * opacity))
        swatch.setPixmap(square)
        parts.append(row(swatch, label(title), spacing=4))
    return row(
        *parts, None, label("Click a letter or a number to change its role", "muted"), spacing=14
    )


def unread(grid: CellGrid) -> Regions:
    """For a file that could not be read: no colours, but headers to give roles to."""
    height, width = grid.kinds.shape
    columns = dict(enumerate(grid.row(header_row(grid))))
    first = grid.used_rows[:200]
    rows = dict(zip(first.tolist(), grid.column(grid.used_columns[0], first), strict=True))
    return Regions(grid, np.zeros(height, int), np.zeros(width, int), rows, columns)


class Cells(QAbstractTableModel):
    """Splits only the visible rows, so that a file of any size appears at once."""

    def __init__(self, parent: QTableView) -> None:
        super().__init__(parent)
        self.regions: Regions | None = None
        self.faulty: tuple[int, int] | None = None
        self._is_read = False
        self._roles: Mapping[str, str] = {}
        self._rows: dict[int, list[bytes]] = {}
        self._tints = {region: colour(*_LEGEND[region][1:]) for region in Region}

    def show(self, regions: Regions | None, roles: Mapping[str, str], is_read: bool) -> None:
        self.beginResetModel()
        self.regions, self._roles, self._is_read, self._rows = regions, roles, is_read, {}
        self.faulty = None
        self.endResetModel()

    def rowCount(self, parent: Index = ROOT) -> int:
        return len(self.regions.rows) if self.regions and not parent.isValid() else 0

    def columnCount(self, parent: Index = ROOT) -> int:
        return len(self.regions.columns) if self.regions and not parent.isValid() else 0

    def region(self, row: int, column: int) -> Region:
        assert self.regions
        return Region(min(self.regions.rows[row], self.regions.columns[column]))

    def header(self, orientation: Qt.Orientation, section: int) -> str:
        if not self.regions:
            return ""
        across = orientation == Qt.Orientation.Horizontal
        headers = self.regions.column_headers if across else self.regions.row_headers
        return headers.get(section, "")

    def data(self, index: Index, role: int = _Role.DisplayRole) -> Any:
        if not self.regions:
            return None
        place = index.row(), index.column()
        if role == _Role.DisplayRole:
            return self._text(*place)[:200]
        if role == _Role.ToolTipRole and self.regions.grid.kinds[place] == TEXT:
            return tooltip(self._text(*place)[:600])
        if role == _Role.BackgroundRole and place == self.faulty:
            return colour("bad", 0.35)
        if role == _Role.BackgroundRole and self._is_read:
            return self._tints[self.region(*place)]
        if role == _Role.ForegroundRole and self._is_read and not self.region(*place):
            return colour("muted")
        if role == _Role.TextAlignmentRole and self.regions.grid.kinds[place] == NUMBER:
            return Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        return None

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = _Role.DisplayRole
    ) -> Any:
        if role != _Role.DisplayRole:
            return None
        across = orientation == Qt.Orientation.Horizontal
        place = column_letters(section) if across else str(section + 1)
        title = ROLE_TITLES.get(self._roles.get(self.header(orientation, section), ""))
        return f"{place}: {title}" if title else place

    def _text(self, row: int, column: int) -> str:
        assert self.regions
        cells = self._rows.get(row, [b"\t"])
        if column >= len(cells) - 1 and b"\t" in cells[-1]:  # the last holds the unsplit rest
            if len(self._rows) > 60:
                del self._rows[next(iter(self._rows))]
            cells = self._rows[row] = self.regions.grid.lines[row].split(b"\t", 2 * column + 50)
        return cells[column].decode().strip() if column < len(cells) else ""


class Preview(QTableView):
    role_chosen = Signal(str, str)  # a header, and its role or "" for the detected one
    header_row_chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.cells = Cells(self)
        self.setModel(self.cells)
        self.setSelectionMode(self.SelectionMode.NoSelection)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setWordWrap(False)
        for header, size in ((self.horizontalHeader(), 104), (self.verticalHeader(), 22)):
            header.setDefaultSectionSize(size)
            header.setTextElideMode(Qt.TextElideMode.ElideRight)
            header.sectionClicked.connect(
                lambda section, h=header: self.menu(h.orientation(), section).popup(QCursor.pos())
            )
        self.verticalHeader().setMinimumWidth(40)
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)

    def show_intensities(self) -> None:
        """Scrolls past annotations and preamble that would fill the view."""
        assert self.cells.regions
        self.updateGeometries()
        rows, columns = self.cells.regions.rows, self.cells.regions.columns
        if (first := int(columns.argmax())) > 6:
            self.horizontalScrollBar().setValue(first - 3)
        if (first := int(rows.argmax())) > 14:
            self.verticalScrollBar().setValue(first - 4)

    def point_at(self, row: int, column: int) -> None:
        self.cells.faulty = (row, column)
        self.scrollTo(self.cells.index(row, column), self.ScrollHint.PositionAtCenter)

    def menu(self, orientation: Qt.Orientation, section: int) -> QMenu:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        if orientation == Qt.Orientation.Vertical:
            menu_item(
                menu, "This is the header row", lambda: self.header_row_chosen.emit(section + 1)
            )
        if header := self.cells.header(orientation, section):
            for role, title in {"": "As detected", **ROLE_TITLES}.items():
                if role in ("sample", "type", "mz"):
                    menu.addSeparator()
                menu_item(menu, title, partial(self.role_chosen.emit, header, role))
        elif menu.isEmpty():
            menu.addAction("This column has no role to change").setEnabled(False)
        return menu
