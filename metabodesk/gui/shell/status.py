"""The status bar: sizes, the selection, and the running work with its Cancel."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QProgressBar, QStatusBar

from metabodesk.core.wording import count
from metabodesk.gui.state.document import Document
from metabodesk.gui.state.selection import Selection, how_many
from metabodesk.gui.state.worker import Job, Lane
from metabodesk.gui.widgets.basic import button, label


class StatusBar(QStatusBar):
    def __init__(self, document: Document, selection: Selection) -> None:
        super().__init__(sizeGripEnabled=False)
        self._document, self._selection = document, selection
        self.sizes, self._selected, self._task = label("", "muted"), label(), label("", "muted")
        self._bar = QProgressBar(textVisible=False)
        self._bar.setMaximumWidth(160)
        self.cancel = button("Cancel", document.cancel, "link")
        self.resume = button("Run again", document.resume, "link")
        self.setContentsMargins(6, 0, 6, 0)
        self.setMinimumHeight(self.cancel.sizeHint().height() + 6)
        self.addWidget(self.sizes)
        self.addWidget(self._selected)
        for widget in (self._task, self._bar, self.cancel, self.resume):
            self.addPermanentWidget(widget)
        self._timer = QTimer(self, interval=150)
        self._timer.timeout.connect(self._show_progress)
        document.worker.changed.connect(self._show_work)
        document.changed.connect(self._show_sizes)
        selection.changed.connect(self._show_selection)
        self._show_work()

    def _show_sizes(self) -> None:
        if processed := self._document.shown:
            sizes = (
                f"{name}: " * bool(name)
                + f"{count(part.kept_rows.sum(), 'injection')} × "
                + count(len(part.study.features), "feature")
                for name, part in processed.each.items()
            )
            self.sizes.setText(";  ".join(sizes))
        self._show_work()

    def _show_selection(self) -> None:
        what = how_many(self._selection.samples, self._selection.features)
        self._selected.setText(what and f"   {what} selected. Delete excludes, Esc clears.")

    @property
    def _jobs(self) -> list[Job]:
        return [job for job in self._document.worker.jobs if job.lane is not Lane.DRAW]

    def _show_work(self) -> None:
        jobs, paused = self._jobs, self._document.paused
        self._bar.setVisible(bool(jobs))
        self.cancel.setVisible(any(job.lane is not Lane.SAVE for job in jobs))
        self.resume.setVisible(paused)
        if not jobs:
            self._task.setText("Stopped: some results are out of date" if paused else "")
            self._bar.reset()
            self._timer.stop()
        elif not self._timer.isActive():
            self._task.clear()
            self._timer.start()

    def _show_progress(self) -> None:
        """Only from the timer: moving the bar paints at once whatever else is half changed."""
        if jobs := self._jobs:
            job = min(jobs, key=lambda job: (not job.task, job.lane.value))
            self._task.setText(job.task)
            self._bar.setValue(round(100 * job.fraction))
