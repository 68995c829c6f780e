"""A small plot of the tested values for every hit, marked with the test's own q-values."""

from dataclasses import replace

import numpy as np

from metabodesk.charts.chart import Chart, Facet, Labels, Layer, Line
from metabodesk.charts.comparisons import chosen_contrast, comparison_view
from metabodesk.charts.gallery import Gallery
from metabodesk.charts.layout.axes import fitted_facets
from metabodesk.charts.models import feature_labels
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import Workspace
from metabodesk.charts.views.tested_values import values_facet
from metabodesk.core.analyses.univariate.findings import Comparison, Contrast
from metabodesk.core.errors import NotApplicable
from metabodesk.core.wording import count

_STARS = {0.001: "***", 0.01: "**", 0.05: "*"}
_MOST_PAIRS = 6  # more brackets would leave no room for the values
_LEVEL, _TIP = 0.19, 0.025  # as shares of the height that the values take
Pair = tuple[int, int]


@comparison_view("Plots of all hits", places={Workspace.STATISTICS: 2}, rank=15)
def hit_plots(scene: Scene, comparison: Comparison) -> Gallery:
    contrast, choices = chosen_contrast(scene, comparison)
    if not contrast.hits.any():
        raise NotApplicable(f"{contrast.name} has no hits.")
    ids, pairs = contrast.table.index[contrast.strongest()[: contrast.hits.sum()]], {}
    violins = False
    if contrast.layout.groups is not None:
        violins, shapes = scene.choose("Shape", {"Boxes": False, "Violins": True})
        choices, pairs = choices + shapes, _pairs(comparison, contrast)

    def tile(index: int) -> Facet:
        feature, (label,) = ids[index], feature_labels(scene, ids[[index]])
        facet = values_facet(scene, comparison, contrast, feature, violins=violins, size=4)
        q = {pair: float(own.table["q"][feature]) for pair, own in pairs.items()}
        passing = {pair: value for pair, value in q.items() if value <= comparison.q_limit}
        title = f"{label}, q\u00a0=\u00a0{contrast.table['q'][feature]:.2g}"
        return _bracketed(replace(facet, title=title), passing)

    caption = f"{contrast.name}: {count(len(ids), 'hit')} ({comparison.test.short})"
    if pairs:
        caption += ". " + ", ".join(f"{stars} q ≤ {q:g}" for q, stars in reversed(_STARS.items()))
    return Gallery(tuple(ids), tile, caption, choices)


def _pairs(comparison: Comparison, contrast: Contrast) -> dict[Pair, Contrast]:
    """The tests of one group against another, which are all that a bracket can stand for."""
    if contrast.pair:
        return {contrast.pair: contrast}
    if len(contrast.layout.names) == 2 and contrast.effect in ("log2_fc", "difference"):
        return {(0, 1): contrast}
    pairs = {c.pair: c for c in comparison.contrasts if c.pair and c.layout is contrast.layout}
    return pairs if len(pairs) <= _MOST_PAIRS else {}


def _bracketed(facet: Facet, q: dict[Pair, float]) -> Facet:
    """Brackets above the values, the narrowest lowest."""
    (facet,) = fitted_facets(Chart((facet,)))
    (low, high), layers = facet.y.ends, list[Layer]()
    step, tip = _LEVEL * (high - low) * (1 + 0.08 * len(q)), _TIP * (high - low)
    for level, pair in enumerate(sorted(q, key=lambda pair: (abs(pair[1] - pair[0]), min(pair)))):
        x, y = np.array(pair, float), high + level * step
        text = next((stars for limit, stars in _STARS.items() if q[pair] <= limit), "")
        layers.append(Line(x.repeat(2), y - tip * np.array([1, 0, 0, 1]), "ink", 1))
        at = x.mean(keepdims=True), np.array([y + 0.3 * step])
        layers.append(Labels(*at, (text or f"q = {q[pair]:.2g}",), side="centre"))
    up = replace(facet.y, limits=(low, high + len(q) * step))
    return replace(facet, y=up, layers=(*facet.layers, *layers))
