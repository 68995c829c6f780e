"""QC-RLSC: LOESS through the QCs."""

from dataclasses import dataclass
from typing import ClassVar

from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.numerics.smoothing.loess import STRAIGHT, loess
from metabodesk.core.recipe.parameters import param
from metabodesk.core.steps.correct.qc_curve import QcCurve

_SPANS = (STRAIGHT, 1.0, 0.7, 0.45, 0.3, 0.15)


@dataclass(frozen=True, kw_only=True)
class QcRlsc(QcCurve):
    """Removes drift with a LOESS curve through each batch's QCs."""

    kind: ClassVar = "qc_rlsc"
    title: ClassVar = "QC LOESS correction"
    citations: ClassVar = ("Dunn WB et al. (2011) Nature Protocols 6:1060",)

    span: float | None = param(
        None,
        "Span",
        "The share of a batch's QCs in each local fit; auto cross-validates it per feature.",
        low=0.05,
        high=1,
        unset="auto",
    )

    def smooth(self, x: Floats, qcs: Floats, at: Floats, seed: int) -> tuple[Floats, Floats]:
        curve = loess(x, qcs, _SPANS if self.span is None else [self.span])
        return curve.at(x, at), curve.left_out

    def sentence(self) -> str:
        span = "chosen by leave-one-out cross-validation" if self.span is None else f"{self.span:g}"
        return (
            "Drift and batch effects were corrected per feature and batch with a locally linear "
            f"LOESS curve through the log intensities of the QCs (QC-RLSC, span {span}); each QC "
            "was corrected by the fit to the others." + self.qc_sentence()
        )
