"""Finds the QC values that a fit should not follow."""

import numpy as np

from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats

_WINDOW = 5
_OUTLIER_SDS = 5.0
_STEP_TO_SD = 1.64  # for the first tercile of the steps between normal values
# In log2. Less is left to the smoother; more is an outlier however noisy the feature.
_LEAST, _MOST = 0.5, 2.5


def without_outliers(batches: list[Floats]) -> list[Floats]:
    """Each batch's QCs in run order, with values far from their neighbours' median emptied.

    The noise is judged by the steps from QC to QC, which drift hardly touches, in all batches.
    """
    places = [np.argsort(np.isnan(qcs), axis=0, kind="stable") for qcs in batches]
    packed = [np.take_along_axis(*pair, 0) for pair in zip(batches, places, strict=True)]
    steps = [np.abs(np.diff(values, axis=0)) for values in packed]
    noise = _STEP_TO_SD * nanstats.quantile(np.vstack(steps), 1 / 3)
    limit = np.clip(_OUTLIER_SDS * noise, _LEAST, _MOST)
    cleaned = []
    for qcs, place, values, step in zip(batches, places, packed, steps, strict=True):
        seen, jumps = nanstats.count(values), step > limit / 2
        suspect = np.zeros(values.shape, bool)
        suspect[1:] = jumps
        suspect[:-1] |= jumps
        row, feature = np.nonzero(suspect & (seen >= 3))
        start = np.clip(row - _WINDOW // 2, 0, np.maximum(seen[feature] - _WINDOW, 0))
        window = values[start + np.arange(min(_WINDOW, len(values)))[:, None], feature]
        far = np.abs(values[row, feature] - nanstats.median(window)) > limit[feature]
        cleaned.append(qcs.copy())
        cleaned[-1][place[row, feature][far], feature[far]] = np.nan
    return cleaned
