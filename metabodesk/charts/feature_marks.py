"""Marks for one feature's values: boxes, violins, and lines that follow each subject."""

from dataclasses import replace

import numpy as np

from metabodesk.charts.chart import Area, Layer, Line
from metabodesk.charts.marks import boxes
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints


def box_parts(
    place: float, values: Floats, colour: str, width: float = 0.6
) -> tuple[list[Layer], list[Layer]]:
    """The box, to go beneath the points, and its outline and median, which they would hide."""
    bar, whiskers, median = boxes(np.array([float(place)]), values[None], colour, width)
    x, y = np.r_[bar.x0, bar.x1], np.r_[bar.y0, bar.y1]
    outline = Line(x[[0, 1, 1, 0, 0]], y[[0, 0, 1, 1, 0]], "ink", 1, opacity=0.55)
    return [bar, whiskers], [outline, replace(median, colour="ink", width=1.5)]


def violin(values: Floats) -> tuple[Floats, Floats]:
    """Heights and half-widths of a Gaussian density over the values' range, after Silverman."""
    spread = float(values.std(ddof=1))
    bandwidth = 0.9 * min(spread, float(nanstats.robust_sd(values)) or spread) * len(values) ** -0.2
    y = np.linspace(values.min(), values.max(), 80)
    density = np.exp(-0.5 * ((y[:, None] - values) / bandwidth) ** 2).sum(1)
    return y, 0.42 * density / density.max()


def violin_parts(
    place: float, values: Floats, colour: str, heights: Floats
) -> tuple[list[Layer], list[Layer], Floats]:
    """As `box_parts`, and how widely points at these heights may be spread within the violin.
    Too few values for a density get a box."""
    if len(set(values := values[~np.isnan(values)])) < 4:
        return *box_parts(place, values, colour), np.ones(len(heights))
    y, half = violin(values)
    outline = Area(place + np.r_[half, -half[::-1]], np.r_[y, y[::-1]], colour, 0.25)
    return [outline], box_parts(place, values, colour, 0.2)[1], 4 * np.interp(heights, y, half)


def joined(x: Floats, y: Floats, subjects: Ints) -> tuple[Floats, Floats]:
    """The x and y of a Line that joins each subject's points from left to right."""
    known = np.flatnonzero(~np.isnan(x + y))
    order = known[np.lexsort((x[known], subjects[known]))]
    breaks = np.flatnonzero(np.diff(subjects[order])) + 1
    return np.insert(x[order], breaks, np.nan), np.insert(y[order], breaks, np.nan)


def subject_means(x: Floats, y: Floats, subjects: Ints) -> tuple[Floats, Floats, Ints]:
    """One point for each subject and x, however often it was measured there."""
    known = ~np.isnan(x + y)
    places, owner = np.unique(np.array([x[known], subjects[known]]), axis=1, return_inverse=True)
    return places[0], np.bincount(owner, y[known]) / np.bincount(owner), places[1].astype(int)
