"""Removes the features that vary least, or are weakest."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.parameters import param
from metabodesk.core.steps.filter.base import Criterion, FeatureFilter, Judgement
from metabodesk.core.steps.intensities import INTENSITIES, by_feature, logarithmic_scale
from metabodesk.core.study.qc_metrics import measured_linear
from metabodesk.core.study.requirements import STUDY_SAMPLES
from metabodesk.core.study.scale import LINEAR
from metabodesk.core.study.study import Study

_NAMES = {"iqr": "IQR of log2 values", "sd": "SD of log2 values", "intensity": "median intensity"}
_LEAST_DETECTED = 0.8  # with more gaps, they may be the feature's variation


@dataclass(frozen=True, kw_only=True)
class FilterVariance(FeatureFilter):
    """Removes the features that vary least among study samples, or that are weakest.

    Spread is not judged where over a fifth of the values are missing. Internal standards are
    never removed.
    """

    kind: ClassVar = "filter_variance"
    title: ClassVar = "Variance filter"
    requires: ClassVar = (STUDY_SAMPLES,)
    spares_standards: ClassVar = True

    measure: Literal["iqr", "sd", "intensity"] = param(
        "iqr", "Measure", "Interquartile range or SD of log values, or median intensity."
    )
    lowest: float = param(
        10.0, "Remove lowest", "Share of the features to remove.", low=0, high=99, unit="%"
    )

    def fit(self, study: Study, context: Context) -> Judgement:
        rows, is_intensity = study.study_rows, bool(INTENSITIES.is_met(study))
        scale = logarithmic_scale(study) if is_intensity else LINEAR

        def figures_of(block: slice) -> Floats:
            linear = measured_linear(study, (rows, block))
            if self.measure == "intensity":
                return nanstats.median(linear)
            logs = scale.from_linear(linear)
            if self.measure == "sd":
                spread = nanstats.sd(logs)
            else:
                spread = nanstats.quantile(logs, 0.75) - nanstats.quantile(logs, 0.25)
            return np.where(nanstats.count(logs) >= _LEAST_DETECTED * len(logs), spread, np.nan)

        figures = by_feature(figures_of, study, context)
        if not len(ordered := np.sort(figures[~np.isnan(figures)])):
            raise NotApplicable("No feature has enough values in study samples to be judged.")
        limit = float(ordered[int(len(ordered) * self.lowest / 100 + 1e-9)])
        if self.lowest and self.measure != "intensity":
            limit = max(limit, 1e-9)  # constant features go, however many tie
        name = _NAMES[self.measure] if is_intensity else _NAMES[self.measure].replace("log2 ", "")
        criterion = Criterion(
            *(name, "", study.features.index, figures, limit, "above", "lowest"),
            to_parameter=lambda figure: 100 * float(np.mean(ordered < figure)),
            logarithmic=self.measure == "intensity" and is_intensity,
        )
        sentence = self.sentence().replace(_NAMES[self.measure], name)
        return Judgement((criterion,), sentence=sentence)

    def sentence(self) -> str:
        return (
            f"The {self.lowest:g}% of features with the lowest {_NAMES[self.measure]} in study "
            "samples were removed."
        )
