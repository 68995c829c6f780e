"""Lays a chart's facets out on a page, each with its title, ticks and axis labels."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from metabodesk.charts.chart import Axis, Chart, Facet
from metabodesk.charts.layout.area import Box, PlotArea, Stroke
from metabodesk.charts.layout.axes import fitted_facets
from metabodesk.charts.layout.text import Font, Text, wrapped
from metabodesk.charts.layout.ticks import ROWS_APART, Ticks, length_for_all, x_ticks, y_ticks
from metabodesk.core.numerics.arrays import Floats

SMALLEST_FONT = 5.0  # points: the least that journals accept
TICK, BESIDE_TICK = 0.28, 0.5  # in line heights: a tick's length, and the distance to its text
_EDGE = 0.5  # in line heights, around a plot
_NAME_SHARE = 0.45  # of a facet's width or height, for the names along an axis
_LONGEST_NAME = 17  # in line heights
_MOST_LAYOUTS = 6
_SLANT = 0.71


class Fonts(NamedTuple):
    small: Font  # ticks, legends and labels in the plot
    axis: Font
    title: Font
    letter: Font


@dataclass(frozen=True, eq=False)
class Plot:
    """A facet in its place."""

    facet: Facet
    area: PlotArea
    x: Ticks
    y: Ticks
    y_font: Font
    fonts: Fonts
    title: list[str]
    x_label: list[str]
    y_label: list[str]

    @property
    def unnamed_rows(self) -> int:
        low, high = sorted(self.area.y)
        rows = sum(low <= at <= high for at, _ in self.facet.y.ticks or ())
        return max(rows - len(self.y.values), 0)

    def margins(self) -> tuple[float, float, float, float]:
        """What its texts need at its left, top, right and bottom."""
        box, small = self.area.box, self.fonts.small
        edge, line = _EDGE * small.height, self.fonts.axis.height
        places = self.area.place(np.array(self.x.values), 0)[0] - box.left
        widths = np.array([max(map(small.width, text.split("\n"))) for text in self.x.texts])
        before, after = (_SLANT * widths + edge, 0) if self.x.slanted else (widths / 2, widths / 2)
        return (
            max(self._beside + len(self.y_label) * line, (before - places).max(initial=0)) + edge,
            len(self.title) * self.fonts.title.height + edge,
            (places + after - box.width).max(initial=0) + edge,
            self._below + len(self.x_label) * line + edge,
        )

    def texts(self) -> Iterator[Text]:
        (left, top, width, height), fonts = self.area.box, self.fonts
        gap, bottom, line = BESIDE_TICK * fonts.small.height, top + height, fonts.axis.height
        for above, text in enumerate(reversed(self.title)):
            yield Text(text, left, top - gap / 2 - (above + 0.5) * fonts.title.height, fonts.title)
        for at, text in zip(self.x.values, self.x.texts, strict=True):
            x = self.area.place(at, 0)[0]
            if self.x.slanted:
                yield Text(text, x, bottom + 1.5 * gap, fonts.small, "right", 45)
                continue
            for row, words in enumerate(text.split("\n")):
                y = bottom + gap + (0.4 + row) * fonts.small.height
                yield Text(words, x, y, fonts.small, "center")
        for at, text in zip(self.y.values, self.y.texts, strict=True):
            lines, y = text.split("\n"), self.area.place(0, at)[1]
            for row, words in enumerate(lines):
                down = (row - (len(lines) - 1) / 2) * ROWS_APART * self.y_font.height
                yield Text(words, left - gap, y + down, self.y_font, "right")
        for row, text in enumerate(self.x_label):
            y = bottom + self._below + (row + 0.5) * line
            yield Text(text, left + width / 2, y, fonts.axis, "center")
        for row, text in enumerate(reversed(self.y_label)):
            x = left - self._beside - (row + 0.5) * line
            yield Text(text, x, top + height / 2, fonts.axis, "center", 90)

    def frame(self) -> Iterator[Stroke]:
        """The axes and their ticks. A bare axis has no line."""
        left, top, width, height = self.area.box
        bottom, tick = top + height, TICK * self.fonts.small.height
        if self.x.values or self.x_label:
            yield left, bottom, left + width, bottom
        if self.y.values or self.y_label:
            yield left, top, left, bottom
        for x in self.area.place(np.array(self.x.values), 0)[0]:
            yield x, bottom, x, bottom + tick
        for y in self.area.place(0, np.array(self.y.values))[1]:
            yield left - tick, y, left, y

    @property
    def _beside(self) -> float:
        gap = BESIDE_TICK * self.fonts.small.height
        lines = (line for text in self.y.texts for line in text.split("\n"))
        return max((self.y_font.width(line) + 1.4 * gap for line in lines), default=gap / 2)

    @property
    def _below(self) -> float:
        small = self.fonts.small
        gap = BESIDE_TICK * small.height
        if self.x.slanted:
            return _SLANT * max(map(small.width, self.x.texts)) + gap + small.height
        lines = (1 + text.count("\n") for text in self.x.texts)
        return max((gap + number * small.height for number in lines), default=gap / 2)


def place_facets(chart: Chart, box: Box, fonts: Fonts) -> list[Plot]:
    """The texts decide the size of the plots, and their size decides the texts. Margins only
    grow from one round to the next, so that this comes to an end."""
    facets = fitted_facets(chart)
    columns = max(min(chart.columns, len(facets)), 1)
    across = np.array([facet.weight for facet in facets[:columns]], float)
    down = np.array([facet.weight for facet in facets[::columns]], float)
    sides, ends = np.zeros((columns, 2)), np.zeros((len(down), 2))
    room = box.width / columns, box.height / max(len(down), 1)
    for _ in range(_MOST_LAYOUTS):
        lefts, widths = _shared_out(box.left, box.width, across, sides)
        tops, heights = _shared_out(box.top, box.height, down, ends)
        before, plots = sides.sum() + ends.sum(), []
        for index, facet in enumerate(facets):
            row, column = divmod(index, columns)
            place = Box(lefts[column], tops[row], widths[column], heights[row])
            plots.append(plot := _plot(facet, place, room, fonts))
            left, top, right, bottom = plot.margins()
            sides[column] = np.maximum(sides[column], (left, right))
            ends[row] = np.maximum(ends[row], (top, bottom))
        if sides.sum() + ends.sum() - before < 0.1:
            break
    return plots


def height_lacking(plots: list[Plot]) -> float:
    """How much taller they would have to be together for every row to be named at full size."""
    rows = {plot.area.box.top: plot.area.box.height for plot in plots}
    shares = (length_for_all(p.facet.y, p.fonts.small) / p.area.box.height for p in plots)
    return sum(rows.values()) * max(max(shares, default=0) - 1, 0)


def _shared_out(
    start: float, length: float, weights: Floats, margins: Floats
) -> tuple[Floats, Floats]:
    sizes = max(length - margins.sum(), len(weights)) * weights / weights.sum()
    return start + np.cumsum(sizes + margins.sum(1)) - sizes - margins[:, 1], sizes


def _plot(facet: Facet, box: Box, room: tuple[float, float], fonts: Fonts) -> Plot:
    y_font = _font_for_all(facet.y, box.height, fonts.small)
    usual = min(_NAME_SHARE * room[0], _LONGEST_NAME * fonts.small.height)
    longest = min(facet.y.name_room * usual, 0.6 * room[0])
    spare = 2 * _EDGE * fonts.small.height
    return Plot(
        facet,
        PlotArea(box, facet.x.ends, facet.y.ends),
        _columns(facet.x, box.width, fonts.small, _NAME_SHARE * room[1]),
        _rows(facet.y, box.height, y_font, longest),
        y_font,
        fonts,
        wrapped(facet.title, box.width + spare / 2, fonts.title.width, 4),
        wrapped(facet.x.label, box.width + spare, fonts.axis.width, 3),
        wrapped(facet.y.label, box.height + spare, fonts.axis.width, 3),
    )


def _columns(axis: Axis, length: float, font: Font, longest: float) -> Ticks:
    """Names are slanted only if a few lines each do not hold them."""
    ticks = x_ticks(axis, length, font, longest)
    if not ticks.slanted:
        return ticks
    low, high = sorted(axis.ends)
    named = sorted(tick for tick in axis.ticks or () if low <= tick[0] <= high)
    values = [at for at, _ in named]
    room = length * np.diff(values).min(initial=high - low) / (high - low) - _EDGE * font.height
    names = ["\n".join(wrapped(text, room, font.width, 3)) for _, text in named]
    is_whole = all(a.split() == b.split() for a, (_, b) in zip(names, named, strict=True))
    return Ticks(values, names) if is_whole else ticks


def _rows(axis: Axis, length: float, font: Font, longest: float) -> Ticks:
    """A long name takes two lines where the rows are far enough apart."""
    ticks = y_ticks(axis, length, font, math.inf)
    if axis.ticks is None:
        return ticks
    most = 2 if length >= 2.05 * length_for_all(axis, font) else 1
    names = ["\n".join(wrapped(text, longest, font.width, most)) for text in ticks.texts]
    return ticks._replace(texts=names)


def _font_for_all(axis: Axis, length: float, font: Font) -> Font:
    """A smaller one, if every row can be named in that."""
    share = length / max(length_for_all(axis, font), length)
    if share == 1 or share * font.size < SMALLEST_FONT:
        return font
    height, size = share * font.height, share * font.size
    return replace(font, width=lambda text: share * font.width(text), height=height, size=size)
