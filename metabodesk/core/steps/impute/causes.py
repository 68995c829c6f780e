"""Why a feature has gaps: the evidence for each cause, and the values that it implies.

Every feature loses values at random, at a rate of its own. Beyond that it may be cut off by a
detection limit at its lowest value, or be wholly absent from some injections. How rates vary and
how common limits are is learned across all features. Values are autoscaled logs.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from metabodesk.core.numerics.arrays import Floats, Ints, Mask
from metabodesk.core.steps.impute.calibration import RegressionLine, Sums

# Errors of log intensities have a long lower tail: they are taken as logistic, with this scale
# for each unit of standard deviation.
_LOGISTIC_SCALE = 0.6
# Features that share their gaps would drag each other down without end. So a value goes no further
# below its limit than this, nor than about a third of the limit.
_DEEPEST = 2.0
_UNINFORMATIVE = 0.9  # a limit that so many of the values lie below says next to nothing
_MOST_SURPLUS = 0.2  # a rate further above the median is not taken to show how rates vary
_COMMON = 0.2  # a surplus that this share of the features has is nothing special
_CLEAR_SURPLUS = 0.3  # from this share of extra gaps on, absence is fully plausible
_PRIOR_OF_ABSENCE = 0.05
# Absence and a limit can fit alike. Mistaking absence for a limit costs more: it hides a marker.
_LOG_FAVOUR_OF_ABSENCE = 5.0


@dataclass(frozen=True, eq=False)
class Gaps:
    """Listed feature by feature; every feature here has some."""

    sizes: Ints
    telling: Floats  # 1 for a gap that may be learned from, else 0

    def total(self, by_gap: Floats) -> Floats:
        sums: Floats = np.add.reduceat(by_gap, self.sizes.cumsum() - self.sizes)
        return sums.astype(float)

    def spread(self, by_feature: Floats | Mask) -> Floats:
        return np.repeat(by_feature.astype(np.float32), self.sizes)

    def along(self, line: RegressionLine, predicted: Floats) -> Floats:
        return self.spread(line.intercept) + self.spread(line.slope) * predicted


@dataclass(frozen=True)
class _Rates:
    """The beta distribution of the features' random rates."""

    median: float
    mean: float
    weight: float

    @classmethod
    def of(cls, lost: Floats, total: Floats, ceiling: float) -> _Rates:
        rates = lost / total
        rates *= ceiling / max(np.median(rates), ceiling)
        median = float(np.median(rates))
        usual = rates <= median + _MOST_SURPLUS
        rates, total = rates[usual], total[usual]
        mean = (rates @ total + 1) / (total.sum() + 2)
        chance = np.mean(1 / total)
        correlation = (rates.var() / (mean * (1 - mean)) - chance) / max(1 - chance, 1e-9)
        return cls(median, mean, 1 / np.clip(correlation, 1e-3, 0.5) - 1)

    def odds(self, lost: Floats, total: Floats) -> Floats:
        rate = (lost + self.mean * self.weight) / (total + self.weight)
        rate = np.minimum(rate, self.median + _MOST_SURPLUS / 2)
        odds: Floats = rate / (1 - rate)
        return odds

    def log_likelihood(self, lost: Floats, total: Floats) -> Floats:
        from scipy.special import betaln

        a, b = self.mean * self.weight, (1 - self.mean) * self.weight
        found: Floats = betaln(lost + a, total - lost + b) - betaln(a, b)
        return found


@dataclass(frozen=True, eq=False)
class _UnderLimit:
    """The gaps as they would be if every feature had a limit."""

    mean: Floats
    low: Floats  # the probability of having been below it
    value: Floats  # expected in that case
    censored: Floats  # by feature: how many were
    log_likelihood: Floats


class Causes:
    """Expectation-maximisation over all features at once. Each `weigh` carries it on."""

    def __init__(
        self,
        gaps: Gaps,
        count: Floats,
        limit: Floats,
        own_limit: Floats,
        half_limit: Floats,
        if_absent: Floats,
        complete: Floats,
        ceiling: float,
    ) -> None:
        """`count` is of observed values, and `complete` the same for features without gaps.

        `limit` is each feature's lowest value; `own_limit`, by gap, may lie higher. The median
        random rate stays under `ceiling`.
        """
        self._gaps, self._limit, self._if_absent = gaps, limit, if_absent
        self._own_limit = own_limit
        self._floor = gaps.spread(limit - np.minimum(_DEEPEST, 1.5 * (limit - half_limit)))
        self._missing = gaps.total(gaps.telling)
        self._total, self._complete = count + self._missing, complete
        self._ceiling = ceiling
        self._rates = self._rates_of(self._missing)
        self._lost_beside_limit = self._missing / 10
        self._prior_of_limit = 0.5
        self._line: RegressionLine | None = None
        self.absent = np.zeros(len(count), bool)  # from some injections, by feature

    def weigh(self, observed: Sums, predicted: Floats, rounds: int) -> tuple[Floats, Floats]:
        """Each gap's expected value, and the probability that it lay below all the feature's."""
        gaps, plain, is_first = self._gaps, observed.line(), self._line is None
        for _ in range(rounds):
            by_chance = self._rates.log_likelihood(self._missing, self._total)
            by_chance += observed.log_likelihood(plain)
            under = self._under_limit(observed, predicted, self._line or plain)
            limited = self._probability_of_limit(under.log_likelihood - by_chance)
            lost = self._missing - limited * under.censored
            self._rates = self._rates_of(lost)
        if is_first:  # later predictions echo the verdict, so it is reached once
            baseline = observed.log_likelihood(plain)
            self.absent = self._is_absent(by_chance - baseline, under.log_likelihood - baseline)

        usual, weight = gaps.along(plain, predicted), gaps.spread(limited)
        if_limited = under.value + (1 - under.low) * np.maximum(under.mean - under.value, 0)
        expected, low = usual + weight * (if_limited - usual), weight * under.low
        surplus = self._picked_out(self._low_surplus(lost), observed, predicted)
        expected, low = expected + surplus * (under.value - expected), low + surplus * (1 - low)

        share = self._surplus_share() * self._total / np.maximum(self._missing, 1)
        absent, lacking = gaps.spread(self.absent) > 0, self._picked_out(share, observed, predicted)
        if_absent = usual + lacking * (gaps.spread(self._if_absent) - usual)
        return np.where(absent, if_absent, expected), np.where(absent, lacking, low)

    def below_own_limit(self) -> tuple[Floats, Mask]:
        """Each gap's mean if nothing but its limit is known, and whether that limit tells much."""
        gaps, sums = self._gaps, self._sums
        mean = sums.x / sums.n
        sd = np.sqrt(np.maximum(sums.xx / sums.n - mean**2, 1e-6))
        below, value = self._lower_tail(gaps.spread(mean), gaps.spread(_LOGISTIC_SCALE * sd))
        absent = gaps.spread(self.absent) > 0
        return value * ~absent, absent | (below < _UNINFORMATIVE)

    def _lower_tail(self, mean: Floats, scale: Floats) -> tuple[Floats, Floats]:
        """The chance of lying below each gap's limit, and the mean value there."""
        limit = np.minimum(self._own_limit, mean + 12 * scale)
        odds = np.exp(np.maximum((limit - mean) / scale, -10))
        below = odds / (1 + odds)
        return below, np.maximum(limit - scale * np.log1p(odds) / below, self._floor)

    def _rates_of(self, lost: Floats) -> _Rates:
        return _Rates.of(
            np.append(lost, 0 * self._complete),
            np.append(self._total, self._complete),
            self._ceiling,
        )

    def _under_limit(self, observed: Sums, t: Floats, line: RegressionLine) -> _UnderLimit:
        """One round of censored regression, in which some gaps are not censored but lost."""
        gaps = self._gaps
        mean, scale = gaps.along(line, t), gaps.spread(_LOGISTIC_SCALE * np.sqrt(line.variance))
        below, value = self._lower_tail(mean, scale)
        variance = scale**2 * (1 + 2.29 * below * below * below)  # 1 in the tail, π²/3 when sure
        loss_odds = self._rates.odds(self._lost_beside_limit, self._total)
        gap_odds = gaps.spread(loss_odds) + below
        low = below / gap_odds

        weight = low * gaps.telling
        wt, wx = weight * t, weight * value
        terms = (weight, wt, wt * t, wx, wx * t, wx * value + weight * variance)
        hidden = Sums(*map(gaps.total, terms))
        self._sums = observed + hidden
        self._line = self._sums.line()
        lost = self._lost_beside_limit = np.maximum(self._missing - hidden.n, 0)

        likelihood = observed.log_likelihood(line) + gaps.total(np.log(gap_odds) * gaps.telling)
        likelihood += self._rates.log_likelihood(lost, self._total) - lost * np.log(loss_odds)
        # The limit was put where it fits best; a log-uniform prior on the censored count pays.
        likelihood -= np.log((hidden.n + 1) * np.log(observed.n + 2))
        likelihood[self._limit > -1e-6] = -1e9  # a constant feature has no lower end
        return _UnderLimit(mean, low, value, hidden.n, likelihood)

    def _probability_of_limit(self, log_ratio: Floats) -> Floats:
        ratio = np.exp(log_ratio.clip(-50, 50))
        for _ in range(3):
            odds = ratio * self._prior_of_limit / (1 - self._prior_of_limit)
            limited: Floats = odds / (1 + odds)
            self._prior_of_limit = (limited.sum() + 1) / (len(limited) + len(self._complete) + 2)
        return limited

    def _low_surplus(self, lost: Floats) -> Floats:
        """The chance that an unexplained gap is low after all, where they are too many for chance.

        Such gaps are low as often as the study's others, and more often the fewer features have
        a surplus of that size.
        """
        usual = self._rates.median * self._total
        surplus = np.maximum(lost - usual - 2 * np.sqrt(usual), 0)
        rate = surplus / self._total
        peers = len(rate) - np.searchsorted(np.sort(rate), rate / 2)
        common = np.minimum(peers / (_COMMON * (len(rate) + len(self._complete))), 1)
        at_random = common * lost.sum() / max(self._missing.sum(), 1)
        low: Floats = (1 - at_random) * surplus / np.maximum(lost, 1)
        return low

    def _surplus_share(self) -> Floats:
        rate = self._rates.mean
        return ((self._missing / self._total - rate) / (1 - rate)).clip(0, 1)

    def _is_absent(self, by_chance: Floats, by_limit: Floats) -> Mask:
        from scipy.special import betaln

        clarity = np.minimum(self._surplus_share() / _CLEAR_SURPLUS, 1)
        by_absence = betaln(self._missing + 1, self._total - self._missing + 1)
        by_absence += np.log(_PRIOR_OF_ABSENCE * clarity**4 + 1e-300)
        otherwise = np.logaddexp(
            by_chance + np.log(1 - self._prior_of_limit),
            by_limit + np.log(self._prior_of_limit) - _LOG_FAVOUR_OF_ABSENCE * clarity,
        )
        absent: Mask = by_absence > otherwise
        return absent

    def _picked_out(self, share: Floats, observed: Sums, t: Floats) -> Floats:
        """Where a `share` of a feature's gaps is low: the probability that this gap is one.

        A linear discriminant on the prediction tells them from those that were lost at random.
        """
        gaps, missing = self._gaps, np.maximum(self._missing, 1)
        none, share = gaps.spread(share < 0.01) > 0, share.clip(0.01, 1 - 1e-6)
        present = observed.t / observed.n
        variance = observed.tt / observed.n - present**2 + 0.05
        drop = np.maximum(present - gaps.total(t * gaps.telling) / missing, 0) / share
        log_odds = gaps.spread(drop / variance) * (gaps.spread(present - drop / 2) - t)
        log_odds += gaps.spread(np.log(share / (1 - share)))
        return np.where(none, 0, (1 + np.tanh(log_odds / 2)) / 2)
