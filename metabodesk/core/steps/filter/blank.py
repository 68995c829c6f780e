"""Removes features that are as strong in blanks as in samples."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from metabodesk.core.arrays import Floats
from metabodesk.core.context import Context
from metabodesk.core.figures import measured_linear
from metabodesk.core.numerics import gappy
from metabodesk.core.parameters import param
from metabodesk.core.requirements import BLANKS, STUDY_SAMPLES
from metabodesk.core.steps.filter.base import Criterion, FeatureFilter, Judgement
from metabodesk.core.steps.filter.missing import smallest_group
from metabodesk.core.study import Study


def blank_ratio(study: Study) -> Floats:
    """Each feature's upper level in study samples over its level in blanks; NaN if they lack it."""
    samples = np.nan_to_num(measured_linear(study, study.study_rows))
    # A marker of the smallest group alone must reach the quantile.
    share = max(0.9, 1 - (smallest_group(study) or len(samples)) / (2 * len(samples)))
    blanks = np.nan_to_num(measured_linear(study, study.rows("blank")))
    return gappy.ratio(gappy.quantile(samples, share), gappy.mean(blanks))


@dataclass(frozen=True, kw_only=True)
class FilterBlank(FeatureFilter):
    """Keeps a feature that is well above its level in blanks, or that the blanks lack."""

    kind: ClassVar = "filter_blank"
    title: ClassVar = "Blank filter"
    requires: ClassVar = (BLANKS, STUDY_SAMPLES)

    min_ratio: float = param(
        3.0, "Least ratio", "Upper level in study samples over the mean in blanks.", low=0
    )

    def fit(self, study: Study, context: Context) -> Judgement:
        ratio, ids = blank_ratio(study), study.features.index
        return Judgement(
            (
                Criterion(
                    "sample to blank ratio", "", ids, ratio, self.min_ratio, "above", "min_ratio"
                ),
            )
        )

    def sentence(self) -> str:
        return (
            f"Features whose upper level in study samples was under {self.min_ratio:g} times "
            "their mean in blanks were removed."
        )
