"""MetaboDesk's Python API. Names load on first use, so that the window can appear at once."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.2.0"

if TYPE_CHECKING:
    from metabodesk.charts.figures.settings import Figure as Figure
    from metabodesk.charts.figures.settings import Panel as Panel
    from metabodesk.core.engine.pipeline import run as run
    from metabodesk.core.engine.result import Result as Result
    from metabodesk.core.errors import MetaboDeskError as MetaboDeskError
    from metabodesk.core.errors import NotApplicable as NotApplicable
    from metabodesk.core.recipe.analysis import Analysis as Analysis
    from metabodesk.core.recipe.analysis import AnalysisResult as AnalysisResult
    from metabodesk.core.recipe.context import Context as Context
    from metabodesk.core.recipe.parameters import param as param
    from metabodesk.core.recipe.recipe import Recipe as Recipe
    from metabodesk.core.recipe.step import Phase as Phase
    from metabodesk.core.recipe.step import Step as Step
    from metabodesk.core.recipe.step import StepResult as StepResult
    from metabodesk.core.study.study import Study as Study
    from metabodesk.io.combining import combine as combine
    from metabodesk.io.exporting.results import write_results as write_results
    from metabodesk.io.history.history import History as History
    from metabodesk.io.importing.questions import Question as Question
    from metabodesk.io.importing.reader import read as read
    from metabodesk.io.own_compounds import with_compounds as with_compounds
    from metabodesk.io.project.predicting import predict as predict
    from metabodesk.io.project.project_file import Project as Project
    from metabodesk.io.project.project_file import load_project as load_project
    from metabodesk.io.project.project_file import save_project as save_project
    from metabodesk.io.raw.extraction import extract as extract
    from metabodesk.io.raw.linking import link_raw as link_raw
    from metabodesk.io.raw.reader import read_raw as read_raw
    from metabodesk.io.watching.start import watch as watch
    from metabodesk.report.build import write_report as write_report
    from metabodesk.report.publishing import write_figure as write_figure
    from metabodesk.report.workbook import write_workbook as write_workbook

_HOMES = {
    "Analysis": "core.recipe.analysis",
    "AnalysisResult": "core.recipe.analysis",
    "Context": "core.recipe.context",
    "Figure": "charts.figures.settings",
    "History": "io.history.history",
    "MetaboDeskError": "core.errors",
    "NotApplicable": "core.errors",
    "Panel": "charts.figures.settings",
    "Phase": "core.recipe.step",
    "Project": "io.project.project_file",
    "Question": "io.importing.questions",
    "Recipe": "core.recipe.recipe",
    "Result": "core.engine.result",
    "Step": "core.recipe.step",
    "StepResult": "core.recipe.step",
    "Study": "core.study.study",
    "extract": "io.raw.extraction",
    "link_raw": "io.raw.linking",
    "combine": "io.combining",
    "load_project": "io.project.project_file",
    "param": "core.recipe.parameters",
    "predict": "io.project.predicting",
    "read": "io.importing.reader",
    "read_raw": "io.raw.reader",
    "run": "core.engine.pipeline",
    "save_project": "io.project.project_file",
    "with_compounds": "io.own_compounds",
    "watch": "io.watching.start",
    "write_figure": "report.publishing",
    "write_report": "report.build",
    "write_results": "io.exporting.results",
    "write_workbook": "report.workbook",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'metabodesk' has no attribute {name!r}")
    return getattr(import_module(f"metabodesk.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
