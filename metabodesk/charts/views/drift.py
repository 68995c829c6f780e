"""Intensity by injection order, before and after."""

from __future__ import annotations

import numpy as np
import pandas as pd

from metabodesk.charts.chart import Axis, Chart, Facet, Layer, Line
from metabodesk.charts.marks import batch_spans
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import Workspace, view
from metabodesk.core.arrays import Floats
from metabodesk.core.figures import sample_figures
from metabodesk.core.numerics import gappy
from metabodesk.core.processed import Processed
from metabodesk.core.requirements import ORDER
from metabodesk.core.scale import LOG2
from metabodesk.core.step import Phase
from metabodesk.core.steps.correct.drift import Drift
from metabodesk.core.study import Study

_FEATURE, _TOTAL, _MISSING = "Current feature", "Total signal", "Missing count"


@view(
    "Drift",
    takes=Processed,
    places={Workspace.OVERVIEW: 0, Workspace.STEP: 2, Workspace.QUALITY: 2},
    rank=20,
    follows="feature",
)
def drift(scene: Scene, processed: Processed) -> Chart:
    ORDER.check(processed.raw)
    shown = scene.choice("Show", [_FEATURE, _TOTAL, _MISSING])
    if shown.current == _FEATURE:
        facets, caption = _feature_facets(scene)
    else:
        facets, caption = _injection_facets(scene, shown.current), f"{shown.current} per injection"
    return Chart(facets, caption, share_x=True, share_y=shown.current == _FEATURE, choices=(shown,))


def feature_logs(study: Study, feature: str) -> Floats:
    """One feature's measured log2 values."""
    cells = np.s_[:, study.features.index.get_loc(feature)]
    return np.where(study.measured(cells), study.log2(cells), np.nan)


def fitted_curve(study: Study, curve: Floats) -> Line:
    """Through all but the QCs, whose entries are predictions made without them."""
    strokes = [rows[~study.rows("qc")[rows]] for rows in study.batches.values()]
    x, y = (
        np.concatenate([np.append(values[rows], np.nan) for rows in strokes])
        for values in (study.position, curve)
    )
    return Line(x, y, "bad", 1.8, name="Fitted drift")


def _feature_facets(scene: Scene) -> tuple[tuple[Facet, ...], str]:
    processed = scene.processed
    after, column = scene.feature_place()
    feature = str(after.features.index[column])
    stages = [stage for stage in processed.done if feature in stage.study.features.index]
    changing = [s for s in stages if s.step and s.step.phase in (Phase.CORRECT, Phase.NORMALIZE)]
    caption = str(after.features["label"].iloc[column])
    if feature not in scene.study.features.index:
        caption += " (removed)"
    if not changing:
        return (_feature_facet(scene, after, feature, "Raw", last=True),), caption
    before, curve = processed.before(changing[0]), []
    if found := changing[0].result.diagnostic(Drift):
        curve = [fitted_curve(before, found.curve[:, before.features.index.get_loc(feature)])]
    return (
        _feature_facet(scene, before, feature, "Before", *curve, last=False),
        _feature_facet(scene, after, feature, "After", last=True),
    ), caption


def _feature_facet(
    scene: Scene, study: Study, feature: str, title: str, *extra: Layer, last: bool
) -> Facet:
    logs = feature_logs(study, feature)
    if not np.isnan(rsd := gappy.rsd(np.exp2(logs[study.rows("qc")]))):
        title += f" · QC RSD {rsd:.1f}%"
    # Blanks lie far below, and would squeeze the drift into a sliver.
    logs[study.types == "blank"] = np.nan
    return _facet(scene, study, logs, "log2 intensity", title, extra, last)


def _injection_facets(scene: Scene, shown: str) -> tuple[Facet, ...]:
    raw = scene.processed.raw
    if shown == _MISSING:
        missing = sample_figures(raw)["missing"].to_numpy(float)
        return (_facet(scene, raw, missing, "Missing features", "", (), True),)
    studies = {"Before": raw, "After": scene.study} if scene.processed.done else {"Raw": raw}
    return tuple(
        _facet(
            scene,
            study,
            _log_total(sample_figures(study)),
            "log2 total",
            title,
            (),
            title != "Before",
        )
        for title, study in studies.items()
    )


def _log_total(figures: pd.DataFrame) -> Floats:
    return LOG2.from_linear(figures["total_signal"].to_numpy(float))


def _facet(
    scene: Scene,
    study: Study,
    y: Floats,
    unit: str,
    title: str,
    extra: tuple[Layer, ...],
    last: bool,
) -> Facet:
    points = scene.sample_points(study, study.position, y, size=5.5)
    layers = (*batch_spans(study, labelled=last), *points, *extra)
    return Facet(Axis("Injection order") if last else Axis(ticks=()), Axis(unit), layers, title)
