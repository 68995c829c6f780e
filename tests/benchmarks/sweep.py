"""Every step, analysis, view, reader and writer, to find what is slowest."""

import subprocess
import sys
from dataclasses import replace
from functools import partial

import metabodesk as md
from metabodesk.charts.view import views
from metabodesk.core.advice import insertion_index
from metabodesk.core.catalogue import analysis_kinds, step_kinds
from metabodesk.core.pipeline import Pipeline
from metabodesk.core.processed import Processed
from metabodesk.io.exchange import LAYOUTS, write_layout
from metabodesk.io.project import Project, load_project, save_project
from metabodesk.io.table_writer import write_table
from metabodesk.report.build import build_report
from metabodesk.report.html import report_html
from metabodesk.report.workbook import write_workbook
from tests.benchmarks import window as gui
from tests.benchmarks.inputs import write_files
from tests.benchmarks.peers import seconds
from tests.gui.driver import settle

STANDARD = md.Recipe.preset("standard")
# For methods that have to be told what to work on, and for the slowest, one repeat of the ten.
SETTINGS = {
    "filter_metadata": {"column": "rt", "test": "between", "low": 1.0, "high": 15.0},
    "select_samples": {"column": "age", "test": "between", "low": 30},
    "normalize_column": {"column": "weight"},
    "normalize_standard": {"standards": ["F00400", "F00401"]},
    "correlate": {"column": "age"},
    "linear_model": {"covariates": ["age", "batch"]},
    "time_course": {"time": "batch"},
    "plsr": {"column": "age"},
    "classify": {"repeats": 1},
    "panel": {"repeats": 1},
}


def methods():
    for kind, owner in (step_kinds() | analysis_kinds()).items():
        yield kind, owner(**SETTINGS.get(kind, {}))


def recipe_for(kind, method):
    """A step follows what precedes it in `standard`, in place of its like; an analysis, all."""
    if kind in analysis_kinds():
        return replace(STANDARD, analyses=(method,))
    earlier = STANDARD.steps[: insertion_index(STANDARD.steps, method)]
    return md.Recipe(steps=(*(step for step in earlier if step.phase is not method.phase), method))


def command_line(files, folder, *options):
    command = [sys.executable, "-m", "metabodesk", "run", *files, "--out", folder / "out", *options]
    return seconds(
        lambda: subprocess.run(list(map(str, command)), check=True, capture_output=True), 1
    )


def each_method(study, folder, wanted):
    """Seconds for the method alone (API), for its recipe from files to files (command line), and
    from adding it until it is drawn (window), with the longest stall and its slowest view."""
    files = [*write_files(study, folder), folder / "features.csv"]
    write_table(study.features, files[-1])
    with gui.new_window(folder) as window:
        for kind, method in filter(lambda pair: wanted(pair[0]), methods()):
            recipe = recipe_for(kind, method)
            card = ("steps", len(recipe.steps) - 1) if kind in step_kinds() else ("analyses", 0)
            try:
                api = _alone(study, recipe.replacing(*card), recipe)
            except md.MetaboDeskError as error:
                print(f"{kind} does not apply: {error}")
                continue
            (folder / "in.toml").write_text(recipe.to_toml(), "utf-8")
            command = command_line(files, folder, "--recipe", folder / "in.toml", "--no-report")
            drawn = _added_in(window, study, recipe, card)
            yield kind, api, command, *drawn, *max(_views(window, method), default=(0, ""))


def _alone(study, before, recipe):
    pipeline = Pipeline()
    pipeline.run(study, before)
    return seconds(lambda: pipeline.run(study, recipe), 1)


def _added_in(window, study, recipe, card):
    window.guards.clear()
    window.open_study(study, recipe.replacing(*card), "Benchmark")
    settle(window)

    def add():
        window.document.edit("Add", recipe)
        window.desk.sidebar.open_card(*card)

    return gui.longest_stall(window, add)


def _views(window, method):
    offered = {view.id for panel in window.desk.panels for view in panel.offered}
    for view in views().values():
        of_a_step = not view.source and view.takes is not Processed
        own = of_a_step if method.kind in step_kinds() else isinstance(method, view.source)
        if own and view.id in offered:
            yield (
                gui.until_drawn(window, lambda view=view: window.desk.show_view(view.id), 1),
                view.id,
            )


def each_file(study, folder):
    result, files = md.run(study), write_files(study, folder)
    frame, project = study.to_frame(), folder / "study.mdesk"
    jobs = {
        "write CSV, features in rows": lambda: write_table(frame.T, folder / "turned.csv"),
        "read CSV, features in rows": lambda: md.read(folder / "turned.csv", files[1]),
        "write xlsx": lambda: write_table(frame.T, folder / "table.xlsx"),
        "read xlsx": lambda: md.read(folder / "table.xlsx", files[1]),
        "save project": lambda: save_project(Project(study, STANDARD), project),
        "open project": lambda: load_project(project),
        "client workbook": lambda: write_workbook(result, folder / "client.xlsx"),
        "report": lambda: report_html(build_report(result)),
    }
    for name, layout in LAYOUTS.items():
        jobs[f"write {name}"] = lambda name=name: write_layout(result.study, name, folder / name)
        jobs[f"read {name}"] = partial(md.read, *layout.paths(folder / name))
    for name, job in jobs.items():
        yield name, seconds(job, 1)
    yield "metabodesk run --no-report", command_line(files, folder, "--no-report")
    yield "metabodesk run", command_line(files, folder)
