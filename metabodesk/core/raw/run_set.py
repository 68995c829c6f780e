"""The runs of one study, from which an ion is extracted and integrated all at once."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.raw.alignment import Alignment, align, is_unit_resolution
from metabodesk.core.raw.overlay import Overlay
from metabodesk.core.raw.peaks import Peaks, find_peaks, integrate, measure
from metabodesk.core.raw.run import Run
from metabodesk.core.raw.traces import Ion, Trace

_WINDOW_MINUTES, _WINDOW_WIDTHS = 0.5, 2
_MARGIN_WIDTHS = 8  # around the window, for the peak's flanks and the baseline
_OFF_CENTRE = 1 / 3  # of the mass tolerance: nearer the middle, moving the window gains nothing
_USUAL_WIDTH = 0.1  # minutes, where no run has a peak to tell


class RunSet:
    """Runs by name. Every list and array that it gives is in the order of `names`.

    A time that is passed in is the median run's, as a feature table's `rt` is.
    """

    def __init__(self, runs: Mapping[str, Run]) -> None:
        self.runs = dict(runs)
        self.names = list(runs)

    def __len__(self) -> int:
        return len(self.runs)

    @cached_property
    def alignment(self) -> Alignment:
        return align(list(self.runs.values()))

    @property
    def default_window(self) -> float:
        """How many minutes from its expected time a peak is sought."""
        return max(_WINDOW_MINUTES, _WINDOW_WIDTHS * self._width)

    @property
    def margin(self) -> float:
        """How many minutes beyond the window, or the bounds, the signal is looked at."""
        return _MARGIN_WIDTHS * self._width

    @property
    def _width(self) -> float:
        return float(np.nan_to_num(self.alignment.peak_width, nan=_USUAL_WIDTH))

    def traces(self, ion: Ion, start: float = -np.inf, end: float = np.inf) -> list[Trace]:
        """Each run's chromatogram, in its own minutes. The span and the m/z follow its shifts.

        Where runs switch polarity and the ion has none, the one with more signal is taken.
        """
        if not ion.polarity and any(len(run.polarities) > 1 for run in self.runs.values()):
            both = [self.traces(replace(ion, polarity=sign), start, end) for sign in (1, -1)]
            return max(both, key=lambda traces: sum(trace.intensity.sum() for trace in traces))
        lags = self.alignment.at((start + end) / 2 if np.isfinite([start, end]).all() else 0)
        factors = 1 + self.alignment.mass_shifts / 1e6
        return [
            run.trace(replace(ion, mz=ion.mz * factor), start + lag, end + lag)
            for run, lag, factor in zip(self.runs.values(), lags, factors.tolist(), strict=True)
        ]

    def find(self, ion: Ion, rt: float | None = None, window: float | None = None) -> Peaks:
        """The ion's peak nearest `rt`, within `window` minutes; without `rt`, its tallest."""
        window = self.default_window if window is None else window
        if rt is None:
            whole = Overlay(self.traces(ion), np.zeros(len(self)), self.alignment.peak_width)
            rt = float(whole.grid[whole.average(slice(None))[0].argmax()])
        find = partial(find_peaks, rt=rt, window=window, doubt=self.alignment.doubt)
        return self._centred(ion, rt - window, rt + window, find)

    def integrate(self, ion: Ion, start: float, end: float, drawn_on: str | None = None) -> Peaks:
        """The signal between these bounds, which move with each run's retention shift.

        drawn_on: The name of the run whose own minutes they are; else the median run's.
        """
        if not start < end:
            raise MetaboDeskError("A peak must start before it ends.")
        anchor = None if drawn_on is None else self.names.index(drawn_on)
        lag = 0 if anchor is None else self.alignment.at((start + end) / 2)[anchor]
        doubt = np.minimum(self.alignment.doubt, self.default_window)
        between = partial(integrate, start=start, end=end, doubt=doubt, anchor=anchor)
        return self._centred(ion, start - lag, end - lag, between)

    def measure(self, ion: Ion, starts: Floats, ends: Floats) -> Peaks:
        """The signal between each run's own bounds, exactly as given."""
        lags = self.alignment.at(float(np.median(starts + ends)) / 2)
        between = partial(measure, starts=starts, ends=ends)
        return self._centred(ion, float(min(starts - lags)), float(max(ends - lags)), between)

    def tolerance(self, ion: Ion) -> float:
        """In daltons."""
        return ion.tolerance(is_unit_resolution(self.runs.values()))

    def mass_offset(self, ion: Ion, peaks: Peaks) -> float:
        """The daltons by which the median run measures the ion too high; NaN if none does."""
        shifts = 0 if ion.product else self.alignment.mass_shifts
        return float(nanstats.median(peaks.mz / (1 + shifts / 1e6))) - (ion.product or ion.mz)

    def _centred(
        self, ion: Ion, start: float, end: float, peaks_in: Callable[[Overlay, float], Peaks]
    ) -> Peaks:
        """With the mass window around the measured m/z: at its edge, scans fall out by chance."""
        peaks = peaks_in(self._overlay(ion, start, end), mz := self._true_mz(ion))
        if abs(offset := self.mass_offset(ion, peaks)) > _OFF_CENTRE * self.tolerance(ion):
            overlay = self._overlay(ion.moved(offset), start, end)
            return replace(peaks_in(overlay, mz), off_centre=offset)
        return peaks

    def _true_mz(self, ion: Ion) -> float:
        """What a mass error is measured against. At unit resolution, one in ppm means nothing."""
        return np.nan if is_unit_resolution(self.runs.values()) else ion.product or ion.mz

    def _overlay(self, ion: Ion, start: float, end: float) -> Overlay:
        traces = self.traces(ion, start - self.margin, end + self.margin)
        return Overlay(traces, self.alignment.at((start + end) / 2), self.alignment.peak_width)
