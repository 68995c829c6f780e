"""Which features matter to a classifier, and the ROC curve of each alone."""

from functools import partial

import numpy as np
import pandas as pd

from metabodesk.charts.chart import Chart, Points
from metabodesk.charts.look import Category
from metabodesk.charts.models import cut_text, feature_labels, higher_in, ranked_bars, top_choice
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import Workspace, view
from metabodesk.charts.views.models.validation import learner_view, roc_axes, roc_layers
from metabodesk.core.analyses.models.biomarkers import Markers, Roc, marker_values
from metabodesk.core.analyses.models.classifier_validation import Classifier
from metabodesk.core.analyses.models.logistic import Equation
from metabodesk.core.errors import NotApplicable

_marker_view = partial(view, source=(Roc,))


@learner_view("Importance", places={Workspace.MODELS: 1}, rank=35, in_report=True)
def importance(scene: Scene, model: Classifier) -> Chart:
    table, (most, top) = model.importance, top_choice(scene)
    if isinstance(model.rule, Equation):
        raise NotApplicable("For a panel that you picked, see Odds ratios.")
    stability = table["stability"].to_numpy()
    bands = [
        Category("Leads in 90% of folds", "accent", stability >= 0.9),
        Category("In half", "muted", (stability >= 0.5) & (stability < 0.9)),
        Category("In fewer", "faint", stability < 0.5),
    ]
    low, high = (100 * table[f"importance_{end}"].to_numpy() for end in ("low", "high"))
    label = "Importance (%), with its range in 95% of folds"
    percent = 100 * table["importance"]
    facet = ranked_bars(scene, percent, label, most, interval=(low, high), categories=bands)
    return Chart((facet,), choices=top)


@_marker_view("ROC of a feature", places={Workspace.MODELS: 2}, rank=40, follows="feature")
def feature_roc(scene: Scene, markers: Markers) -> Chart:
    table = markers.table
    if (name := scene.feature or table["auc"].idxmax()) not in table.index:
        raise NotApplicable("This feature was removed before the analysis. Select another.")
    place = int(table.index.get_indexer(pd.Index([name]))[0])
    metrics, (label,) = table.iloc[place], feature_labels(scene, table.index[[place]])
    if np.isnan(metrics["auc"]):
        raise NotApplicable(f"{label} needs measured values in two subjects of each group.")
    values = marker_values(scene.study, markers.rows, slice(place, place + 1))[0]
    seen, falls = ~np.isnan(values), metrics["higher_in"] == markers.classes[0]
    layers = roc_layers(values[None, seen] * (-1 if falls else 1), markers.outcome.take(seen), 1)
    if not np.isnan(metrics["cut_off"]):
        x, y = np.array([[1 - metrics["specificity"]], [metrics["sensitivity"]]])
        at = cut_text(metrics["cut_off"])
        cut = f"{markers.classes[1]} {'below' if falls else 'above'} {at}"
        layers.append(Points(x, y, colour="up", size=9, name=f"Best cut-off: {cut}"))
    figures = "AUC {auc:.2f}, 95% CI {auc_low:.2f}–{auc_high:.2f}, q = {q:.2g}".format(**metrics)
    return Chart.single(*roc_axes(*markers.classes), layers, f"{label}: {figures}")


@_marker_view("Best single features", places={Workspace.MODELS: 1}, rank=40)
def best_features(scene: Scene, markers: Markers) -> Chart:
    table, (most, top) = markers.table, top_choice(scene)
    members = [(table["higher_in"] == name).to_numpy() for name in markers.classes]
    sides = higher_in(scene, markers.column, markers.classes, members)
    interval = table["auc_low"].to_numpy(), table["auc_high"].to_numpy()
    auc, label = table["auc"], "AUC, with 95% interval"
    facet = ranked_bars(scene, auc, label, most, interval=interval, categories=sides, guide=0.5)
    control, cases = markers.classes
    caption = f"{cases} against {control}. The best AUCs are too optimistic"
    return Chart((facet,), caption, choices=top)
