"""What each factor of a design accounts for, how its levels differ, and which features carry it."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from metabodesk.charts.chart import Axis, Chart, Choice, Guide, Labels, Layer, Line
from metabodesk.charts.marks import horizontal_bars, jitter, named_axis
from metabodesk.charts.models import ranked_bars, top_choice
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import Workspace, view
from metabodesk.core.analyses.asca.asca import Asca, AscaModel
from metabodesk.core.analyses.univariate.observations import codes
from metabodesk.core.errors import NotApplicable

asca_view = partial(view, source=(Asca,), in_report=True, rank=70)


def _chosen(scene: Scene, model: AscaModel) -> tuple[str, int, tuple[Choice, ...]]:
    """The term and the component, which are the same in all panels."""
    term, terms = scene.choose("Effect", {name: name for name in model.effects}, shared=True)
    if not (size := len(model.effects[term].explained)):
        raise NotApplicable(f"No feature differs by {term} at all.")
    place, places = scene.choose("ASCA PC", {f"PC{n + 1}": n for n in range(size)}, shared=True)
    return term, place, terms + places


@asca_view("ASCA scores", places={Workspace.MODELS: 0})
def asca_scores(scene: Scene, model: AscaModel) -> Chart:
    term, component, choices = _chosen(scene, model)
    effect, study = model.effects[term], scene.study
    lines, along = model.factors[term][0], model.factors[term][-1]
    place = codes(along.labels[model.rows], along.levels).astype(float)
    series = codes(lines.labels[model.rows], lines.levels) * (lines is not along)
    place += 0.5 * ((series + 0.5) / (series.max() + 1) - 0.5)
    x, y = np.full((2, len(study.samples)), np.nan)
    rows = study.samples.index.get_indexer(model.ids)
    x[rows] = place + jitter(model.ids, 0.4 / (series.max() + 1))
    y[rows] = effect.scores[:, component]
    layers: list[Layer] = [Guide("y", 0)]
    points = scene.sample_points(study, x, y, colour_by=lines.column, size=5)
    layers += [replace(p, opacity=0.6, name=p.name * (lines is not along)) for p in points]
    colours = {c.name: c.colour for c in scene.categories(study, lines.column)}
    for number in range(series.max() + 1):
        at, first = np.unique(place[series == number], return_index=True)
        colour = "ink" if lines is along else colours.get(lines.levels[number], "ink")
        layers.append(Line(at, effect.centres[series == number, component][first], colour, 2.5))
    # With more features than samples, any labels can be pulled apart.
    caption = f"{term}: p = {effect.p:.2g}" + ", so this pattern may be chance" * (effect.p > 0.05)
    if np.isnan(effect.p):
        caption = f"{term}: not tested, so this pattern may be chance"
    up = Axis(f"PC{component + 1} ({effect.explained[component]:.0%} of effect)")
    return Chart.single(named_axis(along.levels, along.column), up, layers, caption, choices)


@asca_view("ASCA loadings", places={Workspace.MODELS: 1})
def asca_loadings(scene: Scene, model: AscaModel) -> Chart:
    (term, component, choices), (most, top) = _chosen(scene, model), top_choice(scene)
    values = pd.Series(model.effects[term].loadings[:, component], scene.study.features.index)
    facet = ranked_bars(scene, values, f"Loading on PC{component + 1} of {term}", most)
    return Chart((facet,), choices=choices + top)


@asca_view("ASCA effects", places={Workspace.MODELS: 2})
def asca_effects(scene: Scene, model: AscaModel) -> Chart:
    share, p = 100 * model.table["share"].to_numpy(), model.table["p"].to_numpy()
    layers: list[Layer] = [
        horizontal_bars(share, rows, colour)
        for rows, colour in ((p <= 0.05, "accent"), (~(p <= 0.05), "faint"))
        if rows.any()
    ]
    texts = (f"{s:.1f}%" + f", p = {q:.2g}" * bool(q > 0) for s, q in zip(share, p, strict=True))
    layers.append(Labels(share, np.arange(float(len(p))), tuple(texts), side="beside"))
    across = Axis("Share of all variation (%)", limits=(0, 1.5 * share.max() or 1))
    caption = f"The factors leave {max(100 - share.sum(), 0):.0f}% unexplained"
    return Chart.single(across, named_axis(model.table.index, inverted=True), layers, caption)
