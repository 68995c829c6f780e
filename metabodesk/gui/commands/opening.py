"""Opening files and the example, and quitting."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QFileDialog

from metabodesk.core.planning.example import example_study
from metabodesk.core.recipe import Recipe
from metabodesk.gui.commands import Command, always
from metabodesk.gui.preferences import settings

if TYPE_CHECKING:
    from metabodesk.gui.window import Window


def choose_files(window: Window) -> None:
    folder = str(settings().value("folder", ""))
    names, _ = QFileDialog.getOpenFileNames(
        window, "Open a project, or a table with its sheets", folder
    )
    if names:
        settings().setValue("folder", str(Path(names[0]).parent))
        window.open_files([Path(name) for name in names])


def open_example(window: Window) -> None:
    window.worker.submit(
        "open",
        lambda _: example_study(),
        lambda study: window.open_study(study, Recipe.preset("standard"), "Example"),
    )


COMMANDS = (
    Command(
        "open", "Open…", "File", choose_files, 10, "Ctrl+O", always, toolbar="left", icon="open"
    ),
    Command("example", "Open the Example", "File", open_example, 11, enabled=always),
    Command("quit", "Quit", "File", lambda window: window.close(), 99, "Ctrl+Q", always),
)
