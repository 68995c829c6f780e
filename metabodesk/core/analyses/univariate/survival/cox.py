"""Cox regression with Efron's ties, for every feature at once, each on the subjects that it has.

The sums over risk sets are running sums along the subjects, the longest followed first.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints, Mask
from metabodesk.core.numerics.inference.linear_model import Basis, in_blocks
from metabodesk.core.progress import UNWATCHED, Progress

_MOST_ROUNDS = 40
_SETTLED = 1e-12  # the gain in log likelihood that Newton's next step promises
_RIDGE = 1e-10  # keeps the matrices invertible where gaps leave a covariate constant
_RUNAWAY = 1e-3  # a step in SDs that is still left: the likelihood has no maximum
_BLOCK_CELLS = 100_000


@dataclass(frozen=True, eq=False)
class CoxFit:
    """By feature, of its own coefficient. NaN where there is none."""

    log_hazard: Floats
    error: Floats
    unbounded: Mask  # it orders the events perfectly
    proportional_p: Floats  # that the coefficient does not change with time


class _Moments(NamedTuple):
    risk: Floats  # (features, subjects)
    totals: Floats  # (features, events): of the risk at each
    log_likelihood: Floats


class RiskSets:
    """Who was still followed at each event."""

    def __init__(self, duration: Floats, event: Mask) -> None:
        self.order = np.lexsort((event, -duration))  # at one time, the events come last
        self.times, self.events = duration[self.order], np.flatnonzero(event[self.order])
        when = -self.times[self.events]
        # For each event, the first and last of its ties; for each subject, the first event seen.
        self.first, self.last = when.searchsorted(when), when.searchsorted(when, "right") - 1
        self.entry = when.searchsorted(-self.times)

    def tied(self, by_event: Floats) -> Floats:
        """The sum over each event's ties, along the last axis."""
        starts, place = np.unique(self.first, return_inverse=True)
        found: Floats = np.add.reduceat(by_event, starts, axis=-1)[..., place]
        return found

    def at_risk(self, by_subject: Floats) -> Floats:
        found: Floats = by_subject.cumsum(-1)[..., self.events[self.last]]
        return found


class CoxBlock:
    """`values` is (subjects, features) and `covariates` (subjects, terms). The feature is the
    first term of each model."""

    def __init__(self, sets: RiskSets, values: Floats, covariates: Floats) -> None:
        self.sets, values = sets, values[sets.order]
        self.seen = (~np.isnan(values.T)).astype(float)
        self.sd = np.sqrt(nanstats.mean((values - nanstats.mean(values)) ** 2))
        others = Basis(covariates - covariates.mean(0)).columns[sets.order] * np.sqrt(len(values))
        self.terms = np.empty((len(self.sd), 1 + others.shape[1], len(values)))
        self.terms[:, 0] = np.nan_to_num(nanstats.ratio(values - nanstats.mean(values), self.sd)).T
        self.terms[:, 1:] = others.T
        self.happened = self.seen[:, sets.events]
        earlier = self.happened.cumsum(1) - self.happened
        # Efron: each of several tied events finds a further share of them gone from the risk set.
        self.gone = (earlier - earlier[:, sets.first]) / np.maximum(sets.tied(self.happened), 1)
        self.gone *= self.happened

    def _sums(self, by_subject: Floats) -> Floats:
        """(features, terms, events), from (features, terms, subjects)."""
        tied = self.sets.tied(by_subject[..., self.sets.events])
        found: Floats = self.sets.at_risk(by_subject) - self.gone[:, None] * tied
        return found

    def _moments(self, coefficients: Floats) -> _Moments:
        linear = (coefficients[:, None] @ self.terms)[:, 0].clip(-200, 200)
        risk = np.exp(linear) * self.seen
        totals = np.where(self.happened > 0, self._sums(risk[:, None])[:, 0], 1)
        own = linear[:, self.sets.events] - np.log(totals)
        return _Moments(risk, totals, np.vecdot(own, self.happened))

    def _means(self, at: _Moments) -> Floats:
        """Of the terms among those at risk: (features, terms, events)."""
        return self._sums(self.terms * at.risk[:, None]) / at.totals[:, None]

    def expected(self, at: _Moments, weights: Floats) -> Floats:
        """Each subject's expected number of events, with these `weights` on the events."""
        hazard = weights / at.totals
        accrued = np.pad(hazard[:, ::-1].cumsum(1)[:, ::-1], ((0, 0), (0, 1)))[:, self.sets.entry]
        accrued[:, self.sets.events] -= self.sets.tied(hazard * self.gone)
        found: Floats = accrued * at.risk
        return found

    def _information(self, at: _Moments, means: Floats, weights: Floats) -> Floats:
        squares = self.terms * self.expected(at, weights)[:, None] @ self.terms.mT
        found: Floats = squares - means * weights[:, None] @ means.mT
        return found

    def _schoenfeld(self, means: Floats) -> Floats:
        found: Floats = (self.terms[..., self.sets.events] - means) * self.happened[:, None]
        return found

    def solve(self) -> None:
        """By Newton's method, in which a step that loses likelihood is halved."""
        self.coefficients = np.zeros(self.terms.shape[:2])
        at, ridge = self._moments(self.coefficients), _RIDGE * np.eye(self.terms.shape[1])
        for _ in range(_MOST_ROUNDS):
            self.at, self.means = at, self._means(at)
            self.inverse = np.linalg.inv(self._information(at, self.means, self.happened) + ridge)
            score = self._schoenfeld(self.means).sum(2)
            self.step = np.vecdot(self.inverse, score[:, None])
            if not (moving := np.vecdot(self.step, score) > _SETTLED).any():
                break
            step = self.step * moving[:, None]
            for _ in range(_MOST_ROUNDS):
                at = self._moments(self.coefficients + step)
                if not (worse := at.log_likelihood < self.at.log_likelihood - 1e-9).any():
                    break
                step[worse] /= 2
            self.coefficients += step

    def event_shares(self) -> Floats:
        """(features, events): one minus the Kaplan-Meier estimate just before each."""
        sets = self.sets
        left = np.maximum(sets.at_risk(self.seen) - self.gone * sets.tied(self.happened), 1)
        surviving = (1 - self.happened / left)[:, ::-1].cumprod(1)[:, ::-1]
        before: Floats = np.pad(surviving, ((0, 0), (0, 1)), constant_values=1)[:, sets.last + 1]
        return 1 - before

    def _proportional_p(self) -> Floats:
        """The score test of feature x time, on the Kaplan-Meier scale (Grambsch and Therneau
        1994), as R's cox.zph makes it."""
        from scipy.special import chdtrc

        time = self.event_shares() - 0.5
        score = np.vecdot(self._schoenfeld(self.means)[:, 0], time)
        mixed, own = (
            self._information(self.at, self.means, self.happened * time**power)[:, 0]
            for power in (1, 2)
        )
        variance = own[:, 0] - np.vecdot(mixed, np.vecdot(self.inverse, mixed[:, None]))
        p: Floats = chdtrc(1, nanstats.ratio(score**2, variance * (variance > 1e-7)))
        return p

    def fit(self) -> CoxFit:
        self.solve()
        variance, coefficient = self.inverse[:, 0, 0], self.coefficients[:, 0]
        # Without information a coefficient either never moved, or has run off.
        lost = (np.abs(self.step[:, 0]) > _RUNAWAY) | ~(variance < _RIDGE**-0.5) | ~(variance > 0)
        known = np.where(lost, np.nan, 1)
        return CoxFit(
            nanstats.ratio(coefficient * known, self.sd),
            nanstats.ratio(np.sqrt(variance * known), self.sd),
            lost & (np.abs(coefficient) > 1),
            self._proportional_p() * known,
        )


def fit_cox(
    sets: RiskSets, values: Floats, covariates: Floats, progress: Progress = UNWATCHED
) -> CoxFit:
    size = max(_BLOCK_CELLS // (len(values) * (1 + covariates.shape[1])), 4)
    fit: CoxFit = in_blocks(
        lambda block: CoxBlock(sets, block, covariates).fit(), values, size, progress
    )
    return fit


def martingale_residuals(sets: RiskSets, covariates: Floats) -> Floats:
    """Each subject's events, less those that the covariates alone lead one to expect."""
    block = CoxBlock(sets, np.zeros((len(covariates), 1)), covariates)
    block.solve()
    left = -block.expected(block.at, block.happened)[0]
    left[sets.events] += 1
    return np.take(left, sets.order.argsort())


def hazard_by_event(sets: RiskSets, values: Floats, covariates: Floats) -> tuple[Ints, Floats]:
    """For one feature's `values`, each subject with an event and the log hazard ratio that it
    points to: the scaled Schoenfeld residual."""
    block = CoxBlock(sets, values[:, None], covariates)
    block.solve()
    seen = block.happened[0] > 0
    means = sets.tied(block.means * block.happened) / np.maximum(sets.tied(block.happened), 1)
    left = block.inverse[0, 0] @ (block.terms[0][:, sets.events] - means[0]) * seen.sum()
    return sets.order[sets.events][seen], (block.coefficients[0, 0] + left[seen]) / block.sd[0]
