"""Finds each feature again in a new table. Realignment renumbers features, so an id is no proof."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from metabodesk.core.numerics.arrays import Floats, Ints
from metabodesk.core.recipe.parameters import Settings, param
from metabodesk.core.wording import count, listing

_LEAST_MZ_TOLERANCE = 0.002  # tables round m/z, and ppm means little for small ions
_MIN_DISTANCE_RATIO = 3  # how many times further away the second nearest must be


@dataclass(frozen=True, kw_only=True)
class Tolerances(Settings):
    ppm: float = param(
        10.0, "m/z within", "How far a feature's m/z may move.", low=0.1, high=10_000, unit="ppm"
    )
    minutes: float = param(
        0.2, "RT within", "How far its retention time may move.", low=0.001, high=60, unit="min"
    )


@dataclass(frozen=True, eq=False)
class FeatureMatching:
    new_ids: dict[str, str]  # by old id, for the features that were found
    remarks: tuple[str, ...]


def match_features(old: pd.DataFrame, new: pd.DataFrame, tolerances: Tolerances) -> FeatureMatching:
    """By id if m/z confirms the ids; else by m/z and RT, where one candidate is clearly nearest."""
    a, b = _coordinates(old, tolerances), _coordinates(new, tolerances)  # in tolerances
    same_id = new.index.get_indexer(old.index)
    shared = same_id >= 0
    offset = np.where(shared[:, None], np.abs(a - b[same_id]), np.nan)
    other_mass, other_time = (offset > 1).T
    # Without m/z, only the retention time can contradict an id.
    contradicted = other_mass | (other_time & np.isnan(offset[:, 0]))
    ids_hold = not contradicted.any()
    partner = np.where(shared & ~other_time & ids_hold, same_id, -1)
    _match_by_mz_rt(a, b, partner, same_id)
    # The remaining features match by id, unless m/z or RT contradicts it.
    free = (partner < 0) & shared & ~np.isin(same_id, partner) & ~contradicted
    unchecked = np.isnan(offset).all(axis=1)
    by_name = free & (ids_hold | (contradicted.sum() <= 0.05 * shared.sum()) & ~other_time)
    partner[by_name] = same_id[by_name]

    found = partner >= 0
    new_ids = dict(zip(old.index[found], new.index[partner[found]], strict=True))
    same = found & (partner == same_id)
    moves = [f"{before} is now {after}" for before, after in new_ids.items() if before != after]
    notes = {
        "have another id in the new table, and were found by m/z and retention time": moves,
        "have an id that names another m/z or retention time in the new table, and no clear "
        "match there": old.index[shared & ~found],
        "match by id, but their retention time has moved": old.index[same & other_time],
        "match by id alone, since m/z and retention time are not known for both tables. Check "
        "that the ids were not renumbered": old.index[same & unchecked],
    }
    remarks = [
        f"Features that {what} ({count(len(names), 'feature')}: {listing(names, 3)})."
        for what, names in notes.items()
        if len(names)
    ]
    return FeatureMatching(new_ids, tuple(remarks))


def _coordinates(features: pd.DataFrame, tolerances: Tolerances) -> Floats:
    """(features, 2): m/z and retention time, on scales where the tolerance is 1."""
    given = features.reindex(columns=["mz", "rt"])
    mz, rt = (pd.to_numeric(column, errors="coerce").to_numpy(float) for _, column in given.items())
    share = tolerances.ppm * 1e-6
    knee = _LEAST_MZ_TOLERANCE / share  # below it the tolerance is constant, above it relative
    mass = np.minimum(mz / knee, 1) + np.log(np.maximum(mz / knee, 1))
    places = np.column_stack([mass / share, rt / tolerances.minutes])
    return np.where(np.isfinite(places), places, np.nan)


def _match_by_mz_rt(a: Floats, b: Floats, partner: Ints, same_id: Ints) -> None:
    """Fills in `partner` for the free features that are each other's clear nearest neighbour."""
    has_times = not (np.isnan(a[:, 1]).all() or np.isnan(b[:, 1]).all())
    a, b = (places[:, : 1 + has_times] for places in (a, b))
    left = np.flatnonzero((partner < 0) & ~np.isnan(a).any(axis=1))
    right = np.flatnonzero(~np.isin(np.arange(len(b)), partner) & ~np.isnan(b).any(axis=1))
    if not (len(left) and len(right)):
        return
    forth, back = _clear_nearest(a[left], b[right]), _clear_nearest(b[right], a[left])
    mutual = (forth >= 0) & (back[forth] == np.arange(len(left)))
    partner[left[mutual]] = right[forth[mutual]]
    # Features with identical m/z and RT are told apart by their ids.
    identical = left[~mutual & np.isin(same_id[left], right) & ~np.isin(same_id[left], partner)]
    identical = identical[(a[identical] == b[same_id[identical]]).all(axis=1)]
    partner[identical] = same_id[identical]


def _clear_nearest(points: Floats, others: Floats) -> Ints:
    from scipy.spatial import KDTree

    distance, index = KDTree(others).query(points, k=2, p=np.inf)
    best, second = distance.T
    return np.where((best <= 1) & (second > _MIN_DISTANCE_RATIO * best), index[:, 0], -1)
