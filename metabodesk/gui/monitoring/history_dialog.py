"""An instrument's history: its features, the worst first, and the charts of one of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QStackedWidget

from metabodesk.charts.chart import Noun
from metabodesk.charts.history import describe_point, levey_jennings
from metabodesk.core.monitoring.control_chart import Record
from metabodesk.core.monitoring.events import Event
from metabodesk.core.progress import Progress
from metabodesk.gui.dialogs.figures.taking import copy_figure
from metabodesk.gui.monitoring.graded_list import Graded, GradedList
from metabodesk.gui.monitoring.history_forms import ask_for_note, ask_to_add, ask_to_remove
from metabodesk.gui.plot.widget import ChartWidget
from metabodesk.gui.shell.file_dialogs import ask_for_file, ask_where
from metabodesk.gui.shell.session import session
from metabodesk.gui.shell.toast import Level
from metabodesk.gui.shell.window import Window
from metabodesk.gui.state.errors import explain
from metabodesk.gui.state.preferences import settings
from metabodesk.gui.state.selection import Selection
from metabodesk.gui.state.worker import Lane
from metabodesk.gui.widgets.basic import (
    ElidedLabel,
    Picker,
    button,
    column,
    holder,
    label,
    row,
    styled,
)
from metabodesk.io.exporting.table_writer import write_table
from metabodesk.io.history.history import SUFFIX, History, series_in
from metabodesk.io.user_files import preset_folder

_KINDS = {SUFFIX: "MetaboDesk history"}
_EMPTY = "This history is empty. Open a study, and click Add This Study."


def history_file() -> Path:
    return Path(str(settings().value("history/file", "")) or preset_folder() / f"history{SUFFIX}")


@dataclass(frozen=True, eq=False)
class Shown:
    every: list[History]
    history: History | None = None
    materials: Sequence[str] = ()
    record: Record | None = None
    studies: Sequence[str] = ()
    events: Sequence[Event] = ()


def _load(path: Path, wanted: str, material: str, may_be_absent: bool, _: Progress) -> Shown:
    if (may_be_absent and not path.exists()) or not (every := series_in(path)):
        return Shown([])
    history = next((each for each in every if str(each).casefold() == wanted.casefold()), every[0])
    record = None
    if materials := history.materials():
        record = history.record(material if material in materials else materials[0])
        record.summary  # noqa: B018 (worked out here, off the window's thread)
    return Shown(every, history, materials, record, history.studies(), history.events())


class HistoryDialog(QDialog):
    def __init__(self, window: Window) -> None:
        super().__init__(window)
        self.setWindowTitle("Instrument history")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.main, self.path, self.shown = window, history_file(), Shown([])
        self._is_new = not settings().contains("history/file")  # else a missing file is a fault
        self.file, self.status = ElidedLabel("", "muted"), label("", "muted", wrap=True)
        self.series, self.material, self.features = Picker(), Picker(), GradedList()
        self.headline, self.caption = label("", "muted", wrap=True), label("", "strong", wrap=True)
        self.plot, self.message = (
            ChartWidget(Selection(self), self._describe),
            label("", "muted", wrap=True, centred=True),
        )
        self.series.setAccessibleName("Instrument and method")
        self.material.setAccessibleName("Material")
        self.series.picked.connect(lambda history: self.reload(history))
        self.material.picked.connect(lambda: self.reload())
        self.features.currentRowChanged.connect(lambda: self._draw())
        self.add = button("Add This Study…", self._add, "primary")
        self.add.setEnabled(window.document.study is not None)
        self._for_a_series = [
            button("Note an Event…", self._note),
            button("Remove…", self._remove),
        ]
        self._for_a_chart = [
            button("Export Table…", self._export),
            button("Copy Plot", lambda: copy_figure(window, self.plot.chart)),
        ]
        self._arrange()
        self.finished.connect(lambda: window.worker.withdraw(self))
        self._present(self.shown)
        self.reload()

    def _arrange(self) -> None:
        files = button("Open Another…", self._open), button("New…", self._new)
        parts = (
            label("Instrument and method", "heading"),
            self.series,
            label("Material", "heading"),
            self.material,
        )
        side = holder(
            column(*parts, self.headline, self.features, margin=10, grow=self.features), "surface"
        )
        side.setFixedWidth(290)
        charts = holder(column(self.caption, self.plot, margin=10, grow=self.plot), "surface")
        self._pages = QStackedWidget()
        self._pages.addWidget(holder(column(self.message, margin=40), "surface"))
        self._pages.addWidget(charts)
        body = row(side, self._pages, spacing=10, grow=self._pages)
        foot = row(
            self.add,
            *self._for_a_series,
            self.status,
            *self._for_a_chart,
            button("Close", self.reject),
            grow=self.status,
        )
        self.setLayout(
            column(
                row(self.file, *files, grow=self.file), body, foot, margin=12, spacing=10, grow=body
            )
        )
        self.resize(min(1280, self.main.width() - 40), min(760, self.main.height() - 30))

    def reload(self, history: History | None = None) -> None:
        if history:
            settings().setValue("history/series", str(history))
        self.file.setText(str(self.path))
        wanted = str(settings().value("history/series", ""))
        work = partial(_load, self.path, wanted, self.material.value or "", self._is_new)
        self.main.worker.submit(self, work, self._present, self._refuse)

    def change(self, history: History, work: Callable[[], str]) -> None:
        """`work` writes, and says what it did."""
        main, path = self.main, self.path

        def done(said: str) -> None:
            settings().setValue("history/file", str(path))
            if self._tell(said, "good"):
                self.reload(history)

        def failed(error: Exception) -> None:
            self._tell(explain(error), "bad")

        def write(_: Progress) -> str:
            if self._is_new:
                path.parent.mkdir(parents=True, exist_ok=True)
            return work()

        styled(self.status, "muted").setText("Writing…")
        main.worker.submit("history", write, done, failed, Lane.SAVE)

    def _tell(self, text: str, level: Level) -> bool:
        """In the window if this is closed by now. Returns whether it is still open."""
        if is_open := self in self.main.findChildren(QDialog) and self.isVisible():
            styled(self.status, level).setText(text)
        else:
            self.main.tell(text, level)
        return is_open

    def _present(self, shown: Shown) -> None:
        self.shown, record = shown, shown.record
        self.series.offer({each: str(each) for each in shown.every}, shown.history)
        self.material.offer(shown.materials, record and record.material)
        self.headline.setText(record.headline if record else "")
        styled(self.message, "muted").setText(_EMPTY)
        self._pages.setCurrentIndex(int(record is not None))
        for controls, has in (
            ((self.series, *self._for_a_series), shown.history),
            ((self.material, *self._for_a_chart), record),
        ):
            for control in controls:
                control.setEnabled(has is not None)
        grades = record.summary["grade"].to_dict() if record else {}
        self.features.present(
            [Graded(str(name), grade, str(name)) for name, grade in grades.items()]
        )
        if not self.features.current:
            self.features.setCurrentRow(0)
        self._draw()

    def _refuse(self, error: Exception) -> None:
        self._present(Shown([]))
        styled(self.message, "bad").setText(explain(error))

    def _draw(self) -> None:
        if self.shown.record and self.features.current:
            chart = levey_jennings(self.shown.record, self.features.current)
            self.caption.setText(chart.caption)
            self.plot.present(replace(chart, caption=""))

    def _describe(self, noun: Noun, row: str) -> str:
        assert self.shown.record
        return describe_point(self.shown.record, self.features.current, int(row))

    def _add(self) -> None:
        ask_to_add(self, self.main, self.path, self.shown.every, self.shown.history, self.change)

    def _note(self) -> None:
        assert self.shown.history
        ask_for_note(self, self.shown.history, self.change)

    def _remove(self) -> None:
        assert self.shown.history
        ask_to_remove(self, self.shown.history, self.shown.studies, self.shown.events, self.change)

    def _open(self) -> None:
        if path := ask_for_file(
            self, "Open a history", f"MetaboDesk history (*{SUFFIX});;All files (*)"
        ):
            self._use(path, is_new=False)
            settings().setValue("history/file", str(path))

    def _new(self) -> None:
        if path := ask_where(self, "Start a history", "Instrument history", _KINDS):
            self._use(path, is_new=True)
            if path.exists():
                self._tell("That file exists, and was opened. A history is never replaced.", "warn")

    def _use(self, path: Path, *, is_new: bool) -> None:
        self.path, self._is_new = path, is_new
        self.status.clear()
        self.reload()

    def _export(self) -> None:
        history = self.shown.history
        assert history
        if path := ask_where(
            self, "Export the history", str(history), {".csv": "CSV", ".xlsx": "Excel"}
        ):
            inputs = [self.path, *session(self.main).inputs]
            self.main.worker.submit(
                path,
                lambda progress: write_table(
                    history.table(), path, inputs=inputs, progress=progress
                ),
                lambda _: self._tell(f"Wrote {path}", "good"),
                lambda error: self._tell(explain(error), "bad"),
                Lane.SAVE,
            )
