"""A list of injections or features, each with the sign and the colour of its grade."""

from collections.abc import Sequence
from typing import NamedTuple

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QListWidget, QListWidgetItem

from metabodesk.core.analyses.quality.acceptance import FAIL, PASS, WARN
from metabodesk.core.monitoring.control_chart import UNJUDGED
from metabodesk.gui.widgets.basic import tooltip
from metabodesk.gui.widgets.theme import colour, is_dark

_SIGNS = {FAIL: ("✕", "bad"), WARN: ("▲", "warn"), PASS: ("✓", "ink"), UNJUDGED: ("•", "muted")}


class Graded(NamedTuple):
    id: str
    grade: int
    text: str


class GradedList(QListWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.setSpacing(2)
        self.lines: Sequence[Graded] = ()
        self._is_dark = is_dark()

    @property
    def current(self) -> str:
        return self.lines[self.currentRow()].id if self.currentRow() >= 0 else ""

    def present(self, lines: Sequence[Graded]) -> None:
        """The current line and the scrolling stay."""
        if (lines, is_dark()) == (self.lines, self._is_dark):
            return
        current, place = self.current, self.verticalScrollBar().value()
        self.lines, self._is_dark = lines, is_dark()
        with QSignalBlocker(self):
            self.clear()
            for line in lines:
                sign, role = _SIGNS[line.grade]
                self.addItem(item := QListWidgetItem(f"{sign}  {line.text}"))
                item.setToolTip(tooltip(line.text))
                item.setForeground(colour(role))
                if line.id == current:
                    self.setCurrentItem(item)
        self.verticalScrollBar().setValue(place)
