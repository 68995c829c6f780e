"""The background under one compound's peak in each run.

A rising baseline or a long tail is followed. Beside another peak the background is hidden, so it
is taken as level, and the two are parted by a vertical line.
"""

import numpy as np

from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.raw.overlay import Overlay, clear_tops
from metabodesk.core.raw.shape import half_height

_IN_VIEW = 3  # widths beyond the bounds, in which a slope must show no other peak
_BESIDE = 2  # widths beyond the bounds, in which a level background must be touched
_NEIGHBOUR = 0.05  # of the peak's height: a lower top is a ripple of the background


def raised_background(overlay: Overlay, starts: Floats, ends: Floats) -> Floats:
    """Runs x grid: how far it lies above the quiet level. The bounds are in the grid's minutes."""
    view = _sloping_view(overlay, float(np.median(starts)), float(np.median(ends)))
    raised = np.zeros(overlay.signal.shape)
    for row, (trace, start, end) in enumerate(zip(overlay.traces, starts, ends, strict=True)):
        if len(trace.times) < 2:
            continue
        first, last = trace.times[[0, -1]] - overlay.shifts[row]
        if view and min(start - first, last - end) > overlay.width:  # the run shows both sides
            around = overlay.span(max(start - view, first), min(end + view, last))
            times, signal = overlay.grid[around], overlay.signal[row, around]
            hull = _hull(signal, overlay.baseline[row])
            # It touches the dips of the noise, and the background runs through the middle.
            lift = np.median((signal - hull)[(times < start) | (times > end)])
            raised[row] = np.interp(overlay.grid, times, hull + max(lift, 0))
        else:
            # What the run lacks on one side is looked at on the other.
            low, high = start - _BESIDE * overlay.width, end + _BESIDE * overlay.width
            low, high = low - max(high - last, 0), high + max(first - low, 0)
            signal = overlay.signal[row, overlay.span(max(low, first), min(high, last))]
            raised[row] = max(signal.min(), 0) if len(signal) else 0
    return raised


def _sloping_view(overlay: Overlay, start: float, end: float) -> float:
    """The minutes on either side that show a slope; 0 if they hold none, or another peak.

    It is judged in the runs' average, so that all of them get the same kind of baseline.
    """
    view = _IN_VIEW * overlay.width
    if not overlay.grid[0] < start < end < overlay.grid[-1]:
        return 0
    average, noise = overlay.average(overlay.span(start, end))
    around = overlay.span(start - view, end + view)
    times, net = overlay.grid[around], average[around] - _hull(average[around])
    apex = int(np.where((times >= start) & (times <= end), net, -np.inf).argmax())
    if net[apex] <= 0:
        return 0
    left, right = half_height(times, net, apex)
    view = max(view, _IN_VIEW * (right - left))
    outer, inner = np.interp([[start - view, end + view], [start, end]], overlay.grid, average)
    if (outer - inner).max() <= noise:  # what falls away from the peak may be its own tail
        return 0
    tops, rises = clear_tops(np.pad(average, 1), noise)  # one that the run's end cuts counts too
    apart = np.maximum(start - overlay.grid[tops - 1], overlay.grid[tops - 1] - end)
    return 0 if ((apart > 0) & (apart < view) & (rises > _NEIGHBOUR * net[apex])).any() else view


def _hull(signal: Floats, quiet: float = 0) -> Floats:
    """Through the points that a string drawn tight under the signal touches.

    Between them it is exponential, as a tail is. Both are above the `quiet` level.
    """
    from scipy.optimize import isotonic_regression

    signal = np.maximum(signal, 0)
    string = signal[0] + np.append(0, isotonic_regression(np.diff(signal)).x.cumsum())
    touched = np.flatnonzero(signal - string <= 1e-9 * signal.max())
    floor = max(quiet, 1e-9)
    logs = np.interp(np.arange(len(signal)), touched, np.log(signal[touched] + floor))
    hull: Floats = np.exp(logs) - floor
    return hull
