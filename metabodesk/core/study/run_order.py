"""An injection's place in the whole run."""

import numpy as np

from metabodesk.core.numerics.arrays import Floats, Texts
from metabodesk.core.wording import natural_key


def whole_run_order(order: Floats, batch: Texts) -> Floats:
    """`order`, continued from batch to batch if it restarts in each."""
    order = order.copy()
    known = ~np.isnan(order)
    names = sorted(set(batch[known]), key=natural_key)
    members = [known & (batch == name) for name in names]
    if sum(len(np.unique(order[rows])) for rows in members) > len(np.unique(order[known])):
        end = 0.0
        for rows in members:
            order[rows] += end + 1 - order[rows].min()
            end = order[rows].max()
    return order
