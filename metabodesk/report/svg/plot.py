"""Lays out a Chart's facets with their axes, and notes where its named marks lie."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from metabodesk.charts.chart import Chart, Facet, Line, Noun, Points, Span
from metabodesk.charts.geometry import linked_marks
from metabodesk.charts.layout.area import Box, PlotArea
from metabodesk.charts.layout.axes import fitted_facets
from metabodesk.charts.layout.labels import BACKING_OPACITY, place_labels
from metabodesk.charts.layout.ticks import Ticks, x_ticks, y_ticks
from metabodesk.report.document import Spots
from metabodesk.report.svg.legend import ROW, legend_rows, legend_svg
from metabodesk.report.svg.marks import held, layer_svg, rectangle, visible_points
from metabodesk.report.svg.text import FAMILY, NORMAL, SMALL, font, paint, wrapped, written

POINTS_PER_MM = 72 / 25.4
_SMALL, _NORMAL, _BOLD = font(SMALL), font(NORMAL), font(NORMAL, bold=True)
_TICK, _GAP = 2.5, 2.0
_LONGEST_NAME, _NAME_SHARE = 130, 0.42  # beside an axis: in points, and as a share of the figure
_SLANT = math.sqrt(0.5)
_LAYOUTS = 3
_MOST_NAMED_BOXES = 2000  # more are too thin to point at
Namer = Callable[[Noun, str], str]


class Drawing(NamedTuple):
    svg: str
    size: tuple[float, float]  # millimetres
    spots: tuple[Spots, ...]


@dataclass(frozen=True, eq=False)
class _Frame:
    """A facet in its box, with the texts that fit around it."""

    facet: Facet
    area: PlotArea
    title: list[str]
    x_label: list[str]
    y_label: list[str]
    x: Ticks
    y: Ticks

    @classmethod
    def around(cls, facet: Facet, box: Box, width: float, height: float) -> "_Frame":
        longest_y, longest_x = (min(_NAME_SHARE * side, _LONGEST_NAME) for side in (width, height))
        longest_y = min(facet.y.name_room * longest_y, 0.6 * width)
        return cls(
            facet,
            PlotArea(box, facet.x.ends, facet.y.ends),
            wrapped(facet.title, box.width, _BOLD, 2),
            wrapped(facet.x.label, box.width + 2 * _SMALL.height, _NORMAL, 3),
            wrapped(facet.y.label, box.height + _SMALL.height, _NORMAL, 3),
            x_ticks(facet.x, box.width, _SMALL, longest_x),
            y_ticks(facet.y, box.height, _SMALL, longest_y),
        )

    @property
    def beside(self) -> float:
        """The room that the ticks take, to the left."""
        return _TICK + _GAP + max(map(_SMALL.width, self.y.texts), default=-_TICK)

    @property
    def below(self) -> float:
        slanted = _SLANT * max(map(_SMALL.width, self.x.texts), default=0) * self.x.slanted
        return _TICK + (slanted + _SMALL.height + _GAP / 2) * bool(self.x.texts)

    def margins(self) -> tuple[float, float, float, float]:
        """Left, top, right and bottom."""
        left = self.beside + _NORMAL.height * len(self.y_label) + _GAP * bool(self.y_label)
        box, places = self.area.box, self.area.place(np.array(self.x.values), 0)[0]
        widths = np.array([_SMALL.width(text) for text in self.x.texts])
        reach = _SLANT * (widths + _SMALL.height / 2) if self.x.slanted else widths / 2
        overhang = 0 if self.x.slanted else (places + reach).max(initial=0) - box.left - box.width
        return (
            max(left, (box.left - places + reach).max(initial=0)) + _GAP,
            _BOLD.height * len(self.title) + _SMALL.height / 2,
            max(overhang, 4 * _GAP) + _GAP,
            self.below + _NORMAL.height * len(self.x_label) + _GAP,
        )


def draw(chart: Chart, size: tuple[float, float], name: Namer) -> Drawing:
    """The size is in millimetres. A legend of over two rows adds to the height."""
    width, height = POINTS_PER_MM * size[0], POINTS_PER_MM * size[1]
    legend = legend_rows(chart, width)
    height += ROW * max(len(legend) - 2, 0)
    frames = _frames(chart, width, height - ROW * len(legend))
    parts = [
        '<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" '
        f'viewBox="0 0 {width:.1f} {height:.1f}" font-family="{FAMILY}">',
        *(part for frame in frames for part in (*_inside(frame), *_axes(frame))),
        *legend_svg(legend, width, height - ROW * len(legend)),
        "</svg>",
    ]
    spots = tuple(found for frame in frames for found in _spots(frame, name))
    return Drawing("".join(parts), (size[0], height / POINTS_PER_MM), spots)


def _frames(chart: Chart, width: float, height: float) -> list[_Frame]:
    """The texts decide the size of the boxes, and that size decides the texts."""
    facets = fitted_facets(chart)
    columns = max(min(chart.columns, len(facets)), 1)
    row, column = np.divmod(np.arange(len(facets)), columns)
    across = np.zeros((columns, 2))  # the margins before and after each column
    down = np.zeros((row[-1] + 1, 2))
    frames: list[_Frame] = []
    for _ in range(_LAYOUTS):
        for frame, r, c in zip(frames, row, column, strict=False):
            left, top, right, bottom = frame.margins()
            across[c], down[r] = np.maximum([across[c], down[r]], [(left, right), (top, bottom)])
        lefts, widths = _shared_out(width, across, [f.weight for f in facets[:columns]])
        tops, heights = _shared_out(height, down, [f.weight for f in facets[::columns]])
        frames = [
            _Frame.around(facet, Box(lefts[c], tops[r], widths[c], heights[r]), width, height)
            for facet, r, c in zip(facets, row, column, strict=True)
        ]
    return frames


def _shared_out(
    length: float, margins: np.ndarray, weights: list[float]
) -> tuple[list[float], list[float]]:
    sizes = max(length - margins.sum(), 0.1 * length) * np.array(weights) / sum(weights)
    ends = np.cumsum(sizes + margins.sum(1)) - margins[:, 1]
    return (ends - sizes).tolist(), sizes.tolist()


def _inside(frame: _Frame) -> Iterator[str]:
    for layer in sorted(frame.facet.back_to_front(), key=lambda a: not isinstance(a, Span)):
        yield layer_svg(layer, frame.area)
    for label in place_labels(frame.facet.layers, frame.area, _SMALL):
        left, top, width, height = label.box
        if label.backed:
            yield rectangle(label.box, "paper", BACKING_OPACITY)
        yield written(label.text, left + width / 2, top + height / 2, colour=label.colour)


def _axes(frame: _Frame) -> Iterator[str]:
    left, top, width, height = frame.area.box
    bottom, line = top + height, _NORMAL.height
    rules = [f"M{left:.1f} {bottom:.1f}h{width:.1f}"] * bool(frame.x.values or frame.x_label)
    rules += [f"M{left:.1f} {top:.1f}v{height:.1f}"] * bool(frame.y.values or frame.y_label)
    across, down = frame.area.place(np.array(frame.x.values), np.array(frame.y.values))
    for x, text in zip(across, frame.x.texts, strict=True):
        rules.append(f"M{x:.1f} {bottom:.1f}v{_TICK}")
        if frame.x.slanted:
            yield written(text, x, bottom + _TICK + 1.5 * _GAP, "end", turn=-45)
        else:
            yield written(text, x, bottom + _TICK + (_GAP + _SMALL.height) / 2)
    for y, text in zip(down, frame.y.texts, strict=True):
        rules.append(f"M{left:.1f} {y:.1f}h{-_TICK}")
        yield written(text, left - _TICK - _GAP, y, "end")
    if path := "".join(rules):
        yield f'<path fill="none" stroke="{paint("muted")}" stroke-width="0.6" d="{path}"/>'
    for number, text in enumerate(frame.x_label):
        y = bottom + frame.below + line * (number + 0.5)
        yield written(text, left + width / 2, y, size=NORMAL)
    for number, text in enumerate(reversed(frame.y_label)):
        x = left - frame.beside - _GAP - line * (number + 0.5)
        yield written(text, x, top + height / 2, size=NORMAL, turn=-90)
    for number, text in enumerate(reversed(frame.title)):
        y = top - _GAP - line * (number + 0.5)
        yield written(text, left, y, "start", size=NORMAL, bold=True)


def _spots(frame: _Frame, name: Namer) -> Iterator[Spots]:
    """A mark that stands for a whole set of samples or features has no name."""
    area = frame.area
    for marks in linked_marks(frame.facet):
        if isinstance(marks.layer, Line) or not len(marks.ids) or isinstance(marks.ids[0], tuple):
            continue
        if isinstance(marks.layer, Points):
            places = np.array(area.place(marks.x0, marks.y0))
            shown = visible_points(places[0], places[1], area.box)
        elif len(marks.ids) <= _MOST_NAMED_BOXES:
            x0, x1, y0, y1 = np.broadcast_arrays(marks.x0, marks.x1, marks.y0, marks.y1)
            places = np.sort([held(area, x0, y0), held(area, x1, y1)], axis=0).reshape(4, -1)
            shown = np.flatnonzero(np.isfinite(places).all(0))
        else:
            continue
        names = [name(marks.of, each) for each in marks.ids[shown].tolist()]
        yield Spots(names, places[:, shown].round(1).tolist())
