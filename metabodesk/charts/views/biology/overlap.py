"""Which hits several contrasts share, and one result against another."""

from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
import pandas as pd

from metabodesk.charts.chart import (
    Area,
    Axis,
    Bars,
    Chart,
    Choice,
    Facet,
    Labels,
    Layer,
    Line,
    Points,
)
from metabodesk.charts.comparisons import minus_log10
from metabodesk.charts.look import Category
from metabodesk.charts.marks import ellipse, named_axis, strokes
from metabodesk.charts.models import feature_labels
from metabodesk.charts.palette import CATEGORIES
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import Workspace, view
from metabodesk.core.analyses.sets.overlap import Overlap, Overlaps, intersections
from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.wording import count

_MOST_CONTRASTS, _MOST_BARS = 8, 16
overlap_view = partial(view, source=(Overlap,))


def _with_most_hits(overlaps: Overlaps, most: int) -> list[str]:
    """In the order of the recipe."""
    if overlaps.hits.shape[1] < 2:
        raise NotApplicable("There is only one contrast. Add a test, or compare more groups.")
    chosen = overlaps.hits.sum().nlargest(most).index
    return [name for name in overlaps.hits.columns if name in chosen]


@overlap_view("UpSet plot", places={Workspace.BIOLOGY: 2}, rank=20, in_report=True)
def upset(scene: Scene, overlaps: Overlaps) -> Chart:
    hits = overlaps.hits[_with_most_hits(overlaps, _MOST_CONTRASTS)]
    if not (every := intersections(hits)):
        raise NotApplicable("No contrast has any hits.")
    groups = dict(list(every.items())[:_MOST_BARS])
    x, sizes = np.arange(float(len(groups))), np.array([*map(len, groups.values())], float)
    patterns = np.array(list(groups))
    across = Axis(ticks=(), limits=(-0.6, len(x) - 0.4))
    counts: tuple[Layer, ...] = (
        Bars(x - 0.35, x + 0.35, 0 * x, sizes, np.fromiter(groups.values(), object)),
        Labels(x, sizes + 0.17 * sizes.max(), tuple(f"{n:.0f}" for n in sizes), side="centre"),
    )
    last = patterns.shape[1] - 1.0 - patterns[:, ::-1].argmax(1)
    out, inside = (np.array(np.nonzero(cells), float) for cells in (~patterns, patterns))
    matrix: tuple[Layer, ...] = (
        Points(out[0], out[1], colour="line", opacity=1),
        Line(*strokes(x, patterns.argmax(1).astype(float), x, last)),
        Points(inside[0], inside[1], colour="ink", opacity=1),
    )
    names = named_axis((f"{name} ({n:,})" for name, n in hits.sum().items()), inverted=True)
    caption = "Each bar counts the hits of just the marked contrasts"
    if len(every) > len(groups):
        caption += f"; the largest {len(groups)} of {len(every)} bars"
    if overlaps.hits.shape[1] > hits.shape[1]:
        caption += f"; the {hits.shape[1]} of {overlaps.hits.shape[1]} contrasts with most hits"
    facets = (
        Facet(across, Axis("Hits", (), (0, 1.35 * sizes.max())), counts),
        Facet(across, replace(names, name_room=1.4), matrix, weight=0.3 + hits.shape[1] / 4),
    )
    return Chart(facets, caption, share_x=True)


@overlap_view("Venn", places={Workspace.BIOLOGY: 2}, rank=21)
def venn(scene: Scene, overlaps: Overlaps) -> Chart:
    usual, every = _with_most_hits(overlaps, 3), list(overlaps.hits.columns)
    choices: list[Choice] = []
    for title, default in zip(("First", "Second", "Third"), usual, strict=False):
        left = [name for name in every if name not in (choice.current for choice in choices)]
        choices.append(scene.choice(title, left + ["None"] * (title == "Third"), default))
    hits = overlaps.hits[[choice.current for choice in choices if choice.current in every]]
    number, groups = hits.shape[1], intersections(hits)
    angles = np.radians([180, 0] if number == 2 else [150, 30, 270])
    centres = 0.58 * np.column_stack([np.cos(angles), np.sin(angles)])
    layers: list[Layer] = []
    for centre, colour, (name, total) in zip(centres, CATEGORIES, hits.sum().items(), strict=False):
        outline = ellipse(centre, np.eye(2), 1)
        layers += [Area(*outline, colour, 0.25, f"{name} ({total:,})"), Line(*outline, colour)]
    patterns = list(product((True, False), repeat=number))[:-1]
    reach = {1: 1.8, 2: 1.2, 3: 0}
    x, y = np.array([reach[sum(p)] * centres[list(p)].sum(0) for p in patterns]).T
    members = np.fromiter((groups.get(pattern, ()) for pattern in patterns), object)
    layers.append(Bars(x - 0.2, x + 0.2, y - 0.2, y + 0.2, members, opacity=0))
    layers.append(Labels(x, y, tuple(f"{len(ids):,}" for ids in members), side="centre"))
    across = Axis(ticks=(), limits=(-2.6, 2.6))
    return Chart.single(across, Axis(ticks=()), layers, "", tuple(choices) * (len(every) > 2))


@overlap_view("Result against result", places={Workspace.BIOLOGY: 3}, rank=30, in_report=True)
def result_pairs(scene: Scene, overlaps: Overlaps) -> Chart:
    table = overlaps.columns.rename(columns=overlaps.titles)
    sides = zip(("Across", "Up"), (overlaps.titles[name] for name in overlaps.axes), strict=True)
    choices = tuple(scene.choice(title, table.columns, default) for title, default in sides)
    (x, across), (y, up) = (_plotted(table[choice.current]) for choice in choices)
    hits = Category("Hit of any contrast", "accent", overlaps.hits.any(axis=1).to_numpy())
    both = pd.DataFrame({"x": x, "y": y}).dropna()
    caption = count(len(both), "feature")
    if both.nunique().min() > 1:
        caption += f"; Spearman's r = {both.corr('spearman').to_numpy()[0, 1]:.2f}"
    far = (both - both.median()).abs().div(both.std()).sum(axis=1).nlargest(5).index
    layers: tuple[Layer, ...] = (
        *scene.feature_points(table.index, x, y, [hits]),
        Labels(x[far], y[far], feature_labels(scene, table.index[far])),
    )
    return Chart.single(across, up, layers, caption, choices)


def _plotted(column: "pd.Series[float]") -> tuple[Floats, Axis]:
    source, _, name = str(column.name).rpartition(": ")
    if name in ("p", "q"):
        return minus_log10(column), Axis(f"{source}: −log10 {name}")
    return column.replace([np.inf, -np.inf], np.nan).to_numpy(float), Axis(str(column.name))
