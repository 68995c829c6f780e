"""A contrast's columns of fold changes, and the notes on features with few values."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from metabodesk.core.analyses.univariate.observations import Counts
from metabodesk.core.numerics.arrays import Floats, Mask
from metabodesk.core.numerics.inference.estimates import Estimate
from metabodesk.core.study.study import Study

Columns = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Change:
    """A difference between groups, or a slope: on the study's scale, and as log2."""

    name: str  # "treated / control"
    tested: Estimate
    log2: Estimate
    plain: Floats | None = None  # the log2 ratio of geometric means, where a model's may differ


def change_columns(study: Study, changes: Sequence[Change]) -> Columns:
    """One change with its 95% interval or, of several, each feature's largest."""
    if len(changes) == 1:
        low, high = changes[0].log2.interval()
        columns: Columns = {
            "log2_fc": changes[0].log2.value,
            "log2_fc_low": low,
            "log2_fc_high": high,
        }
        if changes[0].plain is not None:
            columns["log2_fc_plain"] = changes[0].plain
        difference = changes[0].tested.value
    else:
        differences = np.array([change.tested.value for change in changes])
        folds = np.array([change.log2.value for change in changes])
        sizes = np.where(np.isnan(folds).all(0), differences, folds)
        largest = np.nan_to_num(np.abs(sizes), nan=-1).argmax(0), np.arange(sizes.shape[1])
        difference = differences[largest]
        names = np.array([change.name for change in changes], object)[largest[0]]
        columns = {
            "log2_fc": folds[largest],
            "largest": np.where(np.isnan(sizes[largest]), "", names),
        }
        if all(change.plain is not None for change in changes):
            columns["log2_fc_plain"] = np.array([change.plain for change in changes])[largest]
    return columns if study.scale.kind == "log" else columns | {"difference": difference}


def too_few(counts: Counts, names: Sequence[str], among: Sequence[int]) -> dict[str, Mask]:
    """The features that lack two subjects in each of two of these groups, by reason."""
    if len(among) > 2:
        enough = (counts.used[:, among] >= 2).sum(1)
        return {"fewer than two groups have two values": enough < 2}
    return {f"fewer than two values in {names[g]}": counts.used[:, g] < 2 for g in among}


def undetected(counts: Counts, among: Sequence[int]) -> dict[str, Mask]:
    """The features that even the default test can say nothing of."""
    return {
        f"{counts.seen} in fewer than two of these samples": counts.measured[:, among].sum(1) < 2
    }


def mostly_undetected(
    counts: Counts, names: Sequence[str], among: Sequence[int]
) -> dict[str, Mask]:
    mostly: Floats = counts.used - 2 * counts.measured
    sparse = f"mostly not {counts.seen}"
    flags = {f"{sparse} in {names[g]}": mostly[:, g] > 0 for g in among}
    return flags | {sparse: (mostly[:, among] > 0).sum(1) >= min(2, len(among))}
