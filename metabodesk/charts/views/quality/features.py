"""The features' quality metrics: their distributions, and where in the chromatogram they lie."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd

from metabodesk.charts.chart import Axis, Chart, Facet, Guide, Layer, Numbering, Points
from metabodesk.charts.marks import histogram
from metabodesk.charts.palette import SEQUENTIAL
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import Workspace, view
from metabodesk.core.analyses.quality.findings import USABLE_BLANK_RATIO, USABLE_D_RATIO, USABLE_RSD
from metabodesk.core.analyses.quality.precision import FeatureQuality, Precision
from metabodesk.core.errors import NotApplicable
from metabodesk.core.wording import capitalised

_BARS = 40
_feature_view = partial(view, source=(Precision,), places={Workspace.QUALITY: 3})


@dataclass(frozen=True)
class FeatureMetric:
    column: str
    title: str
    limit: float  # customary
    classes: tuple[float, ...]  # the borders between colours on the map
    unit: str = "%"
    high_is_good: bool = False


def _plain_and_robust(
    column: str, title: str, limit: float, classes: tuple[float, ...]
) -> list[FeatureMetric]:
    robust = FeatureMetric(f"{column}_robust", f"Robust {title}", limit, classes)
    return [FeatureMetric(column, capitalised(title), limit, classes), robust]


_RSD_CLASSES, _DETECTION_CLASSES = (5, 10, 20, 30, 50), (20, 50, 70, 90, 99)
_QC_RSDS = _plain_and_robust("qc_rsd", "QC RSD", USABLE_RSD, _RSD_CLASSES)
_REPEATS = [
    *_plain_and_robust("reference_rsd", "reference RSD", USABLE_RSD, _RSD_CLASSES),
    *_plain_and_robust("replicate_rsd", "replicate RSD", USABLE_RSD, _RSD_CLASSES),
]
_D_RATIOS = _plain_and_robust("d_ratio", "D-ratio", USABLE_D_RATIO, (10, 20, 35, 50, 100))
_DETECTION = [
    FeatureMetric("detected", "Detected in samples", 80, _DETECTION_CLASSES, high_is_good=True),
    FeatureMetric("qc_detected", "Detected in QCs", 80, _DETECTION_CLASSES, high_is_good=True),
]
_BLANK = FeatureMetric(
    "blank_ratio", "Blank ratio", USABLE_BLANK_RATIO, (1, 3, 10, 30, 100), "×", True
)
_DRIFT = FeatureMetric("drift", "Drift", 10, (2, 5, 10, 20, 40))


@_feature_view("QC RSD", rank=10, in_report=True)
def rsd_distribution(scene: Scene, quality: FeatureQuality) -> Chart:
    return _distribution(scene, quality, _QC_RSDS, "three or more QC injections")


@_feature_view("Reference and replicate RSD", rank=11, in_report=True)
def repeat_rsds(scene: Scene, quality: FeatureQuality) -> Chart:
    needed = "reference injections, or a subject column that marks repeats"
    return _distribution(scene, quality, _REPEATS, needed)


@_feature_view("D-ratio", rank=12, in_report=True)
def d_ratios(scene: Scene, quality: FeatureQuality) -> Chart:
    return _distribution(scene, quality, _D_RATIOS, "both QC injections and study samples")


@_feature_view("Detection rate", rank=13)
def detection_rates(scene: Scene, quality: FeatureQuality) -> Chart:
    return _distribution(scene, quality, _DETECTION, "study samples or QC injections")


@_feature_view("Blank ratio", rank=14)
def blank_ratios(scene: Scene, quality: FeatureQuality) -> Chart:
    needed = "study samples, and blanks that hold a feature"
    return _distribution(scene, quality, [_BLANK], needed)


def _known(
    quality: FeatureQuality, metrics: list[FeatureMetric], needed: str
) -> dict[str, FeatureMetric]:
    if not (known := {m.title: m for m in metrics if m.column in quality.raw}):
        raise NotApplicable(f"This needs {needed}.")
    return known


def _stages(quality: FeatureQuality, metric: FeatureMetric) -> dict[str, pd.Series[float]]:
    stages = {"Raw": quality.raw[metric.column].dropna()}
    if metric.column in quality.latest and (
        quality.processed is not None or len(quality.kept) < len(quality.raw)
    ):
        stages["Processed"] = quality.latest[metric.column].dropna()
    return {name: values for name, values in stages.items() if len(values)}


def _distribution(
    scene: Scene, quality: FeatureQuality, metrics: list[FeatureMetric], needed: str
) -> Chart:
    metric, choices = scene.choose("Show", _known(quality, metrics, needed))
    stages, limit = _stages(quality, metric), metric.limit
    if metric is _BLANK:
        edges, limit = np.linspace(-1, 4, _BARS + 1), np.log10(limit)
        axis = Axis("Upper level in samples over the mean in blanks", numbering=Numbering.LOG10)
    else:
        wanted = max([1.3 * limit, *(float(values.quantile(0.97)) for values in stages.values())])
        end = next((end for end in (40, 60, 80, 100, 120, 160) if end >= wanted), 200)
        end = 100 if metric in _DETECTION else end
        edges = np.linspace(0, end, _BARS + 1)
        beyond = any((values > end).any() for values in stages.values())
        axis = Axis(f"{metric.title} (%)" + "; the last bar holds all above" * beyond)
    layers: list[Layer] = []
    for name, values in stages.items():
        x = values.to_numpy(float)
        x = np.log10(x.clip(0.01)) if metric is _BLANK else x
        latest = name == list(stages)[-1]
        colour, opacity = ("accent", 0.7) if latest else ("faint", 0.8)
        ids, name = values.index.to_numpy(object), f"{name} ({len(values):,})"
        layers.append(histogram(x, edges, ids, colour, name, opacity))
    layers.append(Guide("x", limit, f"{metric.limit:g}{metric.unit}"))
    caption = _summary(metric, stages)
    if unknown := quality.raw[metric.column].isna().sum():
        caption += f"; {unknown:,} more " + (
            "are not in the blanks" if metric is _BLANK else "have too few raw values"
        )
    return Chart.single(axis, Axis("Features"), layers, caption, choices)


def _summary(metric: FeatureMetric, stages: dict[str, pd.Series[float]]) -> str:
    """Medians are of the kept features on both sides, so that filtering cannot improve them."""
    sides, limit, unit = list(stages.values()), metric.limit, metric.unit
    kept = sides[-1].index
    medians = " → ".join(f"{v[v.index.isin(kept)].median():,.1f}{unit}" for v in sides)
    good = [(v >= limit if metric.high_is_good else v <= limit).sum() for v in sides]
    numbers = " → ".join(f"{number:,}" for number in good)
    whose = " in kept features" if len(kept) < len(sides[0]) else ""
    side = "reach" if metric.high_is_good else "are within"
    return f"Median {medians}{whose}; {numbers} {side} {limit:g}{unit}"


@_feature_view("m/z by RT map", rank=20, in_report=True)
def mz_rt_map(scene: Scene, quality: FeatureQuality) -> Chart:
    peaks = scene.processed.raw.features.select_dtypes("number")
    if not {"mz", "rt"} <= set(peaks.columns):
        raise NotApplicable("This needs the feature columns mz and rt.")
    metrics = [*_QC_RSDS, *_REPEATS, *_D_RATIOS, *_DETECTION, _BLANK, _DRIFT]
    known = _known(quality, metrics, "study samples or QC injections")
    choice = scene.choice("Colour", known)
    stages = _stages(quality, metric := known[choice.current])
    stage, choices = scene.choose("Values", {name: name for name in stages})
    values = stages[stage].reindex(peaks.index).to_numpy(float)
    (x, y), ids = peaks[["rt", "mz"]].to_numpy(float).T, peaks.index.to_numpy(object)
    borders, unit = metric.classes, metric.unit
    names = [f"Under {borders[0]:g}{unit}", *(f"{a:g}–{b:g}{unit}" for a, b in pairwise(borders))]
    place = np.where(np.isnan(values), -1, np.searchsorted(borders, values, side="right"))
    classes = list(enumerate([*names, f"From {borders[-1]:g}{unit}"]))
    # The worst are drawn last, in the brightest colour.
    marks = zip(classes[::-1] if metric.high_is_good else classes, SEQUENTIAL, strict=True)
    size = 6 if len(ids) < 2000 else 4
    layers = tuple(
        Points(x[at], y[at], ids[at], "feature", colour, size=size, opacity=0.8, name=name)
        for (index, name), colour in [((-1, "No value"), "faint"), *marks]
        if (at := (place == index) & np.isfinite(x + y)).any()
    )
    facet = Facet(Axis("Retention time (min)"), Axis("m/z"), layers)
    return Chart((facet,), f"{metric.title}, {stage.lower()}", choices=(choice, *choices))
