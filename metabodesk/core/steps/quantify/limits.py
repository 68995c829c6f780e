"""The limits of concentrations that came with the table."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics.arrays import Mask
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.step import Phase, Step, StepResult
from metabodesk.core.steps.intensities import INTENSITIES, check_linear
from metabodesk.core.steps.quantify.base import outside_in_words, stated_limits
from metabodesk.core.study.amounts import QUANTIFIED_BY
from metabodesk.core.study.censoring import marked
from metabodesk.core.study.feature_columns import feature_texts
from metabodesk.core.study.requirements import UNSCALED
from metabodesk.core.study.study import Study
from metabodesk.core.study.units import in_concentrations, units_of
from metabodesk.core.wording import count


@dataclass(frozen=True, kw_only=True)
class MarkLimits(Step[Mask]):
    """Marks imported concentrations outside the feature columns lod, lloq and uloq.

    They keep their numbers, and tests know them as censored. The steps that quantify do this
    themselves.
    """

    kind: ClassVar = "mark_limits"
    title: ClassVar = "Limits of quantification"
    phase: ClassVar = Phase.QUANTIFY
    requires: ClassVar = (INTENSITIES, UNSCALED)

    def fit(self, study: Study, context: Context) -> Mask:
        context.progress()
        check_linear(study)
        imported = in_concentrations(study) & (feature_texts(study, QUANTIFIED_BY) == "")
        limited: Mask = imported & ~np.isnan(stated_limits(study, imported, units_of(study))).all(0)
        if not limited.any():
            raise NotApplicable(
                "No imported concentrations with limits: they need the feature column unit, and "
                "lod, lloq or uloq."
            )
        return limited

    def apply(self, study: Study, fit: Mask, context: Context) -> StepResult:
        # The limits belong to the values as they were imported.
        moved = np.exp2(study.log2_divisor(np.arange(len(study.samples))), dtype=float)
        limits = (limit / moved for limit in stated_limits(study, fit, units_of(study)))
        after = marked(study, study.values, *limits)
        outside = after.outside_limits((after.study_rows, slice(None))).sum()
        return StepResult(
            study=after,
            outcome=f"{count(outside, 'value')} outside the limits",
            remark=outside_in_words(after),
        )

    def sentence(self) -> str:
        return "Values outside the given limits of detection and quantification were marked."
