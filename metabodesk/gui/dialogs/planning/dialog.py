"""A form beside the answer to it, which is worked out again after each edit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Generic, TypeVar, cast

import numpy as np
import pandas as pd
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QApplication, QDialog, QProgressBar, QPushButton, QTabWidget

from metabodesk.charts.chart import Chart, Noun
from metabodesk.charts.notes import Note, Notes
from metabodesk.core.progress import Progress
from metabodesk.core.recipe.assays import one_assay
from metabodesk.core.recipe.parameters import Settings
from metabodesk.core.study.design_check import Finding
from metabodesk.core.study.metadata import as_text
from metabodesk.gui.dialogs.figures.taking import copy_figure
from metabodesk.gui.grid.pages import GridPage
from metabodesk.gui.grid.table import TableView
from metabodesk.gui.panels.notes import NotesWidget
from metabodesk.gui.plot.widget import ChartWidget
from metabodesk.gui.shell.file_dialogs import ask_where
from metabodesk.gui.shell.session import session
from metabodesk.gui.shell.window import Window
from metabodesk.gui.state.errors import explain
from metabodesk.gui.state.selection import Selection
from metabodesk.gui.state.worker import Lane
from metabodesk.gui.widgets.basic import (
    Part,
    Veil,
    button,
    column,
    holder,
    label,
    row,
    scrolling,
    styled,
)
from metabodesk.gui.widgets.form import Form
from metabodesk.io.exporting.table_writer import clipboard_text, write_table

S = TypeVar("S", bound=Settings)
T = TypeVar("T")
_MOST_NOTES = 6  # more are scrolled


@dataclass(frozen=True, eq=False)
class Calculation(Generic[T]):
    value: T
    chart: Chart
    table: pd.DataFrame
    findings: Sequence[Finding] = ()


class PlanDialog(QDialog, Generic[S, T]):
    """A subclass gives `work_out`, and adds the buttons that use the answer."""

    def __init__(self, window: Window, title: str, settings: S, *above: Part) -> None:
        super().__init__(window)
        self.main, self.pipeline = window, window.document.pipeline
        self.study, self.recipe = window.document.study, window.document.recipe
        if self.study:  # a plan is for one run
            self.study, self.recipe = one_assay(self.study, self.recipe, window.document.assay)
        self.inputs = session(window).inputs if self.study else []  # never to be overwritten
        self.answer: Calculation[T] | None = None  # None while it is out of date
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.form = Form(settings)
        self.form.edited.connect(self.recompute)
        side = scrolling(holder(column(*above, self.form, None, margin=10), "surface"))
        side.setFixedWidth(350)

        selection = Selection(self)  # its own: these injections are not the open study's
        self.caption, self.status = label("", "strong", wrap=True), label("", "muted", wrap=True)
        self.plot, self.table = ChartWidget(selection, self._describe), TableView(selection)
        self.table.copy_wanted.connect(self._copy_table)
        self.notes = NotesWidget(selection)
        tabs = QTabWidget()
        tabs.addTab(self.plot, "Plot")
        tabs.addTab(self.table, "Table")
        parts = column(self.caption, tabs, self.notes, margin=10, grow=tabs)
        self._result = holder(parts, "surface")
        self._veil = Veil(self._result)
        self.problem = label("", "bad", wrap=True, centred=True)
        self.problem.setMargin(40)
        self.problem.hide()

        self._bar = QProgressBar(textVisible=False)
        self._bar.setFixedWidth(160)
        self._bar.hide()
        self._watch = QTimer(self, interval=100)
        self._watch.timeout.connect(self._show_progress)
        self.buttons: dict[str, QPushButton] = {}
        self._foot = row(self._bar, self.status, button("Close", self.reject), grow=self.status)
        self.offer("Copy plot", lambda _: copy_figure(window, self.plot.chart))
        body = row(side, self._result, self.problem, spacing=10)
        self.setLayout(column(body, self._foot, margin=12, spacing=10))
        self.resize(min(1180, window.width() - 40), min(640, window.height() - 40))
        self.finished.connect(lambda: window.worker.withdraw(self))

    @property
    def settings(self) -> S:
        return cast(S, self.form.settings)

    def work_out(self, settings: S, progress: Progress) -> Calculation[T]:
        """Runs in the worker, and so must touch no widget."""
        raise NotImplementedError

    def offer(self, text: str, use: Callable[[T], object], role: str = "") -> None:
        """A button that works only while the answer belongs to the form."""

        def clicked() -> None:
            if self.answer:
                use(self.answer.value)

        self.buttons[text] = button(text, clicked, role)
        self._foot.insertWidget(self._foot.count() - 1, self.buttons[text])

    def recompute(self) -> None:
        self.wait("Working…")
        self._watch.start()
        work = partial(self.work_out, self.settings)
        self.main.worker.submit(self, work, self._present, self.refuse, Lane.BACKGROUND)

    def wait(self, text: str) -> None:
        self._hold(None)
        self._veil.cover(text)

    def refuse(self, error: Exception) -> None:
        self._hold(None)
        self.problem.setText(explain(error))
        self._result.hide()
        self.problem.show()

    def save(self, write: Callable[[Progress], object], where: object) -> None:
        """The outcome is told in the window too, since the dialog may be closed by then."""

        def tell(text: str, level: Any) -> None:
            self.main.tell(text, level)
            if self in self.main.findChildren(QDialog):
                styled(self.status, level).setText(text)

        self.main.worker.submit(
            where,
            write,
            lambda _: tell(f"Wrote {where}", "good"),
            lambda error: tell(explain(error), "bad"),
            Lane.SAVE,
        )

    def save_table(self, table: pd.DataFrame, name: str) -> None:
        if path := ask_where(self, "Save the table", name, {".csv": "Text", ".xlsx": "Workbook"}):
            self.save(lambda _: write_table(table, path, inputs=self.inputs), path)

    def _hold(self, answer: Calculation[T] | None) -> None:
        self.answer = answer
        self._watch.stop()
        self._bar.hide()
        styled(self.status, "muted").clear()
        self.problem.hide()
        self._result.show()
        for each in self.buttons.values():
            each.setEnabled(answer is not None)

    def _present(self, answer: Calculation[T]) -> None:
        self._hold(answer)
        self._veil.hide()
        self.caption.setText(answer.chart.caption)
        self.plot.present(replace(answer.chart, caption=""))
        table = answer.table
        cells = [table[name].to_numpy() for name in table]
        ids = table.index if table.index.name else pd.RangeIndex(1, len(table) + 1)
        dimmed = np.zeros(len(table), bool)
        self.table.present(GridPage("plan", ids, list(table.columns), cells.__getitem__, dimmed))
        self.notes.present(Notes(tuple(Note(f.sentence, f.level) for f in answer.findings)))
        lines = min(len(answer.findings), _MOST_NOTES)
        self.notes.setFixedHeight(lines * (self.fontMetrics().height() + 5) + 22)
        self.notes.setVisible(bool(answer.findings))

    def _show_progress(self) -> None:
        for job in self.main.worker.jobs:
            if job.key is self:
                self._bar.setValue(round(100 * job.fraction))
                self._bar.show()
                self.status.setText(job.task or "Waiting for other work")

    def _describe(self, noun: Noun, name: str) -> str:
        if not self.answer or name not in self.answer.table.index:
            return name
        cells = self.answer.table.loc[name].dropna().iloc[:8].to_dict()
        return "\n".join([name, *(f"{key}: {as_text(cell)}" for key, cell in cells.items())])

    def _copy_table(self) -> None:
        QApplication.clipboard().setText(clipboard_text(self.table.frame()))
