"""EigenMS: the leading trends of the residuals."""

from dataclasses import dataclass
from typing import ClassVar

from metabodesk.core.numerics.arrays import Floats, Ints
from metabodesk.core.recipe.context import Context
from metabodesk.core.steps.correct.hidden_trends import HiddenTrends
from metabodesk.core.steps.correct.surrogates import projector


@dataclass(frozen=True, kw_only=True)
class EigenMs(HiddenTrends):
    """Removes the strongest trends within the groups. Group means stay as they are."""

    kind: ClassVar = "eigenms"
    title: ClassVar = "EigenMS"
    citations: ClassVar = ("Karpievitch YV et al. (2009) Bioinformatics 25:2573",)
    noun: ClassVar = "bias trend"
    prefix: ClassVar = "Trend "

    @property
    def needs_labels_to_apply(self) -> bool:
        """A sample is pulled towards its own group's mean; one without, towards that of all."""
        return True

    def scores(
        self,
        centred: Floats,
        left: Floats,
        rows: Ints,
        known: Floats,
        trends: int,
        context: Context,
    ) -> Floats:
        onto_trends = projector(left, trends, context.progress)
        scores = centred @ onto_trends
        scores[rows] = left @ onto_trends
        return scores

    def sentence(self) -> str:
        return (
            f"EigenMS{self.protect_phrase()}, was used to remove {self.amount()} from the log "
            "intensities."
        )
