"""Local linear regression (Cleveland 1979) for many gappy features at once.

Windows are set by the knots, not by each feature's gaps, so every weighted sum is one matrix
product for all features.
"""

from collections.abc import Sequence

import numpy as np

from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.numerics.smoothing.leave_one_out import best_setting, ends, picked
from metabodesk.core.numerics.smoothing.spline import Smooth

STRAIGHT = np.inf  # the span that weighs all knots alike
_FEWEST_IN_WINDOW = 4
_FAR_WEIGHT = 1e-7  # where gaps empty a window, the line through all values takes over
_TINY = 1e-12  # values at one and the same place have no slope


def loess(x: Floats, values: Floats, spans: Sequence[float]) -> Smooth:
    """For each column, the fit whose span does best in leave-one-out validation.

    x is sorted, and each column has three or more values. A span is the share of the knots
    in each window.
    """
    seen, features = ~np.isnan(values), np.arange(values.shape[1])
    y, present = np.where(seen, values, 0), seen.astype(float)
    offset = x - x[:, None]  # (centres, knots)
    distance = np.abs(offset)
    by_distance = np.sort(distance, axis=1)
    predicted, level, slope = np.empty((3, len(spans), *values.shape))
    sides = ends(seen)
    held = np.empty((2, len(spans), len(features)))
    for setting, span in enumerate(spans):
        weight = _tricube(distance, by_distance, span)
        np.fill_diagonal(weight, 0)
        tilted = weight * offset
        sums = [weight @ present, tilted @ present, (tilted * offset) @ present]
        sums += [weight @ y, tilted @ y]
        predicted[setting] = _line(*sums)[0]
        sums[0] += present
        sums[3] += y
        level[setting], slope[setting] = _line(*sums)
        for side, (end, inner) in enumerate(sides):
            w, d, value = weight[inner, end], offset[inner, end], y[end, features]
            own = (w, w * d, w * d * d, w * value, w * d * value)
            rest = [total[inner, features] - part for total, part in zip(sums, own, strict=True)]
            held[side, setting] = _line(*rest)[0]

    best, own_setting = best_setting(predicted, values)
    left_out = picked(predicted, own_setting)
    for side, (end, _) in enumerate(sides):
        left_out[end, features] = held[side, own_setting[end, features], features]
    return Smooth(picked(level, best), picked(slope, best), left_out)


def _tricube(distance: Floats, by_distance: Floats, span: float) -> Floats:
    if span == STRAIGHT:
        return np.ones_like(distance)
    inside = min(max(int(span * len(distance) + 1e-9), _FEWEST_IN_WINDOW), len(distance))
    near = np.minimum(distance / np.maximum(by_distance[:, inside - 1, None], _TINY), 1)
    near = 1 - near * near * near
    weight: Floats = np.maximum(near * near * near, _FAR_WEIGHT)
    return weight


def _line(s0: Floats, s1: Floats, s2: Floats, t0: Floats, t1: Floats) -> tuple[Floats, Floats]:
    """Level and slope at the centre, from weighted sums of 1, d, d², y and d y."""
    centre, mean = s1 / s0, t0 / s0
    slope = (t1 - s1 * mean) / (s2 * (1 + _TINY) - s1 * centre + _TINY)
    return mean - slope * centre, slope
