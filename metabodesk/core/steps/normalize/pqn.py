"""Probabilistic quotient normalization."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from metabodesk.core.arrays import Floats
from metabodesk.core.context import Context
from metabodesk.core.figures import measured_linear
from metabodesk.core.numerics import gappy
from metabodesk.core.requirements import UNSCALED
from metabodesk.core.step import Phase, Step, StepResult
from metabodesk.core.study import Study


@dataclass(frozen=True, kw_only=True)
class NormalizePqn(Step[Floats]):
    """Divides each injection by its median ratio to a reference spectrum."""

    kind: ClassVar = "normalize_pqn"
    title: ClassVar = "PQN"
    phase: ClassVar = Phase.NORMALIZE
    requires: ClassVar = (UNSCALED,)
    citations: ClassVar = ("Dieterle et al. (2006), Analytical Chemistry 78:4281",)

    def fit(self, study: Study, context: Context) -> Floats:
        qcs = study.rows("qc")
        return gappy.median(measured_linear(study, qcs if qcs.any() else study.study_rows))

    def apply(self, study: Study, fit: Floats, context: Context) -> StepResult:
        factor = gappy.median(gappy.ratio(measured_linear(study, slice(None)), fit), axis=1)
        factor[~(factor > 0) | (study.types == "blank")] = 1
        shown = factor[study.active_rows]
        return StepResult(
            study=study.divided_by(np.log2(factor)[:, None]),
            outcome=f"Factors {gappy.minimum(shown):.2f} to {gappy.maximum(shown):.2f}",
        )

    def sentence(self) -> str:
        return "Injections were normalized by probabilistic quotient normalization."
