"""Predicting each value of a gappy column from the others. Arrays are (points, features)."""

import numpy as np

from metabodesk.core.numerics.arrays import Floats, Ints, Mask


def median_of_others(values: Floats) -> Floats:
    """For each cell, the median of the rest of its column."""
    ordered, seen = np.sort(values, axis=0), ~np.isnan(values)
    rank = np.argsort(np.argsort(values, axis=0, kind="stable"), axis=0)
    others = seen.sum(0) - seen
    low, high = (
        np.take_along_axis(ordered, np.clip(place + (place >= rank), 0, len(values) - 1), 0)
        for place in ((others - 1) // 2, others // 2)
    )
    return np.where(others > 0, (low + high) / 2, np.nan)


def best_setting(predicted: Floats, values: Floats) -> tuple[Ints, Ints]:
    """The setting that predicts best: for each feature, and for each of its points.

    `predicted` is (settings, points, features). A point's own error has no say in its own
    setting, or the choice would flatter it. Ties go to the earlier setting.
    """
    loss = np.fmax((predicted - values) ** 2, 0)  # a gap costs nothing
    total = loss.sum(1)
    least, own = total[0] - loss[0], np.zeros(values.shape, int)
    for setting in range(1, len(loss)):
        others = total[setting] - loss[setting]
        np.putmask(own, others < least, setting)
        np.minimum(least, others, out=least)
    return total.argmin(0), own


def picked(candidates: Floats, setting: Ints) -> Floats:
    """From (settings, points, features), by a setting for each feature or each cell."""
    cells = candidates[0].size
    found: Floats = candidates.take(setting * cells + np.arange(cells).reshape(candidates[0].shape))
    return found


def ends(seen: Mask) -> tuple[tuple[Ints, Ints], tuple[Ints, Ints]]:
    """Each column's first and second seen row, and its last and second last."""
    so_far = np.cumsum(seen, axis=0)
    total = so_far[-1]
    first, second, last, second_last = ((so_far < n).sum(0) for n in (1, 2, total, total - 1))
    return (first, second), (last, second_last)
