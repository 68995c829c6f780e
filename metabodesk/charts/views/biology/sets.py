"""The enriched sets, and the members of one."""

from dataclasses import replace

import numpy as np

from metabodesk.charts.chart import Axis, Chart, Choice, Guide, Layer, Line, Points
from metabodesk.charts.comparisons import minus_log10
from metabodesk.charts.look import hit_sides
from metabodesk.charts.marks import named_axis, strokes
from metabodesk.charts.models import feature_labels
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import Workspace, view
from metabodesk.core.analyses.sets.enrich import Enrich, Enrichment, TestedSets
from metabodesk.core.wording import count

_MOST_MEMBERS = 30
_SIDES = {"up": ("Higher", "up"), "down": ("Lower", "down"), "mixed": ("Both ways", "good")}


def _chosen(scene: Scene, enrichment: Enrichment) -> tuple[TestedSets, tuple[Choice, ...]]:
    return scene.choose("Contrast", enrichment.by_contrast, shared=True)


@view("Enriched sets", source=(Enrich,), places={Workspace.BIOLOGY: 0}, rank=10, in_report=True)
def enriched_sets(scene: Scene, enrichment: Enrichment) -> Chart:
    sets, choices = _chosen(scene, enrichment)
    most, how_many = scene.choose("Top", {f"Top {most}": most for most in (10, 25, 50)})
    table, limit = sets.table.head(most), enrichment.q_limit
    x, y = minus_log10(table["p"]), np.arange(float(len(table)))
    sizes = 5 + 7 * np.sqrt(table["size"] / table["size"].max()).to_numpy()
    layers: list[Layer] = [Line(*strokes(0 * x, y, x, y), "line", 1)]
    for row, (name, found) in enumerate(table.iterrows()):
        side, colour = _SIDES.get(found.get("direction", ""), ("Enriched", "accent"))
        side, colour = (side, colour) if found["q"] <= limit else (f"q > {limit:g}", "faint")
        members = np.fromiter([sets.features[str(name)]], object)
        dot = Points(x[[row]], y[[row]], members, "feature", colour, "circle", sizes[row], 1, side)
        layers.append(dot)
    names = [f"{name} ({size})" for name, size in table["size"].items()]
    caption = (
        f"{sets.contrast.name}: {(sets.table['q'] <= limit).sum():,} of "
        f"{count(len(sets.table), 'set')} enriched"
    )
    across = Axis("−log10 p (in brackets: members)", limits=(0, 1.08 * max(x.max(), 2)))
    return Chart.single(
        across,
        replace(named_axis(names, inverted=True), name_room=2.2),
        layers,
        caption,
        choices + how_many,
    )


@view("Members", source=(Enrich,), places={Workspace.BIOLOGY: 1}, rank=10, in_report=True)
def set_members(scene: Scene, enrichment: Enrichment) -> Chart:
    sets, choices = _chosen(scene, enrichment)
    choice = replace(scene.choice("Set", sets.features), selects=sets.features)
    contrast, found = sets.contrast, sets.table.loc[choice.current]
    counted = sets.counted[choice.current]
    table = contrast.table.assign(is_hit=contrast.hits[sets.copies]).loc[list(counted)]
    table = table.nsmallest(_MOST_MEMBERS, "p").sort_values(contrast.effect, ascending=False)
    x = table[contrast.effect].to_numpy()
    hits = table["is_hit"].to_numpy()
    y = np.arange(float(len(table)))
    sides = hit_sides(hits, x)
    caption = f"{choice.current}: p = {found['p']:.2g}, q = {found['q']:.2g}"
    if len(counted) > len(table):
        caption += f". The strongest {len(table)} of {len(counted):,} members"
    names = replace(
        named_axis(feature_labels(scene, table.index), inverted=True), name_room=1.4, limits=None
    )
    layers: tuple[Layer, ...] = (
        Guide("x", 0),
        Line(*strokes(0 * x, y, x, y), "faint"),
        *scene.feature_points(table.index, x, y, sides, size=8),
    )
    return Chart.single(Axis(contrast.axis), names, layers, caption, (choice, *choices))
