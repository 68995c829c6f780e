"""Finds room within a plot for the labels of its guides, spans and points."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from metabodesk.charts.chart import Guide, Labels, Layer, Points, Span
from metabodesk.charts.layout.area import Box, PlotArea
from metabodesk.charts.layout.text import Font, elided

BACKING_OPACITY = 0.6
_MOST_HIDDEN = 3  # marks that a point's label may cover
_LONGEST, _PADDING, _CLEARANCE = 13, 0.15, 0.45  # in line heights
_SIDES = {  # as (right, down), the preferred first
    "centre": [(0, 0)],
    "beside": [(1, 0), (-1, 0)],
    "any": [(1, 0), (-1, 0), (0, -1), (0, 1), (1, -1), (-1, -1), (1, 1), (-1, 1)],
}


class PlacedLabel(NamedTuple):
    text: str
    box: Box  # the text is centred in it
    colour: str
    backed: bool  # by the paper's colour, which fades what lies beneath


def place_labels(layers: Sequence[Layer], area: PlotArea, font: Font) -> list[PlacedLabel]:
    """Guides have the first pick, then spans, then points. A label without room is left out."""
    if not any(isinstance(a, Labels) or (isinstance(a, Guide | Span) and a.label) for a in layers):
        return []
    placer = _Placer(layers, area, font)
    for guide in (layer for layer in layers if isinstance(layer, Guide) and layer.label):
        placer.label_guide(guide)
    for span in (layer for layer in layers if isinstance(layer, Span) and layer.label):
        placer.label_span(span)
    for labels in (layer for layer in layers if isinstance(layer, Labels)):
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

    def label_guide(self, guide: Guide) -> None:
        """At the top or the right end of its line, on either side."""
        line, (text, width) = self._line(guide), self._fitted(guide.label, self._area.box.width)
        x, y, gap, height = line.left + line.width, line.top, 1.5 * self._padding, self._height
        if guide.axis == "x":
            corners = [
                (at, y + row * height) for row in (0, 1) for at in (x + gap, x - gap - width)
            ]
        else:
            corners = [(x - width, y - gap - height), (x - width, y + gap)]
        free = self._free([Box(*corner, width, height) for corner in corners])
        if free and self._area.box.holds(line.left, line.top):
            self.placed.append(PlacedLabel(text, min(free, key=self._hidden), guide.colour, True))

    def label_span(self, span: Span) -> None:
        """In the bottom left corner of its visible part, if it fits there whole."""
        left, top, width, height = self._area.box
        ends = self._area.place(np.array([span.start, span.end]), 0)[0].clip(left, left + width)
        text, needed = self._fitted(span.label, np.inf)
        if needed + 2 * self._padding <= np.ptp(ends):
            corner = ends.min() + self._padding, top + height - self._height - self._padding
            for box in self._free([Box(*corner, needed, self._height)]):
                self.placed.append(PlacedLabel(text, box, "muted", False))

    def label_points(self, labels: Labels) -> None:
        """Each on the side of its point where it hides the fewest marks."""
        clear, height, first = _CLEARANCE * self._font.height, self._height, len(self.placed)
        longest = min(_LONGEST * self._font.height, self._area.box.width)
        off_centre = labels.side != "centre"
        for x, y, whole in zip(*self._area.place(labels.x, labels.y), labels.texts, strict=True):
            if not self._area.box.holds(x, y):
                continue
            text, width = self._fitted(whole, longest)
            boxes = []
            for right, down in _SIDES[labels.side]:
                gap = 0.7 * clear if right and down else clear
                left = x - width / 2 + right * (width / 2 + gap)
                boxes.append(Box(left, y - height / 2 + down * (height / 2 + gap), width, height))
            # The plot's edge may push a box back over its own point.
            free = [b for b in self._free(boxes) if not (off_centre and b.holds(x, y, clear / 2))]
            if not free:
                continue
            box = min(free, key=self._hidden)
            if not off_centre or len(self.placed) == first or self._hidden(box) <= _MOST_HIDDEN:
                self.placed.append(PlacedLabel(text, box, labels.colour, off_centre))

    def _line(self, guide: Guide) -> Box:
        x, y = self._area.place(guide.value, guide.value)
        left, top, width, height = self._area.box
        return Box(x, top, 0, height) if guide.axis == "x" else Box(left, y, width, 0)

    def _fitted(self, text: str, room: float) -> tuple[str, float]:
        """The text as it is written, and the width of its box."""
        text = elided(text, room - 2 * self._padding, self._font.width)
        return text, self._font.width(text) + 2 * self._padding

    def _free(self, boxes: list[Box]) -> list[Box]:
        inside = (box.moved_into(self._area.box) for box in boxes)
        return [box for box in inside if not any(box.overlaps(p.box) for p in self.placed)]

    def _hidden(self, box: Box) -> int:
        """How many marks and guides a label there would cover."""
        marks = np.count_nonzero(box.holds(self._x, self._y, self._padding))
        return int(marks + sum(map(box.overlaps, self._guides)))
