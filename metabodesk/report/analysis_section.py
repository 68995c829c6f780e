"""The report's part for one analysis."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from metabodesk.charts.notes import Note
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import View
from metabodesk.core.analyses.quality.quantification import PanelQuality
from metabodesk.core.analyses.univariate.findings import Comparison
from metabodesk.core.headings import heading
from metabodesk.core.recipe.analysis import Analysed, Analysis
from metabodesk.core.recipe.method import Findings
from metabodesk.core.recipe.processed import Status
from metabodesk.core.study.assay import in_assay
from metabodesk.report.document import (
    Heading,
    Paragraph,
    Remarks,
    frame_table,
    sentence,
)
from metabodesk.report.figure_choice import Draft, shown
from metabodesk.report.panel import panel_blocks
from metabodesk.report.results_table import ranked_features, results_table
from metabodesk.report.sets import top_sets

_SUMMARY = (
    *("components", "r2x", "r2y", "q2", "p"),
    *("auc", "balanced_accuracy", "positive_class", "sensitivity", "specificity"),
)


def analysis_title(analysis: Analysis) -> str:
    is_named = analysis.shown_name == analysis.name
    return f"{analysis.title} ({analysis.name})" if is_named else analysis.shown_name


def hits(done: Analysed) -> pd.Index[str] | None:
    """The features that pass the analysis's own limits, if it tests features."""
    found = done.result.diagnostic(Comparison)
    return found.main.table.index[found.main.hits] if found else None


def why_not(outcome: str) -> str:
    """A refusal without the advice that follows it, which is for the analyst."""
    return sentence(re.split(r": |\. (?=[A-Z])", outcome)[0])


def warnings_of(findings: Findings, prefix: str = "") -> tuple[Note, ...]:
    return tuple(Note(prefix + text, "warn") for text in findings.warnings.values())


def analysis_part(
    done: Analysed, scene: Scene, views: list[View], assay: str = ""
) -> Iterator[Draft]:
    result = done.result
    title = analysis_title(done.analysis)
    yield Heading(in_assay(title, assay) if assay else title, 3)
    if done.status is not Status.DONE:
        yield Paragraph(f"Not done. {why_not(result.outcome)}")
        return
    yield Paragraph(sentence(result.outcome), "lead")
    if result.warnings:
        yield Remarks(warnings_of(result))
    if (summary := result.tables.get("summary")) is not None and len(summary) == 1:
        yield frame_table(summary.filter(_SUMMARY).dropna(axis=1).rename(columns=heading))
    if isinstance(done.analysis, PanelQuality):
        yield from panel_blocks(result.tables, scene.processed.raw)
    ranked = ranked_features(done)
    if ranked is not None and len(ranked):
        scene = replace(scene, feature=ranked.index[0])
    yield from shown(views, replace(scene, analysed=done))
    if ranked is not None and len(ranked):
        yield from results_table(done, ranked, scene.study)
    yield from top_sets(done)
