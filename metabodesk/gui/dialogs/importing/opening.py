"""Brings tables and sheets into the window, through the import dialog."""

from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path

from metabodesk.core.recipe.recipe import Recipe
from metabodesk.core.study.study import Study
from metabodesk.gui.shell.window import Window


def ask_for_study(window: Window, paths: Sequence[Path], then: Callable[[Study], object]) -> None:
    """Shows what the files hold; `then` gets the study if the user accepts it."""

    def show(_: object) -> None:
        from metabodesk.gui.dialogs.importing.dialog import ImportDialog

        for earlier in window.findChildren(ImportDialog):
            earlier.reject()
        ImportDialog(window, window.worker, paths, then).open()

    def load(_: object) -> None:
        """Loading the reader and the steps would stall the window."""
        import_module("metabodesk.io.importing.importer")
        Recipe.preset("standard")

    window.worker.submit("import", load, show)


def import_files(window: Window, paths: Sequence[Path]) -> None:
    def show(study: Study) -> None:
        files = [Path(source.path) for source in study.sources]
        window.open_study(study, Recipe.default_for(study), files[0].name, files=files)

    ask_for_study(window, paths, show)
