"""How much further apart a correction has left the batches' study samples than they were."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints
from metabodesk.core.numerics.parallel.blocks import block_size, map_blocks
from metabodesk.core.progress import UNWATCHED
from metabodesk.core.study.qc_metrics import measured_log2
from metabodesk.core.study.study import Study

USUAL_LIMIT = 2.0
_STANDARD_ERRORS = 2
# In normal data: the SD over the mean absolute deviation, and a median's error over a mean's.
_ROOT_HALF_PI = 1.2533


@dataclass(frozen=True, eq=False)
class AddedBatchEffect:
    """For each feature, the fold between its highest and lowest batch, over that in raw values."""

    total: Floats
    own: Floats  # without the shift that most features share, which normalization removes


# A correction and the QC filter after it both ask about the same study.
_KNOWN = WeakKeyDictionary[Study, AddedBatchEffect]()


def added_batch_effect(study: Study) -> AddedBatchEffect | None:
    """None unless features were corrected one by one, and study samples lie in several batches."""
    samples = study.study_rows
    batches = [rows[samples[rows]] for rows in study.batches.values() if samples[rows].any()]
    firsts = np.array([rows[0] for rows in batches], int)
    if len(batches) < 2 or not np.ptp(study.log2_divisor(firsts), axis=1).any():
        return None
    if study not in _KNOWN:
        size = block_size(len(study.features), max(map(len, batches)))
        blocks = map_blocks(
            lambda block: _levels(study, batches, block), len(study.features), size, UNWATCHED
        )
        before, after, error = np.concatenate(blocks, axis=-1)
        shared = nanstats.median(after - nanstats.mean(after), axis=1)[:, None]
        raw, total, own = (_range(levels, error) for levels in (before, after, after - shared))
        _KNOWN[study] = AddedBatchEffect(np.exp2(total - raw), np.exp2(np.fmin(own, total) - raw))
    return _KNOWN[study]


def _levels(study: Study, batches: list[Ints], block: slice) -> Floats:
    """Median log2 values before and after, and their standard error: (3, batches, features)."""
    figures = []
    for rows in batches:
        logs = measured_log2(study, (rows, block)).astype(np.float32)  # sorts twice as fast
        before = nanstats.median(logs + study.log2_divisor(rows, block))
        after = nanstats.median(logs)
        deviations = nanstats.zeroed(np.abs(logs - after.astype(np.float32)), np.isnan(logs)).sum(0)
        figures.append((before, after, nanstats.count(logs), deviations))
    before, after, seen, deviations = np.stack(figures, axis=1)
    sd = _ROOT_HALF_PI * nanstats.ratio(deviations.sum(0), (seen - 1).clip(0).sum(0))
    return np.stack([before, after, _ROOT_HALF_PI * nanstats.ratio(sd, np.sqrt(seen))])


def _range(levels: Floats, error: Floats) -> Floats:
    """The part of the range of the levels that sampling cannot explain."""
    margin = _STANDARD_ERRORS * error
    return (nanstats.maximum(levels - margin) - nanstats.minimum(levels + margin)).clip(0)
