"""A tab of four panels that can be moved, floated and maximised."""

from functools import partial

from PySide6.QtCore import QByteArray, QRect, Qt, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QDockWidget, QMainWindow

from metabodesk.charts.view import Workspace, views
from metabodesk.gui.panels.panel import Panel
from metabodesk.gui.state.document import Document
from metabodesk.gui.state.selection import Selection
from metabodesk.gui.widgets.basic import styled, tool
from metabodesk.gui.widgets.theme import icon

_ACROSS, _DOWN = Qt.Orientation.Horizontal, Qt.Orientation.Vertical
_FLOATING_SIZE = 720, 460
# Each slot, the one whose room it shares, and how.
_EVEN_SPLITS = (2, 0, _DOWN), (1, 0, _ACROSS), (3, 2, _ACROSS)
_LEADING_SPLITS = (1, 0, _ACROSS), (2, 1, _DOWN), (3, 0, _DOWN)
_LEADING_SIZES = {_ACROSS: [1200, 800, 800, 1200], _DOWN: [1500, 1000, 1000, 500]}


class WorkspaceTab(QMainWindow):
    maximised = Signal(bool)

    def __init__(self, workspace: Workspace, document: Document, selection: Selection) -> None:
        super().__init__()
        self.setWindowFlags(Qt.WindowType.Widget)
        self.setDockNestingEnabled(True)
        self.setAnimated(False)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        self.panels: dict[int, Panel] = {}
        self._docks: dict[int, QDockWidget] = {}
        self._empty: set[int] = set()
        self._alone: int | None = None
        self._before_maximising = QByteArray()
        self._needs_sizes = True
        self._leads = workspace is Workspace.OVERVIEW  # with one large panel
        for slot in range(4):
            here = [view for view in views().values() if view.places.get(workspace) == slot]
            self._add(slot, Panel(document, selection, here))
        self.reset_layout()

    def _add(self, slot: int, panel: Panel) -> None:
        dock = styled(QDockWidget(panel.view.title, self), "dock")
        dock.setObjectName(f"slot{slot}")
        dock.setWidget(panel)
        dock.setTitleBarWidget(panel.header)
        panel.tools.addWidget(tool("float", "Float or dock", partial(self.toggle_floating, slot)))
        enlarge = tool("maximise", "Maximise or restore", partial(self.toggle_maximised, slot))
        self.maximised.connect(lambda on: enlarge.setIcon(icon("restore" if on else "maximise")))
        panel.tools.addWidget(enlarge)
        panel.tab = self
        panel.emptied.connect(partial(self._set_empty, slot))
        self.panels[slot], self._docks[slot] = panel, dock

    def reset_layout(self) -> None:
        for dock in self._docks.values():
            dock.setFloating(False)
            self.removeDockWidget(dock)
        self.addDockWidget(Qt.DockWidgetArea.LeftDockWidgetArea, self._docks[0])
        for slot, beside, direction in _LEADING_SPLITS if self._leads else _EVEN_SPLITS:
            self.splitDockWidget(self._docks[beside], self._docks[slot], direction)
        self._show_docks()

    def arrangement(self) -> str:
        """Empty while the tab has never been shown, and so has no sizes worth keeping."""
        state = self.saveState() if self._alone is None else self._before_maximising
        return "" if self._needs_sizes else bytes(state.toBase64().data()).decode()

    def arrange(self, arrangement: str) -> None:
        if arrangement and self.restoreState(QByteArray.fromBase64(arrangement.encode())):
            self._needs_sizes = False
            self._show_docks(even=False)

    def toggle_floating(self, slot: int) -> None:
        """A floating panel moves to the middle, or it would look like a broken layout."""
        dock = self._docks[slot]
        if slot == self._alone and not dock.isFloating():
            self.toggle_maximised(slot)
        dock.setFloating(not dock.isFloating())
        if dock.isFloating():
            place = QRect(0, 0, *_FLOATING_SIZE)
            place.moveCenter(self.window().geometry().center())
            dock.setGeometry(place.translated(24 * slot, 24 * slot))

    def toggle_maximised(self, slot: int) -> None:
        if (dock := self._docks[slot]).isFloating():
            dock.setWindowState(dock.windowState() ^ Qt.WindowState.WindowMaximized)
            return
        if self._alone is None:
            self._alone, self._before_maximising = slot, self.saveState()
        else:
            self._alone = None
            self.restoreState(self._before_maximising)
        self._show_docks(even=False)
        self.maximised.emit(self.is_maximised)

    @property
    def is_maximised(self) -> bool:
        return self._alone is not None

    def showEvent(self, event: QShowEvent) -> None:
        for panel in self.panels.values():
            panel.list_views()
        if self._needs_sizes:
            self._needs_sizes = False
            self._show_docks()

    def _set_empty(self, slot: int, empty: bool) -> None:
        if empty != (slot in self._empty):
            self._empty ^= {slot}
            if slot == self._alone:
                self.toggle_maximised(slot)
            self._show_docks()

    def _show_docks(self, *, even: bool = True) -> None:
        for slot, dock in self._docks.items():
            in_the_way = self._alone not in (None, slot) and not dock.isFloating()
            dock.setVisible(slot not in self._empty and not in_the_way)
        if even:
            for direction, sizes in _LEADING_SIZES.items():
                shares = sizes if self._leads else [1000] * len(sizes)
                self.resizeDocks(list(self._docks.values()), shares, direction)
