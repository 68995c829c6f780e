"""The window with its commands: menus, toolbar, shortcuts and dropped files."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer
from PySide6.QtGui import QDragEnterEvent, QDropEvent

from metabodesk.gui.shell.window import Window

if TYPE_CHECKING:
    from metabodesk.gui.panels.panel import Panel


class MainWindow(Window):
    def assemble(self) -> None:
        from metabodesk.core.recipe.catalogue import modules_below
        from metabodesk.gui.shell.menus import Menus
        from metabodesk.gui.shell.toolbar import Toolbar

        super().assemble()
        modules = list(modules_below("metabodesk.gui.commands"))
        self.menus = Menus(self, [c for module in modules for c in getattr(module, "COMMANDS", ())])
        self.toolbar = Toolbar(self.menus, self.document, self.selection)
        self.addToolBar(self.toolbar)
        self.toolbar.hide()
        self.setAcceptDrops(True)

        self.welcome.command_wanted.connect(self.run)
        self.welcome.files_wanted.connect(self.open_files)
        for panel in self.workbench.panels:
            panel.command_wanted.connect(self.run)
            panel.menu_wanted.connect(self._pop_up_for)
            panel.move_wanted.connect(lambda by: self.run("next" if by > 0 else "previous"))
        self.workbench.grid.menu_wanted.connect(lambda: self.menus.pop_up("grid"))
        self.document.opened.connect(self.toolbar.show)
        self.document.changed.connect(self.menus.refresh)
        self.selection.changed.connect(self.menus.refresh)
        for module in modules:
            if hasattr(module, "install"):
                module.install(self)
        self.menus.refresh()

    def run(self, command: str) -> None:
        self.menus.refresh()
        self.menus.actions[command].trigger()

    def open_files(self, paths: Sequence[Path]) -> None:
        from metabodesk.gui.commands.opening import open_files

        open_files(self, paths)

    def _pop_up_for(self, panel: Panel) -> None:
        self.panel = panel
        self.menus.pop_up("panel")

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        QTimer.singleShot(0, self, lambda: self.open_files(paths))  # lets the file manager go on
