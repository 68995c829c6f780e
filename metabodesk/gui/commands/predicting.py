"""Predicting a later table with the open project's models."""

from dataclasses import asdict
from functools import partial

import numpy as np
import pandas as pd
from PySide6.QtWidgets import QPlainTextEdit

from metabodesk.core.analyses.models.base import Model
from metabodesk.core.study.study import Study
from metabodesk.gui.dialogs.importing.opening import ask_for_study
from metabodesk.gui.shell.command import Command, has_study
from metabodesk.gui.shell.file_dialogs import ask_for_files, ask_where
from metabodesk.gui.shell.window import Window
from metabodesk.gui.state.errors import explain
from metabodesk.gui.state.worker import Lane
from metabodesk.gui.widgets.basic import Dialog
from metabodesk.gui.widgets.form import Form
from metabodesk.io.exporting.table_writer import write_table
from metabodesk.io.output import input_paths
from metabodesk.io.project.predicting import Predicted, predict
from metabodesk.io.project.project_file import Project
from metabodesk.io.project.update.feature_matching import Tolerances


def choose_new_samples(window: Window) -> None:
    if paths := ask_for_files(window, "The new table, with its sheets"):
        ask_for_study(window, paths, partial(review_predictions, window))


def review_predictions(window: Window, new: Study) -> None:
    """The project stays as it is."""
    from metabodesk.gui.dialogs.importing.tables import FrameView  # brings in the importer

    assert window.document.study
    project, form = Project(window.document.study, window.document.recipe), Form(Tolerances(), new)
    told, shown, latest = QPlainTextEdit(readOnly=True), FrameView(110), list[Predicted]()
    told.setFixedHeight(140)
    shown.setMinimumSize(860, 240)

    def save() -> None:
        kinds = {".csv": "CSV", ".xlsx": "Excel workbook"}
        if path := ask_where(window, "Save the predictions", "predictions", kinds):
            table, inputs = latest[-1].table(), [*input_paths(new), *input_paths(project.study)]
            window.worker.submit(
                path,
                lambda progress: write_table(table, path, inputs=inputs, progress=progress),
                lambda _: window.tell(f"Wrote {path}", "good"),
                lane=Lane.SAVE,
            )

    opened = Dialog(window, "Predict new samples", "Save…", save, told, shown, form, leave="Close")

    def arrived(found: Predicted) -> None:
        latest[:] = [found]
        told.setPlainText(found.summary())
        shown.show_frame(_readable(found.table()))
        shown.resizeColumnsToContents()
        opened.accept_button.setEnabled(True)

    def start() -> None:
        settings = asdict(form.settings)
        opened.accept_button.setEnabled(False)
        told.setPlainText("Predicting…")
        shown.show_frame(pd.DataFrame())
        window.worker.submit(
            form,
            lambda progress: predict(project, new, progress=progress, **settings),
            arrived,
            lambda error: told.setPlainText(explain(error)),
            Lane.BACKGROUND,
        )

    form.edited.connect(start)
    opened.finished.connect(lambda: window.worker.withdraw(form))
    start()


def _readable(table: pd.DataFrame) -> pd.DataFrame:
    table = table.assign(unlike_training=np.where(table["unlike_training"], "yes", ""))
    table = table.reset_index().dropna(axis=1, how="all").round(3)
    return table.rename(columns=lambda name: name.replace("_", " "))


def _has_model(window: Window) -> bool:
    analyses = window.document.recipe.analyses
    return has_study(window) and any(isinstance(a, Model) and a.enabled for a in analyses)


COMMANDS = (
    Command("predict", "Predict New Samples…", "Data", choose_new_samples, 74, enabled=_has_model),
)
