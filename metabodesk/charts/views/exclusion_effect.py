"""What excluding changed, and which hits depend on a single sample."""

from __future__ import annotations

import numpy as np
import pandas as pd

from metabodesk.charts.chart import Axis, Chart, Facet, Guide, Layer
from metabodesk.charts.comparisons import minus_log10
from metabodesk.charts.look import Category
from metabodesk.charts.marks import diagonal
from metabodesk.charts.models import leading_labels
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import Workspace, view
from metabodesk.core.analyses.univariate.exclusion_effect import (
    ExclusionEffect,
    ExclusionEffects,
    HitChanges,
)
from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.wording import count


@view(
    "What did my exclusions change?",
    source=(ExclusionEffect,),
    places={Workspace.STATISTICS: 3},
    rank=20,
    in_report=True,
)
def exclusion_changes(scene: Scene, effects: ExclusionEffects) -> Chart:
    changes, choices = scene.choose("Analysis", effects.by_analysis)
    has_hits = not np.isnan(changes.p_limit)
    facets = [_fragile(scene, changes)] if has_hits else []
    if not facets or (changes.excluded and not changes.refusal):
        facets.insert(0, _gained_and_lost(scene, changes))
    caption = f"{changes.summary} {_fragile_summary(changes)}"
    for name, other in effects.by_analysis.items():  # the report shows only the first
        if other is not changes and other.excluded and not other.refusal:
            caption += f" In {name}: {other.number('gained')} gained, {other.number('lost')} lost."
    return Chart(tuple(facets), caption, len(facets), choices=choices)


def _fragile_summary(changes: HitChanges) -> str:
    samples = changes.table["hangs_on"]
    if not changes.fragile:
        return "No hit depends on a single sample."
    most = samples[samples != ""].value_counts()
    verb = "depends" if changes.fragile == 1 else "depend"
    main_sample = f", {most.iloc[0]} of them on {most.index[0]}" if most.iloc[0] > 2 else ""
    return f"{count(changes.fragile, 'hit')} {verb} on a single sample{main_sample}."


def _gained_and_lost(scene: Scene, changes: HitChanges) -> Facet:
    table = changes.table
    # A feature that was not tested on one side lies on that side's axis.
    x, y = (minus_log10(table[name].fillna(1)) for name in ("q_nothing_excluded", "q"))
    colours = {"kept": "accent", "lost": "warn", "gained": "good"}
    members = {status: (table["status"] == status).to_numpy() for status in colours}
    categories = [Category(f"{at.sum():,} {s}", colours[s], at) for s, at in members.items()]
    moved = np.where(table["status"].isin(["gained", "lost"]), np.abs(y - x), 0)
    limit = float(minus_log10(changes.q_limit))
    marks = _against(scene, table.index, x, y, categories, moved)
    layers = Guide("x", limit), Guide("y", limit), *marks
    return Facet(Axis("−log10 q, nothing excluded"), Axis("Now"), layers)


def _fragile(scene: Scene, changes: HitChanges) -> Facet:
    table = changes.table.dropna(subset="p_without_it")
    x, y = minus_log10(table["p"]), minus_log10(table["p_without_it"])
    fragile = (table["hangs_on"] != "").to_numpy()
    categories = [Category("", "accent", ~fragile), Category("On one sample", "bad", fragile)]
    layers = (
        Guide("y", float(minus_log10(changes.p_limit)), "Limit of a hit"),
        *_against(scene, table.index, x, y, categories, np.where(fragile, x - y, 0)),
    )
    return Facet(Axis("−log10 p of each hit"), Axis("One left out"), layers)


def _against(
    scene: Scene, ids: pd.Index[str], x: Floats, y: Floats, kinds: list[Category], moved: Floats
) -> tuple[Layer, ...]:
    """Points about the diagonal; those that `moved` the most are named."""
    points = scene.feature_points(ids, x, y, kinds)
    return diagonal(np.r_[0, 1, x, y]), *points, leading_labels(scene, ids, x, y, moved)
