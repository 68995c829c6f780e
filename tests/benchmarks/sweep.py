"""Every step, analysis, view, reader and writer, to find what is slowest."""

import time
from dataclasses import replace
from functools import partial

import numpy as np

import metabodesk as md
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import Workspace, views
from metabodesk.core.engine.pipeline import Pipeline
from metabodesk.core.errors import Cancelled
from metabodesk.core.progress import Progress
from metabodesk.core.recipe.advice import insertion_index
from metabodesk.core.recipe.catalogue import analysis_kinds, step_kinds
from metabodesk.core.recipe.parameters import parameters
from metabodesk.core.recipe.processed import Processed
from metabodesk.io.exporting.other_tools import EXPORT_LAYOUTS, write_layout
from metabodesk.io.exporting.table_writer import write_table
from metabodesk.io.project.project_file import Project, load_project, save_project
from metabodesk.report.build import build_report
from metabodesk.report.html import report_html
from metabodesk.report.workbook import write_workbook
from tests.benchmarks import window as gui
from tests.benchmarks.inputs import write_files
from tests.benchmarks.peers import seconds
from tests.benchmarks.targets import command_line

STANDARD = md.Recipe.preset("standard")
# For methods that have to be told what to work on.
SETTINGS = {
    "filter_metadata": {"column": "rt", "test": "between", "low": 1.0, "high": 15.0},
    "select_samples": {"column": "age", "test": "between", "low": 30},
    "normalize_column": {"column": "weight"},
    "normalize_standard": {"standards": ["F00400", "F00401"]},
    "correlate": {"column": "age"},
    "linear_model": {"covariates": ["age", "batch"]},
    "time_course": {"time": "batch"},
    "plsr": {"column": "age"},
    "opls": {"column": "age"},
    "regress": {"column": "age"},
}
# Parameters of which each choice is a method of its own.
VARIED = {"classify": "model", "regress": "model", "compare": "test"}


def methods():
    for kind, owner in (step_kinds() | analysis_kinds()).items():
        if name := VARIED.get(kind):
            for choice in parameters(owner)[name].choices:
                yield f"{kind}/{choice}", owner(**{name: choice})
        else:
            yield kind, owner(**SETTINGS.get(kind, {}))


def suited(study, method):
    """With the blanks or the repeats that a few methods need."""
    samples, place = study.samples, np.arange(len(study.samples))
    if method.kind == "filter_blank":
        blank = place % 60 == 1
        samples = samples.assign(type=samples["type"].mask(blank, "blank"))
        return replace(study, samples=samples, values=study.values / (1 + 9 * blank[:, None]))
    turn, test = samples.groupby(study.labels("group")).cumcount(), getattr(method, "test", "")
    if method.kind == "average_replicates":
        return replace(
            study, samples=samples.assign(subject=samples["group"] + (turn // 2).map(str))
        )
    if test in ("paired", "wilcoxon"):
        return replace(study, samples=samples.assign(subject=turn.map(str)))
    return study


def recipe_for(method):
    """A step follows what precedes it in `standard`, in place of its like; an analysis, all.

    Also gives the place of its card.
    """
    if method.kind in analysis_kinds():
        return replace(STANDARD, analyses=(method,)), ("analyses", 0)
    earlier = STANDARD.steps[: insertion_index(STANDARD.steps, method)]
    is_rival = bool(earlier) and earlier[-1].phase is method.phase
    steps = (*earlier[: len(earlier) - is_rival], method)
    return md.Recipe(steps=steps), ("steps", len(steps) - 1)


def each_method(whole, folder, wanted, patience):
    """Seconds for the method alone (API), and for its recipe from files to files (command line)."""
    pipeline = Pipeline()
    for name, method in filter(lambda pair: wanted(pair[0]), methods()):
        study, (recipe, card) = suited(whole, method), recipe_for(method)
        try:
            pipeline.run(study, recipe.replacing(*card))
            api = seconds(partial(_run_within, patience, pipeline, study, recipe), 1)
        except Cancelled:
            yield name, f"over {patience:g}", ""
        except md.MetaboDeskError as error:
            print(f"{name} does not apply: {error}")
        else:
            files = [*write_files(study, folder), folder / "features.csv"]
            write_table(study.features, files[-1])
            (folder / "in.toml").write_text(recipe.to_toml(), "utf-8")
            options = "--recipe", folder / "in.toml", "--no-report"
            yield name, api, command_line(files, folder, *options)


def _run_within(patience, pipeline, study, recipe):
    end = time.perf_counter() + patience

    def progress(task, fraction):
        if time.perf_counter() > end:
            raise Cancelled

    pipeline.run(study, recipe, Progress(progress))


def each_in_the_window(whole, folder, wanted, patience):
    """Seconds from adding a method until it is drawn, the longest stall in that or in any of its
    views, how long Cancel took if it outlasted `patience`, and its slowest view."""
    with gui.new_window(folder) as window:
        for name, method in filter(lambda pair: wanted(pair[0]), methods()):
            study, (recipe, card) = suited(whole, method), recipe_for(method)
            window.guards.clear()
            if window.document.study is not study:
                window.open_study(study, recipe.replacing(*card), "Benchmark")
            window.workbench.sidebar.close_cards()
            window.workbench.show_workspace(Workspace.STEP)
            window.document.edit("Prepare", recipe.replacing(*card))
            gui.finish(window)

            add = partial(window.workbench.sidebar.add, "Add", recipe, *card)
            taken, stall, cancel = gui.watched(window, add, patience)
            shown = [] if np.isnan(taken) else list(_views(window, method, patience))
            stall, culprit = max([(stall, ""), *((stall, view) for _, stall, view in shown)])
            slowest, _, view = max(shown, default=(np.nan, 0, ""))
            yield name, taken, stall, culprit, cancel, slowest, view


def _views(window, method, patience):
    document = window.document
    analysed = document.analysed(method) if method.kind in analysis_kinds() else None
    scene = Scene(document.shown, analysed=analysed)
    for view in views().values():
        of_a_step = not view.source and view.takes is not Processed
        own = isinstance(method, view.source) if analysed else of_a_step
        if own and view.input(scene) is not None:
            taken, stall, _ = gui.watched(
                window, partial(window.workbench.show_view, view.id), patience
            )
            yield taken, stall, view.id
            document.resume()


def each_file(study, folder):
    result, files = md.run(study), write_files(study, folder)
    frame, project = study.to_frame(), folder / "study.mdesk"
    jobs = {
        "write CSV, features in rows": lambda: write_table(frame.T, folder / "turned.csv"),
        "write xlsx": lambda: write_table(frame.T, folder / "table.xlsx"),
        "read xlsx": lambda: md.read(folder / "table.xlsx", files[1]),
        "save project": lambda: save_project(Project(study, STANDARD), project),
        "open project": lambda: load_project(project),
        "client workbook": lambda: write_workbook(result, folder / "client.xlsx"),
        "report": lambda: report_html(build_report(result)),
    }
    for name, layout in EXPORT_LAYOUTS.items():
        jobs[f"write {name}"] = lambda name=name: write_layout(result.study, name, folder / name)
        jobs[f"read {name}"] = partial(md.read, *layout.paths(folder / name))
    for name, job in jobs.items():
        yield name, seconds(job, 1)
