"""One injection's raw signal."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.numerics.arrays import Floats, Ints
from metabodesk.core.raw.points import Points, Sliceable
from metabodesk.core.raw.traces import (
    NO_TRACE,
    UNIT_TOLERANCE,
    Chromatogram,
    Ion,
    Trace,
    centroids,
)

SCAN = np.dtype(
    [
        ("time", "f8"),  # minutes; NaN if the file gives none
        ("level", "u1"),  # 1 for MS1; 0 for what is no mass spectrum, such as UV
        ("polarity", "i1"),
        ("is_profile", "?"),
        ("precursor", "f8"),
        ("low", "f4"),  # the range of m/z that was scanned
        ("high", "f4"),
        ("size", "u4"),
        ("tic", "f8"),
        ("base_intensity", "f4"),
        ("base_mz", "f4"),
    ]
)
_PROFILE_MARGIN = 60e-6  # holds the points beside a peak's top, down to a resolution of 10,000
_SIGNS = {None: 0, 0: 0, 1: 1, -1: -1, "+": 1, "-": -1, "positive": 1, "negative": -1}


@dataclass(frozen=True, eq=False)
class Spectrum:
    """One scan, sorted by m/z. `time` is in minutes; `precursor` is NaN for MS1."""

    mz: Floats
    intensity: Floats
    time: float
    level: int
    polarity: int
    precursor: float
    is_profile: bool


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """The spectra and chromatograms of one raw file.

    scans: A row of `SCAN` for each spectrum, in the file's order.
    points, fragments: The points of the MS1 scans; those of the others, as m/z + i * intensity.
    acquired: When the injection began, in UTC.
    landmarks: Its tallest peaks, if they have been found already; see `alignment`.
    """

    name: str
    scans: NDArray[np.void]
    points: Points
    fragments: Sliceable
    chromatograms: tuple[Chromatogram, ...] = ()
    acquired: datetime | None = None
    landmarks: NDArray[np.void] | None = None
    _surveys: dict[int, tuple[Ints, pd.Index[Any]]] = field(default_factory=dict, init=False)

    def __repr__(self) -> str:
        sizes = f"{len(self.scans):,} spectra and {len(self.chromatograms):,} chromatograms"
        return f"<Run {self.name} of {sizes}>"

    # Chromatograms

    def tic(self, polarity: int | str | None = None) -> pd.Series[float]:
        """The total ion current of each MS1 scan, by minutes; of all transitions for an SRM run.

        polarity: "+" or "-" (or 1 or -1), to take only those scans of a run that switches.
        """
        return self._overall("tic", np.add, _sign(polarity)).rename("tic")

    def bpc(self, polarity: int | str | None = None) -> pd.Series[float]:
        """The base peak chromatogram: as `tic`, with each scan's highest intensity."""
        return self._overall("base_intensity", np.maximum, _sign(polarity)).rename("bpc")

    def eic(
        self,
        mz: float,
        ppm: float | None = None,
        *,
        da: float | None = None,
        polarity: int | str | None = None,
        product: float | None = None,
    ) -> pd.Series[float]:
        """The sum of each MS1 scan's intensities within the tolerance of `mz`, by minutes.

        With `product`, the transition's chromatogram. `Ion` describes the arguments.
        """
        ion = Ion(mz, _sign(polarity), product, ppm, da)
        if product or not len(self._ms1):
            trace = self.trace(ion)
            return pd.Series(trace.intensity, pd.Index(trace.times, name="minutes"), name=mz)
        tolerance = ion.tolerance(not (ppm or da) and self.is_unit_resolution)
        scans, _, intensity = self.points.between(mz - tolerance, mz + tolerance)
        chosen, times = self._survey(ion.polarity)
        sums = np.bincount(scans, intensity, len(self._ms1)).astype(float, copy=False)
        return pd.Series(sums[chosen], times, name=mz, copy=False)

    def trace(self, ion: Ion, start: float = -np.inf, end: float = np.inf) -> Trace:
        """The chromatogram that is integrated, from `start` to `end` minutes.

        Unlike `eic`, it takes profile peaks by their tops, and skips scans of other mass ranges.
        """
        if ion.product or not len(self._ms1):
            return self._transition(ion, start, end)
        chosen, index = self._survey(ion.polarity)
        times = index.to_numpy()
        span = slice(times.searchsorted(start), times.searchsorted(end, "right"))
        chosen, times = chosen[span], times[span]
        if self._has_mass_ranges:
            covers = ~((ion.mz < self._ms1["low"][chosen]) | (ion.mz > self._ms1["high"][chosen]))
            chosen, times = chosen[covers], times[covers]
        tolerance = ion.tolerance(self.is_unit_resolution)
        reach = tolerance + self.is_profile * max(tolerance, _PROFILE_MARGIN * ion.mz)
        scans, mz, intensity = self.points.between(ion.mz - reach, ion.mz + reach)
        if self.is_profile:
            scans, mz, intensity = centroids(scans, mz, intensity)
            intensity *= np.abs(mz - ion.mz) <= tolerance
        return _summed(times, chosen, scans, mz, intensity, len(self._ms1))

    def _transition(self, ion: Ion, start: float, end: float) -> Trace:
        """Of the nearest transition's scheduled windows, the one nearest the middle of the span."""
        precursors, products, signs = self._transitions
        apart = np.abs(products - ion.product) if ion.product else np.where(products > 0, 1, 0)
        apart = np.maximum(np.abs(precursors - ion.mz), apart)
        matches = np.flatnonzero((apart <= UNIT_TOLERANCE) & (signs * ion.polarity >= 0))
        if not len(matches):
            return self._from_fragments(ion, start, end) if ion.product else NO_TRACE
        matches = matches[np.argsort(apart[matches], kind="stable")]
        traces = [self.chromatograms[place].trace.between(start, end) for place in matches]
        held = [
            (trace, gap)
            for trace, gap in zip(traces, apart[matches], strict=True)
            if len(trace.times)
        ]
        nearest = [trace for trace, gap in held if gap == held[0][1]]
        if len(nearest) > 1 and np.isfinite([start, end]).all():
            nearest.sort(key=lambda trace: abs(trace.times[[0, -1]].sum() - start - end))
        return nearest[0] if nearest else NO_TRACE

    def _from_fragments(self, ion: Ion, start: float, end: float) -> Trace:
        """For PRM, and for SRM that was converted to spectra."""
        numbers = self.fragment_scans(ion.mz, start, end, ion.polarity, UNIT_TOLERANCE)
        if not len(numbers):
            return NO_TRACE
        apart = np.abs(self.scans["precursor"][numbers] - ion.mz)
        numbers = numbers[apart <= apart.min() + 0.01]
        points = np.concatenate([self._fragments_of(number) for number in numbers])
        places = np.arange(len(numbers))
        inside = np.abs(points.real - (ion.product or 0)) <= ion.tolerance(self.is_unit_resolution)
        scans, points = places.repeat(self.scans["size"][numbers])[inside], points[inside]
        times = self.scans["time"][numbers]
        return _summed(times, places, scans, points.real, points.imag, len(numbers))

    def _overall(self, column: str, combine: np.ufunc, polarity: int) -> pd.Series[float]:
        if len(self._ms1):
            chosen, index = self._survey(polarity)
            return pd.Series(self._ms1[column][chosen], index, float)
        traces = [
            stored.trace
            for stored in self.chromatograms
            if stored.precursor > 0 and stored.polarity * polarity >= 0 and len(stored.trace.times)
        ]
        times = np.empty(0)
        for trace in sorted(traces, key=lambda trace: trace.times[0]):
            times = np.append(times, trace.times[trace.times > times.max(initial=-np.inf)])
        total = np.zeros(len(times))
        for trace in traces:
            combine(total, np.interp(times, trace.times, trace.intensity, 0, 0), out=total)
        return pd.Series(total, pd.Index(times, name="minutes"))

    # Spectra

    def spectrum(self, number: int) -> Spectrum:
        """The spectrum with this place in the file, counted from 0."""
        number = range(len(self.scans))[number]
        scan = self.scans[number]
        if scan["level"] == 1:
            mz, intensity = self.points.of_scan(int((self.scans["level"][:number] == 1).sum()))
        else:
            points = self._fragments_of(number)
            mz, intensity = points.real, points.imag
        order = np.argsort(mz, kind="stable")
        facts = scan[["time", "level", "polarity", "precursor", "is_profile"]].item()
        return Spectrum(mz[order].astype(float), intensity[order].astype(float), *facts)

    def spectrum_at(self, time: float, polarity: int | str | None = None) -> Spectrum | None:
        """The MS1 spectrum nearest to this many minutes, if there is any."""
        chosen, times = self._survey(_sign(polarity))
        if not len(chosen):
            return None
        nearest = chosen[np.abs(times.to_numpy() - time).argmin()]
        return self.spectrum(np.flatnonzero(self.scans["level"] == 1)[nearest])

    def fragment_scans(
        self,
        mz: float,
        start: float = -np.inf,
        end: float = np.inf,
        polarity: int = 0,
        tolerance: float | None = None,
    ) -> Ints:
        """The numbers of the MS2 spectra of this precursor between these minutes, by time."""
        scans = self.scans
        tolerance = tolerance or Ion(mz, da=None if self.is_unit_resolution else 0.01).tolerance(
            True
        )
        wanted = (scans["level"] == 2) & (np.abs(scans["precursor"] - mz) <= tolerance)
        wanted &= (scans["time"] >= start) & (scans["time"] <= end)
        numbers = np.flatnonzero(wanted & (scans["polarity"] * polarity >= 0))
        return numbers[np.argsort(scans["time"][numbers], kind="stable")]

    def _fragments_of(self, number: int) -> NDArray[np.complex64]:
        return self.fragments[self._fragment_starts[number] : self._fragment_starts[number + 1]]

    # What kind of run it is

    @cached_property
    def polarities(self) -> tuple[int, ...]:
        """(1,), (-1,), or (1, -1) for a run that switches; empty if the file does not say."""
        signs = self._ms1["polarity"] if len(self._ms1) else self._transitions[2]
        return tuple(sign for sign in (1, -1) if sign in signs)

    @cached_property
    def is_profile(self) -> bool:
        return bool(self._ms1["is_profile"].any())

    @cached_property
    def is_unit_resolution(self) -> bool:
        """Whether the m/z are rounded, or one ion's moves by over 0.005 from scan to scan."""
        scans = self._ms1 if len(self._ms1) else self.scans
        scans = scans[scans["tic"] > 0]
        mz = scans["base_mz"][np.lexsort((scans["precursor"], scans["low"], scans["polarity"]))]
        steps = np.abs(np.diff(mz))
        steps = steps[steps < UNIT_TOLERANCE]
        is_rounded = (np.abs(mz * 20 - np.round(mz * 20)) < 0.005).all()
        return bool(is_rounded or (len(steps) and np.median(steps) > 0.005 and not self.is_profile))

    @cached_property
    def _ms1(self) -> NDArray[np.void]:
        return self.scans.compress(self.scans["level"] == 1)

    def _survey(self, polarity: int) -> tuple[Ints, pd.Index[Any]]:
        """The MS1 scans that may have this polarity, in order of time, and their times."""
        if polarity not in self._surveys:
            times = self._ms1["time"]
            chosen = np.flatnonzero((self._ms1["polarity"] * polarity >= 0) & ~np.isnan(times))
            chosen = chosen[np.argsort(times[chosen], kind="stable")]
            self._surveys[polarity] = chosen, pd.Index(times[chosen], name="minutes")
        return self._surveys[polarity]

    @cached_property
    def _has_mass_ranges(self) -> bool:
        """Some programs write a made-up range, or the one that a scan happened to fill."""
        scans = self._ms1[self._ms1["tic"] > 0]
        low, high, top = scans["low"], scans["high"], scans["base_mz"]
        is_true = ((top > low - 1) & (top < high + 1)).all()
        return bool(is_true) and len(np.unique(low + 1j * high)) <= len(scans) / 10

    @cached_property
    def _fragment_starts(self) -> Ints:
        return np.append(0, np.cumsum(self.scans["size"] * (self.scans["level"] != 1), dtype=int))

    @cached_property
    def _transitions(self) -> Floats:
        """Rows of the chromatograms' precursors, products and polarities."""
        facts = [(each.precursor, each.product, each.polarity) for each in self.chromatograms]
        return np.array(facts, float).reshape(-1, 3).T


def _sign(polarity: int | str | None) -> int:
    if polarity not in _SIGNS:
        raise MetaboDeskError(f"The polarity cannot be '{polarity}'. Use '+' or '-'.")
    return _SIGNS[polarity]


def _summed(
    times: Floats, chosen: Ints, scans: Ints, mz: Floats, intensity: Floats, length: int
) -> Trace:
    weights = intensity.astype(float)
    sums = np.bincount(scans, weights, length)[chosen].astype(float, copy=False)
    moments = np.bincount(scans, weights * mz, length)[chosen]
    return Trace(times, sums, moments / np.where(sums > 0, sums, np.inf))
