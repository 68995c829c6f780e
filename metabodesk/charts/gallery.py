"""Thousands of small plots, each made only when it becomes visible."""

from collections.abc import Callable
from dataclasses import dataclass

from metabodesk.charts.chart import Chart, Choice, Facet, Noun


@dataclass(frozen=True, eq=False)
class Gallery:
    """One tile for each feature or sample. A tile has no Guides, and its axes have limits."""

    ids: tuple[str, ...]
    tile: Callable[[int], Facet]
    caption: str = ""
    choices: tuple[Choice, ...] = ()
    of: Noun = "feature"

    def page(self, first: int = 0, tiles: int = 12, columns: int = 3) -> Chart:
        """Some of the tiles as an ordinary chart, to export."""
        shown = range(first, min(first + tiles, len(self.ids)))
        return Chart(tuple(map(self.tile, shown)), self.caption, min(columns, len(shown)))
