"""The readings that a question offers, side by side, each with a glimpse of its table."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QHeaderView, QWidget

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.progress import Progress
from metabodesk.gui.dialogs.importing.tables import FrameView
from metabodesk.gui.widgets.basic import button, clear, column, holder, label, row
from metabodesk.io.importing.choices import Choices, without_remedies
from metabodesk.io.importing.importer import Importer
from metabodesk.io.importing.questions import Answer, Question

_MOST_READINGS = 3
_ROWS, _COLUMNS = 4, 2  # of a glimpse


@dataclass(frozen=True)
class Glimpse:
    answer: Answer
    summary: str
    cells: pd.DataFrame | None = None


def glimpses(
    importer: Importer, files: Sequence[Path], choices: Choices, asked: Question, progress: Progress
) -> list[Glimpse]:
    found = []
    for answer in asked.answers[:_MOST_READINGS]:
        try:
            reading = importer.read(files, answer.applied_to(choices), progress, asks=False)
        except Question:
            found.append(Glimpse(answer, "Another question follows."))
        except MetaboDeskError as error:
            found.append(Glimpse(answer, without_remedies(str(error))))
        else:
            study = reading.study
            cells = pd.DataFrame(
                study.values[:_ROWS, :_COLUMNS],
                study.samples.index[:_ROWS].rename("Sample"),
                study.features["label"].iloc[:_COLUMNS].tolist(),
            )
            found.append(Glimpse(answer, reading.summary, cells.reset_index(allow_duplicates=True)))
    return found


class Readings(QWidget):
    answered = Signal(object)  # an Answer

    def __init__(self) -> None:
        super().__init__()
        self._cards = row(spacing=10)
        self.setLayout(self._cards)
        self.hide()

    def offer(self, found: Sequence[Glimpse]) -> None:
        clear(self._cards)
        for glimpse in found:
            self._cards.addWidget(self._card(glimpse), 1)
        self.setVisible(bool(found))

    def _card(self, glimpse: Glimpse) -> QWidget:
        texts = label(glimpse.answer.title, "strong", wrap=True), label(glimpse.summary, wrap=True)
        parts = column(*texts, None, margin=10)
        if glimpse.cells is not None:
            table = FrameView(40)
            table.show_frame(glimpse.cells)
            table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
            table.setFixedHeight(table.horizontalHeader().sizeHint().height() + 22 * _ROWS + 4)
            parts.addWidget(table)
        choose = button("Read It This Way", partial(self.answered.emit, glimpse.answer))
        choose.setAccessibleName(glimpse.answer.title)
        parts.addWidget(choose)
        return holder(parts, "card")
