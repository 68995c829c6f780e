"""Change against evidence."""

from __future__ import annotations

import numpy as np

from metabodesk.charts.chart import Axis, Chart, Facet, Guide, Labels, Layer
from metabodesk.charts.look import Category
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import Workspace, view
from metabodesk.core.analyses.compare import Compare, Comparison


@view(
    "Volcano",
    takes=Comparison,
    source=(Compare,),
    places={Workspace.OVERVIEW: 2, Workspace.STATISTICS: 0},
    rank=10,
    in_report=True,
)
def volcano(scene: Scene, comparison: Comparison) -> Chart:
    table, q_limit, fold_limit = comparison.table, comparison.q_limit, comparison.fold_limit
    x, q = table["log2_fc"].to_numpy(), table["q"].to_numpy()
    y = -np.log10(q.clip(1e-300))
    hit = (q <= q_limit) & (np.abs(x) >= fold_limit)
    up, down = hit & (x > 0), hit & (x < 0)
    sides = [
        Category(f"{up.sum()} higher", "up", up),
        Category(f"{down.sum()} lower", "down", down),
    ]
    top = [row for row in np.argsort(-y)[:8] if hit[row]]
    layers: tuple[Layer, ...] = (
        *scene.feature_points(table.index, x, y, sides),
        Guide(
            "y",
            -np.log10(max(q_limit, 1e-300)),
            f"q = {q_limit:.2g}",
            "q_limit",
            lambda at: 10 ** -max(at, 0),
        ),
        *(Guide("x", side * fold_limit, "", "fold_limit", abs) for side in (-1, 1)),
        Labels(x[top], y[top], tuple(scene.study.features["label"].iloc[top])),
    )
    axis = Axis(f"log2 fold change, {comparison.direction}")
    return Chart((Facet(axis, Axis("−log10 q"), layers),))
