"""Unsaved work, kept on the disk in case the program or the computer stops."""

import json
import shutil
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any
from uuid import uuid4

from PySide6.QtCore import QLockFile

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.progress import Progress
from metabodesk.core.recipe.recipe import Recipe
from metabodesk.core.study.study import Study
from metabodesk.gui.state.preferences import settings
from metabodesk.io.output import write_text
from metabodesk.io.project.log import LogEntry, now, to_the_minute
from metabodesk.io.project.project_file import Project, load_project, save_project

_WORK = "work.json"
_PARTS = ("data", "title", "path", "revision", "recipe", "log", "look", "layout")
_ADDED_SINCE: dict[str, Any] = {"figures": (), "report": {}}  # 0.1.0 did not keep these


@dataclass(eq=False)
class Home:
    """The file that a study belongs in, and that file's revision when last read or written."""

    path: Path | None = None
    revision: str | None = None


def _root() -> Path:
    return Path(settings().fileName()).with_name("recovery")


class Recovery:
    """A folder with the data, which is written once, and the small part that edits change.

    Its window holds a lock on it, so a folder whose lock can be had has lost its window.
    """

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder or _root() / uuid4().hex
        self._lock = QLockFile(f"{self._folder}.lock")
        self._lock.setStaleLockTime(0)  # stale only if its process is gone, however old it is
        self._written: Study | None = None
        self._data = ""  # the name of its file

    def claim(self) -> bool:
        self._folder.parent.mkdir(parents=True, exist_ok=True)
        return self._lock.isLocked() or self._lock.tryLock(0)

    def release(self) -> None:
        self._lock.unlock()

    def keep(self, project: Project, title: str, home: Home, progress: Progress) -> None:
        self.claim()
        if project.study is not self._written:
            # Under a new name: until it is replaced, the old work needs the old data.
            name = f"{uuid4().hex}.mdesk"
            save_project(project, self._folder / name, progress=progress)
            self._written, self._data = project.study, name
        work = {
            "data": self._data,
            "title": title,
            "time": now(),
            "path": home.path and str(home.path),
            "revision": home.revision,
            "recipe": project.recipe.to_toml(),
            "log": list(map(asdict, project.log)),
            "look": project.look,
            "layout": project.layout,
            "figures": project.figures,
            "report": project.report,
        }
        write_text(json.dumps(work), self._folder / _WORK)

    def describe(self) -> str:
        try:
            work = self._work()
        except MetaboDeskError:
            return "Damaged, and cannot be recovered"
        return f"{work['title']}, as it was at {work['time']}"

    def restore(self, progress: Progress) -> tuple[Project, str, Home]:
        work = self._work()
        project = load_project(self._folder / work["data"], progress)
        self._written, self._data = project.study, work["data"]
        project = replace(
            project,
            recipe=Recipe.from_toml(work["recipe"]),
            log=tuple(LogEntry(**entry) for entry in work["log"]),
            look=work["look"],
            layout=work["layout"],
            figures=tuple(work["figures"]),
            report=work["report"],
        )
        return project, work["title"], Home(work["path"] and Path(work["path"]), work["revision"])

    def discard(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
        self._written = None
        self.release()

    def _work(self) -> Any:
        try:
            work = _ADDED_SINCE | json.loads((self._folder / _WORK).read_bytes())
            parts = {name: work[name] for name in (*_PARTS, *_ADDED_SINCE)}
            return parts | {"time": to_the_minute(work["time"])}
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise MetaboDeskError(f"The kept work in {self._folder} is damaged.") from error


def abandoned() -> Iterator[Recovery]:
    """The work of windows that did not close properly, latest first."""
    found = sorted(_root().glob(f"*/{_WORK}"), key=lambda path: -path.stat().st_mtime)
    for recovery in (Recovery(path.parent) for path in found):
        if recovery.claim():
            recovery.release()
            yield recovery
