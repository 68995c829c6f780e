"""Brings tables and sheets into the window, through the import dialog."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from metabodesk.core.recipe import Recipe
from metabodesk.core.study import Study
from metabodesk.gui.importing.dialog import ImportDialog

if TYPE_CHECKING:
    from metabodesk.gui.window import Window


def ask_for_study(window: Window, paths: Sequence[Path], then: Callable[[Study], object]) -> None:
    """Shows what the files hold; `then` gets the study if the user accepts it."""
    for earlier in window.findChildren(ImportDialog):
        earlier.reject()
    ImportDialog(window, window.worker, paths, then).open()


def import_files(window: Window, paths: Sequence[Path]) -> None:
    def show(study: Study) -> None:
        files = [Path(source.path) for source in study.sources]
        window.open_study(study, Recipe.preset("standard"), files[0].name, files=files)

    ask_for_study(window, paths, show)
