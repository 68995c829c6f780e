"""Lays charts out on a page, as the panels of one figure. Lengths are in points."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from metabodesk.charts.chart import Chart, Labels
from metabodesk.charts.layout.area import Box
from metabodesk.charts.layout.facets import Fonts, Plot, height_lacking, place_facets
from metabodesk.charts.layout.keys import Keys
from metabodesk.charts.layout.labels import PlacedLabel, place_labels
from metabodesk.charts.layout.text import Text, wrapped
from metabodesk.core.wording import count

POINTS_PER_MM = 72 / 25.4
TALLEST_MM = 1000
_MARGIN = 0.3  # in line heights, around each panel
_USUAL_SHAPE = 0.72  # a plot's height over its width
_TALLEST_PLOT, _LOWEST_FACET, _SMALLEST_PLOT = 26, 13, 2.5  # in line heights
_LONGEST_SLANTED = 5  # in line heights, in a grid of plots
_MOST_NUMBERED = 16


@dataclass(frozen=True, eq=False)
class Part:
    """A chart as a panel. Its caption is written below its title."""

    chart: Chart
    title: str = ""
    letter: str = ""
    legend: Literal["below", "right", "none"] = "below"
    span: int = 1  # columns
    numbered: tuple[str, ...] = ()  # the names that numbers along the x axes stand for


@dataclass(frozen=True, eq=False)
class PlacedPart:
    box: Box
    keys: Keys
    plots: list[Plot]
    texts: list[Text]  # around the plots
    labels: list[PlacedLabel]  # within them

    def shortcomings(self) -> Iterator[str]:
        """What the reader would miss for lack of room."""
        least = _SMALLEST_PLOT * self.keys.font.height
        if any(min(plot.area.box[2:]) < least for plot in self.plots):
            yield "Too little room for the plot. Enlarge the figure, or use a smaller font."
            return
        if rows := sum(plot.unnamed_rows for plot in self.plots):
            yield f"No room to name {count(rows, 'row')}. Make the figure taller, or show fewer."
        if cut := sum("…" in text.text for text in self.texts):
            yield f"Too long, so shortened: {count(cut, 'text')}. A wider panel may help."
        wanted = sum(
            int(plot.area.box.holds(*plot.area.place(layer.x, layer.y)).sum())
            for plot in self.plots
            for layer in plot.facet.layers
            if isinstance(layer, Labels) and layer.needed
        )
        if left_out := wanted - sum(label.needed for label in self.labels):
            yield f"No room for {count(left_out, 'label')}. Enlarge the figure."


@dataclass(frozen=True, eq=False)
class Page:
    width: float
    height: float
    parts: list[PlacedPart]

    def lacks_letters(self) -> bool:
        return any(
            part.keys.font.lacks(text)
            for part in self.parts
            for text, *_ in [*part.texts, *part.labels]
        )


def lay_out(
    parts: Sequence[Part], width: float, height: float | None, fonts: Fonts, columns: int = 1
) -> Page:
    """Row by row. Without a height, it takes what the panels need to name all their rows."""
    rows = [
        [(_with_numbers(part, room, fonts), left, room) for part, left, room in row]
        for row in _rows(parts, width, columns)
    ]
    heights = np.array([0.0 if height is None else height] * len(rows))
    if height is None or len(rows) > 1:
        heights = np.array([_wanted_height(row, fonts) for row in rows])
    height = height or min(float(heights.sum()), TALLEST_MM * POINTS_PER_MM)
    heights *= height / heights.sum()
    tops = np.cumsum(heights) - heights
    placed = (_place_row(row, tops[n], heights[n], fonts) for n, row in enumerate(rows))
    return Page(width, height, [_with_texts(*part, fonts) for row in placed for part in row])


_Row = list[tuple[Part, float, float]]  # with each one's left edge and width


def _rows(parts: Sequence[Part], width: float, columns: int) -> list[_Row]:
    columns = min(columns, sum(part.span for part in parts))
    rows: list[_Row] = []
    used = columns
    for part in parts:
        if used + (span := min(part.span, columns)) > columns:
            rows.append([])
            used = 0
        rows[-1].append((part, width * used / columns, width * span / columns))
        used += span
    return rows


def _with_numbers(part: Part, width: float, fonts: Fonts) -> Part:
    """Long slanted names under every plot of a grid would leave the plots no height. They become
    numbers, and the legend has each name once and whole."""
    chart = part.chart
    axes = {facet.x.ticks for facet in chart.facets if facet.x.ticks}
    if len(chart.facets) < 2 or chart.share_x or len(axes) != 1 or part.legend == "none":
        return part
    places, names = zip(*sorted(axes.pop()), strict=True)
    is_long = max(map(fonts.small.width, names)) > _LONGEST_SLANTED * fonts.small.height
    if not is_long or len(names) > _MOST_NUMBERED:
        return part
    row = replace(chart, facets=chart.facets[: chart.columns])
    if not any(plot.x.slanted for plot in place_facets(row, Box(0, 0, width, width), fonts)):
        return part
    ticks = tuple((at, str(number)) for number, at in enumerate(places, 1))
    facets = (replace(f, x=replace(f.x, ticks=ticks)) if f.x.ticks else f for f in chart.facets)
    return replace(part, chart=replace(chart, facets=tuple(facets)), numbered=names)


def _wanted_height(row: _Row, fonts: Fonts) -> float:
    line, bodies = fonts.small.height, []
    for part, _, width in row:
        facet_rows = -(-len(part.chart.facets) // max(part.chart.columns, 1))
        usual = min(_USUAL_SHAPE * width, _TALLEST_PLOT * line) if facet_rows else 3 * line
        below = -Keys(fonts.small, part.numbered).below(part.chart, Box(0, 0, width, 0)).height
        bodies.append(
            max(usual, facet_rows * _LOWEST_FACET * line) + below * (part.legend == "below")
        )
    usual = height = max(bodies) + _heading_height(row, fonts)
    for _ in range(3):  # slanted names take a share of what is added
        lacking = max(height_lacking(plots) for *_, plots in _place_row(row, 0, height, fonts))
        if not lacking:
            break
        height += lacking + 1
    # Where no page could hold all the names, a taller one would gain nothing.
    return height if height <= TALLEST_MM * POINTS_PER_MM else usual


def _place_row(
    row: _Row, top: float, height: float, fonts: Fonts
) -> Iterator[tuple[Part, Box, Keys, list[Plot]]]:
    """The plots of a row start at one height."""
    margin, above = _MARGIN * fonts.small.height, _heading_height(row, fonts)
    for part, left, width in row:
        box, keys = Box(left, top, width, height), Keys(fonts.small, part.numbered)
        body = Box(left + margin, top + above, width - 2 * margin, height - above - 2 * margin)
        if part.legend != "none":
            body = (keys.below if part.legend == "below" else keys.beside)(part.chart, body)
            body = keys.scales(part.chart, body)
        yield part, box, keys, place_facets(part.chart, body, fonts) if part.chart.facets else []


def _with_texts(part: Part, box: Box, keys: Keys, plots: list[Plot], fonts: Fonts) -> PlacedPart:
    texts, labels = [*_heading(part, box, fonts), *keys.texts], []
    for plot in plots:
        texts += plot.texts()
        labels += place_labels(plot.facet.layers, plot.area, fonts.small)
    return PlacedPart(box, keys, plots, texts, labels)


def _heading_height(row: _Row, fonts: Fonts) -> float:
    lines = (t for part, _, width in row for t in _heading(part, Box(0, 0, width, 0), fonts))
    return max((t.y + t.font.height / 2 for t in lines), default=_MARGIN * fonts.small.height)


def _heading(part: Part, box: Box, fonts: Fonts) -> list[Text]:
    margin, texts = _MARGIN * fonts.small.height, []
    x, y = box.left + margin, box.top + margin
    if part.letter:
        texts.append(Text(part.letter, x, y + fonts.letter.height / 2, fonts.letter))
        x += 0.9 * fonts.letter.height
        y += 0.75 * (fonts.letter.height - fonts.title.height)  # about on the letter's baseline
    room = box.left + box.width - 2 * margin - x
    for words, font, most in ((part.title, fonts.title, 3), (part.chart.caption, fonts.small, 8)):
        for line in wrapped(words, room, font.width, most):
            texts.append(Text(line, x, y + font.height / 2, font))
            y += font.height
    return texts
