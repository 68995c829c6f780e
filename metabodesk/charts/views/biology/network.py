"""The correlation network."""

import numpy as np

from metabodesk.charts.chart import Axis, Chart, Labels, Layer, Line
from metabodesk.charts.look import Category
from metabodesk.charts.marks import strokes
from metabodesk.charts.models import feature_labels
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import Workspace, view
from metabodesk.core.analyses.sets.network import Graph, Network
from metabodesk.core.numerics.arrays import Floats, Mask
from metabodesk.core.wording import count

_WIDTHS = {0.0: 1.0, 0.5: 1.8, 0.75: 3.0}  # from this |r| on
_ROUNDS, _MOST_LABELS = 200, 60


@view("Network", source=(Network,), places={Workspace.BIOLOGY: 3}, rank=10, in_report=True)
def correlation_network(scene: Scene, graph: Graph) -> Chart:
    x, y = _places(graph.linked).T
    first, second = np.nonzero(np.triu(graph.linked))
    r, layers = graph.r[first, second], list[Layer]()
    grades = np.searchsorted(list(_WIDTHS), np.abs(r), "right") - 1
    for side, name, colour in ((r > 0, "Positive", "muted"), (r < 0, "Negative", "good")):
        for grade, width in enumerate(_WIDTHS.values()):
            if (at := side & (grades == grade)).any():
                ends = strokes(x[first[at]], y[first[at]], x[second[at]], y[second[at]])
                layers.append(Line(*ends, colour, width, name == "Negative", 0.7, name))
    sides = []
    if contrast := graph.contrast:
        rows = contrast.table.index.get_indexer(graph.features)
        effect = contrast.table[contrast.effect].to_numpy()[rows] * contrast.hits[rows]
        sides = [Category("Higher", "up", effect > 0), Category("Lower", "down", effect < 0)]
    layers += scene.feature_points(graph.features, x, y, sides, size=11)
    top = np.argsort(-graph.linked.sum(0), kind="stable")[:_MOST_LABELS]
    layers.append(Labels(x[top], y[top], feature_labels(scene, graph.features[top])))
    caption = f"{graph.measure}: {count(len(r), 'link')}"
    caption += ", thicker where stronger" * bool(len(r))
    return Chart.single(Axis(ticks=()), Axis(ticks=()), layers, caption)


def _places(linked: Mask) -> Floats:
    """Nodes lie as far apart as the path between them is long (Gansner et al. 2004)."""
    from scipy.sparse.csgraph import shortest_path

    steps = shortest_path(linked, directed=False, unweighted=True)
    steps[np.isinf(steps)] = steps[np.isfinite(steps)].max() * 0.6 + 1.4
    weights = np.divide(1, steps**2, out=np.zeros(steps.shape), where=steps > 0)
    solve = np.linalg.pinv(np.diag(weights.sum(1)) - weights)
    turn = np.arange(len(steps))
    places: Floats = np.sqrt(turn + 0.5)[:, None] * np.column_stack(
        [np.cos(2.4 * turn), np.sin(2.4 * turn)]
    )
    for _ in range(_ROUNDS):
        apart = np.linalg.norm(places[:, None] - places, axis=2)
        pull = weights * steps / np.maximum(apart, 1e-9)
        places = solve @ (np.diag(pull.sum(1)) - pull) @ places
    return places
