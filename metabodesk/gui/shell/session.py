"""Ties the open study to its project file, keeps its log, and sees that no work is lost."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from PySide6.QtCore import QEventLoop, QObject, QTimer

from metabodesk.charts.look import Look
from metabodesk.core.progress import Progress
from metabodesk.core.recipe.recipe import Recipe
from metabodesk.core.study.study import Study
from metabodesk.gui.shell.file_dialogs import Button, ask, ask_where
from metabodesk.gui.shell.recovery import Home, Recovery
from metabodesk.gui.shell.welcome import remember_files
from metabodesk.gui.shell.window import Window
from metabodesk.gui.state.errors import explain
from metabodesk.gui.state.worker import Lane
from metabodesk.io.output import input_paths
from metabodesk.io.project.log import LogEntry, changes
from metabodesk.io.project.project_file import SUFFIX, Project, load_project, save_project
from metabodesk.io.project.update.retarget import Update

_AUTOSAVE_MS = 2000


def session(window: Window) -> Session:
    found = window.findChild(Session)
    assert found
    return found


def open_project(window: Window, path: Path) -> None:
    def opened(project: Project) -> None:
        home = Home(path.absolute(), project.revision)
        session(window).open(project, path.stem, home)

    def failed(error: Exception) -> None:
        session(window).stay()
        window.report(error)

    # Asked first: the answer may be to save into the very file that is about to be read.
    if session(window).may_leave():
        window.worker.submit("open", lambda progress: load_project(path, progress), opened, failed)


class Session(QObject):
    def __init__(self, window: Window) -> None:
        super().__init__(window)
        self._window, self._document = window, window.document
        self.home = Home()
        self.log: tuple[LogEntry, ...] = ()
        self.figures: tuple[dict[str, Any], ...] = ()
        self.report: dict[str, Any] = {}  # its title, client and so on
        self._logged: tuple[Study | None, Recipe] = None, Recipe()  # how far the log has come
        # States of the document: on the disk, in the recovery folder, and discarded by the user.
        self._saved: object = self._state
        self._kept: object = None
        self._given_up: object = None
        self._recovery = Recovery()
        self.autosave_timer = QTimer(self, singleShot=True, interval=_AUTOSAVE_MS)
        self.autosave_timer.timeout.connect(self._autosave)
        self._document.opened.connect(self._begin)
        self._document.edited.connect(self._write_log)
        self._document.changed.connect(self._notice_change)
        window.guards.append(self.may_leave)

    @property
    def is_modified(self) -> bool:
        return self._state != self._saved

    @property
    def name(self) -> str:
        """For suggesting file names."""
        title = self._document.title.removesuffix(".gz")
        return title if self.home.path or not Path(title).suffix[1:].isalpha() else Path(title).stem

    @property
    def inputs(self) -> list[Path]:
        """The files that no export may replace."""
        study = self._document.study
        return [*(input_paths(study) if study else []), *filter(None, [self.home.path])]

    def project(self) -> Project:
        document = self._document
        assert document.study
        look, layout = asdict(document.look), _layout(self._window)
        parts = document.study, document.recipe, self.log, look, layout
        return Project(*parts, report=self.report, figures=self.figures)

    def keep_figures(self, figures: tuple[dict[str, Any], ...]) -> None:
        self.figures = figures
        self._notice_change()

    def describe_report(self, details: dict[str, Any]) -> None:
        self.report = details
        self._notice_change()

    def open(
        self, project: Project, title: str, home: Home, unsaved: Recovery | None = None
    ) -> bool:
        look = Look.stored(project.look)
        files = [home.path] if home.path else []
        if not self._window.open_study(project.study, project.recipe, title, look, files):
            return False
        self.home, self.log, self.report = home, project.log, project.report
        self.figures = project.figures
        self._saved = self._state
        _restore_layout(self._window, project.layout)
        if unsaved:
            self._recovery, self._saved = unsaved, None
            self._kept = self._state
            self._notice_change()
        return True

    def update(self, update: Update, verb: str, source: str) -> None:
        """Other data in the same project."""
        self.log += (LogEntry(" ".join([f"{verb}: {source}.", *update.changes])),)
        self._logged = update.study, update.recipe
        self._document.edit(verb, update.recipe, update.study)

    def take_in(self, study: Study, follow: Callable[[Recipe], Recipe], said: str) -> None:
        """New injections of a run that is being watched."""
        self.log += (LogEntry(said),)
        self._document.take_in(study, follow)
        self._logged = study, self._document.recipe

    def save(self, *, ask_name: bool = False) -> bool:
        """Starts to save; False if the user gave no name."""
        home, state, project = self.home, self._state, self.project()
        path = None if ask_name else home.path
        if not (is_own := path is not None):
            path = ask_where(self._window, "Save", self.name, {SUFFIX: "MetaboDesk project"})
        if path is None:
            return False

        def write(progress: Progress) -> None:
            # Saves run in turn on one thread, so each sees the revision of the one before.
            over = home.revision if is_own and home.path == path else None
            home.revision = save_project(project, path, over=over, progress=progress)
            home.path = path

        def written(_: None) -> None:
            self._saved, self._document.title = state, path.stem
            self._window.tell(f"Saved {path}", "good")
            remember_files([path])
            self._notice_change()
            self._autosave()

        self._window.worker.submit("save", write, written, lane=Lane.SAVE)
        return True

    def save_and_wait(self) -> bool:
        started = self.save()
        self._wait_for_saves()
        return started and not self.is_modified and self.home.path is not None

    def may_leave(self) -> bool:
        self._wait_for_saves()  # one may yet fail
        if self.is_modified and self._state != self._given_up:
            question = f"Save your work on {self._document.title}?"
            answer = ask(self._window, question, Button.Save, Button.Discard, Button.Cancel)
            if answer == Button.Discard:
                self._given_up = self._state
            elif answer != Button.Save or not self.save_and_wait():
                return False
        self._autosave()
        return True

    def stay(self) -> None:
        """The study stays open after all, so its unsaved work counts again."""
        self._given_up = None
        self._notice_change()

    @property
    def _state(self) -> object:
        document = self._document
        return document.study, document.recipe, document.look, self.report, self.figures

    def _begin(self) -> None:
        document = self._document
        if not (document.history or document.undone):  # else only the project's data has changed
            self.report, self.figures = {}, ()
            self.home, self._saved, self._given_up = Home(), self._state, None
            self.log = changes(Recipe(), document.recipe)
            self._logged = document.study, document.recipe
        self._notice_change()

    def _write_log(self, what: str) -> None:
        (study, recipe), document = self._logged, self._document
        is_same = study is document.study
        self.log += changes(recipe, document.recipe) if is_same else (LogEntry(f"{what}."),)
        self._logged = document.study, document.recipe

    def _notice_change(self) -> None:
        if self._document.study is not None:
            self._window.setWindowTitle(f"{self._document.title}[*] – MetaboDesk")
            self._window.setWindowModified(self.is_modified)
        if self._worth_keeping() != self._kept and not self.autosave_timer.isActive():
            self.autosave_timer.start()

    def _worth_keeping(self) -> object:
        return self._state if self.is_modified and self._state != self._given_up else None

    def _autosave(self) -> None:
        """Brings the recovery folder up to date, which empties it if all is saved."""
        self.autosave_timer.stop()
        if (state := self._worth_keeping()) == self._kept:
            return
        self._kept, recovery, home, title = state, self._recovery, self.home, self._document.title
        project = self.project() if state else None

        def keep(progress: Progress) -> None:
            if project:
                recovery.keep(project, title, home, progress.doing("Autosaving"))
            else:
                recovery.discard()

        def failed(error: Exception) -> None:
            self._window.tell(f"Autosave failed, so save your work soon. {explain(error)}")

        self._window.worker.submit("autosave", keep, lambda _: None, failed, Lane.SAVE)

    def _wait_for_saves(self) -> None:
        worker, loop = self._window.worker, QEventLoop()
        worker.changed.connect(loop.quit)
        while any(job.key == "save" for job in worker.jobs):
            loop.exec(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)
        worker.changed.disconnect(loop.quit)


def _layout(window: Window) -> dict[str, Any]:
    workbench = window.workbench
    views = {
        workspace.name: [panel.wanted for panel in tab.panels.values()]
        for workspace, tab in workbench.workspaces.items()
    }
    return {"desk": workbench.arrangement(), "workspace": workbench.workspace.name, "views": views}


def _restore_layout(window: Window, layout: dict[str, Any]) -> None:
    if not layout:
        return
    window.workbench.arrange(layout.get("desk", {}))
    for workspace, tab in window.workbench.workspaces.items():
        wanted = layout.get("views", {}).get(workspace.name, [])
        for panel in tab.panels.values():
            panel.wanted = next((view.id for view in panel.views if view.id in wanted), "")
        if workspace.name == layout.get("workspace"):
            window.workbench.show_workspace(workspace)
