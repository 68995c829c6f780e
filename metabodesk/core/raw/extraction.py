"""A table of listed compounds' peaks in a set of runs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.progress import UNWATCHED, Progress
from metabodesk.core.raw.run_set import RunSet
from metabodesk.core.raw.traces import UNIT_TOLERANCE, Ion
from metabodesk.core.wording import count, listing

_SAME_PEAK = 0.25  # of its width: two apexes this close are one
_FAR = 2  # widths from the listed time, beyond the offset that the compounds share
_FAR_IN_MASS = 2 / 3  # of the tolerance, likewise
_FEWEST_TO_SHARE = 3
_SAME_AREA = 0.001


@dataclass(frozen=True)
class Target:
    """A compound to extract. `rt` and `window` are in minutes.

    qualifiers: Further transitions, which are integrated between the bounds of the first.
    """

    name: str
    ion: Ion
    rt: float | None = None
    window: float | None = None
    qualifiers: tuple[Ion, ...] = ()


@dataclass(frozen=True, eq=False)
class PeakTable:
    """Runs x targets; NaN where no peak was found. `measures` are named as in `Study.measures`."""

    areas: Floats
    measures: Mapping[str, Floats]
    notices: tuple[str, ...]


def extract_peaks(
    runs: RunSet, targets: Sequence[Target], progress: Progress = UNWATCHED
) -> PeakTable:
    progress, shape = progress.doing("Integrating peaks"), (len(runs), len(targets))
    table = {name: np.full(shape, np.nan) for name in ("area", "rt", "width", "mass_error")}
    unmeasured, cut = set(), []
    mz = np.array([t.ion.product or t.ion.mz for t in targets], float)
    for column, target in enumerate(targets):
        progress(column / len(targets))
        peaks = runs.find(target.ion, target.rt, target.window)
        mz[column] += runs.mass_offset(target.ion, peaks)
        found = {name: getattr(peaks, name) for name in ("area", "rt", "width", "mass_error")}
        for place, ion in enumerate(target.qualifiers, 1):
            name = "qualifier" if place == 1 else f"qualifier_{place}"
            found[name] = runs.measure(ion, peaks.start, peaks.end).area
        for name, values in found.items():
            if name not in table:
                table[name] = np.full(shape, np.nan)
            table[name][peaks.found, column] = values[peaks.found]
        if np.isnan(peaks.area).all():
            unmeasured.add(target.name)
        if peaks.is_cut.any():
            cut.append(f"{target.name} ({count(int(peaks.is_cut.sum()), 'file')})")
    tolerances = np.array([runs.tolerance(target.ion) for target in targets])
    notices = tuple(_notices(targets, table, unmeasured, mz, tolerances))
    if cut:
        notices += (
            "These peaks run into a neighbour or the end of the file, so their areas are rough: "
            f"{listing(cut)}.",
        )
    areas = table.pop("area")
    return PeakTable(areas, {n: m for n, m in table.items() if not np.isnan(m).all()}, notices)


def _notices(
    targets: Sequence[Target],
    table: Mapping[str, Floats],
    unmeasured: set[str],
    mz: Floats,
    tolerances: Floats,
) -> Iterator[str]:
    """mz, tolerances: For each target, as the median run measured it, and in daltons."""
    names = np.array([target.name for target in targets], object)
    rt, width = (nanstats.median(table[name]) for name in ("rt", "width"))
    if unmeasured:
        yield (
            f"No file has signal at the time, polarity or transition of "
            f"{count(len(unmeasured), 'compound')}: {listing(sorted(unmeasured))}."
        )
    if absent := [name for name in names[np.isnan(rt)] if name not in unmeasured]:
        yield (
            f"No peak in any file for {count(len(absent), 'compound')}: {listing(absent)}. "
            "Check the time and the adduct. At high resolution, an m/z needs three decimals."
        )
    offsets = rt - np.array([target.rt for target in targets], float)
    if len(far := names[np.abs(_own(offsets)) > _FAR * width]):
        yield f"Found far from the listed time, and so perhaps another compound: {listing(far)}."
    listed = np.array([target.ion.product or target.ion.mz for target in targets])
    if len(far := names[np.abs(_own(mz / listed - 1)) * listed > _FAR_IN_MASS * tolerances]):
        yield f"Found far from the listed m/z, and so perhaps another compound: {listing(far)}."
    pairs = [
        f"{names[a]} / {names[b]}"
        for a, b in _twins(targets, table["area"], rt, width, mz, tolerances)
    ]
    if pairs:
        yield (
            f"These have the same peak, so each area includes the other's: {listing(pairs)}. "
            "Where their m/z differ, a smaller tolerance may part them."
        )


def _own(offsets: Floats) -> Floats:
    """Less what the compounds share, if there are enough to tell that from one's own."""
    return offsets - (
        nanstats.median(offsets) if nanstats.count(offsets) >= _FEWEST_TO_SHARE else 0
    )


def _twins(
    targets: Sequence[Target],
    areas: Floats,
    rt: Floats,
    width: Floats,
    mz: Floats,
    tolerances: Floats,
) -> Iterator[tuple[int, int]]:
    """The pairs that were measured at one time and m/z, whatever the list says of them."""
    first, second = np.nonzero(np.triu(np.abs(rt[:, None] - rt) < _SAME_PEAK * width, 1))
    listed, signs = np.array([(target.ion.mz, target.ion.polarity) for target in targets]).T
    reach = np.maximum(tolerances[first], tolerances[second])
    near = np.abs(listed[first] - listed[second]) <= 2 * np.maximum(reach, UNIT_TOLERANCE)
    near &= signs[first] * signs[second] >= 0
    for a, b, tolerance in zip(first[near], second[near], reach[near], strict=True):
        if np.isnan(apart := abs(mz[a] - mz[b])):  # a stored chromatogram has no measured m/z
            if nanstats.median(np.abs(areas[:, a] / areas[:, b] - 1)) < _SAME_AREA:
                yield a, b
        elif apart <= tolerance and (
            not targets[a].ion.product or abs(listed[a] - listed[b]) <= UNIT_TOLERANCE
        ):
            yield a, b
