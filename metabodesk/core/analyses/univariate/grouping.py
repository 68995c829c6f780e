"""Groups of subjects, and the model of their means that the design calls for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, TypeVar

import numpy as np

from metabodesk.core.analyses.univariate.default_model.assays import DefaultModel
from metabodesk.core.analyses.univariate.findings import (
    ContrastUnits,
    Design,
    Procedure,
    pair_differences,
)
from metabodesk.core.analyses.univariate.mixed_model import fit_mixed
from metabodesk.core.analyses.univariate.observations import Observations, codes
from metabodesk.core.numerics.arrays import Floats, Ints, Texts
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

Variances = Literal["own", "pooled", "moderated"]
Pairing = Literal["independent", "paired", "mixed", "single"]
MIXED_MODEL = Procedure(
    "mixed model",
    "a linear model with a random subject intercept (REML, Satterthwaite's degrees of freedom)",
)
F = TypeVar("F", LinearFit, Pooled)


def moderated(fit: F) -> F:
    variance, df = moderate(fit.variance, fit.df)
    return replace(fit, variance=variance, df=df)


@dataclass(frozen=True, eq=False)
class Fitted:
    """Group means within a linear model: each row of `coding` gives one from its terms."""

    fit: LinearFit | DefaultModel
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


GroupModel = Pooled | Welch | Fitted | Estimated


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
        return self.design_of(range(len(self.names)))

    def design_of(self, among: Sequence[int]) -> Design:
        """Unpaired, asking whether these groups differ or, of a single one, for its mean."""
        matrix = np.column_stack([indicators(self.groups), self.terms])
        means = np.eye(len(self.names), matrix.shape[1])[list(among)]
        return Design(matrix, means[1:] - means[0] if len(means) > 1 else means)

    def default_model(self, progress: Progress) -> DefaultModel:
        design, k = self.design_of(range(len(self.names))), len(self.names)
        return DefaultModel(
            self.cohort, self.units, design, k, self.groups, self.subjects, progress
        )

    def model(
        self, values: Floats, variances: Variances, progress: Progress, known: Moments | None = None
    ) -> GroupModel:
        """`known` are the moments of `values`, where the caller has them already."""
        matrix, k = self.design.matrix, len(self.names)
        if self.pairing == "mixed":
            return Fitted(fit_mixed(matrix, values, self.subjects, k, progress), np.eye(k))
        if self.pairing != "independent":
            fit = fit_linear(matrix, self.design.response(values), 1, progress)
            coding = np.eye(2, 1, -1)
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
