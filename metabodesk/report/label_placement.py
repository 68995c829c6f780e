"""Text that must find room once a plot has its final size: labels and named ticks."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.text import Annotation
from matplotlib.transforms import Bbox

from metabodesk.charts.chart import Guide, Labels, Layer, Span
from metabodesk.charts.palette import resolve
from metabodesk.report.document import shortened
from metabodesk.report.layers import SMALL

_LETTER_WIDTH = 0.56 * SMALL  # points, on average
_LONGEST_NAME = 34
_CORNERS = ((1, 1), (-1, 1), (1, -1), (-1, -1))
_BACKING = {"facecolor": "white", "alpha": 0.6, "linewidth": 0, "pad": 0.3}
_MOST_MISSES = 40  # by then the plot is full, and each try takes milliseconds
Ticks = Sequence[tuple[float, str]]


def place_texts(axes: Axes, layers: Sequence[Layer]) -> None:
    """Guides and bands are named first; a label that finds no free corner is left out."""
    page = _Page(axes)
    for layer in layers:
        if isinstance(layer, Guide) and layer.label and np.isfinite(layer.value):
            across = layer.axis == "y"
            anchor = (1, layer.value) if across else (layer.value, 1)
            system = axes.get_yaxis_transform() if across else axes.get_xaxis_transform()
            page.put(layer.label, anchor, layer.colour, _CORNERS, system)
    for layer in layers:
        if isinstance(layer, Span) and layer.label:
            anchor = ((layer.start + layer.end) / 2, 1)
            page.put(layer.label, anchor, "muted", [(0, -1)], axes.get_xaxis_transform())
        elif isinstance(layer, Labels):
            for x, y, text in zip(layer.x, layer.y, layer.texts, strict=True):
                if np.isfinite([x, y]).all() and page.misses < _MOST_MISSES:
                    sides = [(0, 0)] if layer.centred else _CORNERS
                    page.put(shortened(str(text), 30), (x, y), layer.colour, sides, "data")


class _Page:
    def __init__(self, axes: Axes) -> None:
        self._axes = axes
        self._taken: list[Bbox] = []
        self.misses = 0

    def put(
        self,
        text: str,
        anchor: tuple[float, float],
        colour: str,
        sides: Iterable[tuple[int, int]],
        system: Any,
    ) -> None:
        label = self._axes.annotate(
            text, anchor, (0, 0), system, "offset points", size=SMALL, color=resolve(colour)
        )
        label.set(zorder=100, in_layout=False)
        frame = self._axes.bbox.padded(3)
        for right, up in sides:
            box = _moved(label, right, up)
            inside = frame.contains(*box.min) and frame.contains(*box.max)
            if (inside or right == up == 0) and not box.count_overlaps(self._taken):
                self._taken.append(box)
                if right or up:
                    label.set_bbox(_BACKING)
                return
        label.remove()
        self.misses += 1


def _moved(label: Annotation, right: int, up: int) -> Bbox:
    label.xyann = (2.5 * right, 1.5 * up)
    label.set(ha=("center", "left", "right")[right], va=("center", "bottom", "top")[up])
    return label.get_window_extent()


def ticks_width(ticks: Ticks) -> float:
    """Roughly what the names beside an upright axis take, in points."""
    return _LETTER_WIDTH * min(max((len(text) for _, text in ticks), default=0), _LONGEST_NAME)


def fitting_ticks(ticks: Ticks, scale: float, across: bool) -> tuple[Ticks, float]:
    """The named ticks that fit at `scale` points a unit, and the angle at which to write them."""
    named = [(at, shortened(text, 24 if across else _LONGEST_NAME)) for at, text in sorted(ticks)]
    if len(named) < 2:
        return named, 0
    places = scale * np.array([at for at, _ in named], float)
    widths = np.array([max(map(len, text.split("\n"))) + 1 for _, text in named]) * _LETTER_WIDTH
    if across and (np.diff(places) >= (widths[1:] + widths[:-1]) / 2).all():
        return named, 0
    short = across and widths.max() <= 5 * _LETTER_WIDTH
    pitch = widths.max() if short else SMALL * (1.5 if across else 1.1)
    kept = [0]
    for index, place in enumerate(places):
        if place - places[kept[-1]] >= pitch:
            kept.append(index)
    return [named[index] for index in kept], 45 if across and not short else 0
