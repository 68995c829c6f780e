"""Measurements of a peak in one chromatogram."""

import numpy as np

from metabodesk.core.numerics.arrays import Floats


def half_height(times: Floats, signal: Floats, apex: int) -> tuple[float, float]:
    """When the signal passes half the apex's height on each side, or else where it ends."""
    half = signal[apex] / 2
    below = (signal < half).nonzero()[0]
    place = below.searchsorted(apex)

    def crossing(low: int, high: int) -> float:
        share = (half - signal[low]) / (signal[high] - signal[low])
        return float(times[low] + share * (times[high] - times[low]))

    start = crossing(below[place - 1], below[place - 1] + 1) if place else float(times[0])
    end = crossing(below[place], below[place] - 1) if place < len(below) else float(times[-1])
    return start, end


def area_between(times: Floats, signal: Floats, start: float, end: float) -> float:
    """By trapezoids, in intensity x seconds. The bounds need not fall on scans."""
    start, end = max(start, times[0]), min(end, times[-1])
    inner = times[times.searchsorted(start) : times.searchsorted(end)]
    at = np.concatenate([[start], inner, [end]])
    heights = np.interp(at, times, signal)
    return float(30 * (heights[1:] + heights[:-1]) @ (at[1:] - at[:-1]))
