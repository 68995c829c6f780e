"""A table of listed compounds' peaks in a set of runs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.progress import UNWATCHED, Progress
from metabodesk.core.raw.run_set import RunSet
from metabodesk.core.raw.traces import Ion
from metabodesk.core.wording import count, listing

_SAME_PEAK = 0.25  # of its width: two apexes this close are one
_FAR = 2  # widths from the listed time, beyond the offset that the compounds share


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
    unmeasured = set()
    for column, target in enumerate(targets):
        progress(column / len(targets))
        peaks = runs.find(target.ion, target.rt, target.window)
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
    notices = tuple(_notices(targets, table, unmeasured))
    areas = table.pop("area")
    return PeakTable(areas, {n: m for n, m in table.items() if not np.isnan(m).all()}, notices)


def _notices(
    targets: Sequence[Target], table: Mapping[str, Floats], unmeasured: set[str]
) -> Iterator[str]:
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
    offset = rt - np.array([target.rt for target in targets], float)
    if len(far := names[np.abs(offset - nanstats.median(offset)) > _FAR * width]):
        yield f"Found far from the listed time, and so perhaps another compound: {listing(far)}."
    ions = np.array([(t.ion.mz, t.ion.product or 0, t.ion.polarity) for t in targets])
    same = np.abs(rt[:, None] - rt) < _SAME_PEAK * width
    first, second = np.nonzero(np.triu(same, 1))
    twins = (np.abs(ions[first] - ions[second]) < 0.002).all(axis=1)
    pairs = [f"{names[a]} / {names[b]}" for a, b in zip(first[twins], second[twins], strict=True)]
    if pairs:
        yield f"These have the same peak, and so the same areas: {listing(pairs)}."
