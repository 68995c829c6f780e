"""PCA scores and loadings."""

from __future__ import annotations

import numpy as np

from metabodesk.charts.chart import Axis, Chart, Choice, Facet, Labels, Layer, Line
from metabodesk.charts.marks import ellipse
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import Workspace, view
from metabodesk.core.analyses.pca import Pca, PcaModel
from metabodesk.core.errors import NotApplicable


def _pair(scene: Scene, model: PcaModel) -> tuple[int, int, tuple[Choice, Choice]]:
    names = [f"PC{number + 1}" for number in range(len(model.variance))]
    if len(names) < 2:
        raise NotApplicable("This plot needs two components, and there is only one.")
    x, y = scene.choice("Across", names), scene.choice("Up", names, "PC2")
    return names.index(x.current), names.index(y.current), (x, y)


@view(
    "PCA scores",
    takes=PcaModel,
    source=(Pca,),
    places={Workspace.OVERVIEW: 1, Workspace.STEP: 3, Workspace.MODELS: 0},
    rank=20,
    in_report=True,
)
def pca_scores(scene: Scene, model: PcaModel) -> Chart:
    from scipy.special import fdtri

    a, b, choices = _pair(scene, model)
    study, n = scene.study, model.fitted
    x, y = model.scores[:, a], model.scores[:, b]
    limit = 2 * (n - 1) / (n - 2) * fdtri(2, n - 2, 0.95)
    outline = ellipse((0, 0), np.diag(model.variance[[a, b]]), np.sqrt(limit))
    t2 = (x**2 / model.variance[a] + y**2 / model.variance[b]) * study.active_rows
    outside = [row for row in np.argsort(-t2)[:6] if t2[row] > limit]
    layers: tuple[Layer, ...] = (
        Line(*outline, "muted", 1, dashed=True, name="Hotelling 95%"),
        *scene.sample_points(study, x, y, study.types != "blank"),
        Labels(x[outside], y[outside], tuple(study.samples.index[outside])),
    )
    across, up = (Axis(f"PC{i + 1} ({model.explained[i]:.1%})") for i in (a, b))
    return Chart((Facet(across, up, layers),), choices=choices)


@view(
    "PCA loadings",
    takes=PcaModel,
    source=(Pca,),
    places={Workspace.OVERVIEW: 3, Workspace.MODELS: 1},
    rank=20,
    in_report=True,
)
def pca_loadings(scene: Scene, model: PcaModel) -> Chart:
    a, b, choices = _pair(scene, model)
    x, y, features = model.loadings[:, a], model.loadings[:, b], scene.study.features
    top = np.argsort(-np.hypot(x, y))[:6]
    layers: tuple[Layer, ...] = (
        *scene.feature_points(features.index, x, y),
        Labels(x[top], y[top], tuple(features["label"].iloc[top])),
    )
    facet = Facet(Axis(f"Loading on PC{a + 1}"), Axis(f"Loading on PC{b + 1}"), layers)
    return Chart((facet,), choices=choices)
