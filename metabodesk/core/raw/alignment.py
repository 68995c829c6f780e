"""Each run's shift in retention time and mass, from the tall peaks that runs share."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.raw.run import Run
from metabodesk.core.raw.shape import half_height
from metabodesk.core.raw.traces import Ion, Trace

LANDMARK = np.dtype([(name, "f8") for name in ("mz", "product", "polarity", "rt", "width")])
_MOST_LANDMARKS = 300
_SAME_ION = 40e-6  # in two runs, whose calibration may differ
_SAME_UNIT_ION = 0.25
_FEWEST_SHARED = 3
_NEIGHBOURS = 15  # landmarks behind each local shift
_KNOTS = 60


def landmarks_of(run: Run) -> NDArray[np.void]:
    """The tallest peak of each of the run's strongest ions, sorted by m/z."""
    if run.landmarks is not None:
        return run.landmarks
    scans, masses = run.points.tallest(_MOST_LANDMARKS)
    signs = run.scans["polarity"][run.scans["level"] == 1][scans]
    found: list[tuple[float, ...]] = []
    for mz, sign in zip(masses.tolist(), signs.tolist(), strict=True):
        if peak := _lone_peak(run.trace(Ion(mz, sign))):
            found.append((peak[0], 0, sign, *peak[1:]))
    for stored in run.chromatograms:
        if stored.precursor > 0 and (peak := _lone_peak(stored.trace)):
            product = stored.product if stored.product > 0 else stored.precursor
            found.append((stored.precursor, product, stored.polarity, *peak[1:]))
    return np.unique(np.array(found, LANDMARK))


def _lone_peak(trace: Trace) -> tuple[float, float, float] | None:
    """The m/z, time and width of the tallest peak, unless it is a spike or background."""
    times, intensity = trace.times, trace.intensity
    if not len(times) or intensity[apex := int(intensity.argmax())] <= 0:
        return None
    start, end = half_height(times, intensity, apex)
    top = (times >= start) & (times <= end)
    if not 2 <= top.sum() <= len(times) / 4 or 2 * (intensity > intensity[apex] / 4).sum() > len(
        times
    ):
        return None
    mz = 0 if trace.mz is None else np.average(trace.mz[top], weights=intensity[top])
    return float(mz), (start + end) / 2, end - start


@dataclass(frozen=True, eq=False)
class Alignment:
    """Each run against the median run.

    time_shifts: Runs x `knots`, in minutes; positive is later.
    mass_shifts: For each run, in ppm; 0 at unit resolution.
    shared: For each run, how many landmarks these rest on. With none, its shifts are 0.
    doubt: For each run, the minutes by which single landmarks stray from its shift; else infinite.
    peak_width: The landmarks' usual width at half height, in minutes; NaN without any.
    """

    knots: Floats
    time_shifts: Floats
    mass_shifts: Floats
    shared: NDArray[np.int_]
    doubt: Floats
    peak_width: float

    def at(self, time: float) -> Floats:
        """How many minutes later each run elutes what the median run has at `time`."""
        place = float(np.interp(time, self.knots, np.arange(len(self.knots))))
        before = min(int(place), len(self.knots) - 2)
        return self.time_shifts[:, before : before + 2] @ [before + 1 - place, place - before]


def is_unit_resolution(runs: Collection[Run]) -> bool:
    return 2 * sum(run.is_unit_resolution for run in runs) > len(runs)


def align(runs: Sequence[Run]) -> Alignment:
    """Matches each run's landmarks with those of the run that has most in common with the rest."""
    marks = [landmarks_of(run) for run in runs]
    every = np.concatenate([np.empty(0, LANDMARK), *marks])
    time_shifts, mass_shifts = np.zeros((len(runs), _KNOTS)), np.zeros(len(runs))
    shared, doubt = np.zeros(len(runs), int), np.full(len(runs), np.inf)
    if not len(every):
        return Alignment(
            np.arange(_KNOTS, dtype=float), time_shifts, mass_shifts, shared, doubt, np.nan
        )
    width = float(np.median(every["width"]))
    knots = np.linspace(every["rt"].min(), every["rt"].max() + width, _KNOTS)
    is_unit = is_unit_resolution(runs)
    few = [*marks[:: len(marks) // 12 + 1], max(marks, key=len)]
    reference = max(few, key=lambda one: sum(len(_pairs(one, m, is_unit, width)) for m in few))
    for row, own in enumerate(marks):
        if len(pairs := _pairs(reference, own, is_unit, width)) >= _FEWEST_SHARED:
            times, lags, ppm = pairs.T
            time_shifts[row] = _local_medians(knots, times, lags)
            doubt[row] = np.quantile(np.abs(lags - np.interp(times, knots, time_shifts[row])), 0.95)
            mass_shifts[row], shared[row] = 0 if is_unit else np.median(ppm), len(pairs)
    if (known := shared > 0).any():
        time_shifts[known] -= np.median(time_shifts[known], axis=0)
        mass_shifts[known] -= np.median(mass_shifts[known])
        doubt[known] = np.maximum(doubt[known], np.median(doubt[known]))  # the reference's is 0
    return Alignment(knots, time_shifts, mass_shifts, shared, doubt, width)


def _pairs(
    reference: NDArray[np.void], own: NDArray[np.void], is_unit: bool, width: float
) -> Floats:
    """For each shared landmark: its time in the reference, its lag and its m/z's shift in ppm."""
    tolerance = _SAME_UNIT_ION if is_unit else _SAME_ION * reference["mz"][:, None]
    first, second = np.nonzero(np.abs(reference["mz"][:, None] - own["mz"]) <= tolerance)
    ours, theirs = reference[first], own[second]
    same = (ours["product"] == theirs["product"]) & (ours["polarity"] == theirs["polarity"])
    ours, theirs = ours[same], theirs[same]
    lags = theirs["rt"] - ours["rt"]
    # An ion's tallest peak may be another isomer's in the other run. True lags lie close together.
    company = (np.abs(lags[:, None] - lags) < width).sum(axis=1)
    agrees = company >= max(_FEWEST_SHARED, 0.15 * company.max(initial=0))
    pairs: Floats = np.column_stack([ours["rt"], lags, (theirs["mz"] / ours["mz"] - 1) * 1e6])[
        agrees
    ]
    return pairs


def _local_medians(knots: Floats, times: Floats, lags: Floats) -> Floats:
    """At each knot, the median lag of the nearest landmarks."""
    neighbours = min(_NEIGHBOURS, max(_FEWEST_SHARED, len(times) // 3))
    nearest = np.argsort(np.abs(knots[:, None] - times), axis=1)[:, :neighbours]
    medians: Floats = np.median(lags[nearest], axis=1)
    return medians
