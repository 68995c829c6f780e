"""The settings of the whole figure: its size, its font and its colours."""

from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QColorDialog, QListWidget, QListWidgetItem, QWidget

from metabodesk.charts.figures.settings import Figure
from metabodesk.charts.palette import resolve
from metabodesk.gui.widgets.basic import Picker, button, column, label, row
from metabodesk.gui.widgets.form import Form

_WIDTHS = {
    89: "One column, 89 mm",
    120: "1½ columns, 120 mm",
    140: "1½ columns, 140 mm",
    174: "Two columns, 174 mm",
    183: "Two columns, 183 mm",
    210: "A4 page, 210 mm",
    300: "Slide, 300 mm",
}
_HEIGHTS = {None: "As high as needed"} | {mm: f"{mm} mm high" for mm in range(50, 240, 10)}
_HEIGHTS |= {247: "Journal page, 247 mm", 297: "A4 page, 297 mm"}
_SIZES: dict[str, dict[Any, str]] = {"width": _WIDTHS, "height": _HEIGHTS}
_COLOUR = Qt.ItemDataRole.UserRole
_LIST_HEIGHT = 140


class PageSettings(QWidget):
    edited = Signal(object)  # the Figure

    def __init__(self, figure: Figure) -> None:
        super().__init__()
        self._figure, self._listed = figure, object()
        self.form, self._swatches = Form(figure), QListWidget()
        self._sizes = {name: Picker() for name in _SIZES}
        for name, picker in self._sizes.items():
            picker.setAccessibleName(f"Usual {name}s")
            picker.picked.connect(partial(self._set, name))
        self.form.edited.connect(lambda changed, _: self.edited.emit(changed))
        self._reset = button("Usual colours", lambda: self._set("colours", {}), "link")
        heading = row(label("Click a colour to change it", "muted"), None, self._reset)
        self.form.setAccessibleName("Whole figure")
        self._swatches.setAccessibleName("Colours")
        self._swatches.setSelectionMode(QListWidget.SelectionMode.NoSelection)
        self._swatches.setIconSize(QSize(12, 12))
        self._swatches.setFixedHeight(_LIST_HEIGHT)
        self._swatches.itemClicked.connect(lambda item: self._recolour(item.data(_COLOUR)))
        self.setLayout(column(*self._sizes.values(), self.form, heading, self._swatches))

    def present(self, figure: Figure) -> None:
        self._figure = figure
        self.form.present(figure, None)
        for name, usual in _SIZES.items():
            now = getattr(figure, name)
            self._sizes[name].offer(usual if now in usual else {now: f"Other {name}", **usual}, now)
        self._reset.setVisible(bool(figure.colours))

    def list_colours(self, names: dict[str, str]) -> None:
        """The colours that the views give, each with what it stands for."""
        if (names, self._figure.colours) == self._listed:
            return
        self._listed = names, self._figure.colours
        self._swatches.clear()
        for colour, name in names.items():
            item = QListWidgetItem(name, self._swatches)
            item.setData(_COLOUR, colour)
            item.setData(Qt.ItemDataRole.DecorationRole, self._now(colour))

    def _now(self, colour: str) -> QColor:
        return QColor(resolve(self._figure.colours.get(colour, colour)))

    def _recolour(self, colour: str) -> None:
        if (picked := QColorDialog.getColor(self._now(colour), self)).isValid():
            self._set("colours", {**self._figure.colours, colour: picked.name()})

    def _set(self, name: str, value: Any) -> None:
        self.edited.emit(replace(self._figure, **{name: value}))
