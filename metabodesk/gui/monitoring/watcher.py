"""Keeps the open study up to date with a run that is being measured, and raises the alarm."""

from __future__ import annotations

from functools import partial

from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtWidgets import QApplication, QSystemTrayIcon

from metabodesk.charts.look import Look
from metabodesk.charts.view import Workspace
from metabodesk.core.raw.linked import raw_paths
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count
from metabodesk.gui.grid.table import TableView
from metabodesk.gui.monitoring.arrival_list import ArrivalList
from metabodesk.gui.shell.session import session
from metabodesk.gui.shell.window import Window
from metabodesk.gui.state.errors import explain
from metabodesk.gui.state.worker import Worker
from metabodesk.io.importing.choices import without_remedies
from metabodesk.io.raw.linking import open_files
from metabodesk.io.watching.feed import Feed
from metabodesk.io.watching.growth import Growth
from metabodesk.io.watching.watch import LOOK_SECONDS, News, Watch

_MOST_NAMED = 3  # in one notification


def watcher(window: Window) -> Watcher:
    return window.findChild(Watcher) or Watcher(window)


class Watcher(QObject):
    def __init__(self, window: Window) -> None:
        super().__init__(window)
        self._window, self._document = window, window.document
        self.watch: Watch | None = None
        self._held: list[Growth] = []  # judged, but not yet in the document
        self._is_opening = False
        # Its own: a look must show no progress, and neither Cancel nor slow work may stop it.
        self._worker = Worker(self)
        self._timer = QTimer(self, singleShot=True, interval=round(1000 * LOOK_SECONDS))
        self._timer.timeout.connect(self._look)
        self.tray = QSystemTrayIcon(QApplication.windowIcon(), self)
        self.tray.setToolTip("MetaboDesk is watching a run")
        self.tray.messageClicked.connect(self._come_forward)
        self.tray.activated.connect(self._come_forward)
        self.list = ArrivalList(window.selection, self.stop)
        window.addDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, self.list)
        self.list.hide()
        self._document.opened.connect(self._give_way)
        window.installEventFilter(self)

    def start(self, feed: Feed, study: Study | None) -> None:
        """Without a study, the first injections open as a new one."""
        watch = Watch(feed, study)
        # Asked now, since nobody may be there when the first injection comes.
        if study is None and not session(self._window).may_leave():
            return
        self.stop()
        self.watch, self._is_opening = watch, study is None
        self.list.present(feed.name, (), study, "")
        self.list.show()
        self.tray.show()
        self._look()

    def stop(self) -> None:
        self._timer.stop()
        self._worker.cancel(lambda job: True)
        self.watch, self._held = None, []
        self.list.hide()
        self.tray.hide()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Hide and not event.spontaneous():  # closed, not minimised
            self.stop()
            self._worker.close()
        return False

    def _give_way(self) -> None:
        if self.watch and self._document.study is not self.watch.study:
            name = self.watch.feed.name
            self.stop()
            self._window.tell(f"{name} is no longer watched, since other data is open now.")

    def _look(self) -> None:
        if (watch := self.watch) is None:
            return
        recipe = self._document.recipe
        for growth in self._held:
            recipe = growth.follow(recipe)
        look = partial(watch.look, None if self._is_opening else recipe)
        self._worker.submit(self, look, self._heard, self._crashed)

    def _heard(self, news: News) -> None:
        watch = self.watch
        assert watch
        problem = without_remedies(news.problem)
        self.list.present(
            watch.feed.name, tuple(watch.referee.verdicts.values()), news.study, problem
        )
        if news.study and self._is_opening:
            self._is_opening = False
            # The first injection is often a blank, and says nothing of the groups to come.
            look = (
                Look() if news.study.awaited is not None and "group" in news.study.awaited else None
            )
            if not self._window.open_study(news.study, news.recipe, watch.feed.name, look):
                self.stop()
                return
            self._window.workbench.visit(Workspace.QUALITY)
        elif news.growth:
            self._held.append(news.growth)
        while self._held and not self._is_typing_in_the_grid():
            growth = self._held.pop(0)
            session(self._window).take_in(growth.study, growth.follow, growth.sentence)
            if growth.again and self._document.raw_files.runs:  # the same paths, with other signal
                reopen = partial(open_files, raw_paths(growth.study).values())
                self._window.worker.submit(self, reopen, self._document.set_raw_files)
        if failures := news.failures:
            lines = [f"{each.injection}: {each.reasons}" for each in failures[:_MOST_NAMED]]
            self._alarm(f"{count(len(failures), 'injection')} failed", "\n".join(lines))
        elif news.is_stalled:
            self._alarm("The watched run needs attention", problem)
        self._timer.start()

    def _is_typing_in_the_grid(self) -> bool:
        """New rows would close the cell's editor, and lose what is in it."""
        views = self._window.workbench.grid.findChildren(TableView)
        return any(view.state() == TableView.State.EditingState for view in views)

    def _crashed(self, error: Exception) -> None:
        self.stop()
        self._alarm("Watching has stopped", explain(error))

    def _alarm(self, title: str, text: str) -> None:
        self.tray.show()
        self.tray.showMessage(title, text, QSystemTrayIcon.MessageIcon.Critical)
        QApplication.alert(self._window)
        self._window.tell(f"{title}.\n{text}", "bad")

    def _come_forward(self) -> None:
        self._window.setWindowState(self._window.windowState() & ~Qt.WindowState.WindowMinimized)
        self._window.raise_()
        self._window.activateWindow()
