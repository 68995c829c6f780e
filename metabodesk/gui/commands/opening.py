"""Opening files and the example, and quitting."""

from collections.abc import Sequence
from pathlib import Path

from metabodesk.core.progress import Progress
from metabodesk.core.recipe.recipe import Recipe
from metabodesk.core.study.study import Study
from metabodesk.gui.dialogs.importing.opening import import_files
from metabodesk.gui.shell.command import Command, always
from metabodesk.gui.shell.file_dialogs import ask_for_files
from metabodesk.gui.shell.session import open_project
from metabodesk.gui.shell.window import Window
from metabodesk.gui.state.preferences import settings
from metabodesk.io.project.project_file import is_project


def open_files(window: Window, paths: Sequence[Path]) -> None:
    """A project, or a table with its sheets."""
    if is_project(paths[0]):
        open_project(window, paths[0])
    else:
        import_files(window, paths)


def choose_files(window: Window) -> None:
    if paths := ask_for_files(window, "Open a project, or a table with its sheets"):
        settings().setValue("folder", str(paths[0].parent))
        open_files(window, paths)


def open_example(window: Window) -> None:
    def simulate(_: Progress) -> Study:
        from metabodesk.io.raw.example import linked_example  # with the readers of raw files

        return linked_example()

    window.worker.submit(
        "open",
        simulate,
        lambda study: window.open_study(study, Recipe.preset("standard"), "Example"),
    )


COMMANDS = (
    Command("open", "Open…", "File", choose_files, 10, "Ctrl+O", always, toolbar="left"),
    Command("example", "Open the Example", "File", open_example, 11, enabled=always),
    Command("quit", "Quit", "File", lambda window: window.close(), 99, "Ctrl+Q", always),
)
