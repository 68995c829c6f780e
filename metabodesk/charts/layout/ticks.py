"""The ticks that fit along an axis: round numbers, or as many names as there is room for."""

import math
from typing import NamedTuple

import numpy as np

from metabodesk.charts.chart import Axis, Numbering
from metabodesk.charts.layout.text import Font, elided
from metabodesk.core.numerics.arrays import Floats

# In line heights:
_NUMBERS_APART_X, _NUMBERS_APART_Y = 4.3, 2.0
ROWS_APART, _SLANTED_APART = 0.8, 1.2
_NARROWEST_NAME = 2.3  # rather than shorten names further, some are left out
_GAP = 0.3  # between neighbouring texts
_OVERHANG = 1.0  # beyond the ends of a horizontal axis
_MOST_NUMBERS = 10


class Ticks(NamedTuple):
    values: list[float]
    texts: list[str]
    slanted: bool = False  # at 45°, ending at the tick


def x_ticks(axis: Axis, length: float, font: Font, longest_slanted: float = 0) -> Ticks:
    """Names that do not fit side by side are slanted if that is allowed, or else shortened."""
    values, texts, places = _candidates(axis, length, _NUMBERS_APART_X * font.height)
    gap, overhang = _GAP * font.height, _OVERHANG * font.height
    widths = np.array([font.width(text) for text in texts])
    to_the_ends = 2 * (np.minimum(places, length - places) + overhang)
    widest, narrowest = widths.max(initial=0), _NARROWEST_NAME * font.height
    if axis.ticks is None:  # a number cannot be shortened
        kept = [i for i in _thinned(places, widest + gap) if widths[i] <= to_the_ends[i]]
        return Ticks([values[i] for i in kept], [texts[i] for i in kept])
    if (np.diff(places) - gap >= (widths[1:] + widths[:-1]) / 2).all():
        kept = list(range(len(places)))
    elif longest_slanted and widest > narrowest:
        kept = _thinned(places, _SLANTED_APART * font.height)
        names = [elided(texts[i], longest_slanted, font.width) for i in kept]
        return Ticks([values[i] for i in kept], names, slanted=True)
    else:
        kept = _thinned(places, min(widest, narrowest) + gap)
    # A name may also use the room that a short neighbour leaves.
    widths, room, between = widths[kept], to_the_ends[kept], np.diff(places[kept]) - gap
    room[1:] = np.minimum(room[1:], 2 * between - np.minimum(widths[:-1], between))
    room[:-1] = np.minimum(room[:-1], 2 * between - np.minimum(widths[1:], between))
    names = [elided(texts[i], most, font.width) for i, most in zip(kept, room, strict=True)]
    return Ticks([values[i] for i in kept], names)


def y_ticks(axis: Axis, length: float, font: Font, longest: float) -> Ticks:
    values, texts, places = _candidates(axis, length, _NUMBERS_APART_Y * font.height)
    kept = _thinned(places, ROWS_APART * font.height)
    room = math.inf if axis.ticks is None else longest
    return Ticks([values[i] for i in kept], [elided(texts[i], room, font.width) for i in kept])


def length_for_all(axis: Axis, font: Font) -> float:
    """The length at which a vertical axis names every row."""
    low, high = sorted(axis.ends)
    places = sorted({at for at, _ in axis.ticks or () if low <= at <= high})
    if len(places) < 2:
        return 0
    return ROWS_APART * font.height * (high - low) / float(np.median(np.diff(places)))


def _candidates(axis: Axis, length: float, apart: float) -> tuple[list[float], list[str], Floats]:
    """The values and texts within the limits, and how far along the axis they lie."""
    low, high = sorted(axis.ends)
    most = min(max(length / apart, 3.5), _MOST_NUMBERS)
    if axis.ticks is not None:
        ticks = sorted(tick for tick in axis.ticks if low <= tick[0] <= high)
    elif axis.numbering is Numbering.LINEAR:
        numbers = round_numbers(low, high, most)
        decimals = -math.floor(math.log10(np.diff(numbers).max(initial=1e-99)) + 1e-6)
        ticks = [(number, _number(number, decimals)) for number in numbers]
    else:
        base = 10 if axis.numbering is Numbering.LOG10 else 2
        unit = 100 if axis.numbering is Numbering.LOG2_AS_PERCENT else 1
        first, last = np.clip(np.log10(base) * np.array([low, high]) + np.log10(unit), -300, 300)
        numbers = _round_log_numbers(first, last, most)
        ticks = [(math.log(number / unit, base), _number(number)) for number in numbers]
    values = [float(value) for value, _ in ticks]
    return values, [text for _, text in ticks], length * (np.array(values) - low) / (high - low)


def _thinned(places: Floats, apart: float) -> list[int]:
    """From the first on, each place that lies at least `apart` beyond the last one kept."""
    kept, index = [], 0
    while index < len(places):
        kept.append(index)
        index = max(int(np.searchsorted(places, places[index] + apart - 1e-6)), index + 1)
    return kept


def _number(value: float, decimals: int = 0) -> str:
    text = f"{value:.{decimals}f}" if 0 < decimals < 6 else f"{value:.10g}"
    for size, prefix in ((1e3, "k"), (1e6, "M"), (1e9, "G"), (1e12, "T")):
        if abs(value) >= max(size, 1e4):
            text = f"{value / size:.10g}{prefix}"
    return text.replace("-", "−")


def round_numbers(low: float, high: float, most: float) -> list[float]:
    """Multiples of 1, 2 or 5 times a power of ten."""
    if not 0 < (least_step := (high - low) / most) < math.inf:
        return []
    power = 10.0 ** math.floor(math.log10(least_step))
    steps = [power * digit for digit in (0.5, 1, 2, 5, 10, 20)]
    # Rounded, or 0.3 / 0.1 would fall short of 3.
    ticks = [range(math.ceil(round(low / s, 9)), math.floor(round(high / s, 9)) + 1) for s in steps]
    place = next(index for index, step in enumerate(steps) if step >= least_step)
    place -= len(ticks[place]) < 2  # one tick gives no scale
    return [steps[place] * n for n in ticks[place]]


def _round_log_numbers(first: float, last: float, most: float) -> list[float]:
    """Round numbers between 10 ** first and 10 ** last, about evenly spread on a log scale."""
    low, high = 10**first * (1 - 1e-9), 10**last * (1 + 1e-9)
    if last - first < 0.5:  # then the scale is almost linear
        return round_numbers(low, high, most)
    decades = range(math.floor(first), math.ceil(last) + 1)
    for digits in ((1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,)):
        numbers = [n for power in decades for d in digits if low <= (n := d * 10.0**power) <= high]
        if len(numbers) <= most + 1:
            return numbers
    return numbers[:: math.ceil(len(numbers) / most)]
