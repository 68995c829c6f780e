"""Groups of subjects, and the model of their means that the design calls for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, TypeVar

import numpy as np

from metabodesk.core.analyses.univariate.findings import (
    ContrastUnits,
    Design,
    Procedure,
    pair_differences,
)
from metabodesk.core.analyses.univariate.mixed_model import fit_mixed
from metabodesk.core.analyses.univariate.observations import Counts, Observations, codes
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints, Mask, Texts
from metabodesk.core.numerics.inference.estimates import Estimate, Significance
from metabodesk.core.numerics.inference.group_means import Moments, Pooled, Welch, moments
from metabodesk.core.numerics.inference.linear_model import (
    LinearFit,
    fit_linear,
    indicators,
    welch_contrast,
)
from metabodesk.core.numerics.inference.moderation import moderate
from metabodesk.core.progress import Progress

Variances = Literal["own", "guarded", "pooled", "moderated"]
Pairing = Literal["independent", "paired", "mixed", "single"]
MIXED_MODEL = Procedure(
    "mixed model",
    "a linear model with a random subject intercept (REML, Satterthwaite's degrees of freedom)",
)
_HANDFUL = 5  # values whose variance cannot stand against a group over twice as large
_SETTLED = 10  # below this, not against one over three times as large
R = TypeVar("R", Estimate, Significance)
F = TypeVar("F", LinearFit, Pooled)


def moderated(fit: F) -> F:
    variance, df = moderate(fit.variance, fit.df)
    return replace(fit, variance=variance, df=df)


@dataclass(frozen=True, eq=False)
class Fitted:
    """Group means within a linear model: each row of `coding` gives one from its terms."""

    fit: LinearFit
    coding: Floats

    def difference(self, first: int, second: int) -> Estimate:
        return self.fit.contrast(self.coding[second] - self.coding[first])

    def overall(self) -> Significance:
        return self.fit.joint(self.coding[1:] - self.coding[0])


@dataclass(frozen=True, eq=False)
class Estimated:
    """Two groups, of which nothing is kept but their difference."""

    estimate: Estimate

    def difference(self, first: int, second: int) -> Estimate:
        return self.estimate

    def overall(self) -> Significance:
        return self.estimate.t_test()


@dataclass(frozen=True, eq=False)
class Guarded:
    """Welch's test, except where it would trust a variance that was hardly measured.

    Against a much larger group, the variance of a few values is now and then tiny by chance, and
    p-values near 0.001 come several times too often. Those features get the more cautious of
    Welch's test and the pooled one. A group wholly below the detection limit has no variance of
    its own, so that feature gets the larger standard error, and the pooled degrees of freedom.
    """

    own: Welch | Estimated
    pooled: GroupModel
    counts: Counts

    def lopsided(self, among: list[int] | slice = slice(None)) -> Mask:
        used = self.counts.used[:, among]
        fewest = nanstats.minimum(np.where(used > 1, self.counts.measured[:, among], np.nan), 1)
        most = used.max(1)
        outnumbered: Mask = most > np.where(fewest <= _HANDFUL, 2, 3) * fewest
        return outnumbered & (fewest < _SETTLED)

    def difference(self, first: int, second: int) -> Estimate:
        own, pooled = self.own.difference(first, second), self.pooled.difference(first, second)
        cautious = pooled.t_test().p > own.t_test().p
        chosen = _either(self.lopsided([first, second]) & cautious, pooled, own)
        absent = (self.counts.measured[:, [first, second]] == 0).any(1)
        widest = replace(pooled, error=np.maximum(own.error, pooled.error))
        return _either(absent & self.lopsided([first, second]), widest, chosen)

    def overall(self) -> Significance:
        own, pooled = self.own.overall(), self.pooled.overall()
        return _either(self.lopsided() & (pooled.p > own.p), pooled, own)


def _either(condition: Mask, chosen: R, otherwise: R) -> R:
    parts = {
        name: np.where(condition, vars(chosen)[name], x) for name, x in vars(otherwise).items()
    }
    return type(otherwise)(**parts)


GroupModel = Pooled | Welch | Fitted | Estimated | Guarded


class Grouping:
    """Units sorted by group and then by subject, so that two paired groups line up."""

    def __init__(
        self, cohort: Observations, column: str, labels: Texts, names: Sequence[str]
    ) -> None:
        self.cohort = cohort = cohort.only(np.isin(labels, names))
        self.column, self.labels, self.names = column, labels, tuple(names)
        place = np.zeros(len(labels), int)
        place[cohort.rows] = codes(labels[cohort.rows], names)
        self.units = cohort.units(place)
        self.groups: Ints = place[self.units.first]
        self.subjects = codes(cohort.subjects[self.units.first])
        self.terms = cohort.terms(self.units)

    @property
    def pairing(self) -> Pairing:
        visits = np.bincount(self.subjects)
        if len(self.names) == 1:
            return "single"
        if visits.max() == 1:
            return "independent"
        return "paired" if len(self.names) == 2 and visits.min() == 2 else "mixed"

    def complete_pairs(self) -> Grouping:
        twice = self.units.first[np.bincount(self.subjects)[self.subjects] == 2]
        subjects = codes(self.cohort.subjects)  # `isin` compares each text with each
        cohort = self.cohort.only(np.isin(subjects, subjects[twice]))
        return Grouping(cohort, self.column, self.labels, self.names)

    @cached_property
    def layout(self) -> ContrastUnits:
        return ContrastUnits(self.units, self.subjects, self.column, self.groups, self.names)

    @cached_property
    def design(self) -> Design:
        if self.pairing in ("paired", "single"):
            terms = pair_differences(self.terms) if self.pairing == "paired" else self.terms
            matrix = np.column_stack([np.ones(len(terms)), terms])
            return Design(matrix, np.eye(1, matrix.shape[1]), self.pairing == "paired")
        matrix = np.column_stack([indicators(self.groups), self.terms])
        means = np.eye(len(self.names), matrix.shape[1])
        return Design(matrix, means[1:] - means[0])

    def model(
        self,
        values: Floats,
        variances: Variances,
        progress: Progress,
        known: Moments | None = None,
        counts: Counts | None = None,
    ) -> GroupModel:
        """`known` and `counts` are those of `values`, where the caller has them already."""
        matrix, k = self.design.matrix, len(self.names)
        if variances == "guarded":
            known = known or moments(values, self.groups, progress)
            if not isinstance(own := self.model(values, "own", progress, known), Welch | Estimated):
                return own
            pooled = self.model(values, "pooled", progress, known)
            counts = counts or self.cohort.counts(self.units, self.groups, values)
            guarded = Guarded(own, pooled, counts)
            return guarded if guarded.lopsided().any() else own
        if self.pairing == "mixed":
            return Fitted(fit_mixed(matrix, values, self.subjects, k, progress), np.eye(k))
        if self.pairing != "independent":
            fit, coding = (
                fit_linear(matrix, self.design.response(values), 1, progress),
                np.eye(2, 1, -1),
            )
        elif not self.terms.size:
            groups = known or moments(values, self.groups, progress)
            if variances == "own":
                return Welch(groups)
            return moderated(Pooled.of(groups)) if variances == "moderated" else Pooled.of(groups)
        elif variances == "own" and k == 2:
            weights = np.array([-1.0, 1.0])
            return Estimated(welch_contrast(matrix, values, weights, self.groups, progress))
        else:
            fit, coding = fit_linear(matrix, values, k, progress), np.eye(k)
        return Fitted(moderated(fit) if variances == "moderated" else fit, coding)
