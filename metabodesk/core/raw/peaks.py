"""Finds one compound's peak in the chromatograms of all runs, and integrates it.

The runs' chromatograms are laid on one time axis and averaged. The peak and its bounds are chosen
in that average, so that every run gives the same part of the same peak, also where it is faint.
"""

from dataclasses import dataclass

import numpy as np

from metabodesk.core.numerics.arrays import Floats, Mask
from metabodesk.core.raw.baseline import raised_background
from metabodesk.core.raw.overlay import SIGNAL_TO_NOISE, VALLEY, Overlay, clear_tops, vertex
from metabodesk.core.raw.shape import area_between, half_height
from metabodesk.core.raw.traces import Trace

_FOOT = 0.005  # of the height: a flank this low, or this flat, has ended
_STEEP = 0.1  # of the height, in one width: a run's peak that falls so fast has not ended
_SPIKE = 0.1  # of the height: scans beside the top that are lower make it a spike
_WIDEST = 4  # widths at half height, from the apex to a bound
_CUT = 1 / 3  # of the height: with so much left at a bound, the area is a rough one
_FEET = 1.5  # widths from its apex, at which a peak has ended


@dataclass(frozen=True, eq=False)
class Peaks:
    """One compound's peak; each field has a value for each run. Times are the run's own minutes.

    start, end: The bounds. They are also given where no peak was found.
    area: Above the baseline, in intensity x seconds; NaN where the run did not measure there.
    baselines, height: The background under the peak, which may slope; the apex above it.
    rt, width: The time of the apex, and the width at half height. NaN unless found.
    mz, mass_error: As measured over the peak, and less the ion's in ppm. NaN unless found.
    found: Whether the bounds hold a peak that stands out of the noise. In a gap, it was missed.
    is_cut: Whether a found peak is still high at a bound, for a neighbour or the run's end.
    off_centre: By how many daltons the mass window was moved, in all runs, to hold the peak.
    """

    start: Floats
    end: Floats
    area: Floats
    baselines: tuple[Trace, ...]
    height: Floats
    rt: Floats
    width: Floats
    mz: Floats
    mass_error: Floats
    found: Mask
    is_cut: Mask
    off_centre: float = 0

    @property
    def tops(self) -> Floats:
        """The heights with the background, as a chromatogram shows them."""
        middles = np.where(self.found, self.rt, (self.start + self.end) / 2)
        under = zip(middles, self.baselines, strict=True)
        ground: Floats = np.array([np.interp(at, b.times, b.intensity) for at, b in under])
        return self.height + ground


def find_peaks(overlay: Overlay, mz: float, rt: float, window: float, doubt: Floats) -> Peaks:
    """The peak nearest `rt`, within `window` minutes of it.

    doubt: For each run, by how many minutes its known shift may be wrong for one compound.
    """
    _match(overlay, rt - window, rt + window, np.minimum(doubt, window))
    apex = _choose(overlay, rt, window)
    if apex is None:
        middle, half = rt + overlay.shifts, _FEET * overlay.width
        return measure(overlay, mz, middle - half, middle + half)
    top = overlay.span(*(overlay.grid[apex] + overlay.width * np.array([-0.5, 0.5])))
    bounds = _bounds(overlay, *overlay.average(top), apex)
    starts, ends = (_downhill(overlay, apex, bound) + overlay.shifts for bound in bounds)
    return measure(overlay, mz, starts, ends)


def integrate(
    overlay: Overlay, mz: float, start: float, end: float, doubt: Floats, anchor: int | None
) -> Peaks:
    """Between these bounds, moved with each run. They are as given in the run `anchor`."""
    known = 0 if anchor is None else overlay.shifts[anchor]
    _match(overlay, start - known, end - known, doubt)
    shifts = overlay.shifts - (0 if anchor is None else overlay.shifts[anchor])
    return measure(overlay, mz, start + shifts, end + shifts)


def _match(overlay: Overlay, start: float, end: float, doubt: Floats) -> None:
    """With the neighbours in view, so that one is not moved into the place of an absent peak.

    A top beyond the peak's feet is another compound's, unless the run's landmarks stray as far.
    """
    likely = np.maximum(doubt, overlay.width / 2)
    reach = np.maximum(2 * doubt, _FEET * overlay.own_width(overlay.span(start, end)))
    overlay.move(overlay.span(start - 2 * overlay.width, end + 2 * overlay.width), likely, reach)


def _choose(overlay: Overlay, rt: float, window: float) -> int | None:
    """A peak at the expected time wins over a neighbour, unless it is a speck beside it."""
    tops, rises = clear_tops(*overlay.average(overlay.span(rt - window, rt + window)))
    apart = np.abs(overlay.grid[tops] - rt)
    scores = np.sqrt(rises) / (1 + (1.5 * apart / overlay.width) ** 2) * (apart <= window)
    return int(tops[scores.argmax()]) if scores.any() else None


def _bounds(overlay: Overlay, average: Floats, noise: float, apex: int) -> tuple[int, int]:
    """Out from the apex to the peak's foot, or to the valley before the next peak."""
    start, end = half_height(overlay.grid, average, apex)
    width, height = (end - start) / overlay.step, average[apex]
    tops, rises = clear_tops(average, noise)
    tops, ahead = tops[rises > 2 * _FOOT * height], max(round(width / 4), 1)
    found = []
    for side in (-1, 1):
        flank, beyond = average[apex::side], (tops - apex) * side
        if (beyond := beyond[beyond > width / 4]).size:
            flank = flank[: flank[: beyond.min()].argmin() + 1]
        flank = flank[: max(round(_WIDEST * width), 2) + 1]
        still_to_fall = flank - flank[np.minimum(np.arange(len(flank)) + ahead, len(flank) - 1)]
        is_flat = (still_to_fall + noise <= 2 * _FOOT * height) & (flank < height / 4)
        ends = np.flatnonzero(is_flat | (flank <= _FOOT * height))
        found.append(apex + side * int(ends[0] if len(ends) else flank.argmin()))
    return found[0], found[1]


def _downhill(overlay: Overlay, apex: int, bound: int) -> Floats:
    """The bound's time in each run, further out where its peak is broader and still falls."""
    side = 1 if bound > apex else -1
    flanks = overlay.signal[:, bound::side][:, : abs(bound - apex) + 1]
    least = _STEEP * overlay.signal[:, apex].clip(0) + SIGNAL_TO_NOISE * overlay.noise
    falls = -np.diff(flanks) * overlay.width / overlay.step > least[:, None]
    times: Floats = overlay.grid[bound + side * falls.cumprod(axis=1).sum(axis=1)]
    return times


def measure(overlay: Overlay, mz: float, starts: Floats, ends: Floats) -> Peaks:
    """Between each run's own bounds. The mass error is against `mz`."""
    bounds = starts - overlay.shifts, ends - overlay.shifts
    raised = raised_background(overlay, *bounds)
    rt = _apexes(overlay, raised, *bounds) + overlay.shifts
    levels = overlay.baseline[:, None] + raised
    baselines = tuple(map(Trace, overlay.grid + overlay.shifts[:, None], levels))
    reach = max(overlay.width / 2, 2.5 * overlay.step)
    runs = zip(overlay.traces, starts, ends, baselines, overlay.noise, rt, strict=True)
    area, height, width, measured, edge = np.array([_measured(reach, *run) for run in runs]).T
    found = ~np.isnan(width)
    rt[~found], error = np.nan, (measured / mz - 1) * 1e6
    is_cut = found & (edge > _CUT * height + SIGNAL_TO_NOISE * overlay.noise)
    return Peaks(starts, ends, area, baselines, height, rt, width, measured, error, found, is_cut)


def _apexes(overlay: Overlay, raised: Floats, starts: Floats, ends: Floats) -> Floats:
    """The time of a clear top within the bounds. A mere bend in a slope is none."""
    grid = overlay.grid
    inside = (grid >= starts[:, None] - 1e-9) & (grid <= ends[:, None] + 1e-9)
    signal = np.where(inside, overlay.signal, np.inf)
    before, after = np.roll(signal, 1, axis=1), np.roll(signal, -1, axis=1)
    before[:, 0] = after[:, -1] = np.inf
    tops = np.where(inside & (signal > before) & (signal >= after), signal - raised, 0)
    rows, apex = np.arange(len(signal)), tops.argmax(axis=1)
    height, is_left = tops[rows, apex], np.arange(len(grid)) < apex[:, None]
    feet = [np.where(side, signal, np.inf).min(axis=1) for side in (is_left, ~is_left)]
    rise = overlay.signal[rows, apex] - np.maximum(*feet)
    clear = (height > SIGNAL_TO_NOISE * overlay.noise) & (rise > overlay.noise)
    clear &= rise > VALLEY / 2 * height
    rt, top = np.full(len(signal), np.nan), (rows[clear], apex[clear])
    rt[clear] = grid[top[1]] + overlay.step * vertex(before[top], signal[top], after[top])
    return rt


def _measured(
    reach: float, trace: Trace, start: float, end: float, baseline: Trace, noise: float, rt: float
) -> tuple[float, float, float, float, float]:
    """Area, height, width, m/z, and the signal at the higher bound.

    The last three need signal in three scans in a row near `rt`.
    """
    net = trace.intensity - np.interp(trace.times, baseline.times, baseline.intensity)
    inside = Trace(trace.times, net, trace.mz).between(start, end)
    if len(inside.times) < 2:
        return np.nan, np.nan, np.nan, np.nan, np.nan
    area = max(area_between(trace.times, net, start, end), 0)
    signal = np.maximum(inside.intensity, 0)
    top = signal * (np.abs(inside.times - rt) <= reach)
    above = top > max(noise, _SPIKE * top.max())
    if not (area and (above[:-2] & above[1:-1] & above[2:]).any()):
        return area, signal.max(), np.nan, np.nan, np.nan
    apex = int(top.argmax())
    left, right = half_height(inside.times, signal, apex)
    mz = np.nan if inside.mz is None else top**2 @ inside.mz / (top @ top)
    return area, signal[apex], right - left, mz, np.interp([start, end], trace.times, net).max()
