"""Intensity by injection order, before and after."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from metabodesk.charts.chart import Axis, Chart, Facet, Guide, Layer, Line
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import Workspace, view
from metabodesk.charts.views.chromatograms.lines import current_peaks
from metabodesk.charts.views.quality.arrangement import by_order
from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints
from metabodesk.core.raw.survey import with_measures
from metabodesk.core.recipe.processed import Processed
from metabodesk.core.steps.correct.drift import Drift
from metabodesk.core.steps.intensities import INTENSITIES
from metabodesk.core.study.peak_measures import PeakMeasure, peak_measures
from metabodesk.core.study.qc_metrics import measured_linear, measured_log2, sample_metrics
from metabodesk.core.study.requirements import ORDER
from metabodesk.core.study.scale import LOG2
from metabodesk.core.study.study import Study
from metabodesk.core.study.units import quantity


@view(
    "Drift",
    places={
        Workspace.OVERVIEW: 0,
        Workspace.STEP: 2,
        Workspace.QUALITY: 2,
        Workspace.CHROMATOGRAMS: 3,
    },
    rank=20,
    follows="feature",
)
def drift(scene: Scene, processed: Processed) -> Chart:
    ORDER.check(processed.raw)
    plots: dict[str, Callable[[Scene], tuple[tuple[Facet, ...], str]]]
    plots = {"Current feature": _feature, "Total signal": _total, "Missing count": _missing}
    plots |= {m.title: partial(_peak_measure, m) for m in peak_measures(processed.raw)}
    plot, shown = scene.choose("Show", plots)
    facets, caption = plot(scene)
    if len(facets) == 1:
        return Chart(facets, caption, choices=shown)
    # Stacked, the injections line up; side by side, a low panel leaves more height for the drift.
    columns, layout = scene.choose("Layout", {"Stacked": 1, "Side by side": 2})
    if not (alike := facets[0].y.label == facets[1].y.label):  # an axis is too short for its unit
        facets = tuple(replace(f, y=Axis(), title=f"{f.title} · {f.y.label}") for f in facets)
    return Chart(facets, caption, columns, share_x=True, share_y=alike, choices=shown + layout)


def _fitted_curve(study: Study, curve: Floats) -> Line:
    """Through all but the QCs, whose entries are predictions made without them."""
    strokes = [rows[~study.rows("qc")[rows]] for rows in study.batches.values()]
    x, y = (
        np.concatenate([np.append(values[rows], np.nan) for rows in strokes])
        for values in (study.position, curve)
    )
    return Line(x, y, "bad", 1.6, name="Fitted drift")


def _feature(scene: Scene) -> tuple[tuple[Facet, ...], str]:
    processed = scene.processed
    after, column = scene.feature_place()
    feature = str(after.features.index[column])
    caption = str(after.features["label"].iloc[column])
    if feature not in scene.study.features.index:
        caption += " (removed)"
    changing = [stage for stage in processed.adjustments if feature in stage.study.features.index]
    if not changing:
        return (_feature_facet(scene, after, feature, "Uncorrected"),), caption
    # A curve belongs on the values that it was fitted to, which a normalization may precede.
    stage = next((stage for stage in changing if stage.result.diagnostic(Drift)), changing[0])
    before, curve = processed.before(stage), []
    if found := stage.result.diagnostic(Drift):
        place = before.features.index.get_loc(feature)
        if not np.allclose(found.curve[:, place], found.level[place], rtol=1e-6, atol=0):
            curve = [_fitted_curve(before, found.curve[:, place])]
    return (
        _feature_facet(scene, before, feature, "Before", *curve),
        _feature_facet(scene, after, feature, "After"),
    ), caption


def _feature_facet(scene: Scene, study: Study, feature: str, title: str, *extra: Layer) -> Facet:
    cells = np.s_[:, study.features.index.get_loc(feature)]
    if ((values := measured_linear(study, cells)) < 0).any() and not INTENSITIES.is_met(study):
        return _facet(scene, study, values, "Value", title, *extra)
    logs = measured_log2(study, cells)
    return _intensity_facet(
        scene, study, logs, f"log2 {quantity(study, feature, brief=True)}", title, *extra
    )


def _peak_measure(measure: PeakMeasure, scene: Scene) -> tuple[tuple[Facet, ...], str]:
    raw = scene.processed.raw
    series = {"Median of all features": measure.of_injections(raw)}
    if len(columns := np.flatnonzero(raw.features.index == scene.feature)):
        label = str(raw.features["label"].iloc[columns[0]])
        series = {label: _of_feature(scene, measure, columns)} | series
    facets = (
        _facet(scene, raw, y, measure.axis, name, Guide("y", 0)) for name, y in series.items()
    )
    return tuple(facets), f"{measure.title} per injection"


def _of_feature(scene: Scene, measure: PeakMeasure, column: Ints) -> Floats:
    """Linking measures only the strongest features; the others are measured when they are shown."""
    raw, repairs = scene.processed.raw, scene.processed.recipe.repairs
    is_repaired = any(repair.feature == scene.feature for repair in repairs)
    if is_repaired or np.isnan(measure.of_peaks(raw, column)).all():
        with suppress(NotApplicable):
            raw = with_measures(raw, [current_peaks(scene)])
    return measure.of_peaks(raw, column)[:, 0]


def _missing(scene: Scene) -> tuple[tuple[Facet, ...], str]:
    raw = scene.processed.raw
    facet = _facet(scene, raw, (~raw.measured()).sum(1).astype(float), "Missing features", "")
    return (facet,), "Missing count per injection"


def _total(scene: Scene) -> tuple[tuple[Facet, ...], str]:
    raw = scene.processed.raw
    studies = {"Before": raw, "After": scene.study} if scene.processed.done else {"Raw": raw}
    totals = (sample_metrics(study)["total_signal"].to_numpy(float) for study in studies.values())
    return tuple(
        _intensity_facet(scene, study, LOG2.from_linear(total), "log2 total", title)
        for (title, study), total in zip(studies.items(), totals, strict=True)
    ), "Total signal per injection"


def _intensity_facet(
    scene: Scene, study: Study, logs: Floats, unit: str, title: str, *extra: Layer
) -> Facet:
    if not np.isnan(rsd := nanstats.rsd(np.exp2(logs[study.rows("qc")]))):
        title += f" · QC RSD {rsd:.1f}%"
    # Blanks and calibrants lie far off, and would leave too little height for the drift.
    shown = study.sample_like | (study.types == "control")
    return _facet(scene, study, np.where(shown, logs, np.nan), unit, title, *extra)


def _facet(scene: Scene, study: Study, y: Floats, unit: str, title: str, *extra: Layer) -> Facet:
    points = scene.sample_points(study, study.position, y, size=5 if len(y) < 250 else 4)
    return by_order(study).facet(Axis(unit), (*points, *extra), title)
