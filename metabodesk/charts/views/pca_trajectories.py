"""The paths that groups and subjects take through the score plot over time."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from metabodesk.charts.chart import Axis, Chart, Labels, Layer, Line, Points
from metabodesk.charts.feature_marks import joined, subject_means
from metabodesk.charts.models import pair
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import Workspace, view
from metabodesk.core.analyses.models.pca import Pca
from metabodesk.core.analyses.models.sample_split import subject_codes
from metabodesk.core.errors import Need, NotApplicable
from metabodesk.core.numerics.multivariate.principal_components import PcaModel
from metabodesk.core.study.levels import reference_first, time_column


@view("PCA trajectories", source=(Pca,), places={Workspace.MODELS: 0}, rank=23)
def pca_trajectories(scene: Scene, model: PcaModel) -> Chart:
    study, column = scene.study, time_column(scene.study)
    if not column or len(times := reference_first(study.levels(column))) < 2:
        raise NotApplicable(
            "No time points: add a column named time to the Samples table.", Need.SAMPLE_DETAILS
        )
    a, b, choices = pair(scene, model.names)
    with_subjects, paths = scene.choose("Paths", {"Groups": False, "Groups and subjects": True})
    (x, y), labels = model.scores[:, [a, b]].T, study.labels(column)
    visit = pd.Index(times).get_indexer(pd.Index(labels)).astype(float)
    visit[visit < 0] = np.nan
    by = "group" if scene.look.colour_by == column else scene.look.colour_by
    points = scene.sample_points(study, x, y, study.study_rows, colour_by=by, size=5)
    layers: list[Layer] = [replace(each, opacity=0.35) for each in points]
    subjects, names = subject_codes(study), list[Layer]()
    for group in points:
        members = study.samples.index.isin(np.asarray(group.ids))
        # Each subject counts once at a time point, however often it was injected.
        when, across, who = subject_means(visit, np.where(members, x, np.nan), subjects)
        up = subject_means(visit, np.where(members, y, np.nan), subjects)[1]
        if not len(when):
            continue
        if with_subjects:
            each = joined(when, across, who)[1], joined(when, up, who)[1]
            layers.append(Line(*each, group.colour, 1, opacity=0.35))
        places, mean_x, _ = subject_means(when, across, 0 * who)
        mean_y = subject_means(when, up, 0 * who)[1]
        layers += [
            Line(mean_x, mean_y, group.colour, 2.5),
            Points(mean_x[1:], mean_y[1:], colour=group.colour, size=8, opacity=1),
            Points(mean_x[:1], mean_y[:1], colour=group.colour, shape="square", size=11, opacity=1),
        ]
        names.append(Labels(mean_x[::-1], mean_y[::-1], tuple(times[int(t)] for t in places[::-1])))
    axes = [Axis(f"{model.names[c]} ({model.explained[c]:.1%})") for c in (a, b)]
    caption = (
        scene.warnings.get("labels_read") or f"Mean scores by {column}; a square marks the first"
    )
    return Chart.single(axes[0], axes[1], layers + names, caption, choices + paths)
