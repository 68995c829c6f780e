"""Finds one compound's peak in the chromatograms of all runs, and integrates it.

The runs' chromatograms are laid on one time axis and averaged. The peak and its bounds are chosen
in that average, so that every run gives the same part of the same peak, also where it is faint.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from metabodesk.core.numerics.arrays import Floats, Ints, Mask
from metabodesk.core.raw.shape import area_between, half_height
from metabodesk.core.raw.traces import Trace

_MOST_STEPS = 4000
_SIGNAL_TO_NOISE = 3
_FEWEST_SCANS = 3  # in a row, with signal
_FOOT = 0.005  # of the height: where a peak ends, if no valley comes first
_VALLEY = 0.1  # of the lower of two tops: how deep a dip must be to part them
_WIDEST = 4  # widths at half height, from the apex to a bound


@dataclass(frozen=True, eq=False)
class Peaks:
    """One compound's peak; each field has a value for each run. Times are the run's own minutes.

    start, end: The bounds. They are also given where no peak was found.
    area: Above the baseline, in intensity x seconds; NaN where the run did not measure there.
    baseline, height: The level of the chromatogram around the peak; the apex above it.
    rt, width: The time of the apex, and the width at half height. NaN unless found.
    mz, mass_error: As measured over the peak, and less the ion's in ppm. NaN unless found.
    found: Whether the bounds hold a peak that stands out of the noise. In a gap, it was missed.
    """

    start: Floats
    end: Floats
    area: Floats
    baseline: Floats
    height: Floats
    rt: Floats
    width: Floats
    mz: Floats
    mass_error: Floats
    found: Mask


class Overlay:
    """Chromatograms on the median run's time axis, smoothed, above their baselines.

    shifts: Each run's lag in minutes, as far as it is known. width: A usual peak's.
    """

    def __init__(self, traces: Sequence[Trace], shifts: Floats, width: float) -> None:
        from scipy.ndimage import gaussian_filter1d

        self.traces, self.shifts = traces, shifts
        rows = [row for row, trace in enumerate(traces) if len(trace.times) > 1]
        ends = np.array([traces[row].times[[0, -1]] - shifts[row] for row in rows] or [[0, 1]])
        steps = np.diff(ends)[:, 0] / [len(traces[row].times) - 1 for row in rows] if rows else [1]
        span = ends.max() - ends.min()
        self.step = max(float(np.median(steps)), span / _MOST_STEPS, 1e-6)
        self.grid = ends.min() + self.step * np.arange(int(span / self.step) + 2)
        self.width = max(width if width > 0 else 6 * self.step, 2 * self.step)
        raw = np.zeros((len(traces), len(self.grid)))
        self.baseline, self.noise = np.zeros((2, len(traces)))
        for row in rows:
            times, intensity = traces[row].times, traces[row].intensity
            self.baseline[row], self.noise[row] = _background(intensity)
            raw[row] = np.interp(
                self.grid + shifts[row], times, intensity - self.baseline[row], 0, 0
            )
        self.signal = gaussian_filter1d(raw, max(self.width / self.step / 7, 0.6), mode="nearest")

    def average(self, signal: Floats, span: slice) -> tuple[Floats, float]:
        """The mean and its noise. A strong run counts more, but not in proportion."""
        tops = signal[:, span].max(axis=1, initial=0)
        weights = (tops > 0) / np.sqrt(np.where(tops > 0, tops, 1))
        return weights @ signal, float(np.sqrt(weights**2 @ self.noise**2))

    def span(self, start: float, end: float) -> slice:
        return slice(self.grid.searchsorted(start), self.grid.searchsorted(end, "right"))

    def lags(self, span: slice, reach: float) -> Floats:
        """How many more minutes each run lags behind the average in `span`, up to `reach`."""
        most = max(round(reach / self.step), 1)
        padded = np.pad(self.signal, ((0, 0), (most, most)))
        moved = np.lib.stride_tricks.sliding_window_view(padded, len(self.grid), axis=1)[..., span]
        lags = np.zeros(len(padded))
        if moved.shape[2] < 3:
            return lags
        rows, offsets = np.arange(len(padded)), np.arange(-most, most + 1)
        for _ in range(2):
            template = self.average(moved[rows, np.round(lags).astype(int) + most], slice(None))[0]
            match = moved @ (template - template.mean()) * (1 - 0.3 * (offsets / most) ** 2)
            best = match.argmax(axis=1)
            inner = np.clip(best, 1, 2 * most - 1)
            before, top, after = (match[rows, inner + side] for side in (-1, 0, 1))
            # Noise would find a match somewhere, and a slope has none within reach.
            is_clear = (best == inner) & (2 * top > before + after)
            is_clear &= moved[rows, best].max(axis=1) > _SIGNAL_TO_NOISE * self.noise
            between = (after - before) / np.where(is_clear, 2 * (2 * top - before - after), np.inf)
            lags = np.where(is_clear, offsets[best] + between, 0)
        if is_clear.any():
            lags[is_clear] -= np.median(lags[is_clear])
        return lags * self.step

    def moved(self, lags: Floats) -> Floats:
        pairs = zip(lags, self.signal, strict=True)
        return np.array([np.interp(self.grid + lag, self.grid, row) for lag, row in pairs])


def _background(intensity: Floats) -> tuple[float, float]:
    """The baseline and the noise around it, from the quieter part of a chromatogram."""
    ranked = np.sort(intensity)
    steps = np.sort(np.abs(intensity[1:] - intensity[:-1]))
    noise = steps[len(steps) // 4] / 0.45  # that quantile of the steps, for a normal noise of 1
    quiet = ranked[: ranked.searchsorted(ranked[len(ranked) // 5] + 3 * noise, "right")]
    return float(quiet[len(quiet) // 2]), float(noise)


def find_peaks(overlay: Overlay, mz: float, rt: float | None, window: float) -> Peaks:
    """The peak nearest `rt`, within `window` minutes of it; without `rt`, the tallest."""
    sought = slice(0, None) if rt is None else overlay.span(rt - window, rt + window)
    apex = _choose(overlay, *overlay.average(overlay.signal, sought), rt, window)
    if apex is None:
        middle = float(overlay.grid.mean()) if rt is None else rt
        reach = 1.5 * overlay.width
        return measure(
            overlay, mz, middle - reach + overlay.shifts, middle + reach + overlay.shifts
        )
    top = overlay.span(*(overlay.grid[apex] + overlay.width * np.array([-0.5, 0.5])))
    first, last = _bounds(overlay, *overlay.average(overlay.signal, top), apex)
    lags = overlay.lags(slice(first, last + 1), 1.5 * overlay.width)
    average, noise = overlay.average(overlay.moved(lags), top)
    first, last = _bounds(overlay, average, noise, first + int(average[first : last + 1].argmax()))
    shifts = overlay.shifts + lags
    return measure(overlay, mz, overlay.grid[first] + shifts, overlay.grid[last] + shifts)


def integrate(overlay: Overlay, mz: float, start: float, end: float, anchor: int | None) -> Peaks:
    """Between these bounds, moved with each run. They are as given in the run `anchor`."""
    known = 0 if anchor is None else overlay.shifts[anchor]
    span = overlay.span(start - known - overlay.width / 2, end - known + overlay.width / 2)
    shifts = overlay.shifts + overlay.lags(span, 1.5 * overlay.width)
    shifts -= 0 if anchor is None else shifts[anchor]
    return measure(overlay, mz, start + shifts, end + shifts)


def _tops(average: Floats, noise: float) -> tuple[Ints, Floats]:
    """The places of the peaks that are more than ripples, and their prominences."""
    from scipy.signal import find_peaks as local_maxima

    tops, facts = local_maxima(average, height=0, prominence=0)
    rises = facts["prominences"]
    clear = (rises > _VALLEY * average[tops]) & (np.minimum(rises, average[tops]) > 2 * noise)
    return tops[clear], rises[clear]


def _choose(
    overlay: Overlay, average: Floats, noise: float, rt: float | None, window: float
) -> int | None:
    """A peak at the expected time wins over a neighbour, unless it is a speck beside it."""
    tops, rises = _tops(average, noise)
    apart = np.zeros(len(tops)) if rt is None else np.abs(overlay.grid[tops] - rt)
    scores = np.sqrt(rises) / (1 + (apart / overlay.width * 1.5) ** 2) * (apart <= window)
    return int(tops[scores.argmax()]) if scores.any() else None


def _bounds(overlay: Overlay, average: Floats, noise: float, apex: int) -> tuple[int, int]:
    """Out from the apex to the peak's foot, or to the valley before the next peak."""
    start, end = half_height(overlay.grid, average, apex)
    reach = max(round(_WIDEST * (end - start) / overlay.step), 2)
    tops, rises = _tops(average, noise)
    tops = tops[rises > 2 * _FOOT * average[apex]]
    found = []
    for side in (-1, 1):
        flank = average[apex::side][: reach + 1]
        beyond = (tops - apex) * side
        if (beyond := beyond[beyond > 0]).size:
            flank = flank[: average[apex::side][: beyond.min()].argmin() + 1]
        low = np.flatnonzero(flank <= _FOOT * average[apex])
        found.append(apex + side * int(low[0] if len(low) else flank.argmin()))
    return found[0], found[1]


def measure(overlay: Overlay, mz: float, starts: Floats, ends: Floats) -> Peaks:
    """Between each run's own bounds. The mass error is against `mz`."""
    table = np.full((len(starts), 5), np.nan)
    for row, trace in enumerate(overlay.traces):
        table[row] = _measure_one(overlay, row, trace, starts[row], ends[row])
    area, height, rt, width, measured = table.T
    error = (measured / mz - 1) * 1e6
    found = ~np.isnan(rt)
    return Peaks(starts, ends, area, overlay.baseline, height, rt, width, measured, error, found)


def _measure_one(
    overlay: Overlay, row: int, trace: Trace, start: float, end: float
) -> tuple[float, float, float, float, float]:
    """Area, height, apex time, width and m/z; the last three only if there is a peak."""
    inside = trace.between(start, end)
    if len(inside.times) < 2:
        return (np.nan,) * 5
    baseline, noise = overlay.baseline[row], overlay.noise[row]
    area = max(area_between(trace.times, trace.intensity - baseline, start, end), 0)
    signal = inside.intensity - baseline
    height = max(signal.max(), 0)
    absent = area, height, np.nan, np.nan, np.nan
    shift = overlay.shifts[row]
    span = overlay.span(start - shift, end - shift)
    smooth = overlay.signal[row, span]
    if len(smooth) < 3 or not area:
        return absent
    tops = ((smooth[1:-1] > smooth[:-2]) & (smooth[1:-1] >= smooth[2:])).nonzero()[0] + 1
    if not len(tops):
        return absent
    top = tops[smooth[tops].argmax()]
    before, level, after = smooth[top - 1 : top + 2]
    rise = level - max(smooth[:top].min(), smooth[top:].min(), 0)
    rt = (
        overlay.grid[span][top]
        + shift
        + overlay.step * (after - before) / (2 * level - before - after) / 2
    )
    near = np.abs(inside.times - rt) <= max(overlay.width / 2, 2.5 * overlay.step)
    above = signal > noise
    in_a_row = above[:-2] & above[1:-1] & above[2:] & near[1:-1]
    if (
        level < _SIGNAL_TO_NOISE * noise
        or rise <= max(noise, _VALLEY * level / 2)
        or not in_a_row.any()
    ):
        return absent
    left, right = half_height(inside.times, signal, int((signal * near).argmax()))
    weights = np.maximum(signal, 0) ** 2 * near
    mz = np.nan if inside.mz is None else weights @ inside.mz / weights.sum()
    return area, height, rt, right - left, mz
