"""The keys and colour scales below a plot, in as many centred rows as they need."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from metabodesk.charts.chart import Chart, Image, Line, Mark, Points
from metabodesk.charts.layout.area import Box
from metabodesk.charts.layout.text import elided
from metabodesk.report.document import cell_text
from metabodesk.report.svg.marks import boxes_svg, line_svg, points_svg, shares_svg
from metabodesk.report.svg.text import SMALL, font, written

ROW = 10.0  # points
_KEY, _SCALE, _GAP = 9.0, 50.0, 3.0
_MOST_KEYS, _LONGEST_NAME = 24, 130
_FONT = font(SMALL)


class Entry(NamedTuple):
    svg: str  # starting at x = 0, and centred on y = 0
    width: float


def legend_rows(chart: Chart, width: float) -> list[list[Entry]]:
    entries = [_entry(layer) for layer in chart.legend()]
    if (extra := len(entries) - _MOST_KEYS) > 0:  # the last ones are QCs, exclusions and guides
        entries = [*entries[: _MOST_KEYS - 5], _words(f"and {extra + 1} more", 0), *entries[-4:]]
    rows: list[list[Entry]] = []
    for entry in entries:
        if not rows or _length([*rows[-1], entry]) > width:
            rows.append([])
        rows[-1].append(entry)
    return rows


def legend_svg(rows: list[list[Entry]], width: float, top: float) -> Iterator[str]:
    for number, row in enumerate(rows):
        x, y = (width - _length(row)) / 2, top + ROW * (number + 0.5)
        for entry in row:
            yield f'<g transform="translate({x:.1f} {y:.1f})">{entry.svg}</g>'
            x += entry.width + 3 * _GAP


def _length(row: list[Entry]) -> float:
    return sum(entry.width for entry in row) + 3 * _GAP * (len(row) - 1)


def _words(text: str, start: float) -> Entry:
    return Entry(written(text, start, 0, "start"), start + _FONT.width(text))


def _entry(layer: Mark) -> Entry:
    name = elided(layer.name, _LONGEST_NAME, _FONT.width)
    left, right, zero = np.array([[0], [_KEY], [0]])
    if isinstance(layer, Image):
        low = _words(f"{name}: {cell_text(layer.low)}", 0)
        box = Box(low.width + _GAP, -3, _SCALE, 6)
        scale = shares_svg(np.linspace(0, 1, 64)[None], layer.colours, box)
        high = _words(cell_text(layer.high), box.left + _SCALE + _GAP)
        return Entry(low.svg + scale + high.svg, high.width)
    if isinstance(layer, Points):
        key = points_svg(layer, right - 3, zero, 7)
    elif isinstance(layer, Line):
        key = line_svg(layer, left, zero, right, zero)
    else:
        key = boxes_svg(layer, left, zero - 2.5, right, zero + 2.5)
    words = _words(name, _KEY + _GAP)
    return Entry(key + words.svg, words.width)
