"""Thousands of small plots, each made only when it becomes visible."""

from collections.abc import Callable
from dataclasses import dataclass

from metabodesk.charts.chart import Chart, Choice, Facet


@dataclass(frozen=True, eq=False)
class Gallery:
    """One tile for each feature. A tile holds only Points and Spans, and its axes have limits."""

    features: tuple[str, ...]
    tile: Callable[[int], Facet]
    caption: str = ""
    choices: tuple[Choice, ...] = ()

    def page(self, first: int = 0, tiles: int = 12, columns: int = 3) -> Chart:
        """Some of the tiles as an ordinary chart, to export."""
        shown = range(first, min(first + tiles, len(self.features)))
        return Chart(tuple(map(self.tile, shown)), self.caption, min(columns, len(shown)))
