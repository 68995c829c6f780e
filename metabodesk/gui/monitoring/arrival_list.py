"""The list beside the panels, while a run is watched."""

from collections import Counter
from collections.abc import Callable, Sequence

from PySide6.QtWidgets import QDockWidget, QWidget

from metabodesk.core.analyses.quality.acceptance import FAIL, STATUSES
from metabodesk.core.monitoring.arrivals import Verdict
from metabodesk.core.monitoring.control_chart import UNJUDGED
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count
from metabodesk.gui.monitoring.graded_list import Graded, GradedList
from metabodesk.gui.state.selection import Selection
from metabodesk.gui.widgets.basic import ElidedLabel, button, column, holder, label, row
from metabodesk.io.name_matching import without_extension

_WIDTH = 250


class ArrivalList(QDockWidget):
    def __init__(self, selection: Selection, stop: Callable[[], object]) -> None:
        super().__init__()
        self.setFeatures(QDockWidget.DockWidgetFeature.NoDockWidgetFeatures)
        self.title, self.tally = ElidedLabel("", "strong"), label("", "muted", wrap=True)
        self.problem, self.injections = label("", "warn", wrap=True), GradedList()
        self.injections.setWordWrap(True)
        self.injections.itemClicked.connect(lambda: selection.select([self.injections.current]))
        heading = row(self.title, button("Stop", stop, "link"), grow=self.title)
        parts = heading, self.tally, self.problem, self.injections
        self.setTitleBarWidget(QWidget())
        self.setWidget(holder(column(*parts, margin=8, grow=self.injections), "surface"))
        self.setMinimumWidth(_WIDTH)

    def present(
        self, name: str, verdicts: Sequence[Verdict], study: Study | None, problem: str
    ) -> None:
        """`verdicts` are in the order of arrival. Failures stay on top until they are excluded."""
        self.title.setText(f"Watching {name}")
        self.tally.setText(_tally(verdicts, len(study.not_acquired) if study else 0))
        self.problem.setText(problem)
        self.problem.setVisible(bool(problem))
        lines = map(_line, reversed(verdicts))
        self.injections.present(sorted(lines, key=lambda line: line.grade != FAIL))


def _tally(verdicts: Sequence[Verdict], to_come: int) -> str:
    if not verdicts:
        return "Waiting for the first injection."
    statuses = Counter(verdict.status for verdict in verdicts if not verdict.excluded)
    judged = ", ".join(f"{statuses[status]:,} {status}" for status in STATUSES)
    return (
        f"{count(len(verdicts), 'injection')}{f', {to_come:,} to come' * bool(to_come)}\n{judged}"
    )


def _line(verdict: Verdict) -> Graded:
    name = without_extension(verdict.injection)
    if verdict.excluded or verdict.status not in STATUSES:
        state = "excluded" if verdict.excluded else verdict.status
        return Graded(verdict.injection, UNJUDGED, f"{name} ({state})")
    remark = f"\n{verdict.status.capitalize()}: {verdict.reasons}" * bool(verdict.reasons)
    return Graded(verdict.injection, STATUSES.index(verdict.status), name + remark)
