"""Why a table has gaps: detection limits, and values lost at random.

Injection i misses feature j at a random rate, or because its value before correction and
normalization lay below the feature's limit. Neither the rate nor the limit is known, so both are
averaged over, under a prior that is learnt from the gaps of all features.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from metabodesk.core.analyses.univariate.observations import Units
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints, Mask
from metabodesk.core.numerics.inference.group_means import Moments, Pooled, moments
from metabodesk.core.numerics.inference.linear_model import indicators
from metabodesk.core.numerics.inference.mixtures import mixture_weights
from metabodesk.core.numerics.inference.moderation import moderate
from metabodesk.core.numerics.lots import lowest_lots
from metabodesk.core.numerics.parallel.blocks import block_size, map_blocks
from metabodesk.core.progress import Progress
from metabodesk.core.study.censoring import Censored
from metabodesk.core.study.study import Origin, Study

_RATES = np.array([0.001, 0.01, 0.03, 0.06, 0.11, 0.2, 0.35, 0.6])
_ABOVE_FLOOR = np.array([0.1, 0.5, 1, 2, 4, 8, 16])  # how far limits may spread, in log2
_LIMITS = 20  # tried for each feature
_TRULY_ABSENT = 0.02  # the prior chance that a group lacks a compound
_PRIOR_FEATURES = 1000


@dataclass(frozen=True, eq=False)
class Detection:
    limits: Floats  # (units, features): the lowest raw value, moved with each unit's divisor
    undetected: Mask  # the gaps that may say something of a value
    limited: Floats  # (features,): the chance that its limit cut off any value
    rate: float  # of random gaps, in the typical feature
    by_chance: Floats  # (features, groups): that an absent one is missed at the others' level
    if_absent: Floats  # likewise: half of the limit, which stands in for such a group's mean
    measured: Moments  # of each group's values
    side: Floats | None = None  # like `limits`: -1 or 1 where a value is known to be beyond it


def fit_detection(
    study: Study,
    units: Units,
    values: Floats,
    restored: Floats | float,
    groups: Ints,
    subjects: Ints,
    progress: Progress,
) -> Detection | None:
    """`values` are the units' log2 intensities, in which a part of the divisors was `restored`.
    Gives nothing if they have no gaps."""
    from scipy.special import ndtr

    sought = study.origin != Origin.MASKED.value
    for rows in study.batches.values():
        # A peak that a whole batch lacks, its QCs too, was most likely not picked there.
        sought[rows] &= study.measured(rows[study.active_rows[rows]]).any(0)
    unmasked = units.mean(sought[units.rows].astype(np.float32)) > 0
    if not (undetected := np.isnan(values) & unmasked).any() or np.isnan(values).all():
        return None
    divisor = units.mean(study.log2_divisor(units.rows) - restored)
    lowest = nanstats.minimum(values + divisor)
    floor = float(np.nanquantile(lowest, 0.01))
    own, shift = moments(values, groups, progress), moments(divisor, groups, progress)
    pooled, least = Pooled.of(own), nanstats.minimum(own.mean, 1)[:, None]
    sd = np.sqrt(np.fmax(moderate(pooled.variance, pooled.df)[0], 1e-4))
    # Repeats of a subject may share their gaps, so subjects are counted.
    each = [len(set(subjects[groups == g])) / size for g, size in enumerate(np.bincount(groups))]
    seen, size = own.count * each, unmasked.T @ indicators(groups) * each
    level = np.nan_to_num(np.where(own.count == 0, least, own.mean)) + shift.mean
    spread = np.sqrt(sd[:, None] ** 2 + shift.squares / shift.count)
    limits = np.linspace((level - 4 * spread).min(1), (level + spread).max(1), _LIMITS)

    def evidence(block: Ints) -> tuple[Floats, ...]:
        """Priors (kinds, limits, features); the likelihood (rates, limits, features); likewise
        for each absent group, the chance that it is missed altogether; and how many values each
        limit would cut off."""
        own, found, tried = limits.take(block, 1), seen[block].T.copy(), size[block].T.copy()
        below = ndtr((own - level[block].T[:, None]) / spread[block].T[:, None])
        above = np.maximum(1 - below, 1e-9, order="C")
        missed = np.multiply((_RATES - 1)[:, None, None], above[:, None])
        missed += 1
        np.log(missed, out=missed)
        group, feature = np.nonzero(found == 0)
        whole = np.exp(missed[group, :, :, feature] * tried[group, feature, None, None])
        logs = np.einsum("grlf,gf->rlf", missed, (tried - found) * (found > 0))
        logs += np.einsum("glf,gf->lf", np.log(above), found)
        logs += np.outer(np.log1p(-_RATES), found.sum(0))[:, None]
        np.add.at(logs.transpose(2, 0, 1), feature, np.log(whole + _TRULY_ABSENT))
        logs -= logs.max((0, 1))
        cut_off = np.einsum("glf,gf->lf", below, tried)
        return _limit_priors(own, floor), np.exp(logs, out=logs), whole, cut_off

    teaching = lowest_lots(study.lots(), ~np.isnan(level.mean(1)), _PRIOR_FEATURES)
    priors, likelihood, *_ = evidence(teaching)
    marginal = np.einsum("klf,rlf->krf", priors, likelihood) + 1e-100
    weights = mixture_weights(marginal.reshape(-1, marginal.shape[2]))
    by_chance = np.full(seen.shape, np.nan)

    def posterior(block: slice) -> Floats:
        priors, joint, whole, cut_off = evidence(np.arange(block.start, block.stop))
        joint *= np.tensordot(weights.reshape(len(priors), -1), priors, (0, 0))
        joint /= joint.sum((0, 1))
        # For an absent group, given the others alone.
        group, feature = np.nonzero(seen[block].T == 0)
        without = joint.transpose(2, 0, 1)[feature] / (whole + _TRULY_ABSENT)
        by_chance[block][feature, group] = (without * whole).sum((1, 2)) / without.sum((1, 2))
        return np.vstack([(joint.sum(0) * -np.expm1(-cut_off)).sum(0), _RATES @ joint.sum(1)])

    step = block_size(len(sd), len(each) * _LIMITS * len(_RATES))
    limited, rates = np.hstack(map_blocks(posterior, len(sd), step, progress))
    if_absent = np.minimum(lowest[:, None] - shift.mean, least) - 1
    # Means of cut-off values can mislead on one feature, so the table as a whole has a say.
    limited, rate = np.maximum(limited, limited.mean()), float(np.median(rates))
    return Detection(lowest - divisor, undetected, limited, rate, by_chance, if_absent, own)


def fit_censoring(
    study: Study,
    units: Units,
    values: Floats,
    restored: Floats | float,
    groups: Ints,
    subjects: Ints,
    progress: Progress,
) -> tuple[Floats, Callable[[], Detection | None]]:
    """The values within the limits of quantification, and a function that gives `fit_detection`
    of them. The others become gaps too, whose limit and side are known."""
    detect = partial(
        fit_detection,
        study,
        units,
        restored=restored,
        groups=groups,
        subjects=subjects,
        progress=progress,
    )
    if (censored := Censored.of(study, units.rows)) is None:
        return values, partial(detect, values)
    told = study.measured(units.rows) | (censored.side != 0)
    side = np.nan_to_num(np.trunc(units.mean(np.where(told, censored.side, np.nan))))
    limits = units.mean(np.log2(censored.limit) + restored)
    values = np.where(side < 0, np.nan, np.where(side > 0, limits, values))
    found = detect(values)
    # A group that lies wholly above the range stays at the limit, which bounds its effect.
    members = indicators(groups)
    side[(side > 0) & (members.T @ (~np.isnan(values) & (side == 0)) == 0)[groups]] = 0
    half = moments(np.where(side < 0, limits - 1, np.nan), groups, progress).mean
    values = np.where(side == 0, values, np.nan)
    measured = moments(values, groups, progress)
    if found is None:
        none = np.full(half.shape, np.nan)
        found = Detection(limits, side < 0, np.zeros(len(none)), _RATES[0], none, none, measured)
    return values, partial(
        replace,
        found,
        limits=np.where(side == 0, found.limits, limits),
        undetected=found.undetected | (side != 0),
        if_absent=np.where(np.isnan(half), found.if_absent, half),
        measured=measured,
        side=side,
    )


def _limit_priors(limits: Floats, floor: float) -> Floats:
    """No limit within reach; one near the feature's own level; or one that lies anywhere from
    the table's floor to some height above it. The lowest limit stands for all below it."""
    edges = limits + (limits[1] - limits[0]) / 2
    below = ((edges - floor + _ABOVE_FLOOR[0]) / _ABOVE_FLOOR[:, None, None]).clip(0, 1)
    masses = np.diff(below, axis=1, prepend=0)
    masses[:, 0] += 1e-9
    none, near = np.zeros_like(limits), np.ones_like(limits)
    none[0] = 1
    priors: Floats = np.concatenate([[none, near], masses])
    priors /= priors.sum(1, keepdims=True)
    return priors
