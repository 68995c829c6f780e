"""The Kaplan-Meier estimate of the share without an event."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Mask
from metabodesk.core.numerics.inference.estimates import Z_95


@dataclass(frozen=True, eq=False)
class SurvivalCurve:
    """From time 0, and then just after each time at which a follow-up ended."""

    times: Floats
    share: Floats
    low: Floats  # the 95% interval, by Greenwood's formula on the log scale, as in R
    high: Floats

    @classmethod
    def of(cls, duration: Floats, event: Mask) -> SurvivalCurve:
        times, place = np.unique(duration, return_inverse=True)
        events = np.append(0, np.bincount(place, event))
        at_risk = np.append(1, np.bincount(place)[::-1].cumsum()[::-1])
        share = np.cumprod(1 - events / at_risk)
        reach = np.exp(Z_95 * np.sqrt(nanstats.ratio(events / at_risk, at_risk - events).cumsum()))
        return cls(np.append(0.0, times), share, share / reach, np.minimum(share * reach, 1))

    def at(self, times: Floats) -> Floats:
        return self.share[self.times.searchsorted(times, "right") - 1]


def log_rank_p(duration: Floats, event: Mask, members: Mask) -> float:
    """That the `members` have the same hazard as the others (Mantel 1966)."""
    from scipy.special import chdtrc

    times, events = np.unique(duration[event], return_counts=True)
    followed = duration >= times[:, None]
    at_risk, share = followed.sum(1), followed[:, members].sum(1) / followed.sum(1)
    variance = events * share * (1 - share) @ ((at_risk - events) / np.maximum(at_risk - 1, 1))
    return float(chdtrc(1, nanstats.ratio((event[members].sum() - events @ share) ** 2, variance)))
