"""PCA scores and loadings."""

from dataclasses import replace
from enum import Enum
from functools import partial

import numpy as np
import pandas as pd

from metabodesk.charts.chart import Axis, Bars, Chart, Facet, Labels, Layer, Line, Points
from metabodesk.charts.marks import ellipse, named_axis, strokes
from metabodesk.charts.models import (
    feature_labels,
    group_ellipses,
    loading_marks,
    outliers_at_edge,
    pair,
    ranked_bars,
    top_choice,
)
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import Workspace, view
from metabodesk.charts.views.quality.arrangement import sample_labels
from metabodesk.core.analyses.models.pca import Pca
from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics.multivariate.principal_components import PcaModel

_ARROWS, _PAIRS = 8, 4
pca_view = partial(view, source=(Pca,))


class _Outline(Enum):
    T2 = "T² limit"
    GROUPS = "Group ellipses"
    NONE = "No ellipse"


def _axis(model: PcaModel, component: int) -> Axis:
    return Axis(f"PC{component + 1} ({model.explained[component]:.1%})")


def shown_pca(scene: Scene) -> Pca:
    assert scene.analysed and isinstance(scene.analysed.analysis, Pca)
    return scene.analysed.analysis


def _caption(scene: Scene) -> str:
    return scene.warnings.get("labels_read", "")


@pca_view(
    "PCA scores",
    places={Workspace.OVERVIEW: 1, Workspace.STEP: 3, Workspace.MODELS: 0},
    rank=20,
    in_report=True,
)
def pca_scores(scene: Scene, model: PcaModel) -> Chart:
    a, b, choices = pair(scene, model.names)
    outline, outlines = scene.choose("Ellipses", {each.value: each for each in _Outline})
    study, limit, layers = scene.study, model.t2_limit(components=2), list[Layer]()
    radii = np.sqrt(limit * model.variance[[a, b]])
    (x, y), moved = outliers_at_edge(scene.study, *model.scores[:, [a, b]].T, limits=radii)
    if outline is _Outline.T2 and not np.isnan(limit):
        curve = ellipse((0, 0), np.diag(model.variance[[a, b]]), np.sqrt(limit))
        layers.append(Line(*curve, "muted", 1, dashed=True, name="Hotelling 95%"))
    elif outline is _Outline.GROUPS:
        layers += group_ellipses(scene.categories(study, scene.look.colour_by), x, y, model.rows)
    t2 = (x**2 / model.variance[a] + y**2 / model.variance[b]) * study.active_rows
    layers += scene.sample_points(study, x, y, study.sample_like)
    # Chance puts one in twenty outside the ellipse, and references are another material.
    far = t2 > model.t2_limit(2, beyond=0.05 / model.fitted)
    layers.append(sample_labels(study, x, y, far & (model.rows | study.rows("qc")), t2))
    # The few largest peaks then decide the picture.
    unlogged = ", unlogged" * (study.scale.kind == "linear" and study.before_scaling is None)
    unlogged = ", as log2" if shown_pca(scene).is_on_logs(study) else unlogged
    caption = _caption(scene) or moved or f"Fitted to {model.fitted:,} samples{unlogged}"
    return Chart.single(_axis(model, a), _axis(model, b), layers, caption, choices + outlines)


@pca_view("PCA pairs", places={Workspace.MODELS: 0}, rank=21)
def pca_pairs(scene: Scene, model: PcaModel) -> Chart:
    if (count := min(len(model.variance), _PAIRS)) < 2:
        raise NotApplicable("This plot needs two components, and there is only one.")
    study, bare = scene.study, Axis(ticks=((0.0, ""),))
    scores, moved = outliers_at_edge(scene.study, *model.scores.T[:count])
    facets = []
    for b, a in zip(*np.tril_indices(count, -1), strict=True):
        points = scene.sample_points(study, scores[a], scores[b], study.sample_like, size=5)
        facets.append(Facet(bare, bare, points, f"PC{b + 1} against PC{a + 1}"))
    return Chart(tuple(facets), _caption(scene) or moved, columns=min(len(facets), 3))


@pca_view("PCA biplot", places={Workspace.MODELS: 0}, rank=22)
def pca_biplot(scene: Scene, model: PcaModel) -> Chart:
    a, b, choices = pair(scene, model.names)
    study, scores, loadings = scene.study, model.scores[:, [a, b]], model.loadings[:, [a, b]]
    top = np.argsort(-np.hypot(*loadings.T), kind="stable")[:_ARROWS]
    stretch = 0.9 * (np.abs(scores[model.rows]).max(0) / np.abs(loadings[top]).max(0)).min()
    (x, y), ids = stretch * loadings[top].T, study.features.index[top]
    (across, up), moved = outliers_at_edge(scene.study, *scores.T)
    samples = scene.sample_points(study, across, up, study.sample_like, size=6)
    layers: tuple[Layer, ...] = (
        *(replace(points, opacity=0.55) for points in samples),
        Line(*strokes(0 * x, 0 * y, x, y), "ink", 1, name=f"Loading × {stretch:.3g}"),
        Points(x, y, ids.to_numpy(object), "feature", "ink", "triangle", 5),
        Labels(x, y, feature_labels(scene, ids)),
    )
    return Chart.single(_axis(model, a), _axis(model, b), layers, _caption(scene) or moved, choices)


@pca_view(
    "PCA loadings", places={Workspace.OVERVIEW: 1, Workspace.MODELS: 1}, rank=21, in_report=True
)
def pca_loadings(scene: Scene, model: PcaModel) -> Chart:
    a, b, choices = pair(scene, model.names)
    x, y, ids = model.loadings[:, a], model.loadings[:, b], scene.study.features.index
    axes = Axis(f"Loading on PC{a + 1}"), Axis(f"Loading on PC{b + 1}")
    caption = "The further out a feature lies, the more it shapes these components"
    return Chart.single(*axes, loading_marks(scene, ids, x, y), caption, choices)


@pca_view("PCA loading bars", places={Workspace.MODELS: 1}, rank=22)
def pca_loading_bars(scene: Scene, model: PcaModel) -> Chart:
    component, (most, top) = scene.choice("Component", model.names), top_choice(scene)
    loadings = model.loadings[:, component.options.index(component.current)]
    values = pd.Series(loadings, scene.study.features.index)
    facet = ranked_bars(scene, values, f"Loading on {component.current}", most)
    return Chart((facet,), choices=(component, *top))


@pca_view("PCA scree", places={Workspace.MODELS: 2}, rank=20, in_report=True)
def pca_scree(scene: Scene, model: PcaModel) -> Chart:
    share, x = 100 * model.explained, np.arange(float(len(model.explained)))
    layers: tuple[Layer, ...] = (
        Bars(x - 0.35, x + 0.35, 0 * x, share, name="Each"),
        Line(x, share.cumsum(), "ink", name="Cumulative"),
        Points(x, share.cumsum(), colour="ink", size=5),
    )
    facet = Facet(named_axis(model.names), Axis("Variance (%)"), layers)
    return Chart((facet,), f"Together they hold {share.sum():.0f}% of the variance")
