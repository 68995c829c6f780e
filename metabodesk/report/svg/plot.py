"""Draws a Chart as `charts.layout` lays it out, and notes where its named marks lie."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from metabodesk.charts.chart import Chart, Line, Noun, Points, Span
from metabodesk.charts.geometry import linked_marks
from metabodesk.charts.layout.facets import Plot
from metabodesk.charts.layout.labels import BACKING_OPACITY
from metabodesk.charts.layout.page import POINTS_PER_MM, Part, PlacedPart, lay_out
from metabodesk.charts.layout.text import Text
from metabodesk.report.document import Spots
from metabodesk.report.svg.marks import held, layer_svg, rectangle, rules, swatch, visible_points
from metabodesk.report.svg.text import FAMILY, FONTS, written

_MOST_NAMED_BOXES = 2000  # more are too thin to point at
Namer = Callable[[Noun, str], str]


class Drawing(NamedTuple):
    svg: str
    spots: tuple[Spots, ...]


def draw(chart: Chart, size: tuple[float, float], name: Namer) -> Drawing:
    """Without its caption. The size is in millimetres."""
    width, height = POINTS_PER_MM * size[0], POINTS_PER_MM * size[1]
    (part,) = lay_out([Part(replace(chart, caption=""))], width, height, FONTS).parts
    svg = (
        '<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" '
        f'viewBox="0 0 {width:.1f} {height:.1f}" font-family="{FAMILY}">'
        f"{''.join(_elements(part))}</svg>"
    )
    return Drawing(svg, tuple(found for plot in part.plots for found in _spots(plot, name)))


def _elements(part: PlacedPart) -> Iterator[str]:
    for plot in part.plots:
        for layer in sorted(plot.facet.back_to_front(), key=lambda a: not isinstance(a, Span)):
            yield layer_svg(layer, plot.area)
        yield rules(plot.frame())
    yield from (swatch(mark, box) for mark, box in part.keys.swatches)
    yield from map(written, part.texts)
    yield rules(label.leader for label in part.labels if label.leader)
    for label in part.labels:
        left, top, width, height = label.box
        if label.backed:
            yield rectangle(label.box, "paper", BACKING_OPACITY)
        text = Text(label.text, left + width / 2, top + height / 2, FONTS.small, "center")
        yield written(text, label.colour)


def _spots(plot: Plot, name: Namer) -> Iterator[Spots]:
    """A mark that stands for a whole set of samples or features has no name."""
    area = plot.area
    for marks in linked_marks(plot.facet):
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
