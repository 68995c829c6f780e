"""What PCA leaves unexplained, why a sample stands out, and what drives each component."""

import numpy as np
import pandas as pd

from metabodesk.charts.chart import Axis, Bars, Chart, Facet, Guide, Image, Layer, Line
from metabodesk.charts.look import Category
from metabodesk.charts.marks import batch_spans, histogram, named_axis, strokes
from metabodesk.charts.models import (
    CELL_COLOURS,
    cell_texts,
    outliers_at_edge,
    ranked_bars,
    top_choice,
)
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import Workspace, view
from metabodesk.charts.views.pca import pca_view, shown_pca
from metabodesk.charts.views.quality.arrangement import sample_labels
from metabodesk.core.analyses.models.pca import Associations
from metabodesk.core.analyses.models.permanova import Permanova, PermanovaTests
from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics.arrays import Floats, Mask
from metabodesk.core.numerics.multivariate.principal_components import PcaModel, Projection
from metabodesk.core.wording import count

_MOST_COLUMNS = 8


def _distance(model: Projection) -> Floats:
    if np.isnan(model.distance).all() or np.isnan(model.t2_limit()):
        raise NotApplicable("The components explain all the variance. Choose fewer.")
    return model.distance


def _excess(scene: Scene, model: Projection) -> Floats:
    """The larger of T² and distance, each as a share of its limit."""
    shares = np.fmax(model.t2 / model.t2_limit(), model.distance / model.distance_limit())
    excess: Floats = np.nan_to_num(shares) * scene.study.active_rows
    return excess


@pca_view("PCA T² and distance", places={Workspace.MODELS: 2}, rank=21, in_report=True)
def pca_distances(scene: Scene, model: PcaModel) -> Chart:
    return distance_chart(scene, model, scene.study.sample_like)


def distance_chart(scene: Scene, model: Projection, shown: Mask) -> Chart:
    study, excess = scene.study, _excess(scene, model) * shown
    limits = np.array([model.t2_limit(), model.distance_limit()])
    (x, y), moved = outliers_at_edge(scene.study, model.t2, _distance(model), limits=limits)
    layers: tuple[Layer, ...] = (
        Guide("x", model.t2_limit()),
        Guide("y", model.distance_limit()),
        *scene.sample_points(study, x, y, shown),
        sample_labels(study, x, y, excess > 1, excess),
    )
    across = Axis(f"Hotelling's T² on {count(len(model.variance), 'component')}")
    beyond = (excess[model.rows] > 1).sum()
    caption = f"{beyond} of {model.fitted} exceed a 95% limit; a tenth would by chance. {moved}"
    return Chart.single(across, Axis("Distance to model"), layers, caption.strip())


@pca_view("PCA contributions", places={Workspace.MODELS: 3}, rank=21, follows="sample")
def pca_contributions(scene: Scene, model: PcaModel) -> Chart:
    study, (most, top) = scene.study, top_choice(scene)
    row = int(study.samples.index.get_indexer(pd.Index([scene.sample]))[0])
    row = int(_excess(scene, model).argmax()) if row < 0 else row
    t2, distance = model.t2[row], model.distance[row]
    by_distance = distance / model.distance_limit() > t2 / model.t2_limit()
    options = {"To T²": True, "To distance": False}
    to_t2, kind = scene.choose("To", options, "To distance" if by_distance else "")
    if to_t2:
        parts, label = (
            model.t2_contributions(shown_pca(scene).values(study), row).clip(0),
            "Contribution to T²",
        )
        side, than = shown_pca(scene).values(study)[row] - model.centre, "average"
        statistic = f"T² {t2:.1f}, limit {model.t2_limit():.1f}"
    else:
        _distance(model)
        parts, label = model.residuals(shown_pca(scene).values(study), row), "Residual"
        side, than = parts, "modelled"
        statistic = f"distance {distance:.2f}, limit {model.distance_limit():.2f}"
    sides = [Category(f"Higher than {than}", "up", side > 0), Category("Lower", "down", side < 0)]
    values = pd.Series(parts, study.features.index)
    facet = ranked_bars(scene, values, label, most, categories=sides)
    return Chart((facet,), f"{study.samples.index[row]}: {statistic}", choices=kind + top)


@pca_view("PCA residuals", places={Workspace.MODELS: 3}, rank=22)
def pca_residuals(scene: Scene, model: PcaModel) -> Chart:
    study = scene.study
    per_feature, choices = scene.choose("Of", {"Per sample": False, "Per feature": True})
    if per_feature:
        left, ids = 100 * (1 - model.feature_explained), study.features.index.to_numpy(object)
        bars = histogram(left, np.linspace(0, 100, 41), ids)
        facet = Facet(Axis("Unexplained variance (%)"), Axis("Features"), (bars,))
        return Chart((facet,), choices=choices, hint="Click a bar to select its features")
    ordered = not np.isnan(study.position[study.active_rows]).any()
    x = study.position if ordered else np.argsort(study.run_order) + 1.0
    distance, limit = _distance(model), model.distance_limit()
    (y,), moved = outliers_at_edge(scene.study, distance, limits=np.array([limit]))
    layers: tuple[Layer, ...] = (
        *(batch_spans(study) if ordered else ()),
        Guide("y", limit, "95%"),
        *scene.sample_points(study, x, y, study.sample_like),
    )
    across = Axis("Injection order" if ordered else "Sample", per_injection=True)
    return Chart.single(across, Axis("Residual SD / median"), layers, moved, choices)


@pca_view("PCA against sample columns", places={Workspace.MODELS: 2}, rank=22, in_report=True)
def pca_associations(scene: Scene, associations: Associations) -> Chart:
    if (table := associations.table).empty:
        raise NotApplicable("This needs a sample column that differs between study samples.")
    strength = table.max(axis=1) + table.index.isin(["group", "batch", "order"])
    table = table[table.index.isin(strength.nlargest(_MOST_COLUMNS).index)]
    shares = 100 * table.to_numpy()
    layers = Image(shares, 0, 100, CELL_COLOURS), cell_texts(shares, "{:.0f}%")
    across, down = named_axis(table.columns), named_axis(table.index, inverted=True)
    caption = "Share of each component that a column accounts for (adjusted R²)"
    return Chart.single(across, down, layers, caption)


@view("PERMANOVA", source=(Permanova,), places={Workspace.MODELS: 2}, rank=25, in_report=True)
def permanova(scene: Scene, tests: PermanovaTests) -> Chart:
    table, y = tests.table, np.arange(float(len(tests.table)))
    share, chance = (100 * table[name].to_numpy(float) for name in ("r2", "r2_by_chance"))
    names = [
        name if np.isnan(p) else f"{name}, p = {p:.2g}"
        for name, p in zip(table.index, table["p"], strict=True)
    ]
    layers: tuple[Layer, ...] = (
        Bars(0 * y, share, y - 0.3, y + 0.3),
        Line(*strokes(chance, y - 0.4, chance, y + 0.4), "ink", 2, name="By chance"),
    )
    across, down = Axis("Share of squared distances, R² (%)"), named_axis(names, inverted=True)
    caption = next(iter(scene.warnings.values()), "Each column is tested alone")
    return Chart.single(across, down, layers, caption)
