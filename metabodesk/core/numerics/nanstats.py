"""Summaries that pass over NaN. Where there is nothing to summarise they give NaN, quietly.

NumPy's own versions warn, and its quantiles loop over columns in Python.
"""

import numpy as np

from metabodesk.core.numerics.arrays import Floats, Ints, Mask

MAD_TO_SD = 1.4826
HUBER = 1.345  # the SDs at which Huber's loss turns linear, for 95% efficiency in normal data


def ratio(top: Floats | Ints | float, bottom: Floats | Ints | float) -> Floats:
    """top / bottom, and NaN where bottom is not positive."""
    quotient: Floats = top / np.where(np.greater(bottom, 0), bottom, np.nan)
    return quotient


def how_many(marked: Mask, axis: int = 0) -> Ints:
    """NumPy's sum would widen every cell to 64 bits, which takes four times as long."""
    found: Ints = marked.sum(axis, np.min_scalar_type(marked.shape[axis])).astype(int)
    return found


def count(values: Floats, axis: int = 0) -> Ints:
    seen: Ints = values.shape[axis] - how_many(np.isnan(values), axis)
    return seen


def zeroed(values: Floats, gaps: Mask) -> Floats:
    """A copy with 0 in the gaps. It clears their bits, since `np.where` branches at every cell,
    and on scattered gaps takes up to five times as long."""
    bits = values.view(f"i{values.itemsize}") & (gaps.view(np.int8) - 1)
    cleared: Floats = bits.view(values.dtype)
    return cleared


def _sum_and_count(values: Floats, axis: int) -> tuple[Floats, Ints]:
    gaps = np.isnan(values)
    if gaps.any():
        return zeroed(values, gaps).sum(axis), values.shape[axis] - how_many(gaps, axis)
    total = values.sum(axis)
    return total, np.full(total.shape, values.shape[axis])


def mean(values: Floats, axis: int = 0) -> Floats:
    return ratio(*_sum_and_count(values, axis))


def variance(values: Floats, axis: int = 0) -> Floats:
    squares = values - np.expand_dims(mean(values, axis), axis)
    squares *= squares
    total, seen = _sum_and_count(squares, axis)
    return ratio(total, seen - 1)


def sd(values: Floats, axis: int = 0) -> Floats:
    return np.sqrt(variance(values, axis))


def minimum(values: Floats, axis: int = 0) -> Floats:
    lowest: Floats = np.fmin.reduce(values, axis, initial=np.nan)
    return lowest


def maximum(values: Floats, axis: int = 0) -> Floats:
    highest: Floats = np.fmax.reduce(values, axis, initial=np.nan)
    return highest


def quantile(values: Floats, share: float | Floats, axis: int = 0) -> Floats:
    """With linear interpolation, as NumPy and R do by default."""
    if not values.shape[axis]:
        return share * mean(values, axis)  # all NaN, in the shape that `share` asks for
    ordered = np.array(np.moveaxis(values, axis, -1), order="C")
    ordered.sort()  # NaN sorts last
    place = share * np.maximum(count(values, axis) - 1, 0)
    starts = np.arange(0, ordered.size, ordered.shape[-1]).reshape(ordered.shape[:-1])
    sides = np.floor(place), np.ceil(place)
    below, above = (ordered.take(starts + side.astype(int)) for side in sides)
    found: Floats = below + (above - below) * (place - sides[0])
    return found


def median(values: Floats, axis: int = 0) -> Floats:
    return quantile(values, 0.5, axis)


def box_numbers(values: Floats) -> Floats:
    """(rows, 5): each row's quartiles, between the ends of its Tukey whiskers."""
    low, middle, high = quantile(values[None], np.array([[0.25], [0.5], [0.75]]), axis=-1)
    reach = 1.5 * (high - low)
    near = (values >= (low - reach)[:, None]) & (values <= (high + reach)[:, None])
    lowest = np.fmin.reduce(values, 1, where=near, initial=np.nan)
    highest = np.fmax.reduce(values, 1, where=near, initial=np.nan)
    return np.column_stack([np.fmin(lowest, low), low, middle, high, np.fmax(highest, high)])


def robust_sd(values: Floats, axis: int = 0) -> Floats:
    return MAD_TO_SD * median(np.abs(values - np.expand_dims(median(values, axis), axis)), axis)


def rsd(linear: Floats, *, robust: bool = False) -> Floats:
    """Relative standard deviation of each column in percent; unknown with under three values."""
    spread = ratio(robust_sd(linear), median(linear)) if robust else ratio(sd(linear), mean(linear))
    return np.where(count(linear) >= 3, 100 * spread, np.nan)
