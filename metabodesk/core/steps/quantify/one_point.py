"""Concentrations from the known amount of an internal standard."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import pandas as pd

from metabodesk.core.errors import NotApplicable
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.step import StepResult
from metabodesk.core.steps.normalize.own_standards import USED
from metabodesk.core.steps.quantify.base import Quantification, Reading, Responses, stated_limits
from metabodesk.core.study.amounts import STANDARD_VOLUME, amounts_in, standard_amounts
from metabodesk.core.study.feature_columns import feature_texts
from metabodesk.core.study.study import Study
from metabodesk.core.study.units import AREA_RATIO, units_of
from metabodesk.core.wording import listing


@dataclass(frozen=True, kw_only=True)
class Quantify(Quantification[tuple[Responses, Reading]]):
    """Multiplies each area ratio by the known concentration of its internal standard.

    It assumes that a compound responds like its standard. Compounds with a curve are left alone.
    """

    kind: ClassVar = "quantify"
    title: ClassVar = "One-point quantification"

    def fit(self, study: Study, context: Context) -> tuple[Responses, Reading]:
        context.progress()
        amounts = standard_amounts(study)
        if USED in study.features and not (amounts.numbers > 0).any():
            raise NotApplicable("An earlier step has used the internal standards already.")
        if not (amounts.numbers > 0).any():
            raise NotApplicable(
                "No internal standard has a known amount: add a sheet of the standards, or a "
                "feature column concentration."
            )
        responses = Responses.of(study)
        standards = study.features.index.get_indexer(pd.Index(responses.standards))
        known = np.where(standards >= 0, amounts.numbers[standards], np.nan)
        # A normalization keeps the scale of intensities, so what it leaves is no ratio.
        is_ratio = (feature_texts(study, USED) == "") | (units_of(study) == AREA_RATIO)
        if not (done := responses.analytes & (known > 0) & is_ratio).any():
            raise NotApplicable("No compound is left whose internal standard has a known amount.")
        units = self.completed(amounts.units[standards])
        limits = stated_limits(study, done, units)
        return responses, Reading(done, responses.values * known, units, limits)

    def apply(self, study: Study, fit: tuple[Responses, Reading], context: Context) -> StepResult:
        responses, reading = fit
        basis = amounts_in(study.samples, STANDARD_VOLUME)
        result = self.quantified(study, responses, reading, basis, context)
        if not len(left := study.features["label"][responses.analytes & ~reading.done]):
            return result
        warning = f"No standard of known amount, so left as they were: {listing(left)}."
        return replace(result, warnings=result.warnings | {"not_quantified": warning})

    def sentence(self) -> str:
        return (
            "Concentrations were estimated from one point, as the peak area over that of the "
            "internal standard, times the standard's concentration."
        )
