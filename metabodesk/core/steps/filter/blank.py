"""Removes features that are as strong in blanks as in samples."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Mask
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.parameters import param
from metabodesk.core.steps.filter.base import Criterion, Judgement, PanelFilter
from metabodesk.core.steps.filter.missing import smallest_group
from metabodesk.core.steps.intensities import INTENSITIES, ForIntensities, by_feature
from metabodesk.core.study.qc_metrics import measured_linear
from metabodesk.core.study.requirements import BLANKS, STUDY_SAMPLES
from metabodesk.core.study.study import Origin, Study


def blank_ratio(study: Study, context: Context | None = None) -> Floats:
    """Each feature's upper level in study samples over its level in blanks; NaN if they lack it."""
    samples, blanks = study.study_rows, study.rows("blank")
    # A marker of the smallest group alone must reach the quantile.
    share = max(0.9, 1 - (smallest_group(study) or samples.sum()) / (2 * samples.sum()))

    def signal(rows: Mask, block: slice) -> Floats:
        """A gap is no signal, unless the user made it."""
        values = measured_linear(study, (rows, block))
        values[np.isnan(values) & (study.origin[rows, block] != Origin.MASKED)] = 0
        return values

    def ratio(block: slice) -> Floats:
        upper = nanstats.quantile(signal(samples, block), share)
        return nanstats.ratio(upper, nanstats.mean(signal(blanks, block)))

    return by_feature(ratio, study, context or Context())


@dataclass(frozen=True, kw_only=True)
class FilterBlank(ForIntensities, PanelFilter):
    """Keeps a feature that is well above its level in blanks, or that the blanks lack.

    Internal standards are never removed.
    """

    kind: ClassVar = "filter_blank"
    title: ClassVar = "Blank filter"
    requires: ClassVar = (BLANKS, STUDY_SAMPLES, INTENSITIES)
    spares_standards: ClassVar = True

    min_ratio: float = param(
        3.0,
        "Minimum ratio",
        "Upper level in study samples over the mean in blanks.",
        low=0,
        unit="×",
    )

    def fit(self, study: Study, context: Context) -> Judgement:
        ratio, ids = blank_ratio(study, context), study.features.index
        criterion = Criterion(
            "ratio to blanks", "", ids, ratio, self.min_ratio, "above", "min_ratio", float, True
        )
        return Judgement((criterion,))

    def sentence(self) -> str:
        return (
            "Features whose upper level in study samples (the 90th percentile, or higher where a "
            f"group is that small) was under {self.min_ratio:g} times their mean in blanks were "
            "removed."
        )
