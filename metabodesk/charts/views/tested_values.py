"""The current feature's values exactly as a test saw them, with its verdict."""

from dataclasses import replace
from itertools import combinations

import numpy as np

from metabodesk.charts.chart import Axis, Chart, Facet, Labels, Layer, Line, Points
from metabodesk.charts.comparisons import (
    chosen_contrast,
    comparison_view,
    group_axis,
    group_colours,
    legend_names,
    tested_feature,
)
from metabodesk.charts.feature_marks import box_parts, joined, violin_parts
from metabodesk.charts.layout.text import elided
from metabodesk.charts.letters import letters
from metabodesk.charts.marks import jitter, trend
from metabodesk.charts.models import feature_labels
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import Workspace
from metabodesk.core.analyses.univariate.findings import Comparison, Contrast, ContrastUnits
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.study.study import Origin, Study
from metabodesk.core.study.units import quantity
from metabodesk.core.wording import capitalised


@comparison_view(
    "Tested values",
    places={Workspace.STATISTICS: 1, Workspace.INSPECTOR: 0},
    rank=15,
    follows="feature",
    in_report=True,
)
def tested_values(scene: Scene, comparison: Comparison) -> Chart:
    contrast, choices = chosen_contrast(scene, comparison)
    feature = tested_feature(scene, comparison)
    facet, layout = values_facet(scene, comparison, contrast, feature), contrast.layout
    study, y = _tested(comparison, layout, feature)
    if lettered := [] if layout.groups is None else _letters(comparison, layout, feature, y):
        # Texts do not widen an axis by themselves.
        low, high = float(nanstats.minimum(y)), float(nanstats.maximum(y))
        shown = np.concatenate([layer.y for layer in facet.layers if isinstance(layer, Points)])
        bottom, top = shown.min() - 0.05 * (high - low), high + 0.25 * (high - low)
        up = replace(facet.y, limits=(bottom, max(shown.max(), top)))
        facet = replace(facet, y=up, layers=(*facet.layers, *lettered))
    (label,) = feature_labels(scene, study.features.index)
    caption = " · ".join([elided(label, 30), *_verdict(contrast, feature)])
    caption += " · a shared letter: p ≥ 0.05" * bool(lettered)
    return Chart((facet,), caption, choices=choices)


def values_facet(
    scene: Scene,
    comparison: Comparison,
    contrast: Contrast,
    feature: str,
    *,
    violins: bool = False,
    size: float = 6,
) -> Facet:
    layout = contrast.layout
    study, y = _tested(comparison, layout, feature)
    layers: list[Layer] = []
    above: list[Layer] = []
    if layout.groups is None:
        x, across = np.asarray(layout.numbers), Axis(layout.column)
        above += trend(x, y)
    else:
        offsets = jitter(comparison.cohort.subjects[layout.units.first])
        places = np.arange(float(len(layout.names)))
        across = replace(group_axis(layout, places), limits=(-0.6, len(places) - 0.4))
        for group, colour in enumerate(group_colours(scene, study, layout)):
            own = layout.groups == group
            if violins:
                box, lines, widths = violin_parts(group, y[own], colour, y[own])
                offsets[own] *= np.nan_to_num(widths, nan=1)
            else:
                box, lines = box_parts(group, y[own], colour)
            layers += box
            above += lines
        x = layout.groups + offsets
    if layout.subjects.max() + 1 < len(y):
        layers.append(Line(*joined(x, y, layout.subjects), "faint", 1, opacity=0.7))
    layers += [*_points(scene, study, layout, x, y, size), *above]
    what = quantity(study)
    up = Axis(capitalised(what) if study.scale.kind == "linear" else f"{study.scale.name} {what}")
    return Facet(across, up, tuple(layers))


def _tested(comparison: Comparison, layout: ContrastUnits, feature: str) -> tuple[Study, Floats]:
    """The study of this feature alone, and the value of each unit."""
    study = comparison.cohort.study
    study = study.take_features(study.features.index == feature)
    return study, layout.units.values(study)[:, 0]


def _points(
    scene: Scene, study: Study, layout: ContrastUnits, x: Floats, y: Floats, usual: float
) -> list[Points]:
    """Every injection, and the subjects' means where it was those that were tested."""
    units, origin = layout.units, study.origin[:, 0]
    across = np.full(len(origin), np.nan)
    across[units.rows] = x.repeat(units.sizes)
    values, size = study.unscaled[:, 0], usual * (2 / 3 if units.averaged else 1)
    outside = study.outside_limits()[:, 0]
    inside = study.measured()[:, 0] & ~outside
    layers, imputed, censored = (
        list(scene.sample_points(study, across, values, rows, size=size))
        for rows in (inside, origin == Origin.BELOW_LIMIT, outside)
    )
    if layout.groups is not None:
        groups = np.full(len(origin), -1)
        groups[units.rows] = layout.groups.repeat(units.sizes)
        looks = zip(group_colours(scene, study, layout), legend_names(layout), strict=True)
        layers = [
            replace(points, colour=colour, name=name)
            for group, (colour, name) in enumerate(looks)
            for points in scene.sample_points(
                study,
                across,
                values,
                inside & (groups == group),
                colour_by=layout.column,
                size=size,
            )
        ]
    layers += [replace(points, colour="faint", name="Below the limit") for points in imputed]
    layers += [replace(points, colour="faint", name="Outside limits") for points in censored]
    if units.averaged:
        known = ~np.isnan(y)
        layers.append(
            Points(x[known], y[known], None, colour="ink", size=usual, name="Subject's mean")
        )
    return layers


def _letters(
    comparison: Comparison, layout: ContrastUnits, feature: str, y: Floats
) -> list[Labels]:
    tests = {c.pair: c for c in comparison.contrasts if c.pair and c.layout is layout}
    p = {pair: contrast.table["p"][feature] for pair, contrast in tests.items()}
    tested = {group for pair, value in p.items() if not np.isnan(value) for group in pair}
    # A letter would claim that a pair is alike where it was not tested at all.
    if not tested or any(np.isnan(p.get(pair, np.nan)) for pair in combinations(sorted(tested), 2)):
        return []
    highest_first = sorted(tested, key=lambda group: -nanstats.mean(y[layout.groups == group]))
    found = letters(highest_first, [pair for pair, value in p.items() if value < 0.05])
    top, bottom = nanstats.maximum(y), nanstats.minimum(y)
    x, height = np.array(list(found), float), np.full(len(found), top + 0.14 * (top - bottom))
    return [Labels(x, height, tuple(found.values()), side="centre")]


def _verdict(contrast: Contrast, feature: str) -> list[str]:
    row = contrast.table.loc[feature]
    forms = {"log2_fc": "log2 FC {:.2f}", "r": "r = {:.2f}", "p": "p = {:.2g}", "q": "q = {:.2g}"}
    forms = {"hazard_ratio": "hazard ratio {:.2f}"} | forms
    if "largest" in row:
        del forms["log2_fc"]
    facts = [
        form.format(row[key]) for key, form in forms.items() if np.isfinite(row.get(key, np.nan))
    ]
    return [*facts, *filter(None, [str(row["note"])])]
