"""A dialog for ticking options, of which there may be tens of thousands."""

from collections.abc import Callable, Sequence
from itertools import islice

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLineEdit, QListWidget, QListWidgetItem, QWidget

from metabodesk.core.recipe.parameters import Parameter
from metabodesk.gui.widgets.basic import Dialog, label

_MOST_LISTED = 300
_VALUE = Qt.ItemDataRole.UserRole
_ON, _OFF = Qt.CheckState.Checked, Qt.CheckState.Unchecked


class _Checklist(QListWidget):
    """Lists what is ticked, in its order, and then the first options that match the search."""

    def __init__(self, options: dict[str, str], ticked: Sequence[str], many: bool) -> None:
        super().__init__()
        self._options = options
        self.unlisted = label("", "muted")
        self.setUniformItemSizes(True)
        if many:
            self.setDragDropMode(QListWidget.DragDropMode.InternalMove)
        else:
            self.itemChanged.connect(self._untick_others)
        self._list(ticked, "")

    def ticked(self) -> list[str]:
        return [item.data(_VALUE) for item in self._items() if item.checkState() == _ON]

    def narrow(self, search: str) -> None:
        self._list(self.ticked(), search.strip().casefold())

    def _items(self) -> list[QListWidgetItem]:
        return [self.item(index) for index in range(self.count())]

    def _list(self, ticked: Sequence[str], search: str) -> None:
        states = dict.fromkeys(ticked, _ON)
        found = (v for v, text in self._options.items() if search in text.casefold())
        others = (value for value in found if value not in states)
        states |= dict.fromkeys(islice(others, _MOST_LISTED), _OFF)
        self.clear()
        for value, state in states.items():
            item = QListWidgetItem(self._options.get(value, f"{value} (absent)"))
            item.setData(_VALUE, value)
            item.setCheckState(state)
            self.addItem(item)
        more = sum(1 for _ in others)
        self.unlisted.setText(f"Search to find the other {more:,}." if more else "")

    def _untick_others(self, changed: QListWidgetItem) -> None:
        if changed.checkState() == _ON:
            for item in self._items():
                if item is not changed:
                    item.setCheckState(_OFF)


def ask_to_tick(
    parent: QWidget,
    parameter: Parameter,
    options: dict[str, str],
    ticked: Sequence[str],
    apply: Callable[[list[str]], object],
) -> None:
    """`options` gives each value's text."""
    items = _Checklist(options, ticked, parameter.many)
    search = QLineEdit(placeholderText="Search")
    search.textChanged.connect(items.narrow)
    hint = label(parameter.help + " Drag to reorder." * parameter.many, "muted", wrap=True)
    parts = hint, search, items, items.unlisted
    Dialog(parent, parameter.label, "Apply", lambda: apply(items.ticked()), *parts)
