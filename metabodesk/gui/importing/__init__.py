"""Brings tables and sheets into the window."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from metabodesk.core.recipe import Recipe
from metabodesk.io.reader import read

if TYPE_CHECKING:
    from metabodesk.gui.window import Window


def import_files(window: Window, paths: Sequence[Path]) -> None:
    window.worker.submit(
        "open",
        lambda progress: read(*paths, progress=progress),
        lambda study: window.open_study(
            study, Recipe.preset("standard"), paths[0].name, files=paths
        ),
    )
