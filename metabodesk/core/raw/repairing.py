"""Makes repairs from the raw signal, on the scale of the imported table."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from metabodesk.core.errors import MetaboDeskError, NotApplicable
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Mask
from metabodesk.core.progress import UNWATCHED, Progress
from metabodesk.core.raw.linked import FeaturePeaks, find_feature, integrate_feature
from metabodesk.core.raw.run_set import RunSet
from metabodesk.core.raw.survey import MOST_DISAGREEMENT, TableScale, extractable
from metabodesk.core.recipe.processed import Processed
from metabodesk.core.recipe.repairs import Repair
from metabodesk.core.study.qc_metrics import measured_log2
from metabodesk.core.study.units import units_of
from metabodesk.core.wording import count

_FEWEST_PAIRS = 3
NO_SCALE = "the feature has under three values, or they do not follow its raw areas"


def integrate_again(
    processed: Processed, runs: RunSet, feature: str, start: float, end: float
) -> Repair:
    """Between these minutes of the median injection, which move with each one's shift."""
    source, start, end = processed.source, round(max(start, 0), 4), round(end, 4)
    if unit := units_of(source)[source.features.index.get_loc(feature)]:
        raise NotApplicable(
            f"This feature's values are no areas ({unit}), so an area cannot replace them. "
            "Import the areas."
        )
    (scale := TableScale.of(source)).check()
    found = integrate_feature(runs, processed.raw, feature, start, end)
    rows = found.rows(source)
    areas = found.peaks.area * np.exp2(scale.of_injections[rows])
    # A shoulder has no apex of its own, so any signal counts; but noise must not fill a gap.
    counts = found.peaks.found | source.measured((rows, source.features.index.get_loc(feature)))
    if not (areas[counts] > 0).any():
        raise MetaboDeskError("No injection has signal between these bounds. Nothing was changed.")
    samples, values = _cells(found, np.where(counts, areas, 0), ~np.isnan(areas))
    return Repair(
        feature=feature, action="integrate", start=start, end=end, samples=samples, values=values
    )


@dataclass(frozen=True)
class Filling:
    repairs: tuple[Repair, ...]
    gaps: int  # that were looked at
    left_out: int  # peaks in features whose values give no scale

    @property
    def summary(self) -> str:
        filled = sum(len(repair.samples) for repair in self.repairs)
        said = f"Filled {filled:,} of {count(self.gaps, 'gap')}."
        if empty := self.gaps - filled - self.left_out:
            said += f" The raw signal has no peak in {empty:,}."
        if self.left_out:
            said += f" Left as gaps: {count(self.left_out, 'peak')} where {NO_SCALE}."
        return said


def fill_missed(
    processed: Processed, runs: RunSet, features: Sequence[str], progress: Progress = UNWATCHED
) -> Filling:
    """Each feature's areas are scaled by their median ratio to the values that it has."""
    source, progress = processed.source, progress.doing("Looking for missed peaks")
    (scale := TableScale.of(source)).check()
    redone = {r.feature for r in processed.recipe.repairs if r.action == "integrate"}
    gaps = source.to_frame().loc[runs.names].isna().sum()
    usable = set(extractable(processed.raw).intersection(gaps.index[gaps > 0])) - redone
    features = [feature for feature in features if feature in usable]
    repairs, left_out = [], 0
    for number, feature in enumerate(features):
        progress(number / len(features))
        found = find_feature(runs, processed.raw, feature)
        if not (missed := found.missed(source)).any():
            continue
        rows = found.rows(source)
        logs = np.log2(np.where(found.peaks.found, found.peaks.area, np.nan))
        logs += scale.of_injections[rows]
        ratios = measured_log2(source, (rows, source.features.index.get_loc(feature))) - logs
        if nanstats.count(ratios) < _FEWEST_PAIRS or nanstats.robust_sd(ratios) > MOST_DISAGREEMENT:
            left_out += int(missed.sum())
        else:
            samples, values = _cells(found, np.exp2(logs + nanstats.median(ratios)), missed)
            repairs.append(Repair(feature=feature, samples=samples, values=values))
    return Filling(tuple(repairs), int(gaps[features].sum()), left_out)


def _cells(
    found: FeaturePeaks, values: Floats, chosen: Mask
) -> tuple[tuple[str, ...], tuple[float, ...]]:
    rounded = (float(f"{value:.7g}") for value in values[chosen])
    return tuple(compress(found.runs.names, chosen)), tuple(rounded)
