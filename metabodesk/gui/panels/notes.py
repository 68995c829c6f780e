"""Shows Notes: sentences, each with what can be done about it."""

from functools import partial

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtWidgets import QScrollArea, QWidget

from metabodesk.charts.notes import Note, Notes
from metabodesk.gui.state.selection import Selection
from metabodesk.gui.widgets.basic import button, column, holder, label, row, styled

_SIGNS = {"good": "✓", "info": "•", "warn": "▲", "bad": "✕"}
_AT_A_TIME = 15
_LETTERS_BESIDE = 12  # a wider button goes below its sentence


class NotesWidget(QScrollArea):
    view_wanted = Signal(str)
    offer_taken = Signal(object)

    def __init__(self, selection: Selection) -> None:
        super().__init__()
        self._selection = selection
        self.setWidgetResizable(True)
        styled(self, "surface")
        self._more = QTimer(self, singleShot=True, interval=0)
        self._more.timeout.connect(self._add_lines)

    def present(self, notes: Notes) -> None:
        caption = [label(notes.caption, "strong", wrap=True)] if notes.caption else []
        if old := self.takeWidget():
            old.deleteLater()  # not at once: one of its buttons may have caused this
            old.setParent(self)
            old.hide()
        self._lines, self._waiting = column(*caption, None, margin=9, spacing=4), notes.notes
        self._add_lines()
        self.setWidget(holder(self._lines, "surface"))

    def _add_lines(self) -> None:
        """A screenful at a time, so that the window stays alive under a long list."""
        now, self._waiting = self._waiting[:_AT_A_TIME], self._waiting[_AT_A_TIME:]
        for note in now:
            self._lines.insertWidget(self._lines.count() - 1, self._line(note))
        if self._waiting:
            self._more.start()

    def _line(self, note: Note) -> QWidget:
        sign, text = label(_SIGNS[note.level], note.level), label(note.text, wrap=True)
        sign.setFixedWidth(13)
        text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        links = []
        if note.view:
            links.append(button("Show", partial(self.view_wanted.emit, note.view), "link"))
        if note.samples or note.features:
            select = partial(self._selection.select, note.samples, note.features)
            links.append(button("Select", select, "link"))
        body = column(text, spacing=0)
        if note.offer:
            take = button(note.offer.label, partial(self.offer_taken.emit, note.offer), "link")
            if take.sizeHint().width() > _LETTERS_BESIDE * self.fontMetrics().averageCharWidth():
                body.addLayout(row(take, None))
            else:
                links.append(take)
        line = row(sign, body, *links, spacing=6, grow=body)
        for part in (sign, *links):
            line.setAlignment(part, Qt.AlignmentFlag.AlignTop)
        return holder(line)
