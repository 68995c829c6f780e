"""Batch correction by the QCs' median."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.recipe.context import Context
from metabodesk.core.steps.correct.qc_correction import Batch, QcCorrection
from metabodesk.core.study.study import Study


@dataclass(frozen=True, kw_only=True)
class QcMedian(QcCorrection):
    """Brings each batch's QC median to that of the run. Drift within a batch stays."""

    kind: ClassVar = "qc_median"
    title: ClassVar = "QC median correction"
    fallbacks: ClassVar = (("few_qcs", 3, "a rough median"),)

    def predict(self, study: Study, batch: Batch, context: Context) -> Floats:
        return np.full((len(batch.rows), batch.qcs.shape[1]), np.nan)

    def sentence(self) -> str:
        return (
            "Batch effects were corrected per feature by scaling each batch's QC median to that "
            "of the whole run; each QC was corrected by the median of the others."
            + self.qc_sentence()
        )
