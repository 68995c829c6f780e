"""One ion's chromatograms from all runs, laid on the median run's time axis."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints
from metabodesk.core.raw.prominence import prominences
from metabodesk.core.raw.shape import half_height
from metabodesk.core.raw.traces import Trace

SIGNAL_TO_NOISE = 3
VALLEY = 0.1  # of the lower of two tops: how deep a dip must be to part them
_MOST_STEPS = 4000
_FEWEST_IN_A_STRETCH = 5  # scans
_SPECK = 0.2  # of the tallest peak: one this low counts half
_LEAST_MATCH = 0.01  # a peak that lies on its like gives about 0.7
_QUIET = 0.25  # the share of a chromatogram that is taken to be free of peaks
_QUIET_SPREAD = 0.65  # that quantile of the stretches' standard deviations, for a noise of 1


class Overlay:
    """The chromatograms on one grid of minutes, smoothed and above their baselines.

    shifts: How many minutes each run lags, as far as is known; `move` refines them.
    width: A usual peak's, at half height.
    baseline, noise: For each run, the level and the standard deviation of its quiet stretches.
    """

    def __init__(self, traces: Sequence[Trace], shifts: Floats, width: float) -> None:
        from scipy.ndimage import gaussian_filter1d

        self.traces, self.shifts = traces, shifts
        rows = [row for row, trace in enumerate(traces) if len(trace.times) > 1]
        times = [traces[row].times - shifts[row] for row in rows] or [np.arange(2.0)]
        start, end = min(own[0] for own in times), max(own[-1] for own in times)
        step = np.median([(own[-1] - own[0]) / (len(own) - 1) for own in times])
        self.step = float(max(step, (end - start) / _MOST_STEPS, 1e-6))
        self.grid: Floats = start + self.step * np.arange(round((end - start) / self.step) + 1)
        self.width = max(width if width > 0 else 6 * self.step, 2 * self.step)
        raw = np.full((len(traces), len(self.grid)), np.nan)
        for row, own in zip(rows, times, strict=False):
            raw[row] = np.interp(self.grid, own, traces[row].intensity, np.nan, np.nan)
        self.baseline, self.noise = self._background(raw)
        above = np.nan_to_num(raw - self.baseline[:, None])
        sigma = max(self.width / self.step / 10, 0.6)
        self.signal: Floats = gaussian_filter1d(above, sigma, mode="nearest")

    def _background(self, raw: Floats) -> tuple[Floats, Floats]:
        """From stretches as long as a peak, so that noise that comes in waves counts too."""
        length = min(round(2 * self.width / self.step), raw.shape[1] // 6)
        length = min(max(length, _FEWEST_IN_A_STRETCH), raw.shape[1])
        stretches = sliding_window_view(raw, length, axis=1)[:, :: max(length // 2, 1)]
        levels, spreads = stretches.mean(axis=2).T, stretches.std(axis=2).T
        noise = nanstats.quantile(spreads, _QUIET) / _QUIET_SPREAD
        is_quiet = levels <= nanstats.quantile(levels, _QUIET) + noise
        baseline = nanstats.median(np.where(is_quiet, levels, np.nan))
        return np.nan_to_num(baseline), np.nan_to_num(noise)

    def span(self, start: float, end: float) -> slice:
        return slice(self.grid.searchsorted(start), self.grid.searchsorted(end, "right"))

    def average(self, span: slice) -> tuple[Floats, float]:
        """The mean and its noise. A run that is strong in `span` counts somewhat more."""
        weights = _weights(self.signal[:, span].max(axis=1, initial=0))
        return weights @ self.signal, float(np.sqrt(weights**2 @ self.noise**2))

    def own_width(self, span: slice) -> float:
        """The usual width of the runs' tallest peaks in `span`, if they are narrower than most."""
        part = self.signal[:, span]
        rows = np.flatnonzero(part.max(axis=1, initial=0) > SIGNAL_TO_NOISE * self.noise)
        halves = [
            half_height(self.grid, self.signal[row], span.start + int(part[row].argmax()))
            for row in rows
        ]
        return min(float(np.median(np.diff(halves))), self.width) if halves else self.width

    def move(self, span: slice, likely: Floats, reach: Floats) -> None:
        """Shifts each run to where its peaks in `span` match the other runs'.

        likely, reach: For each run, the minutes that it may well have to move, and at most.
        """
        most = int(np.ceil(min(reach.max() / self.step, len(self.grid)))) + 1
        offsets, rows = np.arange(-most, most + 1), np.arange(len(self.signal))
        clear = np.maximum(self.signal - SIGNAL_TO_NOISE * self.noise[:, None], 0)
        padded = np.pad(self._levelled(clear, span), ((0, 0), (most, most)))
        moved = sliding_window_view(padded, len(self.grid), axis=1)[..., span]  # runs, lags, grid
        if moved.shape[2] < 3:
            return
        minutes = offsets * self.step
        chance = (np.abs(minutes) <= reach[:, None] + self.step / 2) / (
            1 + (minutes / likely[:, None]) ** 2
        )
        shapes = moved[:, most]
        # First the run that has most of the others' peaks: two peaks in one run are two compounds,
        # whereas two tops of the mean may be one compound in runs that lie apart.
        template = shapes[(shapes @ shapes.sum(axis=0)).argmax()]
        for _ in range(2):
            match = np.einsum("rls,s->rl", moved, template)
            is_top = np.zeros(match.shape, bool)
            is_top[:, 1:-1] = (match[:, 1:-1] > match[:, :-2]) & (match[:, 1:-1] >= match[:, 2:])
            scores = match * is_top * chance
            best = scores.argmax(axis=1)
            is_clear = scores.max(axis=1) > _LEAST_MATCH * self.width / self.step
            best = np.where(is_clear, best, most)
            template = self._levelled(moved[rows, best].sum(axis=0), slice(None))
        if is_clear.any():
            before, top, after = (match[rows, best + side][is_clear] for side in (-1, 0, 1))
            lags = np.zeros(len(rows))
            lags[is_clear] = offsets[best[is_clear]] + vertex(before, top, after)
            lags[is_clear] -= np.median(lags[is_clear])
            self._shift(lags * self.step)

    def _levelled(self, signal: Floats, span: slice) -> Floats:
        """The peaks made about equally high, so that none draws a run away from its own."""
        from scipy.ndimage import maximum_filter1d

        nearby = maximum_filter1d(signal, 2 * round(0.75 * self.width / self.step) + 1)
        scale = nearby + _SPECK * signal[..., span].max(axis=-1, keepdims=True, initial=0)
        levelled: Floats = signal / np.where(scale > 0, scale, 1)
        return levelled

    def _shift(self, lags: Floats) -> None:
        self.shifts = self.shifts + lags
        for row in np.flatnonzero(lags):
            self.signal[row] = np.interp(self.grid + lags[row], self.grid, self.signal[row])


def clear_tops(average: Floats, noise: float) -> tuple[Ints, Floats]:
    """The places of the peaks that are more than ripples, and their prominences."""
    tops, rises = prominences(average)
    clear = (rises > VALLEY * average[tops]) & (np.minimum(rises, average[tops]) > 2 * noise)
    return tops[clear], rises[clear]


def vertex(before: Floats, top: Floats, after: Floats) -> Floats:
    """How many steps from `top` the parabola through three values has its highest point."""
    steps: Floats = (after - before) / (2 * top - before - after) / 2
    return steps


def _weights(heights: Floats) -> Floats:
    weights: Floats = (heights > 0) / np.sqrt(np.where(heights > 0, heights, 1))
    return weights
