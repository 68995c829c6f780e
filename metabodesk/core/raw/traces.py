"""What is extracted from a run, and the chromatogram that results."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.numerics.arrays import Floats, Ints

UNIT_TOLERANCE = 0.3  # daltons, for quadrupoles and ion traps
_DEFAULT_PPM, _DEFAULT_AT_LEAST = 15, 0.002


@dataclass(frozen=True)
class Ion:
    """An m/z, or with `product` the transition from it.

    polarity: 1 or -1; 0 where it is not known.
    ppm, da: How far to each side signal is taken; the wider counts. Without either it is 15 ppm
        and at least 0.002 Da, or 0.3 Da in a run of unit resolution.
    """

    mz: float
    polarity: int = 0
    product: float | None = None
    ppm: float | None = None
    da: float | None = None

    def __post_init__(self) -> None:
        for name, value, most in (
            ("An m/z", self.mz, 1e6),
            ("A product's m/z", self.product, 1e6),
            ("The tolerance in ppm", self.ppm, 10_000),
            ("The tolerance in Da", self.da, 100),
        ):
            if value is not None and not 0 < value <= most:
                raise MetaboDeskError(f"{name} must be above 0 and at most {most:,.0f}: {value:g}.")

    def moved(self, daltons: float) -> Ion:
        """With its mass window so much higher; for a transition, the product's."""
        if self.product:
            return replace(self, product=self.product + daltons)
        return replace(self, mz=self.mz + daltons)

    def tolerance(self, unit_resolution: bool) -> float:
        """In daltons."""
        mz = self.product or self.mz
        if self.ppm or self.da:
            return max((self.ppm or 0) * mz / 1e6, self.da or 0)
        return (
            UNIT_TOLERANCE if unit_resolution else max(_DEFAULT_PPM * mz / 1e6, _DEFAULT_AT_LEAST)
        )


@dataclass(frozen=True, eq=False)
class Trace:
    """A chromatogram. It is empty where the run did not measure the ion.

    times: Minutes, rising.
    mz: The measured m/z at each time, 0 where there is no signal; None if it was not measured.
    """

    times: Floats
    intensity: Floats
    mz: Floats | None = None

    def between(self, start: float, end: float) -> Trace:
        span = slice(self.times.searchsorted(start), self.times.searchsorted(end, "right"))
        mz = None if self.mz is None else self.mz[span]
        return Trace(self.times[span], self.intensity[span], mz)


NO_TRACE = Trace(np.empty(0), np.empty(0))


@dataclass(frozen=True, eq=False)
class Chromatogram:
    """One that the file itself holds: an SRM transition, a selected ion, or a total.

    precursor, product: NaN where it has none.
    """

    name: str
    trace: Trace
    precursor: float = np.nan
    product: float = np.nan
    polarity: int = 0


def centroids(scans: Ints, mz: Floats, intensity: Floats) -> tuple[Ints, Floats, Floats]:
    """The tops of profile peaks, each from the Gaussian through its three highest points."""
    order = np.lexsort((mz, scans))
    scans, mz, intensity = scans[order], mz[order].astype(float), intensity[order].astype(float)
    joined = np.r_[False, scans[1:] == scans[:-1], False]
    left = np.roll(intensity, 1) * joined[:-1]
    right = np.roll(intensity, -1) * joined[1:]
    tops = np.flatnonzero((intensity > left) & (intensity >= right))
    fit = tops[(left[tops] > 0) & (right[tops] > 0)]
    before, after = mz[fit] - mz[fit - 1], mz[fit + 1] - mz[fit]
    fit = fit[np.abs(before - after) < 0.2 * (before + after)]  # else they are separate peaks
    rise, fall = np.log(intensity[fit] / left[fit]), np.log(intensity[fit] / right[fit])
    steps = (rise - fall) / (rise + fall) / 2
    mz[fit] += steps * (mz[fit + 1] - mz[fit - 1]) / 2
    intensity[fit] *= np.exp((rise - fall) * steps / 4)
    return scans[tops], mz[tops], intensity[tops]
