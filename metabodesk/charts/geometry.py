"""Which of a chart's marks lie under a click or in a lasso."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from metabodesk.charts.chart import Bars, Facet, Image, Line, Noun, Points
from metabodesk.core.numerics.arrays import Floats, Mask, Texts

Hits = dict[Noun, list[str]]
_REACH = 8  # pixels within which a point counts as under the pointer


@dataclass(frozen=True, eq=False)
class Linked:
    """Marks that stand for samples or features, as boxes. A point is a box of no size.

    A trace has a box for each segment, and one id for all.
    """

    layer: Points | Line | Bars | Image
    of: Noun
    ids: Texts
    x0: Floats
    x1: Floats
    y0: Floats
    y1: Floats

    def named(self, marks: Mask) -> list[str]:
        if isinstance(self.layer, Line):
            return [self.layer.sample] if marks.any() else []
        return [n for one in self.ids[marks] for n in (one if isinstance(one, tuple) else [one])]

    def share_in(self, selected: Collection[str]) -> Floats:
        """How much of each mark is selected: 0 or 1, but anything between for a histogram's bar."""
        if len(self.ids) and isinstance(self.ids[0], tuple):
            if isinstance(self.layer, Points):  # sets overlap, so only the very one is marked
                return np.fromiter((set(ids) == set(selected) for ids in self.ids), float)
            shares = (sum(n in selected for n in ids) / max(len(ids), 1) for ids in self.ids)
            return np.fromiter(shares, float)
        if len(selected) == 1:
            return np.asarray(self.ids == next(iter(selected)), float)
        return np.fromiter(map(selected.__contains__, self.ids), float, len(self.ids))


def linked_marks(facet: Facet) -> Iterator[Linked]:
    for layer in facet.layers:
        if isinstance(layer, Points) and layer.ids is not None:
            yield Linked(layer, layer.of, layer.ids, layer.x, layer.x, layer.y, layer.y)
        elif isinstance(layer, Line) and layer.sample:
            ids, x, y = np.array([layer.sample], object), layer.x, layer.y
            yield Linked(layer, "sample", ids, x[:-1], x[1:], y[:-1], y[1:])
        elif isinstance(layer, Bars) and layer.ids is not None:
            yield Linked(layer, layer.of, layer.ids, layer.x0, layer.x1, layer.y0, layer.y1)
        elif isinstance(layer, Image):
            rows, columns = layer.values.shape
            if layer.row_ids is not None:
                x, y = np.full(rows, -0.5), np.arange(rows) - 0.5
                yield Linked(layer, layer.rows_of, layer.row_ids, x, x + columns, y, y + 1)
            if layer.column_ids is not None:
                x, y = np.arange(columns) - 0.5, np.full(columns, -0.5)
                yield Linked(layer, layer.columns_of, layer.column_ids, x, x + 1, y, y + rows)


def under(marks: Iterable[Linked], x: float, y: float, pixel: tuple[float, float]) -> Hits:
    """The nearest point or trace within reach, else the bars or image rows and columns there."""
    nearest: Hits = {}
    boxes: Hits = {}
    least = float(_REACH)
    for linked in marks:
        across = np.abs(x - (linked.x0 + linked.x1) / 2) - np.abs(linked.x1 - linked.x0) / 2
        along = np.abs(y - (linked.y0 + linked.y1) / 2) - np.abs(linked.y1 - linked.y0) / 2
        distance = np.hypot(across.clip(0) / pixel[0], along.clip(0) / pixel[1])
        closest = np.fmin.reduce(distance, initial=np.inf)
        is_area = isinstance(linked.layer, Bars | Image)
        if not is_area and closest < least:
            topmost = np.arange(len(distance)) == np.flatnonzero(distance == closest)[-1]
            least, nearest = closest, {linked.of: linked.named(topmost)}
        elif is_area and closest <= 2:
            boxes.setdefault(linked.of, []).extend(linked.named(distance == closest))
    return nearest or boxes


def within(marks: Iterable[Linked], outline: Floats) -> Hits:
    """What a closed outline of shape (corners, 2) takes in."""
    found: Hits = {}
    (left, bottom), (right, top) = outline.min(0), outline.max(0)
    for linked in marks:
        if isinstance(linked.layer, Points | Line):
            inside = _inside(linked.x0, linked.y0, outline)
        else:
            (x0, x1), (y0, y1) = np.sort([[linked.x0, linked.x1], [linked.y0, linked.y1]], axis=1)
            inside = (x1 > left) & (x0 < right) & (y1 > bottom) & (y0 < top)
        found.setdefault(linked.of, []).extend(linked.named(inside))
    return found


def _inside(x: Floats, y: Floats, outline: Floats) -> Mask:
    """By the even-odd rule. Sorted by height, each edge meets only a slice of the points."""
    order = np.argsort(y)
    x, y = x[order], y[order]
    odd = np.zeros(len(x), bool)
    for (x0, y0), (x1, y1) in zip(outline, np.roll(outline, 1, 0), strict=True):
        if y0 != y1:
            met = slice(*np.searchsorted(y, sorted((y0, y1))))
            odd[met] ^= x[met] < x0 + (y[met] - y0) * (x1 - x0) / (y1 - y0)
    inside = np.empty_like(odd)
    inside[order] = odd
    return inside
