"""Westgard's rules (Westgard, Barry, Hunt and Groth 1981), for one control material."""

import numpy as np

from metabodesk.core.numerics.arrays import Floats, Ints, Mask

WARNING_RULE = "1-2s"
RULES = {
    "1-3s": "over 3 SD from the mean",
    "2-2s": "two in a row over 2 SD on one side",
    "R-4s": "two in a row over 2 SD on opposite sides",
    "4-1s": "four in a row over 1 SD on one side",
    "10x": "ten in a row on one side of the mean",
    WARNING_RULE: "over 2 SD from the mean",
}


def broken_rules(z: Floats) -> dict[str, Mask]:
    """For each rule, the values that complete a breach of it.

    `z` is (injections in time order, features), in SDs from the mean. A gap is passed over.
    """
    gaps_last = np.argsort(np.isnan(z), axis=0, kind="stable")
    packed = np.take_along_axis(z, gaps_last, axis=0)

    def in_a_row(times: int, limit: float) -> Mask:
        return (_streak(packed > limit) >= times) | (_streak(packed < -limit) >= times)

    opposite = np.zeros(z.shape, bool)
    opposite[1:] = packed[1:] * packed[:-1] < 0
    found = {
        "1-3s": in_a_row(1, 3),
        "2-2s": in_a_row(2, 2),
        "R-4s": opposite & (_streak(np.abs(packed) > 2) >= 2),
        "4-1s": in_a_row(4, 1),
        "10x": in_a_row(10, 0),
        WARNING_RULE: in_a_row(1, 2),
    }
    back = np.argsort(gaps_last, axis=0)
    return {rule: np.take_along_axis(cells, back, axis=0) for rule, cells in found.items()}


def _streak(holds: Mask) -> Ints:
    """For how many rows on end, up to each, it has held."""
    total = holds.cumsum(axis=0)
    streak: Ints = total - np.maximum.accumulate(np.where(holds, 0, total), axis=0)
    return streak
