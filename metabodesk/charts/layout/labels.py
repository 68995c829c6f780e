"""Finds room within a plot for the labels of its guides, spans and points."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from metabodesk.charts.chart import Bars, Guide, Labels, Layer, Points, Span
from metabodesk.charts.layout.area import Box, PlotArea, Stroke
from metabodesk.charts.layout.text import Font, elided
from metabodesk.core.numerics.arrays import Floats, Ints, Mask

BACKING_OPACITY = 0.6
_MOST_HIDDEN = 3  # marks that a point's label may cover
_MOST_LEADERS = 12  # for labels that the user did not ask for
_LONGEST, _SHORTEST, _PADDING, _CLEARANCE = 13, 4, 0.15, 0.45  # in line heights
# Without a leader, any other mark is so many times as far as its own from a label, and its middle.
_FROM_THE_EDGE, _FROM_THE_MIDDLE = 2, 1.2
_LEADERS = (1.3, 2.4, 3.8, 5.5)  # their lengths, in line heights
_SIDES = {  # as (right, down), the preferred first
    "centre": [(0, 0)],
    "beside": [(1, 0), (-1, 0)],
    "any": [(1, 0), (-1, 0), (0, -1), (0, 1), (1, -1), (-1, -1), (1, 1), (-1, 1)],
}
_ALONG_A_GUIDE, _ALONG_A_SPAN = np.linspace(0, 1, 21), np.linspace(0, 1, 5)


class PlacedLabel(NamedTuple):
    text: str
    box: Box  # the text is centred in it
    colour: str
    backed: bool  # by the paper's colour, which fades what lies beneath
    leader: Stroke | None = None  # a line from what it names
    needed: bool = False  # its layer is


def place_labels(layers: Sequence[Layer], area: PlotArea, font: Font) -> list[PlacedLabel]:
    """What the user chose has the first pick, then guides, spans and other points.

    No label lies on another or across a bar's edge. One without room is left out.
    """
    if not any(isinstance(a, Labels) or (isinstance(a, Guide | Span) and a.label) for a in layers):
        return []
    placer, texts = _Placer(layers, area, font), [a for a in layers if isinstance(a, Labels)]
    for labels in (layer for layer in texts if layer.chosen):
        placer.label_points(labels)
    for guide in (layer for layer in layers if isinstance(layer, Guide) and layer.label):
        placer.label_guide(guide)
    placer.label_spans([layer for layer in layers if isinstance(layer, Span) and layer.label])
    for labels in (layer for layer in texts if not layer.chosen):
        placer.label_points(labels)
    return placer.placed


class _Placer:
    def __init__(self, layers: Sequence[Layer], area: PlotArea, font: Font) -> None:
        self.placed: list[PlacedLabel] = []
        self._area, self._font = area, font
        self._padding, self._height = _PADDING * font.height, 0.85 * font.height
        marks = [area.place(layer.x, layer.y) for layer in layers if isinstance(layer, Points)]
        self._x, self._y = np.hstack([np.empty((2, 0)), *marks])
        self._guides = [self._line(layer) for layer in layers if isinstance(layer, Guide)]
        bars = (_edges_of_bars(a, area) for a in layers if isinstance(a, Bars) and a.opacity)
        self._bars = np.hstack([np.empty((4, 0)), *bars])
        self._taken = np.empty((4, 0))  # by labels
        self._leaders = np.empty((4, 0))  # as points along them

    def label_guide(self, guide: Guide) -> None:
        """As near to the top or the right end of its line as there is room, on either side.
        Where bars lie all along a level line, it goes above them."""
        line, (text, width) = self._line(guide), self._fitted(guide.label, self._area.box.width)
        if not self._area.box.holds(line.left, line.top):
            return
        x, y, gap, height = line.left + line.width, line.top, 1.5 * self._padding, self._height
        if guide.axis == "x":
            tops = y + np.arange(0, line.height, height)
            corners = [(at, top) for top in tops for at in (x + gap, x - gap - width)]
        else:
            lefts = x - width - _ALONG_A_GUIDE * (line.width - width)
            corners = [(left, at) for left in lefts for at in (y - gap - height, y + gap)]
        if free := self._free([Box(*corner, width, height) for corner in corners]):
            self._put(PlacedLabel(text, free[self._hidden(free).argmin()], guide.colour, True))
        elif guide.axis == "y":
            tops = np.arange(y - 2 * height, self._area.box.top - height, -height / 2)
            for box in self._free([Box(at, top, width, height) for top in tops for at in lefts])[
                :1
            ]:
                middle = box.left + width / 2
                leader = middle, y, middle, box.top + height
                self._put(PlacedLabel(text, box, guide.colour, True, leader))

    def label_spans(self, spans: list[Span]) -> None:
        """Clear of the marks, and as far as possible in one row: at the bottom, or else the top."""
        top, step = self._area.box.top, self._height
        bottom = top + self._area.box.height - step - self._padding
        wanted = [found for span in spans if (found := self._within(span))]
        rows: list[list[Box | None]] = []
        for at in (bottom, top, bottom - step, top + step):
            rows.append(
                [self._first_clear(box._replace(top=at), slack) for _, box, slack in wanted]
            )
            if all(rows[-1]):
                break
        rows.sort(key=lambda row: row.count(None))
        for (text, *_), *boxes in zip(wanted, *rows, strict=True):
            for box in self._free([box for box in boxes if box])[:1]:
                self._put(PlacedLabel(text, box, "muted", False))

    def _within(self, span: Span) -> tuple[str, Box, float] | None:
        """Its text, that at the left of its visible part, and how far it can move to the right.
        A name is shortened only if enough of it remains."""
        left, _, width, _ = self._area.box
        ends = self._area.place(np.array([span.start, span.end]), 0)[0].clip(left, left + width)
        room = np.ptp(ends) - 2 * self._padding
        text, needed = self._fitted(span.label, max(room, _SHORTEST * self._font.height))
        box = Box(ends.min() + self._padding, 0, needed, self._height)
        return (text, box, room - needed) if needed <= room else None

    def _first_clear(self, box: Box, slack: float) -> Box | None:
        free = self._free([box._replace(left=left) for left in box.left + slack * _ALONG_A_SPAN])
        return next((free[place] for place in np.flatnonzero(self._hidden(free) == 0)), None)

    def label_points(self, labels: Labels) -> None:
        """Each where it hides the fewest marks: next to its point, or else at a leader's end."""
        longest = min(_LONGEST * self._font.height * (1 + labels.chosen), self._area.box.width)
        first = len(self.placed)
        for x, y, whole in zip(*self._area.place(labels.x, labels.y), labels.texts, strict=True):
            if not self._area.box.holds(x, y):
                continue
            text, width = self._fitted(whole, longest)
            if labels.side == "centre":
                box = Box(x - width / 2, y - self._height / 2, width, self._height)
                for free in self._free([box], may_be_on_a_bar=True):
                    self._put(PlacedLabel(text, free, labels.colour, False, needed=True))
            elif found := self._best_place(x, y, width, labels):
                hidden, box, leader = found
                if labels.chosen or len(self.placed) == first or hidden <= _MOST_HIDDEN:
                    self._put(PlacedLabel(text, box, labels.colour, True, leader, labels.needed))

    def _best_place(
        self, x: float, y: float, width: float, labels: Labels
    ) -> tuple[int, Box, Stroke | None] | None:
        """In a cloud of points only a line tells which is meant, so chosen labels all have one."""
        leaders = sum(label.leader is not None for label in self.placed)
        may_lead = labels.chosen or (labels.side == "any" and leaders < _MOST_LEADERS)
        clear, height, best = _CLEARANCE * self._font.height, self._height, None
        for length in (0,) * (not labels.chosen) + _LEADERS * may_lead:
            boxes = []
            for right, down in _SIDES[labels.side]:
                gap = (length * self._font.height or clear) * (0.7 if right and down else 1)
                left = x - width / 2 + right * (width / 2 + gap)
                boxes.append(Box(left, y - height / 2 + down * (height / 2 + gap), width, height))
            # The plot's edge may push a box back over its own point.
            margin = 1.5 * clear if length else clear / 2
            free = [box for box in self._free(boxes) if not box.holds(x, y, margin)]
            if not length and labels.side == "any":
                free = [box for box in free if self._is_clearly_of(box, x, y)]
            for cost, box in zip(self._hidden(free), free, strict=True):
                if best is None or cost < best[0]:
                    leader = _leader(x, y, box, clear / 2) if length else None
                    if leader is None or not _meets(_along(leader), self._taken).any():
                        best = int(cost), box, leader
            if best and not best[0]:
                break
        return best

    def _is_clearly_of(self, box: Box, x: float, y: float) -> bool:
        """A reader takes the mark that is nearest to a label, or to the middle of its text."""
        others = ((self._x != x) | (self._y != y)) & self._area.box.holds(self._x, self._y)
        middle = Box(box.left + box.width / 2, box.top + box.height / 2, 0, 0)
        return all(
            (
                _distance(part, self._x[others], self._y[others]) >= times * _distance(part, x, y)
            ).all()
            for part, times in ((box, _FROM_THE_EDGE), (middle, _FROM_THE_MIDDLE))
        )

    def _put(self, label: PlacedLabel) -> None:
        self.placed.append(label)
        self._taken = np.hstack([self._taken, _edges([label.box])])
        if label.leader:
            self._leaders = np.hstack([self._leaders, _along(label.leader)])

    def _line(self, guide: Guide) -> Box:
        x, y = self._area.place(guide.value, guide.value)
        left, top, width, height = self._area.box
        return Box(x, top, 0, height) if guide.axis == "x" else Box(left, y, width, 0)

    def _fitted(self, text: str, room: float) -> tuple[str, float]:
        """The text as it is written, and the width of its box."""
        text = elided(text, room - 2 * self._padding, self._font.width)
        return text, self._font.width(text) + 2 * self._padding

    def _free(self, boxes: list[Box], *, may_be_on_a_bar: bool = False) -> list[Box]:
        plot = self._area.box
        inside = [box.moved_into(plot) for box in boxes if box.height <= plot.height]
        edges = _edges(inside)
        blocked = _meets(edges, self._bars)
        if may_be_on_a_bar:
            own, bars = edges[:, :, None], self._bars[:, None]
            blocked &= ~((own[:2] >= bars[:2]) & (own[2:] <= bars[2:])).all(0)
        others = _meets(edges, self._taken).any(1) | _meets(edges, self._leaders).any(1)
        return [inside[place] for place in np.flatnonzero(~(blocked.any(1) | others))]

    def _hidden(self, boxes: list[Box]) -> Ints:
        """How many marks and guides a label would cover in each place."""
        guides: Ints = _meets(_edges(boxes), _edges(self._guides)).sum(1)
        if not boxes:
            return guides
        edges = _edges(boxes) + self._padding * np.array([[-1], [-1], [1], [1]])
        (left, top), (right, bottom) = edges[:2].min(1), edges[2:].max(1)
        near = Box(left, top, right - left, bottom - top).holds(self._x, self._y)
        x, y = self._x[near], self._y[near]
        marks: Ints = _meets(edges, np.array([x, y, x, y])).sum(1)
        return marks + guides


def _distance(box: Box, x: Floats | float, y: Floats | float) -> Floats:
    across = x - np.clip(x, box.left, box.left + box.width)
    distance: Floats = np.hypot(across, y - np.clip(y, box.top, box.top + box.height))
    return distance


def _edges(boxes: Sequence[Box]) -> Floats:
    """Left, top, right and bottom: (4, boxes)."""
    left, top, width, height = np.array(boxes, float).reshape(-1, 4).T
    return np.array([left, top, left + width, top + height])


def _edges_of_bars(bars: Bars, area: PlotArea) -> Floats:
    x0, x1, y0, y1 = np.broadcast_arrays(bars.x0, bars.x1, bars.y0, bars.y1)
    corners = np.array([area.place(x0, y0), area.place(x1, y1)])
    low, high = corners.min(0), corners.max(0)
    edges: Floats = np.vstack([low, high])[:, (high > low).all(0)]
    return edges


def _meets(these: Floats, those: Floats) -> Mask:
    """Of two sets of edges: (these, those)."""
    a, b = these[:, :, None], those[:, None]
    meets: Mask = (a[0] < b[2]) & (b[0] < a[2]) & (a[1] < b[3]) & (b[1] < a[3])
    return meets


def _leader(x: float, y: float, box: Box, clear: float) -> Stroke:
    """From just outside the mark to the nearest point of the box."""
    to_x = min(max(x, box.left), box.left + box.width)
    to_y = min(max(y, box.top), box.top + box.height)
    share = clear / math.hypot(to_x - x, to_y - y)
    return x + share * (to_x - x), y + share * (to_y - y), to_x, to_y


def _along(stroke: Stroke) -> Floats:
    """Points on it, as edges of no size."""
    x, y = np.linspace(stroke[:2], stroke[2:], 24).T
    return np.array([x, y, x, y])
