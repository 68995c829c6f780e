"""The main window only assembles its parts.

It shows before pandas and pyqtgraph are loaded, so those parts are imported in `assemble`.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QByteArray, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QMainWindow, QStackedWidget

from metabodesk.gui.errors import explain
from metabodesk.gui.preferences import settings
from metabodesk.gui.toast import Level, Toast
from metabodesk.gui.welcome import Welcome, remember_files
from metabodesk.gui.widgets import column, holder

if TYPE_CHECKING:
    from metabodesk.charts.look import Look
    from metabodesk.core.recipe import Recipe
    from metabodesk.core.study import Study
    from metabodesk.gui.panel import Panel


class Window(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        self.setWindowTitle("MetaboDesk")
        self.resize(1366, 740)
        self.restoreGeometry(QByteArray.fromBase64(str(settings().value("geometry", "")).encode()))
        # Each is asked before the open study is closed or replaced, and may refuse.
        self.guards: list[Callable[[], bool]] = []
        self.panel: Panel | None = None  # the one whose menu was opened last
        self._pages, self._welcome = QStackedWidget(), Welcome()
        self._pages.addWidget(self._welcome)
        self.setCentralWidget(page := holder(column(self._pages)))
        self._toast = Toast(page)
        self.message = self._toast.message

    def assemble(self) -> None:
        from metabodesk.gui.desk import Desk
        from metabodesk.gui.document import Document
        from metabodesk.gui.menus import Menus
        from metabodesk.gui.selection import Selection
        from metabodesk.gui.status import StatusBar
        from metabodesk.gui.toolbar import Toolbar
        from metabodesk.gui.worker import Worker

        self.worker, self.selection = Worker(self), Selection(self)
        self.document = Document(self.worker)
        self.desk = Desk(self.document, self.selection)
        self.menus = Menus(self)
        self.toolbar = Toolbar(self.menus, self.document, self.selection)
        self.status = StatusBar(self.document, self.selection)
        self._pages.addWidget(self.desk)
        self.addToolBar(self.toolbar)
        self.toolbar.hide()
        self.setStatusBar(self.status)
        self.setAcceptDrops(True)
        self.desk.arrange(json.loads(str(settings().value("layout", "{}"))))
        self.worker.failed.connect(self.report)
        self._welcome.command_wanted.connect(self.run)
        self._welcome.files_wanted.connect(self.open_files)
        self.desk.command_wanted.connect(self.run)
        self.desk.panel_menu_wanted.connect(self._pop_up_for)
        self.desk.grid.menu_wanted.connect(lambda: self.menus.pop_up("grid"))
        self.desk.move_wanted.connect(lambda by: self.run("next" if by > 0 else "previous"))
        self.document.opened.connect(self._show_desk)
        self.document.changed.connect(self.menus.refresh)
        self.selection.changed.connect(self.menus.refresh)
        for module in self.menus.modules:
            if hasattr(module, "install"):
                module.install(self)
        self.menus.refresh()
        self.desk.warm_up()

    def run(self, command: str) -> None:
        self.menus.refresh()
        self.menus.actions[command].trigger()

    def open_files(self, paths: Sequence[Path]) -> None:
        """A project, or a table with its sheets."""
        from metabodesk.gui.importing import import_files
        from metabodesk.gui.projects import open_project
        from metabodesk.io.project import is_project

        if is_project(paths[0]):
            open_project(self, paths[0])
        else:
            import_files(self, paths)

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
        self.selection.reset()
        self.document.open(study, recipe, title, look)
        if files:
            remember_files(files)
        return True

    def tell(self, text: str, level: Level = "warn") -> None:
        """A message over the desk that blocks nothing. Good news goes away by itself."""
        self._toast.tell(text, level)

    def report(self, error: BaseException) -> None:
        self.tell(explain(error), "bad")

    def _show_desk(self) -> None:
        self.setWindowTitle(f"{self.document.title}[*] – MetaboDesk")
        self._pages.setCurrentWidget(self.desk)
        self.toolbar.show()
        self.desk.tabs.setCurrentIndex(0)

    def _pop_up_for(self, panel: Panel) -> None:
        self.panel = panel
        self.menus.pop_up("panel")

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        QTimer.singleShot(0, self, lambda: self.open_files(paths))  # lets the file manager go on

    def closeEvent(self, event: QCloseEvent) -> None:
        if not all(guard() for guard in self.guards):
            event.ignore()
            return
        self.guards.clear()
        settings().setValue("geometry", bytes(self.saveGeometry().toBase64().data()).decode())
        if self.document.study is not None:
            settings().setValue("layout", json.dumps(self.desk.arrangement()))
        self.hide()  # a step may take a moment to notice that it is cancelled
        self.worker.close()
