"""What was merged with what."""

import numpy as np
import pandas as pd

from metabodesk.charts.chart import Axis, Chart, Guide, Layer, Line, Points
from metabodesk.charts.marks import horizontal_bars, strokes
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import Workspace, view
from metabodesk.charts.views.preprocessing.shared import mean_log2, mean_log2_axis, step_input
from metabodesk.charts.views.quality.arrangement import arrange, row_axis, sample_labels
from metabodesk.core.numerics import nanstats
from metabodesk.core.steps.filter.duplicates import Duplicates
from metabodesk.core.steps.filter.merging import Classes, Replicates
from metabodesk.core.study.qc_metrics import measured_log2
from metabodesk.core.wording import count

_MOST_CLASSES = 10
_PLACE = {Workspace.STEP: 0}


@view("Duplicates", places=_PLACE, rank=10)
def duplicate_links(scene: Scene, duplicates: Duplicates) -> Chart:
    before = step_input(scene)
    features, ids = before.features, before.features.index.to_numpy(object)
    if {"mz", "rt"} <= set(features.select_dtypes("number")):
        x, y = features["rt"].to_numpy(float), features["mz"].to_numpy(float)
        axes = Axis("Retention time (min)"), Axis("m/z")
    else:
        x, y = np.arange(1.0, len(ids) + 1), mean_log2(before)
        axes = Axis("Place in the table"), mean_log2_axis(scene)
    pairs = [pair for pair in duplicates.pairs if pair[1] not in scene.study.features.index]
    kept, gone = (features.index.get_indexer(pd.Index([p[i] for p in pairs])) for i in (0, 1))
    sets = (
        (np.setdiff1d(np.arange(len(ids)), [*kept, *gone]), "faint", "Unique"),
        (np.unique(kept), "accent", "Kept"),
        (gone, "up", "Alias"),
    )
    layers: tuple[Layer, ...] = (
        Line(*strokes(x[kept], y[kept], x[gone], y[gone]), "muted", 1, opacity=0.5),
        *(Points(x[at], y[at], ids[at], "feature", c, size=5, name=name) for at, c, name in sets),
    )
    caption = f"{count(len(gone), 'alias', 'aliases')} of {count(len(set(kept)), 'feature')}"
    return Chart.single(*axes, layers, caption)


@view("Agreement of replicates", places=_PLACE, rank=10)
def replicate_agreement(scene: Scene, replicates: Replicates) -> Chart:
    before = step_input(scene)
    apart = np.full(len(before.samples), np.nan)
    for rows in replicates.sets:
        logs = measured_log2(before, rows)
        deviations = np.abs(logs - nanstats.median(logs))
        deviations[:, nanstats.count(logs) < 2] = np.nan
        apart[rows] = 100 * (np.exp2(nanstats.median(deviations, axis=1)) - 1)
    layout, usual = arrange(scene, before), float(np.nan_to_num(nanstats.median(apart)))
    layers: tuple[Layer, ...] = (
        *scene.sample_points(before, layout.x, apart, size=5.5),
        sample_labels(before, layout.x, apart, apart > 2 * usual, apart),
        Guide("y", usual),
    )
    caption = f"An injection typically lies {usual:.1f}% from the median of its replicates"
    return layout.chart(Axis("Deviation (%)"), layers, caption)


@view("Classes", places=_PLACE, rank=10)
def class_shares(scene: Scene, classes: Classes) -> Chart:
    study, names = scene.study, list(classes.members)
    totals = np.nansum(study.linear((study.active_rows, slice(len(names)))), axis=0)
    shares = np.nan_to_num(nanstats.ratio(100 * totals, totals.sum()))
    largest = np.argsort(-shares, kind="stable")[:_MOST_CLASSES]
    ids = study.features.index.to_numpy(object)[largest]
    bars = horizontal_bars(shares[largest], np.ones(len(largest), bool), ids=ids)
    labels = (f"{names[at]} ({len(classes.members[names[at]])})" for at in largest)
    which = f"The {len(largest)} largest of {len(names)}" if len(names) > len(largest) else "All"
    caption = f"{which} classes, with the number of features in each"
    return Chart.single(Axis("Share of the summed signal (%)"), row_axis(labels), [bars], caption)
