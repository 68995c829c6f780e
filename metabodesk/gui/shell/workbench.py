"""Puts the sidebar, the workspaces, the grid and the inspector together."""

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import QEvent, Qt, QTimer, Signal
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QSplitter, QTabWidget

from metabodesk.charts.comparisons import TESTS
from metabodesk.charts.view import Workspace, home_of, leading, views
from metabodesk.core.analyses.univariate.findings import Comparison
from metabodesk.core.recipe.analysis import Analysis
from metabodesk.gui.grid.grid import DataGrid, GridTab
from metabodesk.gui.panels.panel import Panel
from metabodesk.gui.panels.workspace import WorkspaceTab
from metabodesk.gui.shell.verdict_line import VerdictLine
from metabodesk.gui.sidebar.sidebar import Sidebar
from metabodesk.gui.state.document import Document
from metabodesk.gui.state.selection import Selection
from metabodesk.gui.widgets.basic import button, column, cut_to_fit, holder, label, row

_SQUEEZED = 1.15  # sizes from a window so many times wider would leave panels too small
_AROUND_THE_CORNER = 24  # pixels


class _Tabs(QTabWidget):
    """Qt would paint every panel again whenever a text or a veil in one of them changes."""

    resized = Signal()
    _laid_out_for: object = None

    def in_corner(self, text: str, ending: str) -> str:
        """With `text` cut to the room that the tabs leave: Qt would cut the tabs instead."""
        metrics, room = self.fontMetrics(), self.width() - self.tabBar().sizeHint().width()
        room -= metrics.horizontalAdvance(f" {ending}") + _AROUND_THE_CORNER
        return f"{cut_to_fit(text, metrics, max(room, 0))} {ending}"

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.LayoutRequest and (corner := self.cornerWidget()):
            needs = self.minimumSizeHint(), corner.sizeHint(), self.tabBar().sizeHint()
            if needs == self._laid_out_for:
                return True
            self._laid_out_for = needs
        elif event.type() == QEvent.Type.Resize:
            self.resized.emit()
        return super().event(event)


class Workbench(QSplitter):
    def __init__(self, document: Document, selection: Selection) -> None:
        super().__init__()
        self._document, self._selection = document, selection
        self.sidebar, self.grid = Sidebar(document, selection), DataGrid(document, selection)
        self.tabs = _Tabs()
        self.workspaces: dict[Workspace, WorkspaceTab] = {
            workspace: WorkspaceTab(workspace, document, selection)
            for workspace in Workspace
            if workspace is not Workspace.INSPECTOR
        }
        for workspace, tab in self.workspaces.items():
            self.tabs.addTab(tab, workspace.value)
            tab.maximised.connect(self._make_room)
        self.inspector, self.peak = (
            Panel(
                document,
                selection,
                [v for v in views().values() if v.places.get(Workspace.INSPECTOR) == slot],
            )
            for slot in (0, 1)
        )
        self._to_final = button("", self.sidebar.close_cards, "link")
        self._step_hint = label("", "muted")
        self.verdict = VerdictLine(document, partial(self.show_view, "verdict"))
        corner = row(self.verdict, self._step_hint, self._to_final, margin=2)
        self.tabs.setCornerWidget(holder(corner))
        self._awaits_findings = False
        self._lent: dict[Panel, str] = {}  # the view that each had before an analysis took it
        self._first_feature: str | None = None  # current until the user picks one
        inspector, self._peak = (
            holder(column(panel.header, panel, spacing=0)) for panel in (self.inspector, self.peak)
        )
        inspectors = _split(Qt.Orientation.Horizontal, {inspector: 1, self._peak: 1})
        self._below = _split(Qt.Orientation.Horizontal, {self.grid: 2, inspectors: 1})
        self._peak.hide()
        self._right = _split(Qt.Orientation.Vertical, {self.tabs: 5, self._below: 2})
        self.addWidget(self.sidebar)
        self.addWidget(self._right)
        self.setChildrenCollapsible(False)
        self.setStretchFactor(1, 1)
        self.setSizes([260, 1100])
        for panel in self.panels:
            panel.analysis_wanted.connect(self.sidebar.add_analysis)
            panel.card_wanted.connect(self.sidebar.open_card_of)
            panel.chose.connect(self._share_choice)
            panel.view_wanted.connect(self.show_view)
            for keys, by in (("Right; Down", 1), ("Left; Up", -1)):
                arrows = QShortcut(panel)
                arrows.setContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
                arrows.setKeys(QKeySequence.listFromString(keys))
                arrows.activated.connect(partial(panel.step, by))
        self.tabs.currentChanged.connect(self._make_room)
        self.tabs.currentChanged.connect(self._refresh)
        self.tabs.resized.connect(self._name_stage)
        self.tabs.tabBarClicked.connect(self._tab_clicked)
        self.sidebar.step_opened.connect(self._show_step)
        document.activated.connect(self._show_analysis)
        document.opened.connect(self._forget_views)
        document.changed.connect(self._refresh)
        selection.changed.connect(self._follow_feature)

    @property
    def panels(self) -> list[Panel]:
        docked = (panel for tab in self.workspaces.values() for panel in tab.panels.values())
        return [*docked, self.inspector, self.peak]

    @property
    def workspace(self) -> Workspace:
        return list(self.workspaces)[self.tabs.currentIndex()]

    def warm_up(self) -> None:
        """Make what the first study will need, a piece at a time, while the user picks a file."""
        first = [*self.workspaces[Workspace.OVERVIEW].panels.values(), self.inspector]
        tasks: list[Callable[[], object]] = [partial(getattr, panel, "plot") for panel in first]
        for turn, task in enumerate([*tasks, self.ensurePolished], 1):
            QTimer.singleShot(40 * turn, self, task)

    def show_workspace(self, workspace: Workspace) -> None:
        self.tabs.setCurrentWidget(self.workspaces[workspace])

    def visit(self, workspace: Workspace) -> None:
        """As a click on its tab. Statistics and models are results, so of the final data."""
        exploring = Workspace.OVERVIEW, Workspace.STEP, Workspace.QUALITY, Workspace.CHROMATOGRAMS
        if workspace not in exploring and not self._document.shows_final:
            self.sidebar.close_cards()
        if workspace is not self.workspace:
            self._return_panels(workspace)
        self.show_workspace(workspace)
        self._awaits_findings = workspace is Workspace.STATISTICS
        self._show_findings()

    def show_view(self, name: str) -> Panel:
        """Bring a view forward, in this workspace if it has a place here."""
        view = views()[name]
        workspace = self.workspace if self.workspace in view.places else next(iter(view.places))
        panel = self.peak if view in self.peak.views else self.inspector
        if workspace in self.workspaces:
            self.show_workspace(workspace)
            tab = self.workspaces[workspace]
            panel = tab.panels[view.places[workspace]]
            if tab.is_maximised and not panel.isVisible():
                tab.toggle_maximised(view.places[workspace])
        panel.choose(view)
        return panel

    def reset_views(self) -> None:
        """Each panel goes back to its first view."""
        for panel in self.panels:
            panel.wanted = ""
            panel.refresh()

    def _forget_views(self) -> None:
        """What an analysis of the last study brought forward would be empty in this one."""
        for panel in self.panels:
            view = views().get(panel.wanted)
            if view and view.source and self._document.analysis_for(view.source) is None:
                panel.wanted = ""

    def arrangement(self) -> dict[str, Any]:
        """The layout as JSON values."""
        docks = {workspace.name: tab.arrangement() for workspace, tab in self.workspaces.items()}
        sizes = [part.sizes() for part in (self, self._right, self._below)]
        return {"splitters": sizes, "docks": docks, "width": self.window().width()}

    def arrange(self, arrangement: dict[str, Any]) -> None:
        if arrangement.get("width", 0) > _SQUEEZED * self.window().width():
            return
        splitters = self, self._right, self._below
        for part, sizes in zip(splitters, arrangement.get("splitters", []), strict=False):
            if all(sizes):
                part.setSizes(sizes)
        for workspace, tab in self.workspaces.items():
            tab.arrange(arrangement.get("docks", {}).get(workspace.name, ""))

    def _make_room(self) -> None:
        self._below.setVisible(not self.workspaces[self.workspace].is_maximised)

    def _show_peak(self, shown: bool) -> None:
        """It takes its room from the grid."""
        if shown == self._peak.isHidden():
            self._peak.setVisible(shown)
            self._below.setSizes([4500, 5500] if shown else [2000, 1000])

    def _show_step(self) -> None:
        for slot in (0, 1):
            self.workspaces[Workspace.STEP].panels[slot].wanted = ""
        self.show_workspace(Workspace.STEP)

    def _tab_clicked(self, index: int) -> None:
        if index >= 0:
            self.visit(list(self.workspaces)[index])

    def _share_choice(self, name: str, option: str) -> None:
        for panel in self.panels:
            panel.set_choice(name, option)

    def _show_findings(self) -> None:
        """The table of tests below, and its best hit until the user has picked a feature."""
        document, selection = self._document, self._selection
        self._awaits_findings &= self.workspace is Workspace.STATISTICS
        if not self._awaits_findings or (analysis := document.analysis_for(TESTS)) is None:
            return
        if (analysed := document.analysed(analysis, start=False)) is None:
            return
        self._awaits_findings = False
        if (comparison := analysed.result.diagnostic(Comparison)) is None:
            return
        if self.grid.tab is GridTab.DATA:
            document.activate(analysis)
            self.grid.show_tab(GridTab.RESULTS)
        if selection.feature == self._first_feature and not selection.features:
            for best in comparison.main.table.index[comparison.main.strongest()[:1]]:
                selection.look_at(best)

    def _show_analysis(self, analysis: Analysis) -> None:
        own = [view for view in views().values() if isinstance(analysis, view.source)]
        if (home := home_of(type(analysis))) is None:
            return
        places = [place for view in leading(own) for place in view.places]
        if self.workspace is Workspace.STEP or self.workspace not in places:
            self.show_workspace(home)
        for panel in self.workspaces[self.workspace].panels.values():
            fitting = leading([view for view in panel.views if view in own])
            if fitting and panel.wanted not in [view.id for view in fitting]:
                if self.workspace is Workspace.QUALITY:
                    self._lent.setdefault(panel, panel.wanted)
                panel.choose(fitting[0])

    def _return_panels(self, workspace: Workspace) -> None:
        """Quality opens on the verdict again, although a comparison took its panels over."""
        while workspace is Workspace.QUALITY and self._lent:
            panel, wanted = self._lent.popitem()
            panel.wanted = wanted

    def _follow_feature(self) -> None:
        """The assay that is shown is always that of the current feature."""
        if assay := self._assay_of_feature():
            self._document.show_assay(assay)

    def _assay_of_feature(self) -> str:
        """Also of one that a step made. Empty for none, and with a single assay."""
        processed, feature = self._document.processed, self._selection.feature
        for name, part in processed.assays.items() if processed else ():
            if feature in part.source.features.index or feature in part.study.features.index:
                return name
        return ""

    def _name_stage(self) -> None:
        if processed := self._document.shown:
            stage = processed.stages[-1]
            where = f"Data after {stage.title}." if stage.step else "Raw data."
            self._to_final.setText(self.tabs.in_corner(where, "Back to the final data"))
            self._step_hint.setText(self.tabs.in_corner(where, "Click a card for another step "))

    def _refresh(self) -> None:
        document = self._document
        self._show_peak(bool(document.raw_files.runs))
        self._to_final.setVisible(not document.shows_final)
        self.verdict.follow(wanted=document.shows_final and self.workspace is Workspace.OVERVIEW)
        self._step_hint.setVisible(document.shows_final and self.workspace is Workspace.STEP)
        if (processed := document.shown) is None:
            return
        self._name_stage()
        if self._selection.feature is None or self._assay_of_feature() not in ("", document.assay):
            self._first_feature = document.in_assay(processed).study.features.index[0]
            self._selection.look_at(self._first_feature)
        self._show_findings()


def _split(direction: Qt.Orientation, shares: dict[Any, int]) -> QSplitter:
    splitter = QSplitter(direction)
    for index, part in enumerate(shares):
        splitter.addWidget(part)
        splitter.setStretchFactor(index, 1)
    splitter.setSizes([1000 * share for share in shares.values()])
    splitter.setChildrenCollapsible(False)
    return splitter
