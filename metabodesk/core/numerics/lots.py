"""Picks a fair sample of the features, to learn from in place of all.

The sample does not depend on the table's order, its ids or its unit. One feature or one injection
more or less changes only a little of it, which every n-th feature of a sorted list would not do.
"""

import numpy as np

from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints, Mask

_CYCLES = 3  # for each doubling of the level: more would be fairer, and fewer steadier


def draw_lots(levels: Floats) -> Floats:
    """Between 0 and 1 for each feature. The lot rises and falls with its level, many times over."""
    logs = np.log2(np.where(levels == 0, np.nan, np.abs(levels)))
    cycles = _CYCLES * (logs - nanstats.mean(logs))
    return np.nan_to_num(np.abs(2 * (cycles % 1) - 1), nan=1)


def lowest_lots(lots: Floats, usable: Mask, most: int) -> Ints:
    """Up to `most` of the usable features."""
    order = np.argsort(lots, kind="stable")
    return order[usable[order]][:most]
