"""The import dialog's other pages: the sample table, and the names that found no partner."""

from typing import Any

import numpy as np
import pandas as pd
from PySide6.QtCore import QAbstractTableModel, Qt
from PySide6.QtWidgets import QTableView

from metabodesk.core.study.metadata import as_text
from metabodesk.core.wording import listing
from metabodesk.gui.grid.model import ROOT, Index
from metabodesk.io.importing.importer import Reading


def unmatched(reading: Reading | None) -> pd.DataFrame:
    """The samples that an assay lacks, then what a table and its sheets do not share."""
    rows, each = [], []
    if reading:
        study, each = reading.study, list(reading.assays.values()) or [reading]
        has = {name: study.rows_of(name) for name in study.assays}
        for row in np.argsort(~study.study_rows, kind="stable"):
            if len(found := [name for name in has if has[name][row]]) < len(has):
                how = reading.choices.match_by or "Name"
                rows.append((study.samples.index[row], f"Only in {listing(found)}", "", how))
    rows += [
        (name, f"Only in {where}", match.sheet.name, match.column)
        for own in each
        for match in own.matches
        for where, names in (("the table", match.table_only), ("the sheet", match.sheet_only))
        for name in names
    ]
    return pd.DataFrame(rows, columns=["Name", "Found", "Sheet", "Matched on"])


class _Rows(QAbstractTableModel):
    frame = pd.DataFrame()

    def rowCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self.frame)

    def columnCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self.frame.columns)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        is_text = role == Qt.ItemDataRole.DisplayRole
        return as_text(self.frame.iat[index.row(), index.column()]) if is_text else None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        is_name = role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
        return str(self.frame.columns[section]) if is_name else None


class FrameView(QTableView):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.rows = _Rows(self)
        self.setModel(self.rows)
        self.setSelectionMode(self.SelectionMode.NoSelection)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setWordWrap(False)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(22)
        self.horizontalHeader().setDefaultSectionSize(width)
        self.horizontalHeader().setTextElideMode(Qt.TextElideMode.ElideRight)
        self.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)

    def show_frame(self, frame: pd.DataFrame) -> None:
        self.rows.beginResetModel()
        self.rows.frame = frame
        self.rows.endResetModel()
        self.setColumnWidth(0, 240)
