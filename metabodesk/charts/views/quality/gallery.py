"""A small drift plot for every feature, worst first."""

from dataclasses import replace

import numpy as np

from metabodesk.charts.chart import Axis, Facet
from metabodesk.charts.gallery import Gallery
from metabodesk.charts.marks import batch_spans
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import Workspace, view
from metabodesk.core.analyses.quality.peers import latest_study
from metabodesk.core.analyses.quality.precision import FeatureQuality, Precision
from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics import nanstats
from metabodesk.core.study.qc_metrics import measured_log2
from metabodesk.core.study.requirements import ORDER
from metabodesk.core.study.units import quantity
from metabodesk.core.wording import capitalised

_RANKINGS = {"Worst drift": "drift", "Worst QC RSD": "qc_rsd", "Worst D-ratio": "d_ratio"}


# In the Overview, the large drift plot beside it shows the tile that is clicked.
@view(
    "Drift gallery",
    source=(Precision,),
    places={Workspace.QUALITY: 2, Workspace.OVERVIEW: 1},
    rank=25,
)
def drift_gallery(scene: Scene, quality: FeatureQuality) -> Gallery:
    ORDER.check(scene.processed.raw)
    stages = {"Raw": (scene.processed.raw, quality.raw)}
    if quality.processed is not None:
        stages["Processed"] = (latest_study(scene.processed), quality.processed)
    (study, table), choices = scene.choose("Values", stages)
    if not (rankings := [title for title, column in _RANKINGS.items() if column in table]):
        raise NotApplicable("There are too few injections to rank features by.")
    worst = scene.choice("Worst", rankings)
    metric = table[_RANKINGS[worst.current]].sort_values(ascending=False, kind="stable")
    name = capitalised(worst.current.removeprefix("Worst "))
    columns, labels = study.features.index.get_indexer(metric.index), study.features["label"]

    # Only the heights differ between tiles, so the marks are worked out once, by row number.
    numbers = np.arange(len(study.samples), dtype=float)
    shown = study.active_rows & ~np.isnan(study.position)
    marks = scene.sample_points(study, study.position, numbers, shown)
    spans = [replace(span, label="") for span in batch_spans(study)]
    first, last = float(nanstats.minimum(study.position)), float(nanstats.maximum(study.position))

    def tile(index: int) -> Facet:
        logs = np.where(shown, measured_log2(study, np.s_[:, columns[index]]), np.nan)
        low, high = np.nan_to_num([nanstats.minimum(logs), nanstats.maximum(logs)])
        margin = max(0.06 * (high - low), 0.05)
        points = []
        for mark in marks:
            size, opacity = (5, 1.0) if mark.shape == "diamond" else (3, 0.55)
            points.append(replace(mark, y=logs[mark.y.astype(int)], size=size, opacity=opacity))
        value = "" if np.isnan(metric.iloc[index]) else f"{name} {metric.iloc[index]:.0f}% · "
        return Facet(
            Axis(ticks=(), limits=(first - 1, last + 1)),
            Axis(limits=(low - margin, high + margin)),
            (*spans, *points),
            f"{value}{labels.iloc[columns[index]]}",
        )

    caption = f"log2 {quantity(study)} by order, for {len(metric):,} features; QCs are diamonds"
    return Gallery(tuple(metric.index), tile, caption, (worst, *choices))
