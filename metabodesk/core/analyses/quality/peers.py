"""The injections (peers) that an injection is compared with, and the features used."""

from collections.abc import Iterator

import numpy as np

from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints, Mask, Texts
from metabodesk.core.recipe.processed import Processed
from metabodesk.core.study.study import Study

FEWEST_PEERS = 3
# Batches differ more than the injections of one do. These are the default limits of the sample
# signal and of the signal filter.
_LOST_IN_BATCH, _LOST_IN_RUN = 10, 30


def lost_signal(study: Study, total: Floats) -> Mask:
    """The injections that are too far below their type's working level to be anyone's peers."""
    lost = _far_below(total, study.types, np.flatnonzero(study.active_rows), _LOST_IN_RUN)
    for rows in study.batches.values():
        lost |= _far_below(total, study.types, rows[study.active_rows[rows]], _LOST_IN_BATCH)
    return lost


def _far_below(total: Floats, types: Texts, rows: Ints, fold: float) -> Mask:
    """Signal is lost far more easily than gained, so the low ones may be the majority.

    The level is sought from above: from the highest that three injections reach, down to the median
    of all that are within `fold` of it. A wide but unbroken spread thus ends near its plain median.
    """
    low, highest = np.zeros(len(total), bool), np.sort(total[rows])[::-1]
    for kind in set(types[rows]) if len(rows) >= FEWEST_PEERS else ():
        own = total[alike := rows[types[rows] == kind]]
        level = min(highest[FEWEST_PEERS - 1], own.max())
        while level > 0 and (lower := np.median(own[own >= level / fold])) < level:
            level = lower
        low[alike] = own < level / fold
    return low


def peer_groups(study: Study, kind: str) -> Iterator[tuple[Ints, Mask]]:
    """Each batch's injections of a type, excluded ones too, with the peers to compare them to.

    That is the batch's own of that type; with too few, the whole run's; failing that, all types.
    """
    everyone = study.rows(kind)
    for rows in study.batches.values():
        peers = np.zeros_like(everyone)
        peers[rows] = everyone[rows]
        enough = [p for p in (peers, everyone, study.active_rows) if p.sum() >= FEWEST_PEERS]
        if enough and len(judged := rows[study.types[rows] == kind]):
            yield judged, enough[0]


def typical(study: Study, values: Floats, also: tuple[str, ...] = ()) -> Floats:
    """For each injection, the median of `values` among its peers.

    Blanks have none. Nor do injections of a known amount, unless their type is among `also`.
    """
    found = np.full(values.shape, np.nan)
    for kind in ("sample", "qc", "reference", *also):
        for rows, peers in peer_groups(study, kind):
            found[rows] = nanstats.median(values[peers])
    return found


def common_features(study: Study, rows: Mask, most: int) -> Ints:
    """Up to `most` features, evenly spaced among those measured in half of these rows."""
    common = np.flatnonzero(2 * study.measured(rows).sum(0) >= max(rows.sum(), 1))
    return common.take(np.linspace(0, len(common) - 1, min(most, len(common))).astype(int))


def latest_study(processed: Processed) -> Study:
    """The last whose features are still the raw ones, and not sums of them."""
    studies, raw = (stage.study for stage in reversed(processed.stages)), processed.raw.features
    return next(study for study in studies if study.features.index.isin(raw.index).all())


def stages_shown(processed: Processed) -> dict[str, Study]:
    """The raw study and, if a step has corrected or normalized it, the latest."""
    changed = processed.adjustments
    return {"Raw": processed.raw} | ({"Processed": latest_study(processed)} if changed else {})
