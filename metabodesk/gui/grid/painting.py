"""Paints cells and headers. Qt's own painters ask the model and the selection far too much."""

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import (
    QHeaderView,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QWidget,
)

from metabodesk.core.study.study import Origin
from metabodesk.gui.grid.model import Index, PageModel, brief
from metabodesk.gui.widgets.basic import cut_name
from metabodesk.gui.widgets.theme import colour

_LEFT = int(Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignLeft)
_RIGHT = int(Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignRight)
_GROUNDS = {
    "shade": ("shade", 1.0),
    "tint": ("tint", 1.0),
    "lit": ("highlight", 0.13),
    "imputed": ("warn", 0.12),
    "repaired": ("good", 0.1),
    "undetected": ("muted", 0.16),
    "low": ("down", 0.1),
    "high": ("bad", 0.12),
}
# How a cell shows its origin: the ink, the ground, and a sign before its number.
_MARKS: dict[int, tuple[str, str, str]] = {
    Origin.GAP_FILLED: ("accent", "", ""),
    Origin.REPAIRED: ("good", "repaired", "✎ "),
    Origin.MASKED: ("warn", "imputed", ""),
    Origin.IMPUTED: ("warn", "imputed", ""),
    Origin.BELOW_LIMIT: ("warn", "imputed", ""),
    Origin.BELOW_LOD: ("muted", "undetected", "↓↓ "),
    Origin.BELOW_LLOQ: ("down", "low", "↓ "),
    Origin.ABOVE_ULOQ: ("bad", "high", "↑ "),
}
_SELECTED = QStyle.StateFlag.State_Selected


def _write(painter: QPainter, box: QRect, text: str, align: int) -> None:
    box = box.adjusted(6, 0, -6, 0)
    painter.drawText(box, align, cut_name(text, painter.fontMetrics(), box.width()))


class CellPainter(QStyledItemDelegate):
    def __init__(self, parent: QWidget, model: PageModel) -> None:
        super().__init__(parent)
        self._model = model
        self.lit: frozenset[str] = frozenset()  # the rows that are selected anywhere
        self.lit_features: frozenset[str] = frozenset()  # likewise the columns of a matrix
        self.take_ids()

    def take_ids(self) -> None:
        """Of the model's page, as arrays, which are far quicker to index."""
        page = self._model.page
        self._ids = page.ids.to_numpy(object)
        self._features = page.matrix.features.index.to_numpy(object) if page.matrix else None

    def _is_lit(self, index: Index) -> bool:
        if self._ids[self._model.rows[index.row()]] in self.lit:
            return True
        column = self._model.columns[index.column()]
        return self._features is not None and self._features[column] in self.lit_features

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        model, box = self._model, option.rect
        value, origin = model.cell(index)
        ink, ground, sign = _MARKS.get(origin, ("ink", "", ""))
        row, text = model.rows[index.row()], sign + brief(value, model.header(index.column()))
        if model.page.matrix and not text:
            text, ink, ground = "masked" if origin == Origin.MASKED else "–", "faint", "shade"
        if _SELECTED in option.state:
            ground = "tint"
        elif self._is_lit(index):
            ground = "lit"
        if ground:
            painter.fillRect(box, colour(*_GROUNDS[ground]))
        painter.setPen(colour("muted" if model.page.dimmed[row] and ink == "ink" else ink))
        _write(painter, box, text, _LEFT if isinstance(value, str) else _RIGHT)


class Header(QHeaderView):
    def __init__(self, orientation: Qt.Orientation, parent: QWidget, model: PageModel) -> None:
        super().__init__(orientation, parent)
        self._model = model
        self._across = orientation == Qt.Orientation.Horizontal
        self.setSectionsClickable(True)
        self.setMinimumSectionSize(12)

    def sizeHint(self) -> QSize:
        return QSize(self.minimumWidth(), self.fontMetrics().height() + 8)

    def paintSection(self, painter: QPainter, box: QRect, section: int) -> None:
        model, align = self._model, _LEFT
        text = model.headerData(section, self.orientation()) or ""
        if self._across and text:
            align = _LEFT if model.page.column(model.columns[section]).dtype == object else _RIGHT
            if model.sorting and model.sorting[0] == model.header(section):
                text = f"{'▾' if model.sorting[1] else '▴'} {text}"
        painter.fillRect(box, colour("shade"))
        painter.setPen(colour("muted"))
        _write(painter, box, text, align)
