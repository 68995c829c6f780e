"""Presents a GridPage to Qt through index arrays, so that sorting and searching copy nothing."""

from typing import Any

import numpy as np
from PySide6.QtCore import (
    QAbstractTableModel,
    QModelIndex,
    QObject,
    QPersistentModelIndex,
    Qt,
    Signal,
)

from metabodesk.core.headings import meaning
from metabodesk.core.study.censoring import OUTSIDE
from metabodesk.core.study.metadata import as_text
from metabodesk.core.study.study import Origin
from metabodesk.core.wording import capitalised
from metabodesk.gui.grid.pages import GridPage
from metabodesk.gui.widgets.basic import tooltip

Index = QModelIndex | QPersistentModelIndex
ROOT = QModelIndex()
_Role = Qt.ItemDataRole
_DISPLAY, _EDIT, _TOOLTIP = map(int, (_Role.DisplayRole, _Role.EditRole, _Role.ToolTipRole))
_READ_ONLY = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable
_EDITABLE = _READ_ONLY | Qt.ItemFlag.ItemIsEditable
_ORIGINS = {
    Origin.GAP_FILLED: "Gap-filled by the peak picker",
    Origin.MASKED: "Masked by hand, or for lack of its internal standard. Any value is imputed",
    Origin.REPAIRED: "Integrated again or filled in, from the raw file",
    Origin.IMPUTED: "Imputed",
    Origin.BELOW_LIMIT: "Imputed as below the detection limit",
    **{origin: capitalised(words) for origin, words in OUTSIDE.items()},
}


def brief(value: Any, column: str = "") -> str:
    """A cell for reading; copying and exporting keep every digit."""
    if not isinstance(value, float) or value != value:
        return as_text(value)
    if column.endswith("mz"):
        return f"{value:.4f}"
    if 1e4 <= abs(value) < 1e12:
        return f"{value:,.0f}"
    if value and abs(value) < 1e-3:
        return f"{value:.2e}"
    if round(value, 4) == value:  # as it was typed
        return f"{value:.7g}"
    return f"{value:#.5g}".rstrip(".") if abs(value) >= 10 else f"{value:#.4g}"


class PageModel(QAbstractTableModel):
    cell_edited = Signal(int, str, str)  # row on screen, column name, text

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.page = GridPage()
        self.rows, self.columns = self.page.matching("")
        self.sorting: tuple[str, bool] | None = None  # header, descending
        self.search = ""

    def arrange(self, page: GridPage | None = None) -> None:
        """Apply the search and the sorting, to a new page if one is given."""
        self.beginResetModel()
        self.page = page = page or self.page
        self.rows, self.columns = page.matching(self.search)
        if self.sorting and self.sorting[0] in page.headers:
            index = page.headers.index(self.sorting[0])
            self.rows = page.sorted_rows(self.rows, index, descending=self.sorting[1])
        self.endResetModel()

    def header(self, column: int) -> str:
        return self.page.headers[int(self.columns[column])]

    def cell(self, index: Index) -> tuple[Any, int]:
        """The value and its Origin."""
        row, column = self.rows[index.row()], self.columns[index.column()]
        origin = self.page.matrix.origin[row, column] if self.page.matrix else 0
        value = self.page.column(column)[row]
        return value.item() if isinstance(value, np.generic) else value, int(origin)

    def rowCount(self, parent: Index = ROOT) -> int:
        return len(self.rows)

    def columnCount(self, parent: Index = ROOT) -> int:
        return len(self.columns)

    def flags(self, index: Index) -> Qt.ItemFlag:
        editable = self.page.editable
        return _EDITABLE if editable and self.header(index.column()) in editable else _READ_ONLY

    def data(self, index: Index, role: int = _DISPLAY) -> str | None:
        if role not in (_DISPLAY, _EDIT, _TOOLTIP):
            return None
        value, origin = self.cell(index)
        if role == _TOOLTIP:
            return tooltip("\n".join([as_text(value), _ORIGINS.get(Origin(origin), "")]).strip())
        return brief(value, self.header(index.column())) if role == _DISPLAY else as_text(value)

    def setData(self, index: Index, value: Any, role: int = _EDIT) -> bool:
        if value != self.data(index, _EDIT):
            self.cell_edited.emit(index.row(), self.header(index.column()), str(value))
        return True

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = _DISPLAY
    ) -> str | None:
        if role not in (_DISPLAY, _TOOLTIP):
            return None
        across = orientation == Qt.Orientation.Horizontal
        if not 0 <= section < len(self.columns if across else self.rows):
            return None
        if not across:
            text = as_text(self.page.ids[int(self.rows[section])])
            return text if role == _DISPLAY else tooltip(text)
        name, text = self.header(section), self.page.heading(int(self.columns[section]))
        told = text, meaning(name), f"In files: {name}" * (name != text)
        return text if role == _DISPLAY else tooltip("\n".join(filter(None, told)))
