"""Holding out a test set, picking a panel, and keeping clusters as a column."""

from dataclasses import replace

from metabodesk.charts.views.clusters import CLUSTERINGS
from metabodesk.core.analyses.clusters.base import Clusters
from metabodesk.core.analyses.models.base import TEST_COLUMN, Model
from metabodesk.core.analyses.models.panel import BiomarkerPanel
from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.recipe.edits import Edit
from metabodesk.core.wording import count
from metabodesk.gui.shell.command import Command, has_results
from metabodesk.gui.shell.window import Window


def hold_out(window: Window) -> None:
    """The selection replaces any earlier test set, in every model of the recipe."""
    document, selected = window.document, window.selection.samples
    assert document.processed
    study = document.processed.raw
    samples = [name for name in study.samples.index[study.study_rows] if name in selected]
    if not samples:
        raise MetaboDeskError("Select the study samples that are to be the test set.")
    _set_test_samples(window, samples, f"Hold out {count(len(samples), 'sample')}")
    window.tell(f"Models now leave these {len(samples)} out, and are tested on them.")


def _set_test_samples(window: Window, samples: list[str], what: str) -> None:
    document = window.document
    assert document.study
    recipe, sheet = document.recipe, document.study.samples
    # A sheet that was exported and read again brings the column with it.
    cleared = sheet.index.tolist() if TEST_COLUMN in sheet else []
    values = dict.fromkeys(cleared, "") | dict.fromkeys(samples, "test")
    analyses = tuple(
        replace(each, test_column=None, test_value="test") if isinstance(each, Model) else each
        for each in recipe.analyses
    )
    others = tuple(edit for edit in recipe.edits if edit.column != TEST_COLUMN)
    recipe = replace(recipe, edits=others, analyses=analyses)
    edits = (Edit(sample=name, column=TEST_COLUMN, value=value) for name, value in values.items())
    document.edit(what, recipe.editing(edits))


def _has_test_set(window: Window) -> bool:
    processed = window.document.shown
    return processed is not None and "test" in processed.raw.labels(TEST_COLUMN)


def make_panel(window: Window) -> None:
    window.document.add_analysis(BiomarkerPanel(features=tuple(sorted(window.selection.features))))
    window.workbench.show_view("odds_ratios")


def _clusters(window: Window) -> Clusters | None:
    """Of the clustering that was clicked last, once it has run."""
    analysis = window.document.analysis_for(CLUSTERINGS)
    analysed = window.document.analysed(analysis, start=False) if analysis else None
    return analysed.result.diagnostic(Clusters) if analysed else None


def keep_clusters(window: Window) -> None:
    document, clusters = window.document, _clusters(window)
    assert clusters and document.processed
    partition = clusters.partitions[0]
    recipe = clusters.as_column(partition, document.processed.raw, document.recipe)
    document.edit(f"Make the column {clusters.column}", recipe)
    window.tell(f"The {partition.of.capitalize()} table now has the column {clusters.column}.")


COMMANDS = (
    Command(
        "hold_out",
        "Hold Out as Test Set",
        "Data",
        hold_out,
        70,
        enabled=lambda window: has_results(window) and bool(window.selection.samples),
        popups=("panel", "grid"),
    ),
    Command(
        "release_test_set",
        "Release Test Set",
        "Data",
        lambda window: _set_test_samples(window, [], "Release the test set"),
        71,
        enabled=_has_test_set,
    ),
    Command(
        "keep_clusters",
        "Make Clusters a Column",
        "Data",
        keep_clusters,
        72,
        enabled=lambda window: _clusters(window) is not None,
    ),
    Command(
        "make_panel",
        "Make a Biomarker Panel of the Selection",
        "Data",
        make_panel,
        73,
        enabled=lambda window: has_results(window) and bool(window.selection.features),
        popups=("panel", "grid"),
    ),
)
