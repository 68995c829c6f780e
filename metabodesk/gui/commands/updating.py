"""New data for the open study, and another study's recipe for it."""

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtWidgets import QPlainTextEdit

from metabodesk.core.progress import Progress
from metabodesk.core.recipe.recipe import Recipe
from metabodesk.core.study.study import Study
from metabodesk.core.wording import listing
from metabodesk.gui.dialogs.importing.opening import ask_for_study
from metabodesk.gui.shell.command import Command
from metabodesk.gui.shell.file_dialogs import ask_for_file, ask_for_files
from metabodesk.gui.shell.session import session
from metabodesk.gui.shell.window import Window
from metabodesk.gui.state.errors import explain
from metabodesk.gui.widgets.basic import Dialog
from metabodesk.gui.widgets.form import Form
from metabodesk.io.output import source_name
from metabodesk.io.project.project_file import is_project, load_project
from metabodesk.io.project.update.append import append_batch
from metabodesk.io.project.update.assays import SampleMatching, add_assay
from metabodesk.io.project.update.feature_matching import Tolerances
from metabodesk.io.project.update.replace import replace_table
from metabodesk.io.project.update.retarget import Update, with_methods_of

Merge = Callable[[Study, Recipe, Study, Any], Update]


def _choose_data(window: Window, verb: str, merge: Merge) -> None:
    if paths := ask_for_files(window, "The new table, with its sheets"):
        ask_for_study(window, paths, partial(review_update, window, verb, merge))


def review_update(window: Window, verb: str, merge: Merge, new: Study) -> None:
    """Lists what would change, and changes nothing until the user agrees."""
    old, recipe = window.document.study, window.document.recipe
    assert old
    form = Form(SampleMatching() if merge is add_assay else Tolerances(), new)
    if merge is not add_assay and (assay := window.document.assay):
        merge, verb = partial(merge, assay=assay), f"{verb} in {assay}"  # type: ignore[call-arg]
    changes = QPlainTextEdit(readOnly=True)
    changes.setMinimumSize(600, 240)
    latest: list[Update] = []
    source = listing(map(source_name, new.sources)) or "new data"

    def apply() -> None:
        session(window).update(latest[-1], verb, source)

    opened = Dialog(window, "Update data", verb, apply, changes, form)

    def compared(update: Update) -> None:
        latest[:] = [update]
        changes.setPlainText("\n\n".join(update.changes))
        opened.accept_button.setEnabled(True)

    def compare() -> None:
        settings = form.settings
        opened.accept_button.setEnabled(False)
        changes.setPlainText("Comparing…")
        window.worker.submit(
            form,
            lambda _: merge(old, recipe, new, settings),
            compared,
            lambda error: changes.setPlainText(explain(error)),
        )

    form.edited.connect(compare)
    opened.finished.connect(lambda: window.worker.withdraw(form))
    compare()


def apply_recipe(window: Window) -> None:
    document, study = window.document, window.document.study
    path = ask_for_file(window, "Apply a recipe", "A recipe or a project (*.toml *.mdesk)")
    if path is None:
        return

    def load(progress: Progress) -> Recipe:
        return load_project(path, progress).recipe if is_project(path) else Recipe.load(path)

    def loaded(other: Recipe) -> None:
        if document.study is not study:
            return  # another was opened meanwhile
        document.edit(f"Apply {path.name}", with_methods_of(other, document.recipe))
        if other.exclusions or other.edits or other.keeps or other.repairs:
            window.tell(
                "Its steps and analyses are applied. Its exclusions and edits belong to its own "
                "study, and were left out."
            )

    window.worker.submit("recipe", load, loaded)


COMMANDS = (
    Command(
        "replace_table",
        "Replace the Table…",
        "File/Update Data",
        partial(_choose_data, verb="Replace the table", merge=replace_table),
        30,
    ),
    Command(
        "append_batch",
        "Append a Batch…",
        "File/Update Data",
        partial(_choose_data, verb="Append the batch", merge=append_batch),
        31,
    ),
    Command(
        "combine",
        "Combine with Another Assay…",
        "Data",
        partial(_choose_data, verb="Combine the tables", merge=add_assay),
        15,
    ),
    Command("apply_recipe", "Apply a Recipe…", "File", apply_recipe, 32),
)
