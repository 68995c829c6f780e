"""Power, simulation and the trial of a recipe. Each can take the open study as its pilot."""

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
from metabodesk.gui.dialogs.planning.dialog import Calculation, PlanDialog
from metabodesk.gui.shell.file_dialogs import ask_for_folder, may_replace
from metabodesk.gui.shell.window import Window
from metabodesk.gui.widgets.basic import label
from metabodesk.io.exporting.plans import simulation_files, write_simulation


class PowerDialog(PlanDialog[PowerQuestion, PowerCurves]):
    def __init__(self, window: Window) -> None:
        typed = window.document.study is None
        question = PowerQuestion(variances="typed" if typed else "from_the_study")
        super().__init__(window, "Power and sample size", question)
        self._pilot: FeatureSds | None = None  # kept once it is known
        self.offer("Save table…", lambda curves: self.save_table(curves.table, "power"), "primary")
        self.recompute()

    def work_out(self, settings: PowerQuestion, progress: Progress) -> Calculation[PowerCurves]:
        if self.study and settings.variances != "typed" and not self._pilot:
            processed = self.pipeline.process(self.study, self.recipe, progress)
            self._pilot = pilot_spread(processed, comparison_of(self.recipe), progress)
        curves = power_curves(settings, self._pilot, progress)
        source = Finding("variances", "info", curves.spread.source)
        return Calculation(curves, power_chart(curves), curves.table, [source])


class SimulationDialog(PlanDialog[Scenario, Simulated]):
    def __init__(self, window: Window) -> None:
        super().__init__(window, "Simulate a study", Scenario())
        self.offer("Save files…", self._save_files)
        self.offer("Open as study", self._open, "primary")
        self.recompute()

    def work_out(self, settings: Scenario, progress: Progress) -> Calculation[Simulated]:
        study, recipe = self.study, self.recipe
        pilot = apply_edits(study, recipe.edits, recipe.exclusions).study if study else None
        made = simulate(settings, pilot, progress)
        return Calculation(made, simulation_chart(made), made.features)

    def _open(self, made: Simulated) -> None:
        if self.main.open_study(made.annotated, Recipe.preset("standard"), "Simulation"):
            self.accept()

    def _save_files(self, made: Simulated) -> None:
        folder, inputs = ask_for_folder(self, "Save the simulation"), self.inputs
        if folder and may_replace(self, simulation_files(folder)):
            self.save(lambda progress: write_simulation(made, folder, inputs, progress), folder)


class TrialDialog(PlanDialog[Trial, Tried]):
    def __init__(self, window: Window) -> None:
        about = "Your recipe runs on simulations with this study's layout, noise and drift."
        if window.document.study is None:
            about = "No study is open, so the standard recipe runs on simulations of the example."
        remark = label(about, "muted", wrap=True)
        super().__init__(window, "Try the recipe on known truth", Trial(), remark)
        self.offer("Save table…", lambda tried: self.save_table(tried.table, "trial"), "primary")
        self.recompute()

    def work_out(self, settings: Trial, progress: Progress) -> Calculation[Tried]:
        recipe = self.recipe if self.study else Recipe.preset("standard")
        tried = try_recipes(self.study or example_study(), recipe, settings, progress=progress)
        return Calculation(tried, trial_chart(tried), tried.table, tried.findings)
