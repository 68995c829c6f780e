"""Surrogate variable analysis."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from metabodesk.core.numerics.arrays import Floats, Ints
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.step import StepResult
from metabodesk.core.steps.correct.hidden_trends import HiddenTrends, Trends
from metabodesk.core.steps.correct.surrogates import reweighted_projector
from metabodesk.core.study.study import Study


@dataclass(frozen=True, kw_only=True)
class Sva(HiddenTrends):
    """Finds unrecorded sources of variation, removes them, and adds them as sample columns."""

    kind: ClassVar = "sva"
    title: ClassVar = "Surrogate variables"
    citations: ClassVar = ("Leek JT and Storey JD (2008) PNAS 105:18718",)
    noun: ClassVar = "surrogate variable"
    prefix: ClassVar = "SV"
    alpha: ClassVar = 0.1

    def scores(
        self,
        centred: Floats,
        left: Floats,
        rows: Ints,
        known: Floats,
        trends: int,
        context: Context,
    ) -> Floats:
        # The result is a weighting of features, so scoring an injection takes no label.
        return centred @ reweighted_projector(centred[rows], known, trends, context.progress)

    def apply(self, study: Study, fit: Trends, context: Context) -> StepResult:
        result = super().apply(study, fit, context)
        columns = fit.scores.copy()
        columns.loc[study.types == "blank"] = np.nan
        while columns.columns.isin(study.samples.columns).any():
            columns = columns.add_suffix("_new")
        return replace(result, study=replace(result.study, samples=study.samples.join(columns)))

    def sentence(self) -> str:
        return (
            f"Iteratively reweighted surrogate variable analysis{self.protect_phrase()}, was "
            f"used to remove {self.amount()} from the log intensities."
        )
