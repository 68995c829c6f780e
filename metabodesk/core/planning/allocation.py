"""Block randomisation: which batch a sample goes in, and its place there.

`factors` is (samples, columns): each column holds codes from 0, and the first matters most.
"""

import math

import numpy as np

from metabodesk.core.numerics.arrays import Floats, Ints

_PARTNERS = 200  # tried for each exchange
_PASSES = 4


def assign_batches(factors: Ints, subjects: Ints, most: int, rng: np.random.Generator) -> Ints:
    """Each sample's batch, from 0. Batches hold whole subjects and at most `most` samples, and
    are alike in size and in the share of each level. No subject may be larger than a batch."""
    profiles = np.zeros((subjects.max() + 1, 1 + (factors.max(0) + 1).sum()))
    profiles[:, 0] = np.bincount(subjects)
    firsts = np.cumsum([1, *(factors.max(0) + 1)])[:-1]
    np.add.at(profiles, (subjects[:, None], factors + firsts), 1)
    # Large subjects first, and similar ones together, so that they go to the batches in turn.
    queue = np.lexsort((rng.random(len(profiles)), *-profiles.T[::-1]))
    # The size and the first column are balanced exactly; further columns break ties.
    weights = np.full(profiles.shape[1], 1e-3 / len(subjects))
    weights[: 2 + factors[:, 0].max()] = 1
    batches = math.ceil(len(subjects) / most)
    while left := profiles[(batch := _fill(profiles, queue, weights, batches, most)) < 0, 0].sum():
        batches += math.ceil(left / most)
    if batches > 1 and (factors.shape[1] > 1 or len(profiles) < len(subjects)):
        _exchange(profiles, batch, weights, rng)
    return np.asarray(rng.permutation(batches)[batch[subjects]])


def _fill(profiles: Floats, queue: Ints, weights: Floats, batches: int, most: int) -> Ints:
    """Each subject goes to the batch with the fewest similar ones; -1 where none has room."""
    held, batch = np.zeros((batches, profiles.shape[1])), np.full(len(profiles), -1)
    for subject in queue:
        profile = profiles[subject]
        crowding = np.where(held[:, 0] + profile[0] <= most, held @ (weights * profile), np.inf)
        if np.isfinite(crowding[best := crowding.argmin()]):
            batch[subject] = best
            held[best] += profile
    return batch


def _exchange(profiles: Floats, batch: Ints, weights: Floats, rng: np.random.Generator) -> None:
    """In place: swaps subjects of one size while that brings the batches' counts closer."""
    held = np.zeros((batch.max() + 1, profiles.shape[1]))
    np.add.at(held, batch, profiles)
    for _ in range(_PASSES):
        before = batch.copy()
        for one in rng.permutation(len(batch)):
            others = rng.integers(len(batch), size=_PARTNERS)
            gain = profiles[others] - profiles[one]  # of the batch that `one` leaves
            change = (gain * (gain + held[batch[one]] - held[batch[others]])) @ weights
            change[gain[:, 0] != 0] = 0
            if change[best := change.argmin()] < -weights.min() / 2:
                pair = [one, others[best]]
                held[batch[pair]] += gain[best], -gain[best]
                batch[pair] = batch[pair[::-1]]
        if (batch == before).all():
            return


def blocked_order(factors: Ints, rng: np.random.Generator) -> Ints:
    """The samples in run order. A level with n samples has one in each n-th of the order, at a
    random place; with equal groups these are permuted blocks. Within a level, the next column
    is spread in the same way."""
    if not factors.shape[1] or len(factors) < 2:
        return rng.permutation(len(factors))
    place = np.empty(len(factors))
    for level in np.unique(factors[:, 0]):
        members = np.flatnonzero(factors[:, 0] == level)
        members = members[blocked_order(factors[members, 1:], rng)]
        place[members] = (np.arange(len(members)) + rng.random(len(members))) / len(members)
    return place.argsort()
