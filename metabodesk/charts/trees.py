"""Dendrograms, whose branches select their leaves."""

from typing import Literal

import numpy as np

from metabodesk.charts.chart import Bars, Layer, Line, Noun
from metabodesk.core.analyses.clusters.hierarchical import Tree

_MOST_CLICKABLE = 400  # the highest branches; each lists all of its leaves
_CLICK_DEPTH = 0.15  # of the tree's height: how far below a crossbar a click still takes it


def dendrogram(
    tree: Tree, of: Noun, side: Literal["top", "left"], base: float, size: float
) -> list[Layer]:
    """Leaves stand at 0, 1, 2... along `base`, and the root lies `size` before it."""
    leaves, children = len(tree.ids), tree.merges[:, :2].astype(int)
    place = np.append(np.argsort(tree.order), np.zeros(leaves - 1))
    first = place.astype(int)
    for node, (a, b) in enumerate(children.tolist(), leaves):
        place[node], first[node] = (place[a] + place[b]) / 2, min(first[a], first[b])
    height = np.append(np.zeros(leaves), tree.merges[:, 2] / (tree.merges[:, 2].max() or 1))
    depth, gap = base - size * height, np.full(leaves - 1, np.nan)
    a, b, bar = children[:, 0], children[:, 1], depth[leaves:]
    along = np.column_stack([place[a], place[a], place[b], place[b], gap])
    down = np.column_stack([depth[a], bar, bar, depth[b], gap])
    # A stem on the root, or beside an image its crossbar would lie on the plot's edge.
    along, down = np.append(along, place[[-1, -1]]), np.append(down, depth[-1] - [0, 0.04 * size])
    x, y = (along, down) if side == "top" else (down, along)
    ids, top = tree.ids.to_numpy(object)[tree.order], slice(-_MOST_CLICKABLE, None)
    spans = zip(first[leaves:][top], tree.merges[top, 3].astype(int), strict=True)
    members = np.fromiter((tuple(ids[start : start + count]) for start, count in spans), object)
    foot = np.minimum(np.minimum(depth[a], depth[b]), bar + _CLICK_DEPTH * size)
    width, reach = (place[a][top], place[b][top]), (bar[top], foot[top])
    x0, x1, y0, y1 = (*width, *reach) if side == "top" else (*reach, *width)
    return [Line(x, y, "muted", 1), Bars(x0, x1, y0, y1, members, of, opacity=0)]
