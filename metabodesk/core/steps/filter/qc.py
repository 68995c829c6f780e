"""Removes features that the QCs show to be imprecise."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from metabodesk.core.context import Context
from metabodesk.core.figures import measured_linear
from metabodesk.core.numerics import gappy
from metabodesk.core.parameters import param
from metabodesk.core.requirements import QCS
from metabodesk.core.steps.filter.base import Criterion, FeatureFilter, Judgement
from metabodesk.core.study import Study
from metabodesk.core.wording import count


@dataclass(frozen=True, kw_only=True)
class FilterQc(FeatureFilter):
    """Removes features that vary too much between QC injections."""

    kind: ClassVar = "filter_qc"
    title: ClassVar = "QC filter"
    requires: ClassVar = (QCS,)

    max_rsd: float = param(30.0, "Highest RSD", "20% is the strict LC-MS setting.", low=0, unit="%")
    robust: bool = param(
        True, "Robust RSD", "Use 1.4826 MAD / median, which one bad QC cannot spoil."
    )

    def fit(self, study: Study, context: Context) -> Judgement:
        rsd = gappy.rsd(measured_linear(study, study.rows("qc")), robust=self.robust)
        ids = study.features.index
        flags = dict.fromkeys(ids[np.isnan(rsd)], "precision unknown")
        warning = f"Too rare in the QCs to judge, and kept: {count(len(flags), 'feature')}."
        return Judgement(
            (Criterion("QC RSD", "%", ids, rsd, self.max_rsd, "below", "max_rsd"),),
            {"precision_unknown": warning} if flags else {},
            flags,
        )

    def sentence(self) -> str:
        form = "robust RSD (1.4826 MAD / median)" if self.robust else "RSD"
        return f"Features with a {form} over {self.max_rsd:g}% in the QCs were removed."
