"""Acceptance limits, the best correction and the re-injection list."""

from metabodesk.core.analyses.quality.corrections.compare_corrections import CompareCorrections
from metabodesk.core.analyses.quality.verdict import Quality
from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.progress import Progress
from metabodesk.core.recipe.processed import Status
from metabodesk.core.wording import count
from metabodesk.gui.shell.command import Command, has_results
from metabodesk.gui.shell.file_dialogs import ask_where
from metabodesk.gui.shell.window import Window
from metabodesk.gui.state.worker import Lane
from metabodesk.io.exporting.table_writer import write_table
from metabodesk.io.output import input_paths


def edit_limits(window: Window) -> None:
    """Limits belong to the recipe, so that a preset carries them to the next run."""
    document = window.document
    if (analysis := document.analysis_for([Quality])) not in document.recipe.analyses:
        document.add_analysis(Quality())
        analysis = document.recipe.analyses[-1]
    window.workbench.sidebar.open_card("analyses", document.recipe.analyses.index(analysis))


def compare_corrections(window: Window) -> None:
    document = window.document
    if analysis := document.analysis_for([CompareCorrections]):
        document.activate(analysis)
    else:
        document.add_analysis(CompareCorrections(optional=True))


def export_reinjections(window: Window) -> None:
    document = window.document
    processed, analysis = document.processed, document.analysis_for([Quality])
    assert processed and analysis
    name = f"{document.title} re-injections"
    kinds = {".csv": "CSV", ".xlsx": "Excel", ".tsv": "Tab-separated"}
    if (path := ask_where(window, "Export Re-injection List", name, kinds)) is None:
        return

    def work(progress: Progress) -> int:
        # Only raw values are judged, so a step that cannot run must not stand in the way.
        done = document.pipeline.analyse(processed.up_to(0), analysis, progress)
        if done.status is not Status.DONE:
            raise MetaboDeskError(f"{Quality.title} gave no list: {done.result.outcome}.")
        table = done.result.tables["reinject"]
        write_table(table, path, inputs=input_paths(processed.source), progress=progress)
        return len(table)

    def written(failed: int) -> None:
        what = count(failed, "failed injection") if failed else "no injection, since none failed"
        window.tell(f"{path.name} lists {what}.", "good")

    window.worker.submit(("re-injections", path), work, written, lane=Lane.SAVE)


COMMANDS = (
    Command(
        "compare_corrections",
        "Compare Corrections",
        "Data",
        compare_corrections,
        39,
        toolbar="right",
    ),
    Command("acceptance_limits", "Acceptance Limits", "Data", edit_limits, 62),
    Command(
        "export_reinjections",
        "Re-injection List…",
        "File/Export",
        export_reinjections,
        60,
        enabled=has_results,
    ),
)
