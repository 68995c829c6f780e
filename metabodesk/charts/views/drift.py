"""Intensity by injection order, before and after."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from metabodesk.charts.chart import Area, Axis, Chart, Choice, Facet, Guide, Layer, Line, Numbering
from metabodesk.charts.models import outliers_at_edge
from metabodesk.charts.scene import TYPE_MARKS, Scene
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
from metabodesk.core.study.units import quantity, units_of

_TOLERANCE = 20  # percent: the usual limit of a QC's deviation


@dataclass(frozen=True)
class _Intensities:
    """How the user wants intensities drawn."""

    scene: Scene
    as_percent: bool
    blanks: bool = False

    def of_feature(self, study: Study, feature: str, title: str, *curves: Line) -> Facet:
        cells = np.s_[:, study.features.index.get_loc(feature)]
        if ((values := measured_linear(study, cells)) < 0).any() and not INTENSITIES.is_met(study):
            return _facet(self.scene, study, values, "Value", title, *curves)
        source, exclusions = self.scene.processed.source, self.scene.processed.recipe.exclusions
        masked = study.samples.index.isin([e.sample for e in exclusions if e.feature == feature])
        logs = measured_log2(study, cells)
        if masked.any() and (units_of(study)[cells[1]] == ""):
            # It stays in sight, where the steps so far would have put it.
            rows, column = np.flatnonzero(masked), np.array([cells[1]])
            own = source.samples.index.get_indexer(study.samples.index[rows])
            given = measured_log2(source, (own, source.features.index.get_loc(feature)))
            logs[rows] = given - study.log2_divisor(rows, column)[:, 0]
        unit = f"log2 {quantity(study, feature, brief=True)}"
        return self.facet(study.excluding(masked), logs, unit, title, *curves)

    def facet(self, study: Study, logs: Floats, unit: str, title: str, *curves: Line) -> Facet:
        qcs = logs[study.rows("qc")]
        if not np.isnan(rsd := nanstats.rsd(np.exp2(qcs))):
            title += f" · QC RSD {rsd:.1f}%"
        # Blanks and calibrants lie far off, and would leave too little height for the drift.
        shown = study.sample_like | np.isin(study.types, ("control", "blank" * self.blanks))
        logs = np.where(shown, logs, np.nan)
        if not self.as_percent or np.isnan(level := float(nanstats.median(qcs))):
            return _facet(self.scene, study, logs, unit, title, *curves)
        ends = np.array([np.nanmin(study.position), np.nanmax(study.position)])
        edges = np.log2(1 + _TOLERANCE / 100 * np.array([-1, -1, 1, 1]))
        band = Area(ends[[0, 1, 1, 0]], edges, "good", 0.12, f"±{_TOLERANCE}%")
        moved = (replace(curve, y=curve.y - level) for curve in curves)
        facet = _facet(self.scene, study, logs - level, "", title, *moved)
        up = Axis("% of QC level", numbering=Numbering.LOG2_AS_PERCENT)
        return replace(facet, y=up, layers=(band, *facet.layers))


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
    as_percent, units = False, tuple[Choice, ...]()
    if processed.raw.rows("qc").any():
        as_percent, units = scene.choose("Axis", {"% of QCs": True, "log2": False})
    on = _Intensities(scene, as_percent)
    plots = {"Current feature": partial(_feature, on)}
    if (processed.raw.types == "blank").any():
        plots["Feature, with blanks"] = partial(_feature, replace(on, blanks=True))
    plots["Total signal"] = partial(_total, on)
    of_intensities = list(plots)
    plots["Missing count"] = _missing
    plots |= {m.title: partial(_peak_measure, m) for m in peak_measures(processed.raw)}
    plot, shown = scene.choose("Show", plots)
    facets, caption = plot(scene)
    shown += units if shown[0].current in of_intensities else ()
    of_all = shown[0].current in ("Total signal", "Missing count")
    made = partial(Chart, caption=caption, of_all_features=of_all)
    if len(facets) == 1:
        return made(facets, choices=shown)
    # Stacked, the injections line up; side by side, a low panel leaves more height for the drift.
    columns, layout = scene.choose(
        "Layout", {"Stacked": 1, "Side by side": 2}, "Side by side" * scene.low
    )
    if not (alike := facets[0].y.label == facets[1].y.label):  # an axis is too short for its unit
        facets = tuple(replace(f, y=Axis(), title=f"{f.title} · {f.y.label}") for f in facets)
    return made(facets, columns=columns, share_x=True, share_y=alike, choices=shown + layout)


def _fitted_curve(study: Study, curve: Floats) -> Line:
    """Through all but the QCs, whose entries are predictions made without them."""
    strokes = [rows[~study.rows("qc")[rows]] for rows in study.batches.values()]
    x, y = (
        np.concatenate([np.append(values[rows], np.nan) for rows in strokes])
        for values in (study.position, curve)
    )
    return Line(x, y, "bad", 1.6, name="Fitted drift")


def _feature(on: _Intensities, scene: Scene) -> tuple[tuple[Facet, ...], str]:
    processed = scene.processed
    after, column = scene.feature_place()
    feature = str(after.features.index[column])
    caption = str(after.features["label"].iloc[column])
    if feature not in scene.study.features.index:
        caption += " (removed)"
    changing = [stage for stage in processed.adjustments if feature in stage.study.features.index]
    if not changing:
        return (on.of_feature(after, feature, "Uncorrected"),), caption
    # A curve belongs on the values that it was fitted to, which a normalization may precede.
    stage = next((stage for stage in changing if stage.result.diagnostic(Drift)), changing[0])
    before, curve = processed.before(stage), []
    if found := stage.result.diagnostic(Drift):
        place = before.features.index.get_loc(feature)
        if not np.allclose(found.curve[:, place], found.level[place], rtol=1e-6, atol=0):
            curve = [_fitted_curve(before, found.curve[:, place])]
    return (
        on.of_feature(before, feature, "Before", *curve),
        on.of_feature(after, feature, "After"),
    ), caption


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
    facet = _facet(
        scene, raw, sample_metrics(raw)["missing"].to_numpy(float), "Missing features", ""
    )
    return (facet,), "Missing count per injection"


def _total(on: _Intensities, scene: Scene) -> tuple[tuple[Facet, ...], str]:
    raw = scene.processed.raw
    studies = {"Before": raw, "After": scene.study} if scene.processed.done else {"Raw": raw}
    totals = (sample_metrics(study)["total_signal"].to_numpy(float) for study in studies.values())
    return tuple(
        on.facet(study, LOG2.from_linear(total), "log2 total", title)
        for (title, study), total in zip(studies.items(), totals, strict=True)
    ), "Total signal per injection"


def _facet(scene: Scene, study: Study, y: Floats, unit: str, title: str, *extra: Layer) -> Facet:
    (y,), moved = outliers_at_edge(study, y)
    points = scene.sample_points(study, study.position, y, size=5 if len(y) < 250 else 4)
    larger = (replace(p, size=p.size + 1.5) if p.name == TYPE_MARKS["qc"][0] else p for p in points)
    title = " · ".join(filter(None, [title, moved]))
    return by_order(study).facet(Axis(unit), (*larger, *extra), title)
