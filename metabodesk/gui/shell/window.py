"""The window that commands act on: it holds the document, the selection and the panels.

It shows before pandas and pyqtgraph are loaded, so those parts are imported in `assemble`.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QByteArray
from PySide6.QtGui import QCloseEvent
from PySide6.QtWidgets import QMainWindow, QStackedWidget

from metabodesk.core.wording import listing
from metabodesk.gui.shell.file_dialogs import Button, ask
from metabodesk.gui.shell.toast import Level, Toast
from metabodesk.gui.shell.welcome import Welcome, remember_files
from metabodesk.gui.state.errors import explain
from metabodesk.gui.state.preferences import settings
from metabodesk.gui.widgets.basic import column, holder

if TYPE_CHECKING:
    from metabodesk.charts.look import Look
    from metabodesk.core.recipe.recipe import Recipe
    from metabodesk.core.study.study import Study
    from metabodesk.gui.panels.panel import Panel


class Window(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        self.setWindowTitle("MetaboDesk")
        self.resize(1366, 740)
        self.restoreGeometry(QByteArray.fromBase64(str(settings().value("geometry", "")).encode()))
        # Each is asked before the open study is closed or replaced, and may refuse.
        self.guards: list[Callable[[], bool]] = []
        self.panel: Panel | None = None  # the one whose menu was opened last
        self._pages, self.welcome = QStackedWidget(), Welcome()
        self._pages.addWidget(self.welcome)
        self.setCentralWidget(page := holder(column(self._pages)))
        self._toast = Toast(page)
        self.message = self._toast.message

    def assemble(self) -> None:
        from metabodesk.gui.shell.status import StatusBar
        from metabodesk.gui.shell.workbench import Workbench
        from metabodesk.gui.state.document import Document
        from metabodesk.gui.state.selection import Selection
        from metabodesk.gui.state.worker import Worker

        self.worker, self.selection = Worker(self), Selection(self)
        self.document = Document(self.worker)
        self.workbench = Workbench(self.document, self.selection)
        self.status = StatusBar(self.document, self.selection)
        self._pages.addWidget(self.workbench)
        self.setStatusBar(self.status)
        self.workbench.arrange(json.loads(str(settings().value("layout", "{}"))))
        self.worker.failed.connect(self.report)
        self.document.closing.connect(self.selection.reset)
        self.document.opened.connect(self._show_workbench)
        self.workbench.warm_up()

    def open_study(
        self,
        study: Study,
        recipe: Recipe,
        title: str,
        look: Look | None = None,
        files: Sequence[Path] = (),
    ) -> bool:
        """Replace the open study, unless a guard refuses. `files` go among the recent ones."""
        if not all(guard() for guard in self.guards):
            return False
        self._toast.hide()
        self.document.open(study, recipe, title, look)
        if files:
            remember_files(files)
        return True

    def tell(self, text: str, level: Level = "warn") -> None:
        """A message over the panels that blocks nothing. Good news goes away by itself."""
        self._toast.tell(text, level)

    def report(self, error: BaseException) -> None:
        self.tell(explain(error), "bad")

    def _show_workbench(self) -> None:
        self._pages.setCurrentWidget(self.workbench)
        self.workbench.tabs.setCurrentIndex(0)

    def _may_drop_exports(self) -> bool:
        """An export's job has its path as its key. An older file there would pass for the new."""
        names = [job.key.name for job in self.worker.jobs if isinstance(job.key, Path)]
        question = f"Still writing {listing(names)}. If you close now, it stays as it was before."
        return not names or ask(self, question, Button.Cancel, Button.Close) == Button.Close

    def closeEvent(self, event: QCloseEvent) -> None:
        if not (self._may_drop_exports() and all(guard() for guard in self.guards)):
            event.ignore()
            return
        self.guards.clear()
        settings().setValue("geometry", bytes(self.saveGeometry().toBase64().data()).decode())
        if self.document.study is not None:
            settings().setValue("layout", json.dumps(self.workbench.arrangement()))
        self.hide()  # a step may take a moment to notice that it is cancelled
        self.worker.close()
