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
from metabodesk.core.study.study import Study
from metabodesk.report.document import (
    Block,
    Heading,
    Paragraph,
    Remarks,
    cell_text,
    frame_table,
    sentence,
)
from metabodesk.report.figure_choice import Draft, shown
from metabodesk.report.panel import panel_blocks
from metabodesk.report.sets import top_sets

_TOP_ROWS = 10
_SUMMARY = (
    *("components", "r2x", "r2y", "q2", "p"),
    *("auc", "balanced_accuracy", "positive_class", "sensitivity", "specificity"),
)
_RANKED_BY = {"p": True, "vip": False, "importance": False, "auc": False}  # column: ascending
_LEADING = ("log2_fc", "hazard_ratio", "difference", "slope", "r", "p", "q", "vip", "importance")
_WITH_INTERVALS = ("log2_fc", "hazard_ratio", "r", "auc")


def analysis_title(analysis: Analysis) -> str:
    is_named = analysis.shown_name == analysis.name
    return f"{analysis.title} ({analysis.name})" if is_named else analysis.shown_name


def hits(done: Analysed) -> pd.Index[str] | None:
    """The features that pass the analysis's own limits, if it tests features."""
    found = done.result.diagnostic(Comparison)
    return found.main.table.index[found.main.hits] if found else None


def ranked_features(done: Analysed) -> pd.DataFrame | None:
    """The main table with the strongest evidence first."""
    if found := done.result.diagnostic(Comparison):
        return found.main.table.iloc[found.main.strongest()]
    table = done.result.tables.get("")
    if table is not None and table.index.name == "feature":
        for column, ascending in _RANKED_BY.items():
            if column in table:
                known = table.dropna(subset=column)
                return known.sort_values(column, ascending=ascending, kind="stable")
    return None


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
    yield Paragraph(f"{sentence(result.outcome)} {result.sentence or done.analysis.sentence()}")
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
        yield from _top_features(ranked, scene.study)
    yield from top_sets(done)


def _top_features(ranked: pd.DataFrame, study: Study) -> Iterator[Block]:
    top = ranked.head(_TOP_ROWS)
    wanted = _LEADING if "log2_fc" in top else (*_LEADING, "auc")
    leading = [name for name in wanted if name in top]
    table = top[leading].rename(columns=heading)
    bounds = top.filter([f"{leading[0]}_low", f"{leading[0]}_high"])
    if leading[0] in _WITH_INTERVALS and bounds.shape[1] == 2 and bounds.count().all():
        limits = bounds.map(cell_text).to_numpy()
        table.insert(1, "95% interval", [f"{low} to {high}" * bool(low) for low, high in limits])
    if table.shape[1] == 1:
        return  # a model's bar chart has shown as much
    if "higher_in" in top:
        table["Higher in"] = top["higher_in"]
    if "note" in top and top["note"].fillna("").any():
        table["Note"] = top["note"]
    features = study.features.reindex(top.index)
    table.insert(0, "Feature", features["label"].to_numpy())
    if (features["label"] != top.index).any():
        table.insert(1, "Id", top.index)
    yield Paragraph(f"The leading {len(top)} of {len(ranked):,} features:", "lead")
    yield frame_table(table)
