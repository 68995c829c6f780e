"""Puts the sidebar, the workspaces, the grid and the inspector together."""

from __future__ import annotations

from functools import partial
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QSplitter, QTabWidget

from metabodesk.charts.view import Workspace, views
from metabodesk.core.analysis import Analysis
from metabodesk.gui.document import Document
from metabodesk.gui.grid.grid import Grid
from metabodesk.gui.panel import Panel
from metabodesk.gui.selection import Selection
from metabodesk.gui.sidebar.sidebar import Sidebar
from metabodesk.gui.widgets import button, column, holder
from metabodesk.gui.workspace import WorkspaceTab


class Desk(QSplitter):
    panel_menu_wanted = Signal(object)
    step_wanted = Signal(int)  # through the features

    def __init__(self, document: Document, selection: Selection) -> None:
        super().__init__()
        self._document, self._selection = document, selection
        self.sidebar, self.grid, self.tabs = (
            Sidebar(document, selection),
            Grid(document, selection),
            QTabWidget(),
        )
        self.workspaces: dict[Workspace, WorkspaceTab] = {
            workspace: tab
            for workspace in Workspace
            if workspace is not Workspace.INSPECTOR
            and (tab := WorkspaceTab(workspace, document, selection)).panels
        }
        for workspace, tab in self.workspaces.items():
            self.tabs.addTab(tab, workspace.value)
            tab.maximised.connect(self._make_room)
        self.inspector = Panel(
            document, selection, [v for v in views().values() if Workspace.INSPECTOR in v.places]
        )
        self._to_final = button("", self.sidebar.close_cards, "link")
        self.tabs.setCornerWidget(self._to_final)
        self._below = _split(
            Qt.Orientation.Horizontal,
            {self.grid: 2, holder(column(self.inspector.header, self.inspector, spacing=0)): 1},
        )
        self._right = _split(Qt.Orientation.Vertical, {self.tabs: 5, self._below: 2})
        self.addWidget(self.sidebar)
        self.addWidget(self._right)
        self.setChildrenCollapsible(False)
        self.setStretchFactor(1, 1)
        self.setSizes([260, 1100])
        for panel in self.panels:
            panel.step_wanted.connect(self.step_wanted)
            panel.view_wanted.connect(self.show_view)
            panel.menu_wanted.connect(self.panel_menu_wanted)
            for keys, by in (("Right; Down", 1), ("Left; Up", -1)):
                arrows = QShortcut(panel)
                arrows.setContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
                arrows.setKeys(QKeySequence.listFromString(keys))
                arrows.activated.connect(partial(panel.step, by))
        self.tabs.currentChanged.connect(self._make_room)
        self.tabs.tabBarClicked.connect(self._leave_step)
        self.sidebar.step_opened.connect(self._show_step)
        document.activated.connect(self._show_analysis)
        document.changed.connect(self._refresh)

    @property
    def panels(self) -> list[Panel]:
        return [
            *(p for tab in self.workspaces.values() for p in tab.panels.values()),
            self.inspector,
        ]

    @property
    def workspace(self) -> Workspace:
        return list(self.workspaces)[self.tabs.currentIndex()]

    def show_workspace(self, workspace: Workspace) -> None:
        self.tabs.setCurrentWidget(self.workspaces[workspace])

    def show_view(self, name: str) -> Panel:
        """Bring a view forward, in this workspace if it has a place here."""
        view = views()[name]
        workspace = self.workspace if self.workspace in view.places else next(iter(view.places))
        panel = self.inspector
        if workspace in self.workspaces:
            self.show_workspace(workspace)
            tab = self.workspaces[workspace]
            panel = tab.panels[view.places[workspace]]
            if tab.is_maximised and not panel.isVisible():
                tab.toggle_maximised(view.places[workspace])
        panel.choose(view)
        return panel

    def arrangement(self) -> dict[str, Any]:
        """The layout as JSON values."""
        return {
            "splitters": [part.sizes() for part in (self, self._right, self._below)],
            "docks": {
                workspace.name: tab.arrangement() for workspace, tab in self.workspaces.items()
            },
        }

    def arrange(self, arrangement: dict[str, Any]) -> None:
        for part, sizes in zip(
            (self, self._right, self._below), arrangement.get("splitters", []), strict=False
        ):
            if all(sizes):
                part.setSizes(sizes)
        for workspace, tab in self.workspaces.items():
            tab.arrange(arrangement.get("docks", {}).get(workspace.name, ""))

    def _make_room(self) -> None:
        self._below.setVisible(not self.workspaces[self.workspace].is_maximised)

    def _show_step(self) -> None:
        for slot in (0, 1):
            if panel := self.workspaces[Workspace.STEP].panels.get(slot):
                panel.wanted = ""
        self.show_workspace(Workspace.STEP)

    def _leave_step(self, index: int) -> None:
        """Statistics and models are read as results, so their tabs open on the final data."""
        exploring = (Workspace.OVERVIEW, Workspace.STEP, Workspace.QUALITY)
        if list(self.workspaces)[index] not in exploring and not self._document.shows_final:
            self.sidebar.close_cards()

    def _show_analysis(self, analysis: Analysis) -> None:
        own = [view for view in views().values() if isinstance(analysis, view.source)]
        homes = [place for place in self.workspaces if any(place in view.places for view in own)]
        if not homes:
            return
        if self.workspace not in homes or self.workspace is Workspace.STEP:
            self.show_workspace(max(homes, key=lambda place: sum(place in v.places for v in own)))
        for panel in self.workspaces[self.workspace].panels.values():
            fitting = [view for view in panel.views if view in own]
            if fitting and panel.wanted not in [view.id for view in fitting]:
                panel.choose(fitting[0])

    def _refresh(self) -> None:
        document = self._document
        self._to_final.setVisible(not document.shows_final)
        if (processed := document.shown) is None:
            return
        stage = processed.stages[-1]
        where = f"the data after {stage.title}" if stage.step else "the raw data"
        self._to_final.setText(f"Showing {where}. Back to the final data")
        if self._selection.feature is None:
            self._selection.look_at(processed.study.features.index[0])


def _split(direction: Qt.Orientation, shares: dict[Any, int]) -> QSplitter:
    splitter = QSplitter(direction)
    for index, part in enumerate(shares):
        splitter.addWidget(part)
        splitter.setStretchFactor(index, 1)
    splitter.setSizes([1000 * share for share in shares.values()])
    splitter.setChildrenCollapsible(False)
    return splitter
