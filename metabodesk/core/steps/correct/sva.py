"""Surrogate variable analysis."""

from dataclasses import dataclass
from typing import ClassVar

from metabodesk.core.numerics.arrays import Floats, Ints
from metabodesk.core.recipe.context import Context
from metabodesk.core.steps.correct.hidden_trends import HiddenTrends
from metabodesk.core.steps.correct.surrogates import reweighted_projector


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

    def sentence(self) -> str:
        return (
            f"Iteratively reweighted surrogate variable analysis{self.protect_phrase()}, was "
            f"used to remove {self.amount()} from the log intensities."
        )
