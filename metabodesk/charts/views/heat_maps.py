"""Heat maps of features by samples or by groups, with their annotation bars."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle

import numpy as np
import pandas as pd

from metabodesk.charts.chart import Axis, Bars, Chart, Image, Layer
from metabodesk.charts.models import feature_labels
from metabodesk.charts.palette import CATEGORIES, DIVERGING, MISSING, SEQUENTIAL, ramp
from metabodesk.charts.scene import Scene
from metabodesk.charts.trees import dendrogram
from metabodesk.charts.view import Workspace, view
from metabodesk.core.analyses.clusters.heat_map import GroupedMap, GroupHeatMap
from metabodesk.core.analyses.clusters.hierarchical import HeatMap, Hierarchical, Tree
from metabodesk.core.numerics.arrays import Floats, Ints
from metabodesk.core.wording import count

TREE, _STRIP, _ALL_STRIPS = 0.16, 0.045, 0.4  # as shares of the heat map's side
_MOST_NAMED = 20
# Each further bar has a hue of its own.
_BAR_COLOURS = (
    ("#c9d0d8", "#4a5563"),
    ("#e7c3e0", "#762a83"),
    ("#c2e5b4", "#1b6837"),
    ("#f3d9a4", "#8c510a"),
    ("#f9c0b0", "#a50f15"),
)


def sample_axis(names: pd.Index[str], label: str = "") -> Axis:
    return Axis(label, tuple(enumerate(names)) if len(names) <= _MOST_NAMED else ())


def colour_reach(values: Floats) -> float:
    """The end of a colour scale: round, and unmoved by the few most extreme values."""
    return float(f"{np.nanquantile(np.abs(values), 0.98):.2g}")


def with_gaps(image: Image) -> list[Layer]:
    """The image, on a ground that shows through its missing cells and has a key."""
    if not np.isnan(image.values).any():
        return [image]
    rows, columns = image.values.shape
    x0, x1, y0, y1 = np.array([[0], [columns], [0], [rows]]) - 0.5
    return [Bars(x0, x1, y0, y1, colour=MISSING, opacity=1, name="Missing"), image]


def annotation_bars(
    scene: Scene, columns: Sequence[str], members: Sequence[Ints], strip: float
) -> tuple[list[Layer], float]:
    """Bars above an image whose columns stand for these rows of the study, and their upper edge.

    Only the column that colours all panels gets its usual colours, which would otherwise mean two
    things at once. A column of several samples is shared out among their levels.
    """
    study, sizes = scene.study, np.array([len(rows) for rows in members])
    rows, place = np.concatenate(members), np.repeat(np.arange(len(sizes)), sizes)
    ids, hues = study.samples.index.to_numpy(object)[rows], cycle(_BAR_COLOURS)
    layers, top, many_hues = list[Layer](), -0.5, [SEQUENTIAL]
    for column in reversed(columns):
        top -= strip
        categories = [c for c in scene.categories(study, column) if c.members[rows].any()]
        most_named = len(CATEGORIES)
        if column != scene.look.colour_by:
            hue = many_hues.pop() if many_hues and len(categories) > 2 else next(hues)
            colours, most_named = ramp(hue, len(categories)), len(SEQUENTIAL)
            categories = [
                replace(c, colour=colour, name=f"{column} {c.name}")
                for c, colour in zip(categories, colours, strict=True)
            ]
        else:
            categories = [replace(c, name=c.in_legend) for c in categories]
        left = np.arange(len(sizes)) - 0.5
        for c in categories:
            own = c.members[rows]
            counts = np.bincount(place[own], minlength=len(sizes))
            at, right, y = counts > 0, left + counts / sizes, np.full((counts > 0).sum(), top)
            linked = np.fromiter(map(tuple, np.split(ids[own], counts[at].cumsum()[:-1])), object)
            name = c.name if len(categories) <= most_named else ""
            box = left[at], right[at], y, y + 0.85 * strip
            layers.append(Bars(*box, linked, "sample", c.colour, 1, name))
            left = right
    return layers, top


def _framed(
    scene: Scene, image: Image, tree: Tree, bars: Sequence[str], members: Sequence[Ints]
) -> tuple[list[Layer], float, Axis]:
    """The image with its bars and its tree, the bars' upper edge, and the features' axis."""
    features, columns = image.values.shape
    strip = min(_STRIP, _ALL_STRIPS / max(len(bars), 1)) * features
    layers, top = annotation_bars(scene, bars, members, strip)
    layers += dendrogram(tree, "feature", "left", -0.5 - 0.005 * columns, TREE / 1.5 * columns)
    names = tuple(enumerate(feature_labels(scene, tree.ids[tree.order])))
    return [*with_gaps(image), *layers], top - 0.1 * strip, Axis(ticks=names, inverted=True)


def _bars_named(bars: Sequence[str]) -> str:
    return f"Bars from the top: {', '.join(bars)}" * (len(bars) > 1)


@view(
    "Clustered heat map",
    source=(Hierarchical,),
    places={Workspace.CLUSTERS: 0},
    rank=10,
    in_report=True,
)
def heat_map(scene: Scene, found: HeatMap) -> Chart:
    profiles, across, down = found.profiles, found.samples.order, found.features.order
    values = np.where(profiles.gaps, np.nan, profiles.values)[np.ix_(across, down)].T
    samples, features = profiles.samples[across], profiles.features[down]
    sheet, colour_by = scene.study.samples.iloc[profiles.rows], scene.look.colour_by
    others = {f"Also by {n}": str(n) for n in sheet if n != colour_by and sheet[n].nunique() > 1}
    options = {"No second bar": None} | ({} if found.bars else others)
    second, choices = scene.choose("Second bar", options, "Also by batch")
    bars = [n for n in dict.fromkeys([*found.bars, second, colour_by]) if n and n in sheet]
    reach = colour_reach(profiles.values.ravel()[:: values.size // 50_000 + 1])
    ids = features.to_numpy(object), samples.to_numpy(object)
    image = Image(values, -reach, reach, DIVERGING, ids[0], "feature", ids[1], name=profiles.unit)
    layers, top, y = _framed(scene, image, found.features, bars, list(profiles.rows[across, None]))
    layers += dendrogram(found.samples, "sample", "top", top, 1.3 * TREE * len(features))
    label = f"{count(len(samples), 'sample')} × {count(len(features), 'feature')}; {found.method}"
    return Chart.single(sample_axis(samples, label), y, layers, _bars_named(bars), choices)


@view(
    "Heat map by group",
    source=(GroupHeatMap,),
    places={Workspace.CLUSTERS: 0},
    rank=11,
    in_report=True,
)
def group_heat_map(scene: Scene, found: GroupedMap) -> Chart:
    table, samples = found.table, scene.study.samples.index
    values, features = table.to_numpy(), table.index.to_numpy(object)
    columns = np.fromiter((tuple(samples[rows]) for rows in found.members), object)
    reach = colour_reach(values)
    image = Image(values, -reach, reach, DIVERGING, features, "feature", columns, name=found.unit)
    layers, _, y = _framed(scene, image, found.tree, found.bars, found.members)
    x = sample_axis(table.columns, count(len(columns), "sample"))
    if found.averaged:
        names = (f"{n} ({len(rows)})" for n, rows in zip(table, found.members, strict=True))
        x = Axis(f"{found.bars[-1]} (samples)", tuple(enumerate(names)))
    caption = ". ".join(filter(None, [found.what, _bars_named(found.bars)]))
    return Chart.single(x, y, layers, caption)
