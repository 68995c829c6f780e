"""A plot's rectangle, and the mapping from data to it. As on a screen, y grows downwards."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

Stroke = tuple[float, float, float, float]  # from x and y, to x and y
_FAR = 1e6  # pixels; Qt's rasteriser gives up on coordinates much beyond this


class Box(NamedTuple):
    left: float
    top: float
    width: float
    height: float

    def holds(self, x: Any, y: Any, margin: float = 0) -> Any:
        """For one point or for arrays of them."""
        within_x = (x >= self.left - margin) & (x <= self.left + self.width + margin)
        return within_x & (y >= self.top - margin) & (y <= self.top + self.height + margin)

    def overlaps(self, other: Box) -> bool:
        return (
            -other.width < other.left - self.left < self.width
            and -other.height < other.top - self.top < self.height
        )

    def moved_into(self, outer: Box) -> Box:
        left = min(max(self.left, outer.left), outer.left + outer.width - self.width)
        top = min(max(self.top, outer.top), outer.top + outer.height - self.height)
        return self._replace(left=left, top=top)


class PlotArea(NamedTuple):
    box: Box
    x: tuple[float, float]  # the values at its left and right
    y: tuple[float, float]  # at its bottom and top

    def place(self, x: Any, y: Any) -> Any:
        left, top, width, height = self.box
        across = left + width * (x - self.x[0]) / (self.x[1] - self.x[0])
        down = top + height * (y - self.y[1]) / (self.y[0] - self.y[1])
        return np.clip(across, -_FAR, _FAR), np.clip(down, -_FAR, _FAR)

    def value_at(self, across: float, down: float) -> tuple[float, float]:
        left, top, width, height = self.box
        x = self.x[0] + (across - left) / width * (self.x[1] - self.x[0])
        return x, self.y[1] + (down - top) / height * (self.y[0] - self.y[1])
