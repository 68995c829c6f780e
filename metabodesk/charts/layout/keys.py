"""The legend and the colour scales of a chart on a page."""

import math
from dataclasses import dataclass, field

from metabodesk.charts.chart import Axis, Chart, Image, Mark
from metabodesk.charts.layout.area import Box, PlotArea
from metabodesk.charts.layout.facets import BESIDE_TICK
from metabodesk.charts.layout.text import Font, Text, elided, wrapped
from metabodesk.charts.layout.ticks import y_ticks

_MOST_KEYS, _LAST_KEYS = 24, 4
_KEY, _AFTER_KEY, _BETWEEN, _SCALE_WIDTH, _SCALE_HEIGHT = 1.0, 0.3, 1.0, 0.7, 7  # in line heights
_SIDE_SHARE = 0.35  # of the width, at most, for a legend at the side


@dataclass(eq=False)
class Keys:
    """Each method takes its room from a rectangle, and returns what is left of that."""

    font: Font
    numbered: tuple[str, ...] = ()  # listed first, from 1
    texts: list[Text] = field(default_factory=list)
    swatches: list[tuple[Mark, Box]] = field(default_factory=list)

    def below(self, chart: Chart, box: Box) -> Box:
        line, rows, used = self.font.height, list[list[tuple[Mark | None, str]]](), 0.0
        for entry in self._entries(chart, _MOST_KEYS, box.width):
            if not rows or used + self._width(entry[1]) > box.width:
                rows.append([])
                used = 0
            rows[-1].append(entry)
            used += self._width(entry[1]) + _BETWEEN * line
        top = box.top + box.height - len(rows) * line
        for number, row in enumerate(rows):
            widths = [self._width(name) + _BETWEEN * line for _, name in row]
            x = box.left + (box.width - sum(widths) + _BETWEEN * line) / 2
            for (mark, name), width in zip(row, widths, strict=True):
                self._put(mark, name, x, top + number * line)
                x += width
        return box._replace(height=top - box.top)

    def beside(self, chart: Chart, box: Box) -> Box:
        line = self.font.height
        most = min(max(int(box.height / line), 1), _MOST_KEYS)
        room, entries = _SIDE_SHARE * box.width - self._width(""), list[tuple[Mark | None, str]]()
        listed = self._entries(chart, most, math.inf)
        for mark, name in listed:
            lines = wrapped(name, room, self.font.width, max(most // len(listed), 1))
            entries += [(None if number else mark, text) for number, text in enumerate(lines)]
        width = max((self._width(name) for _, name in entries), default=0)
        top = box.top + (box.height - len(entries) * line) / 2
        for number, (mark, name) in enumerate(entries):
            self._put(mark, name, box.left + box.width - width, top + number * line)
        return box._replace(width=box.width - width)

    def scales(self, chart: Chart, box: Box) -> Box:
        font, line = self.font, self.font.height
        for image in (mark for mark in chart.legend() if isinstance(mark, Image)):
            height, right = min(_SCALE_HEIGHT * line, 0.6 * box.height), box.left + box.width
            limits = image.low, max(image.high, image.low + 1e-9)
            ticks = y_ticks(Axis(limits=limits), height, font, box.width)
            start = right - 1.2 * line - max(map(font.width, ticks.texts), default=0)
            left, middle = start - (BESIDE_TICK / 2 + _SCALE_WIDTH) * line, box.top + box.height / 2
            bar = Box(left, middle - height / 2, _SCALE_WIDTH * line, height)
            self.swatches.append((image, bar))
            for at, text in zip(ticks.values, ticks.texts, strict=True):
                self.texts.append(
                    Text(text, start, PlotArea(bar, (0, 1), limits).place(0, at)[1], font)
                )
            name = elided(image.name, box.height, font.width)
            self.texts.append(Text(name, right - line / 2, middle, font, "center", 90))
            box = box._replace(width=left - box.left)
        return box

    def _entries(self, chart: Chart, most: int, room: float) -> list[tuple[Mark | None, str]]:
        marks = [mark for mark in chart.legend() if not isinstance(mark, Image)]
        entries: list[tuple[Mark | None, str]] = [(mark, mark.name) for mark in marks]
        if len(marks) > most:  # the last ones are QCs, exclusions and guides
            last = min(_LAST_KEYS, most // 2)
            entries = entries[: most - 1 - last] + entries[len(entries) - last :]
            entries.append((None, f"and {len(marks) - len(entries)} more"))
        entries[:0] = ((None, f"{n} = {name}") for n, name in enumerate(self.numbered, 1))
        room -= self._width("")
        return [(mark, elided(name, room, self.font.width)) for mark, name in entries]

    def _width(self, name: str) -> float:
        return (_KEY + _AFTER_KEY) * self.font.height + self.font.width(name)

    def _put(self, mark: Mark | None, name: str, left: float, top: float) -> None:
        line = self.font.height
        if mark:
            self.swatches.append((mark, Box(left, top + 0.2 * line, _KEY * line, 0.6 * line)))
        self.texts.append(Text(name, left + self._width(""), top + line / 2, self.font))
