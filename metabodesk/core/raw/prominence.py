"""Local maxima as `scipy.signal` finds them. Importing that takes longer than most extractions."""

import numpy as np

from metabodesk.core.numerics.arrays import Floats, Ints


def prominences(line: Floats) -> tuple[Ints, Floats]:
    """The place of each top (the middle of a flat one), and its height over its higher base."""
    steps = np.diff(line)
    changes = np.flatnonzero(steps)
    is_up = steps[changes] > 0
    turns = np.flatnonzero(is_up[:-1] & ~is_up[1:])
    tops = (changes[turns] + 1 + changes[turns + 1]) // 2
    if not len(tops):
        return tops, np.empty(0)
    heights, valleys = line[tops].tolist(), np.minimum.reduceat(line, [0, *tops]).tolist()
    left, right = _bases(heights, valleys), _bases(heights[::-1], valleys[::-1])[::-1]
    return tops, line[tops] - np.maximum(left, right)


def _bases(heights: list[float], valleys: list[float]) -> list[float]:
    """The lowest point between each top and the last higher one. Each follows its valley."""
    bases: list[float] = []
    unbeaten: list[tuple[float, float]] = []  # earlier tops, with their bases
    for height, base in zip(heights, valleys, strict=False):
        while unbeaten and unbeaten[-1][0] <= height:
            base = min(base, unbeaten.pop()[1])
        unbeaten.append((height, base))
        bases.append(base)
    return bases
