"""A message that floats over the panels, so that nothing moves to make room for it."""

from typing import Literal

from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtWidgets import QWidget

from metabodesk.gui.widgets.basic import label, row, styled, tool

Level = Literal["good", "warn", "bad"]
_GOOD_NEWS_MS = 6000
_WIDEST, _MARGIN = 720, 14


class Toast(QWidget):
    def __init__(self, covered: QWidget) -> None:
        super().__init__(covered)
        self._covered = covered
        self.message = label(wrap=True)
        self.message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        line = row(self.message, tool("close", "Dismiss", self.hide), margin=10, grow=self.message)
        self.setLayout(line)
        self._fade = QTimer(self, singleShot=True, interval=_GOOD_NEWS_MS)
        self._fade.timeout.connect(self.hide)
        covered.installEventFilter(self)
        styled(self, "toast").hide()

    def tell(self, text: str, level: Level) -> None:
        styled(self.message, level).setText(text)
        self._place()
        self.raise_()
        self.show()
        (self._fade.start if level == "good" else self._fade.stop)()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize and not self.isHidden():
            self._place()
        return False

    def _place(self) -> None:
        room = self._covered.size()
        wanted = self.message.fontMetrics().size(0, self.message.text()).width() + 60
        width = min(wanted, _WIDEST, room.width() - 2 * _MARGIN)
        height = min(self.heightForWidth(width), room.height() - 2 * _MARGIN)
        top = room.height() - height - _MARGIN
        self.setGeometry((room.width() - width) // 2, top, width, height)
