"""Power, simulation and the trial of a recipe. Each can take the open study as its pilot."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QFileDialog

from metabodesk.charts.planning import power_chart, simulation_chart, trial_chart
from metabodesk.core.planning.example import example_study
from metabodesk.core.planning.power import (
    FeatureSds,
    PowerCurves,
    PowerQuestion,
    comparison_of,
    pilot_spread,
    power_curves,
)
from metabodesk.core.planning.scenario import Scenario
from metabodesk.core.planning.simulation import Simulated, simulate
from metabodesk.core.planning.trial import Trial, Tried, try_recipes
from metabodesk.core.progress import Progress
from metabodesk.core.recipe.edits import apply_edits
from metabodesk.core.recipe.recipe import Recipe
from metabodesk.core.study.design_check import Finding
from metabodesk.gui.dialogs.planning.dialog import Answer, PlanDialog
from metabodesk.gui.shell.file_dialogs import last_folder, may_replace
from metabodesk.gui.shell.window import Window
from metabodesk.gui.widgets.basic import label
from metabodesk.io.exporting.plans import simulation_files, write_simulation


class PowerDialog(PlanDialog[PowerQuestion, PowerCurves]):
    def __init__(self, window: Window) -> None:
        typed = window.document.study is None
        question = PowerQuestion(variances="typed" if typed else "from_the_study")
        super().__init__(window, "Power and sample size", question)
        self._pilot: list[FeatureSds] = []  # kept once it is known
        self.offer("Save table…", lambda curves: self.save_table(curves.table, "power"), "primary")
        self.recompute()

    def question(self, settings: PowerQuestion) -> Callable[[Progress], Answer[PowerCurves]]:
        study, pilot = self.study, self._pilot
        pipeline, recipe = self.main.document.pipeline, self.main.document.recipe

        def work(progress: Progress) -> Answer[PowerCurves]:
            if study and settings.variances != "typed" and not pilot:
                processed = pipeline.process(study, recipe, progress)
                pilot.append(pilot_spread(processed, comparison_of(recipe), progress))
            curves = power_curves(settings, pilot[0] if pilot else None, progress)
            source = Finding("variances", "info", curves.spread.source)
            return Answer(curves, power_chart(curves), curves.table, [source])

        return work


class SimulationDialog(PlanDialog[Scenario, Simulated]):
    def __init__(self, window: Window) -> None:
        super().__init__(window, "Simulate a study", Scenario())
        self.offer("Save files…", self._save_files)
        self.offer("Open as study", self._open, "primary")
        self.recompute()

    def question(self, settings: Scenario) -> Callable[[Progress], Answer[Simulated]]:
        study, recipe = self.study, self.main.document.recipe

        def work(progress: Progress) -> Answer[Simulated]:
            pilot = apply_edits(study, recipe.edits, recipe.exclusions).study if study else None
            made = simulate(settings, pilot, progress)
            return Answer(made, simulation_chart(made), made.features)

        return work

    def _open(self, made: Simulated) -> None:
        if self.main.open_study(made.annotated, Recipe.preset("standard"), "Simulation"):
            self.accept()

    def _save_files(self, made: Simulated) -> None:
        name = QFileDialog.getExistingDirectory(self, "Save the simulation", str(last_folder()))
        folder, inputs = Path(name), self.inputs
        if name and may_replace(self, simulation_files(folder)):
            self.save(lambda progress: write_simulation(made, folder, inputs, progress), folder)


class TrialDialog(PlanDialog[Trial, Tried]):
    def __init__(self, window: Window) -> None:
        about = "Your recipe runs on simulations with this study's layout, noise and drift."
        if window.document.study is None:
            about = "No study is open, so the standard recipe runs on simulations of the example."
        super().__init__(
            window, "Try the recipe on known truth", Trial(), label(about, "muted", wrap=True)
        )
        self.offer("Save table…", lambda tried: self.save_table(tried.table, "trial"), "primary")
        self.recompute()

    def question(self, settings: Trial) -> Callable[[Progress], Answer[Tried]]:
        study = self.study
        recipe = self.main.document.recipe if study else Recipe.preset("standard")

        def work(progress: Progress) -> Answer[Tried]:
            tried = try_recipes(study or example_study(), recipe, settings, progress=progress)
            return Answer(tried, trial_chart(tried), tried.table, tried.findings)

        return work
