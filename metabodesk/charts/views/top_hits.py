"""The strongest features side by side."""

import numpy as np

from metabodesk.charts.chart import Axis, Bars, Chart, Choice, Facet, Guide, Image, Layer, Line
from metabodesk.charts.comparisons import (
    chosen_contrast,
    comparison_view,
    group_axis,
    group_colours,
    legend_names,
)
from metabodesk.charts.look import hit_sides
from metabodesk.charts.marks import strokes
from metabodesk.charts.models import feature_labels
from metabodesk.charts.palette import DIVERGING
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import Workspace
from metabodesk.charts.views.heat_maps import with_gaps
from metabodesk.core.analyses.univariate.findings import Comparison, Contrast
from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Ints
from metabodesk.core.wording import count


def _top(scene: Scene, contrast: Contrast) -> tuple[Ints, Axis, str, tuple[Choice, ...]]:
    """The features' places, by effect; the axis that names them; a caption; the list."""
    most, choices = scene.choose("Top", {f"Top {most}": most for most in (10, 25, 50, 100)})
    hits = int(contrast.hits.sum())
    top = contrast.strongest()[: min(most, hits or most)]
    if not len(top):
        raise NotApplicable("No feature could be tested for this contrast.")
    top = top[np.argsort(-contrast.table[contrast.effect].to_numpy()[top], kind="stable")]
    ticks = tuple(enumerate(feature_labels(scene, contrast.table.index[top])))
    caption = f"The strongest {len(top)} of {hits:,} hits" if hits > most else count(hits, "hit")
    if not hits:
        caption = f"No hits: these {len(top)} have the smallest p, which chance can give"
    return top, Axis(ticks=ticks, inverted=True), caption, choices


@comparison_view("Heat map of top hits", places={Workspace.STATISTICS: 2}, rank=10, in_report=True)
def top_hits_heat_map(scene: Scene, comparison: Comparison) -> Chart:
    contrast, choices = chosen_contrast(scene, comparison)
    top, names, caption, how_many = _top(scene, contrast)
    layout, study = contrast.layout, comparison.cohort.study
    kept = np.isin(np.arange(len(study.features)), top)
    values = layout.units.values(study.take_features(kept))[:, top.argsort().argsort()]
    key = layout.numbers if layout.groups is None else layout.groups
    order = np.argsort(np.asarray(key), kind="stable")
    scores = nanstats.ratio(values - nanstats.mean(values), nanstats.sd(values))[order].T
    ids = study.samples.index.to_numpy(object)[layout.units.first[order]]
    features = contrast.table.index.to_numpy(object)[top]
    unit = "Row z-score"
    layers = with_gaps(Image(scores, -2.5, 2.5, DIVERGING, features, "feature", ids, name=unit))
    if layout.groups is None:
        places = np.linspace(0, len(order) - 1, 5).round().astype(int)
        ticks = tuple((float(at), f"{np.asarray(key)[order[at]]:.3g}") for at in places)
        across = Axis(f"Samples by {layout.column}", ticks)
    else:
        edges = np.cumulative_sum(np.bincount(layout.groups), include_initial=True) - 0.5
        strip = len(top) - 0.5 + len(top) * np.array([[0.01], [0.05]])
        for group, colour in enumerate(group_colours(scene, study, layout)):
            start, end = edges[[group]], edges[[group + 1]]
            layers.append(
                Bars(
                    start, end, strip[0], strip[1], colour=colour, name=legend_names(layout)[group]
                )
            )
        across = group_axis(layout, (edges[1:] + edges[:-1]) / 2)
    return Chart.single(across, names, layers, caption, choices + how_many)


@comparison_view("Effects with intervals", places={Workspace.STATISTICS: 2}, rank=20)
def effect_intervals(scene: Scene, comparison: Comparison) -> Chart:
    return forest_plot(scene, comparison)


def forest_plot(scene: Scene, comparison: Comparison) -> Chart:
    with_intervals = [c for c in comparison.contrasts if f"{c.effect}_low" in c.table]
    if not with_intervals:
        raise NotApplicable("Intervals need a fold change between two groups, or a slope.")
    contrast, choices = chosen_contrast(scene, comparison, with_intervals)
    top, names, caption, how_many = _top(scene, contrast)
    table, y = contrast.table.iloc[top], np.arange(float(len(top)))
    x, low, high = (table[contrast.effect + end].to_numpy() for end in ("", "_low", "_high"))
    hits = contrast.hits[top]
    sides = hit_sides(hits, x, ("", ""))
    layers: tuple[Layer, ...] = (
        Guide("x", 0),
        Line(*strokes(low, y, high, y), "muted"),
        *scene.feature_points(table.index, x, y, sides, size=8),
    )
    facet = Facet(Axis(contrast.axis), names, layers)
    return Chart((facet,), f"{caption}, with 95% intervals", choices=choices + how_many)
