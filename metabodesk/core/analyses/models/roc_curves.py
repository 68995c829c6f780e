"""ROC curves, and the area under them with its interval."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints, Mask
from metabodesk.core.numerics.inference.estimates import Z_95
from metabodesk.core.numerics.inference.resampling import Outcome

_BAND_DRAWS = 200


@dataclass(frozen=True, eq=False)
class SortedScores:
    """Each variable's values in rising order, gaps last. All arrays are (variables, rows)."""

    order: Ints
    values: Floats
    cases: Mask
    controls: Mask
    first: Ints  # where each value's run of ties starts
    after: Ints  # and where the next one does

    @classmethod
    def of(cls, scores: Floats, positive: Mask) -> SortedScores:
        order = np.argsort(scores, axis=1)
        values, place = np.take_along_axis(scores, order, 1), np.arange(scores.shape[1])
        starts = np.ones(values.shape, bool)
        starts[:, 1:] = values[:, 1:] != values[:, :-1]
        ends = np.where(np.roll(starts, -1, 1), place + 1, len(place))
        first = np.maximum.accumulate(place * starts, 1)
        after = np.minimum.accumulate(ends[:, ::-1], 1)[:, ::-1]
        seen = ~np.isnan(values)
        return cls(order, values, positive[order] & seen, ~positive[order] & seen, first, after)

    def shares(self, group: Mask) -> tuple[Floats, Floats]:
        """At each value, the share of the group that is below it, and that is not above it."""
        running = np.pad(group.cumsum(1), ((0, 0), (1, 0)))
        running = nanstats.ratio(running, running[:, -1:])
        below = np.take_along_axis(running, self.first, 1)
        return below, np.take_along_axis(running, self.after, 1)

    def area(self, subjects: Ints) -> tuple[Floats, Floats]:
        """Each variable's AUC, and each subject's influence on it: (variables, subjects).

        The squared influences add up to DeLong's variance, in Obuchowski's (1997) form for
        repeats of a subject.
        """
        placement = np.where(
            self.cases, sum(self.shares(self.controls)) / 2, 1 - sum(self.shares(self.cases)) / 2
        )
        auc = nanstats.ratio(placement.sum(1, where=self.cases), self.cases.sum(1))
        variables, count = len(auc), int(subjects.max()) + 1
        cells = subjects[self.order] + count * np.arange(variables)[:, None]
        influence = np.zeros((variables, count))
        for group in (self.cases, self.controls):
            sums, sizes = (
                np.bincount(cells[group], weights, variables * count).reshape(variables, count)
                for weights in ((placement - auc[:, None])[group], None)
            )
            independent = (sizes > 0).sum(1)
            unbiased = np.sqrt(nanstats.ratio(independent, independent - 1))
            influence += sums * nanstats.ratio(unbiased, sizes.sum(1))[:, None]
        return auc, influence

    def best_cuts(self, rising: Mask) -> tuple[Floats, Floats, Floats]:
        """By Youden's index: the cut, halfway between two values, its sensitivity and its
        specificity. Cases lie above it where `rising`, else below."""
        cases, controls = self.shares(self.cases)[1][:, :-1], self.shares(self.controls)[1][:, :-1]
        sensitivity = np.where(rising[:, None], 1 - cases, cases)
        specificity = np.where(rising[:, None], controls, 1 - controls)
        between = self.values[:, 1:] > self.values[:, :-1]
        youden = np.where(between, np.nan_to_num(sensitivity + specificity).round(12), -1)
        best = np.arange(len(youden)), youden.argmax(1)
        cut = (self.values[:, 1:] + self.values[:, :-1]) / 2
        exists = np.where(between.any(1), 1, np.nan)
        return cut[best] * exists, sensitivity[best] * exists, specificity[best] * exists


def auc_interval(auc: Floats, variance: Floats, fewest: Ints | int) -> tuple[Floats, Floats]:
    """A 95% Wilson interval at the sample size that the variance implies.

    AUC ± 2 SE would shrink to a point for three samples against three that happen to be apart;
    there the size is that of the smaller class, `fewest`. Near 1 the variance is estimated too
    low, so the size never passes three times that, which is its most for an AUC of 0.5.
    """
    spread = auc * (1 - auc)
    size = np.where((variance > 1e-18) & (spread > 1e-12), nanstats.ratio(spread, variance), fewest)
    size = np.where(np.isnan(variance), np.nan, np.minimum(size, 3 * fewest))
    pull = nanstats.ratio(Z_95**2, size)
    middle, reach = auc + pull / 2, np.sqrt(pull * spread.clip(0) + pull**2 / 4)
    return ((middle - reach) / (1 + pull)).clip(0, 1), ((middle + reach) / (1 + pull)).clip(0, 1)


def class_area(scores: Floats, outcome: Outcome) -> tuple[Floats, Floats]:
    """AUC and its variance for each set of class scores, (sets, rows, classes).

    With more than two classes it is the mean of each one against the rest.
    """
    present = np.flatnonzero(outcome.members.any(0))
    areas = [
        SortedScores.of(scores[..., number], outcome.y == number).area(outcome.subjects)
        for number in (present[1:] if outcome.classes == 2 == len(present) else present)
    ]
    influence = np.mean([influence for _, influence in areas], 0)
    return np.mean([auc for auc, _ in areas], 0), (influence**2).sum(1)


def curve(scores: Floats, positive: Mask, weights: Floats | None = None) -> tuple[Floats, Floats]:
    """False and true positive rates, as the cut falls from the highest score."""
    order = np.argsort(-scores)
    counted = np.ones(len(order)) if weights is None else weights[order]
    corners = np.append(np.diff(scores[order]) != 0, True)
    false, true = ((counted * side).cumsum() for side in (~positive[order], positive[order]))
    return (
        np.append(0, nanstats.ratio(false[corners], false[-1])),
        np.append(0, nanstats.ratio(true[corners], true[-1])),
    )


def band(scores: Floats, outcome: Outcome, number: int) -> tuple[Floats, Floats, Floats]:
    """False positive rates, and at each the 95% range of the true one for class `number`, over
    bootstrap draws of subjects and over the repeats of `scores`, (repeats, rows)."""
    rng, rates = np.random.default_rng(0), np.linspace(0, 1, 101)
    drawn = np.empty((_BAND_DRAWS, len(rates)))
    for draw in range(_BAND_DRAWS):
        false, true = curve(scores[draw % len(scores)], outcome.y == number, outcome.bootstrap(rng))
        drawn[draw] = np.interp(rates, false, true)
    return rates, nanstats.quantile(drawn, 0.025), nanstats.quantile(drawn, 0.975)
