"""Projects in the window."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from metabodesk.io.project import load_project

if TYPE_CHECKING:
    from metabodesk.gui.window import Window


def open_project(window: Window, path: Path) -> None:
    window.worker.submit(
        "open",
        lambda progress: load_project(path, progress),
        lambda project: window.open_study(project.study, project.recipe, path.stem, files=[path]),
    )
