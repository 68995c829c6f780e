"""Lays out a run from a sample sheet."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import cast

import pandas as pd

from metabodesk.charts.planning import layout_chart
from metabodesk.core.planning.sequence import Plan, RunOrder, plan_run, without_values
from metabodesk.core.progress import Progress
from metabodesk.core.recipe.edits import apply_edits
from metabodesk.core.study.study import Study
from metabodesk.gui.dialogs.planning.dialog import Calculation, PlanDialog
from metabodesk.gui.shell.file_dialogs import ask_for_file, ask_where
from metabodesk.gui.shell.window import Window
from metabodesk.gui.widgets.basic import Dialog, ElidedLabel, button, label
from metabodesk.gui.widgets.form import Form
from metabodesk.io.exporting.plans import Xcalibur
from metabodesk.io.importing.reader import read_sheet


class RunOrderDialog(PlanDialog[RunOrder, Plan]):
    """It starts from the open study's samples, if there is one."""

    def __init__(self, window: Window) -> None:
        source = ElidedLabel("No sheet yet", "muted")
        choose = button("Choose a sample sheet…", lambda: self._choose_sheet())
        super().__init__(window, "Plan the run order", RunOrder(), choose, source)
        self._source, self._sheet, self._name = source, pd.DataFrame(), ""
        self._xcalibur = Xcalibur()
        self.offer("Save for Xcalibur…", self._ask_for_xcalibur)
        self.offer("Save sheet…", self._save_sheet, "primary")
        self.notes.hide()
        if (study := self.study) is None:
            self.wait("Choose a sheet with a row for each sample, and a column for its group.")
        else:
            edits = self.recipe.edits
            self._load(window.document.title, lambda: _samples(apply_edits(study, edits, ()).study))

    def open_sheet(self, path: Path) -> None:
        self.inputs.append(path)
        self._load(path.stem, lambda: read_sheet(path))

    def work_out(self, settings: RunOrder, progress: Progress) -> Calculation[Plan]:
        plan = plan_run(self._sheet, settings, progress)
        return Calculation(plan, layout_chart(plan), plan.sheet, plan.findings)

    def recompute(self) -> None:
        if len(self._sheet):
            super().recompute()

    def _choose_sheet(self) -> None:
        if path := ask_for_file(self, "Open a sample sheet"):
            self.open_sheet(path)

    def _load(self, name: str, read: Callable[[], pd.DataFrame]) -> None:
        def loaded(listed: Study) -> None:
            self._sheet = listed.samples
            kept = tuple(column for column in self.settings.balance if column in self._sheet)
            subject = next(
                (c for c in (self.settings.subject, "subject") if c in self._sheet), None
            )
            settings = replace(self.settings, balance=kept or RunOrder.balance, subject=subject)
            self.form.present(settings, listed)
            self.recompute()

        self._sheet, self._name = pd.DataFrame(), name
        self._source.setText(name)
        self.wait("Reading…")
        self.main.worker.submit(self, lambda _: without_values(read()), loaded, self.refuse)

    def _save_sheet(self, plan: Plan) -> None:
        self.save_table(plan.sheet, f"{self._name} run order")

    def _ask_for_xcalibur(self, plan: Plan) -> None:
        form, inputs = Form(self._xcalibur, without_values(plan.sheet)), self.inputs

        def save() -> None:
            self._xcalibur = xcalibur = cast(Xcalibur, form.settings)
            name = f"{self._name} sequence"
            if path := ask_where(self, "Save the sequence", name, {".csv": "Text"}):
                self.save(lambda _: xcalibur.write(plan.sheet, path, inputs), path)

        hint = label(str(Xcalibur.__doc__), "muted", wrap=True)
        Dialog(self, "Xcalibur sequence", "Save…", save, form, hint)


def _samples(study: Study) -> pd.DataFrame:
    """The study samples, without their places in the run that was measured."""
    return study.samples[study.rows("sample")].drop(columns=["batch", "order"], errors="ignore")
