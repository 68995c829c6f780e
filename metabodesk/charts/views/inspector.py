"""The current feature's values by group."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from metabodesk.charts.chart import Axis, Chart, Facet, Layer
from metabodesk.charts.look import Category
from metabodesk.charts.marks import boxes, jitter
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import Workspace, view
from metabodesk.core.figures import feature_figures
from metabodesk.core.processed import Processed
from metabodesk.core.study import Study

_MOST_BOXES = 30


@view("Box plot", takes=Processed, places={Workspace.INSPECTOR: 0}, rank=10, follows="feature")
def box_plot(scene: Scene, processed: Processed) -> Chart:
    study, column = scene.feature_place()
    study = study.take_features(np.arange(len(study.features)) == column)
    logs, measured = study.log2()[:, 0], study.measured()[:, 0]
    groups = _groups(scene, study)
    x = np.full(len(logs), np.nan)
    layers: list[Layer] = []
    for place, group in enumerate(groups):
        x[group.members] = place
        counted = logs[group.members & measured & ~study.excluded]
        layers += boxes(np.array([float(place)]), counted[None], group.colour)
    x += jitter(study.samples.index)
    layers += [replace(p, name="") for p in scene.sample_points(study, x, logs, measured, size=5)]
    imputed = scene.sample_points(study, x, logs, ~measured, size=5)
    layers += [replace(points, colour="faint", name="Imputed") for points in imputed]
    ticks = tuple((float(place), group.name) for place, group in enumerate(groups))
    axis = Axis(ticks=ticks, limits=(-0.6, len(groups) - 0.4))
    return Chart((Facet(axis, Axis("log2 intensity"), tuple(layers)),), _facts(study))


def _groups(scene: Scene, study: Study) -> list[Category]:
    samples = study.types == "sample"
    groups = [
        replace(category, members=category.members & samples)
        for category in scene.categories(study, scene.look.colour_by)
    ]
    if not 0 < len(groups) <= _MOST_BOXES:
        groups = [Category("Samples", "accent", samples)]
    for kind, name in (("qc", "QC"), ("reference", "Ref."), ("blank", "Blank")):
        groups.append(Category(name, "muted", (study.types == kind) & study.measured()[:, 0]))
    return [group for group in groups if group.members.any()]


def _facts(study: Study) -> str:
    known = {**study.features.iloc[0].dropna(), **feature_figures(study).iloc[0].dropna()}
    label = known["label"]
    forms = {"qc_rsd": "QC RSD {:.1f}%", "d_ratio": "D-ratio {:.0f}%"}
    if not label.startswith("m/z"):
        forms = {"mz": "m/z {:.4f}", "rt": "RT {:.2f} min"} | forms
    facts = [form.format(known[k]) for k, form in forms.items() if isinstance(known.get(k), float)]
    return " · ".join([label, *facts])
