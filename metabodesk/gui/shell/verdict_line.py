"""The run's verdict in one line, for the first screen."""

from collections.abc import Callable

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QWidget

from metabodesk.core.analyses.quality.verdict import Quality, RunVerdict
from metabodesk.core.recipe.analysis import Analysed
from metabodesk.gui.state.document import Document
from metabodesk.gui.widgets.basic import button, label, row, styled, tooltip

_PATIENCE_MS = 400
_SIGNS = {"bad": "✕", "warn": "▲", "good": "✓"}


class VerdictLine(QWidget):
    def __init__(self, document: Document, show: Callable[[], object]) -> None:
        super().__init__()
        self._document, self._is_wanted = document, False
        self._sign, self.link = label(), button("", show, "link")
        self.setLayout(row(self._sign, self.link, spacing=0))
        # The plots come first: the run is judged once nothing else is being computed.
        self.timer = QTimer(self, singleShot=True, interval=_PATIENCE_MS)
        self.timer.timeout.connect(self._judge)
        self.hide()

    def follow(self, *, wanted: bool) -> None:
        self._is_wanted = wanted
        done = self._analysed(start=False) if wanted else None
        verdict = done.result.diagnostic(RunVerdict) if done else None
        self.setVisible(verdict is not None)
        if verdict:
            worst = next((f for f in verdict.findings if f.level in ("bad", "warn")), None)
            level = worst.level if worst else "good"
            styled(self._sign, level).setText(_SIGNS[level])
            run = f"Quality of {self._document.assay or 'the run'}".replace("&", "&&")
            self.link.setText(f"{run}: {verdict.headline.lower()}")
            self.link.setToolTip(tooltip(worst.sentence if worst else ""))
        elif wanted and done is None:
            self.timer.start()

    def _analysed(self, *, start: bool) -> Analysed | None:
        analysis = self._document.analysis_for([Quality])
        return self._document.analysed(analysis, start=start) if analysis else None

    def _judge(self) -> None:
        if self._is_wanted and self._document.worker.jobs:
            self.timer.start()
        elif self._is_wanted and self.window().isVisible():
            self._analysed(start=True)
