"""Batch effects: how large they are, of what kind, and whether any went unrecorded."""

from functools import partial

import numpy as np

from metabodesk.charts.chart import Axis, Bars, Chart, Facet, Guide, Labels, Layer
from metabodesk.charts.marks import histogram, p_value_bars
from metabodesk.charts.palette import CATEGORIES
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import Workspace, view
from metabodesk.charts.views.quality.arrangement import by_order, row_axis
from metabodesk.core.analyses.quality.batch_effect import BatchEffect, BatchEffects
from metabodesk.core.errors import NotApplicable
from metabodesk.core.study.requirements import ORDER
from metabodesk.core.wording import count

_SOURCES = {
    "batch": ("Batch", CATEGORIES[4]),
    "order": ("Order", CATEGORIES[1]),
    "confounded": ("Group or run", CATEGORIES[3]),
    "group": ("Group", CATEGORIES[2]),
}
_CLASSES = {
    "monotone": ("Monotone (order)", CATEGORIES[1]),
    "block": ("Block (batch)", CATEGORIES[4]),
    "mixed": ("Mixed", CATEGORIES[6]),
    "none": ("None", "faint"),
}
_NARROWEST_LABELLED = 0.06
_batch_view = partial(view, source=(BatchEffect,), places={Workspace.QUALITY: 2})


def _stacked(
    row: int, parts: list[tuple[float, str, str, tuple[str, ...]]], whole: float, form: str
) -> list[Layer]:
    """One bar across, from parts of (size, name, colour, features)."""
    layers: list[Layer] = []
    start, y = np.zeros(1), np.full(1, float(row))
    for size, name, colour, features in (part for part in parts if part[0] > whole / 1000):
        ids = np.fromiter([features], object) if features else None
        end = start + size
        layers.append(Bars(start, end, y - 0.3, y + 0.3, ids, "feature", colour, 0.6, name))
        if size > _NARROWEST_LABELLED * whole:
            layers.append(Labels(start + size / 2, y, (form.format(size),), side="centre"))
        start = end
    return layers


@_batch_view("Variance explained", rank=30, in_report=True)
def variance_sources(scene: Scene, effects: BatchEffects) -> Chart:
    layers: list[Layer] = []
    for row, stage in enumerate(effects.stages.values()):
        parts = [(share, *_SOURCES[source], ()) for source, share in stage.shares.items()]
        parts.append((100 - sum(stage.shares.values()), "Other", "faint", ()))
        layers += _stacked(row, list(parts), 100, "{:.0f}%")
    axis = Axis(f"Variance in {effects.judged_on}, mean of the features (%)", limits=(0, 100))
    shares = " → ".join(f"{stage.technical:.1f}%" for stage in effects.stages.values())
    return Chart.single(axis, row_axis(effects.stages), layers, f"Batch and order: {shares}")


@_batch_view("Kinds of batch effect", rank=31, in_report=True)
def effect_classes(scene: Scene, effects: BatchEffects) -> Chart:
    layers: list[Layer] = []
    most = max(len(stage.table) for stage in effects.stages.values())
    for row, stage in enumerate(effects.stages.values()):
        classes, parts = stage.table["class"], []
        for kind, (name, colour) in _CLASSES.items():
            ids = tuple(classes.index[classes == kind])
            parts.append((float(len(ids)), name, colour, ids))
        layers += _stacked(row, parts, most, "{:,.0f}")
    axis = Axis("Features", limits=(0, most))
    return Chart.single(
        axis, row_axis(effects.stages), layers, f"In {effects.judged_on}, at 5% FDR"
    )


@_batch_view("Order and batch p-values", rank=32)
def effect_p_values(scene: Scene, effects: BatchEffects) -> Chart:
    stage, choices = scene.choose("Values", effects.stages)
    facets: list[Facet] = []
    for source in ("order", "batch"):
        if (p := stage.table[f"p_{source}"]).count():
            title, colour = _SOURCES[source]
            facets.append(Facet(Axis("p"), Axis("Features"), p_value_bars(p, colour), title))
    if not facets:
        raise NotApplicable("No feature has enough values to test.")
    caption = "Without an effect, the bars are level"
    return Chart(tuple(facets), caption, len(facets), share_y=True, choices=choices)


@_batch_view("Drift direction", rank=33)
def drift_slopes(scene: Scene, effects: BatchEffects) -> Chart:
    stage, choices = scene.choose("Values", effects.stages)
    table, trend = stage.table, stage.sloping
    if table["slope"].isna().all():
        raise NotApplicable(ORDER.remedy, ORDER.need)
    slope, ids = table["slope"].to_numpy(float), table.index.to_numpy(object)
    edges = np.linspace(-1, 1, 41) * max(np.nanquantile(np.abs(slope), 0.98), 0.01)
    layers = [histogram(slope, edges, ids, colour="faint", name="All")]
    for side, colour, name in ((slope < 0, "down", "Falling"), (slope > 0, "up", "Rising")):
        at = trend & side
        layers.append(histogram(slope[at], edges, ids[at], colour=colour, name=name))
    rising, falling = stage.slopes
    caption = f"Significant trends: {rising:,} up and {falling:,} down"
    caption += f", a ratio of {rising / falling:.2f}" if rising and falling else ""
    axis = Axis("Change within a batch (log2 per 100 injections)")
    return Chart.single(axis, Axis("Features"), (*layers, Guide("x", 0)), caption, choices)


@_batch_view("Residual PCA", rank=34, in_report=True)
def residual_components(scene: Scene, effects: BatchEffects) -> Chart:
    (stage, choices), raw = scene.choose("Values", effects.stages), scene.processed.raw
    if not (pca := stage.residuals):
        raise NotApplicable("Nothing is left once batch, order and group are taken out.")
    shown = {f"PC{i + 1} ({r2:.0%})": pca.scores[:, i] for i, r2 in enumerate(pca.explained[:2])}
    if pca.jumps:
        mixtures = sorted({jump.mixture for jump in pca.jumps})
        shown = {f"PC mix {i + 1}": pca.slow[:, i] for i in mixtures}
    axes, scores = [Axis(name) for name in shown], np.full((len(shown), len(raw.samples)), np.nan)
    scores[:, pca.rows] = list(shown.values())
    if np.isnan(raw.position).all():
        facet = Facet(axes[0], axes[-1], scene.sample_points(raw, scores[0], scores[-1], size=6))
        return Chart((facet,), "Clusters may be unrecorded batches", choices=choices)
    places = [raw.position[[jump.before, jump.after[0]]].mean() for jump in pca.jumps]
    guides = [Guide("x", place, colour="bad") for place in places]
    facets = tuple(
        by_order(raw).facet(axis, (*guides, *scene.sample_points(raw, raw.position, y, size=5)))
        for axis, y in zip(axes, scores, strict=True)
    )
    found = count(len(places), "step") if places else "no step"
    caption = f"After batch, order and group: {found} found"
    return Chart(facets, caption, share_x=True, choices=choices)
