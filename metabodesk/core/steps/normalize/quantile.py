"""Quantile normalization."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.step import StepResult
from metabodesk.core.steps.intensities import INTENSITIES
from metabodesk.core.steps.normalize.base import Normalization, typical_factors
from metabodesk.core.study.requirements import UNSCALED
from metabodesk.core.study.study import Study


@dataclass(frozen=True, kw_only=True)
class NormalizeQuantile(Normalization[Floats]):
    """Gives every injection the same distribution of values. It needs many features.

    Gaps are taken to be missed at random, and ties share the value at their mean rank.
    """

    kind: ClassVar = "normalize_quantile"
    title: ClassVar = "Quantile normalization"
    requires: ClassVar = (UNSCALED,)
    citations: ClassVar = ("Bolstad BM et al. (2003) Bioinformatics 19:185",)

    def fit(self, study: Study, context: Context) -> Floats:
        """The mean of the injections' quantiles."""
        rows = np.flatnonzero(study.active_rows & (nanstats.count(study.values, axis=1) > 1))
        if not len(rows):
            raise NotApplicable("Quantile normalization needs injections with two or more values.")
        shares = np.linspace(0, 1, len(study.features))
        total = np.zeros(len(shares))
        for number, row in enumerate(rows):
            context.progress(number / len(rows))
            ordered = np.sort(study.values[row][~np.isnan(study.values[row])])
            total += np.interp(shares, np.linspace(0, 1, len(ordered)), ordered)
        return total / len(rows)

    def apply(self, study: Study, fit: Floats, context: Context) -> StepResult:
        values, shares = study.values.copy(), np.linspace(0, 1, len(fit))
        changed = (study.types != "blank") & (nanstats.count(values, axis=1) > 1)
        for row in np.flatnonzero(changed):
            context.part(0, 2).progress(row / len(values))
            seen = ~np.isnan(values[row])
            _, place, ties = np.unique(values[row, seen], return_inverse=True, return_counts=True)
            mean_ranks = ties.cumsum() - (ties + 1) / 2
            values[row, seen] = np.interp(mean_ranks / (seen.sum() - 1), shares, fit)[place]
        after = study.with_values(values)
        if not INTENSITIES.is_met(study):  # a ratio of centred values means nothing
            return StepResult(study=after, outcome="Distributions made equal")
        factors = typical_factors(study, after, context.part(1, 2))
        return self.reshaped(after, np.where(changed, factors, np.nan))

    def sentence(self) -> str:
        return "Injections were quantile-normalized."
