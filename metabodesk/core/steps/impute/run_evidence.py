"""What the run says about a gap, apart from the feature's own values.

Correction and normalization move detection limits. Once a weak batch or a dilute injection has
been lifted to the level of the others, its gaps no longer stand for low values.
"""

import numpy as np

from metabodesk.core.numerics.arrays import Floats, Mask
from metabodesk.core.numerics.lots import lowest_lots
from metabodesk.core.progress import UNWATCHED
from metabodesk.core.steps.impute.prediction import predict_cells
from metabodesk.core.steps.impute.table import GappyTable

_LEVEL = 0.18  # the most that QCs differ between stretches of a level run, in standard deviations
_SURPLUS = 0.1  # of a batch's injections, beyond the gaps that most features have
_Z = 2.0  # standard errors by which a batch's share of gaps must stand out
_MOST_RANDOM = 0.3
_WEAK = 0.3  # of the way from the usual to the lowest, on average over an injection's values


def is_level(table: GappyTable) -> bool:
    """Whether QCs agree along the run, as after a correction. In a raw one anything may be low."""
    qcs = table.scaled[table.study.rows("qc")[table.rows]]
    if len(qcs) < 3:
        return False
    stretches = [part.mean(0) for part in np.array_split(qcs, min(len(qcs) // 3 + 1, 6))]
    return bool(np.median(np.std(stretches, axis=0)) < _LEVEL)


def batch_limits(table: GappyTable, level: bool) -> Floats:
    """For each gap, its batch's limit where that has clearly more gaps than others; else NaN.

    It is infinite where a `level` batch lacks the feature even in its QCs, though the same pool
    shows it elsewhere.
    """
    study, fitted = table.study, table.fitted
    batch = np.unique(study.labels("batch")[table.rows], return_inverse=True)[1]
    qcs = study.rows("qc")[table.rows]
    limits = np.full((batch.max() + 1, len(table.count)), np.nan, np.float32)
    rate, in_pool = 1 - table.count / fitted, table.seen[qcs].any(0) & level
    for index in np.unique(batch[:fitted]):
        rows = np.flatnonzero(batch[:fitted] == index)
        seen = table.seen[rows]
        share = 1 - seen.mean(0)
        chance = np.sqrt(rate * (1 - rate) * (1 / len(rows) - 1 / fitted))
        worse = np.flatnonzero((share > rate + _Z * chance) & (share > np.median(rate) + _SURPLUS))
        values = table.scaled[np.ix_(rows, worse)]
        lowest = values.min(0, where=seen[:, worse], initial=np.inf)
        # A limit must have cut off values that other batches show; a group's absence cuts none.
        cut_off = (table.seen[:fitted, worse] & (table.scaled[:fitted, worse] < lowest)).sum(0)
        elsewhere = table.count[worse] - seen[:, worse].sum(0)
        limits[index, worse] = np.where(cut_off >= share[worse] * elsewhere / 2, lowest, np.nan)
        limits[index, np.isinf(limits[index]) & ~(in_pool & qcs[rows].any())] = np.nan
    at_gaps: Floats = limits[batch[table.gap_rows], table.gap_columns]
    return at_gaps


def missed_in_pool(table: GappyTable) -> Mask:
    """For a level run: the gaps in QCs whose pool lies far above the feature's lowest value."""
    qcs = (table.study.types == "qc")[table.rows]
    fitted = np.flatnonzero(qcs[: table.fitted])
    values, count = table.scaled[fitted], table.seen[fitted].sum(0)
    mean = values.sum(0) / np.maximum(count, 1)
    variance = ((values**2).sum(0) - count * mean**2).clip(0) / np.maximum(count - 1, 1)
    clear = mean - 3 * np.sqrt(variance) > table.to_scaled(table.lowest)
    clear &= count >= max(len(fitted) / 2, 3)
    qcs[qcs] = _at_usual_level(table, qcs, mean)
    at_gaps: Mask = qcs[table.gap_rows] & clear[table.gap_columns]
    return at_gaps


def nearly_empty(table: GappyTable, gap_share: Floats) -> tuple[Mask, Mask]:
    """The rows that say nothing of any one feature's limit, and those of them that are not weak."""
    empty = 1 - gap_share < np.median(1 - gap_share[: table.fitted]) / 4
    lifted = empty.copy()
    lifted[empty] = _at_usual_level(table, empty, np.zeros(len(table.count)))
    return empty, lifted


def _at_usual_level(table: GappyTable, rows: Mask, usual: Floats) -> Mask:
    threshold = usual + _WEAK * np.nan_to_num(table.to_scaled(table.lowest) - usual)
    level: Mask = table.scaled[rows].sum(1) >= table.seen[rows] @ threshold.astype(np.float32)
    return level


def random_ceiling(table: GappyTable) -> float:
    """The highest believable rate of random loss.

    Chance would not spare the strong features, nor leave gaps that others' gaps predict.
    """
    known = table.count > 0
    strong = known & (table.centre >= np.quantile(table.centre[known], 0.75))
    rate = 1 - float(table.count[strong].mean()) / table.fitted
    columns = lowest_lots(table.study.lots(), known, 300)
    some = table.seen[: table.fitted : 1 + table.fitted // 150].take(columns, 1)
    pattern = (some - some.mean(0)).astype(np.float32)
    guess = predict_cells(pattern, len(pattern), UNWATCHED)
    agreement = max(float(np.vdot(guess, pattern)), 0)
    predictable = agreement**2 / (float(np.vdot(guess, guess) * np.vdot(pattern, pattern)) + 1e-9)
    return min(1.25 * rate * (1 - predictable) + 0.03, _MOST_RANDOM)
