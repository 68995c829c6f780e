"""Hides known values, and sees how well each imputation brings them back."""

from dataclasses import dataclass, replace
from itertools import product
from typing import ClassVar, Literal

import numpy as np
import pandas as pd

from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Mask
from metabodesk.core.recipe.analysis import Analysis, AnalysisContext, AnalysisResult
from metabodesk.core.recipe.parameters import param
from metabodesk.core.recipe.processed import Processed
from metabodesk.core.steps.impute.auto import ImputeAuto
from metabodesk.core.steps.impute.base import Imputer
from metabodesk.core.steps.impute.censored import ImputeCensored
from metabodesk.core.steps.impute.constant import ImputeMedian, ImputeMin
from metabodesk.core.steps.impute.forest import ImputeForest
from metabodesk.core.steps.impute.knn import ImputeKnn
from metabodesk.core.steps.intensities import logarithmic_scale
from metabodesk.core.study.study import Study

PATTERNS = {"random": "At random", "low": "From the low end", "mixed": "Mixed"}
_FEWEST_LEFT = 3  # values of a feature, after hiding


@dataclass(frozen=True, eq=False)
class ImputationErrors:
    errors: pd.DataFrame  # by kind, with a column for each of PATTERNS
    in_use: str  # the recipe's kind; empty without one


@dataclass(frozen=True, kw_only=True)
class CompareImputation(Analysis):
    """Hides known values of this study, and measures how well each method estimates them.

    They are hidden once at random, once from the low end, and once half in each way. The error is
    the root mean square on autoscaled logs, where 1 is one standard deviation of the feature.
    """

    kind: ClassVar = "compare_imputation"
    title: ClassVar = "Compare imputations"
    per_assay: ClassVar = True
    slow: ClassVar = True

    hide: float = param(10.0, "Hide", "Share of the known values.", low=1, high=30, unit="%")
    low_end: Literal["half_the_features", "every_feature", "whole_table"] = param(
        "half_the_features", "Low end of", "Where the lowest values are hidden."
    )
    forest: bool = param(False, "Include forest", "It takes much longer than all the others.")

    def run(self, study: Study, context: AnalysisContext) -> AnalysisResult:
        study, in_use = _before_imputation(context.processed)
        scale, rows = logarithmic_scale(study), study.run_order
        logs = scale.from_linear(study.linear())
        spread = nanstats.sd(logs)
        logs[:, ~(spread > 1e-9)] = np.nan
        hidden = {}
        for pattern in PATTERNS:
            hidden[pattern] = np.empty(logs.shape, bool)
            hidden[pattern][rows] = self._hidden(logs[rows], pattern, context.rng())
        if not all(cells.any() for cells in hidden.values()):
            raise NotApplicable("There are too few known values to hide some.")

        usual = [ImputeAuto(), ImputeKnn(), ImputeMin(), ImputeCensored(), ImputeMedian()]
        wanted = [*usual, *[ImputeForest()] * self.forest, *filter(None, [in_use])]
        methods = {method.kind: method for method in wanted}
        errors = pd.DataFrame(np.nan, pd.Index(list(methods), name="method"), list(PATTERNS))
        for number, (pattern, kind) in enumerate(product(PATTERNS, methods)):
            cells = np.nonzero(hidden[pattern])
            emptied = study.with_values(np.where(hidden[pattern], np.nan, study.values))
            filled = methods[kind].run(emptied, context.part(number, errors.size)).study
            misses = (scale.from_linear(filled.linear(cells)) - logs[cells]) / spread[cells[1]]
            errors.loc[kind, pattern] = np.sqrt(nanstats.mean(misses**2))
        best = str(errors["mixed"].idxmin())
        return AnalysisResult(
            outcome=f"Best when mixed: {best.removeprefix('impute_')}",
            tables={"": errors},
            diagnostics=(ImputationErrors(errors, in_use.kind if in_use else ""),),
        )

    def _hidden(self, logs: Floats, pattern: str, rng: np.random.Generator) -> Mask:
        at_random = self.hide / 100 * {"random": 1, "low": 0, "mixed": 0.5}[pattern]
        from_below = self.hide / 100 - at_random
        hidden = rng.random(logs.shape) < at_random
        if from_below and self.low_end == "whole_table":
            floor = nanstats.quantile(logs.ravel(), from_below)
            hidden |= logs < np.minimum(floor, nanstats.quantile(logs, 0.8))
        elif from_below and self.low_end == "every_feature":
            hidden |= logs < nanstats.quantile(logs, from_below)
        elif from_below:
            limited = rng.permutation(logs.shape[1]) % 2 == 0
            hidden |= limited & (logs < nanstats.quantile(logs, 2 * from_below))
        hidden &= ~np.isnan(logs)
        spared: Mask = hidden & (nanstats.count(logs) - hidden.sum(0) >= _FEWEST_LEFT)
        return spared

    def sentence(self) -> str:
        return (
            f"Imputation methods were compared by hiding {self.hide:g}% of the known values: at "
            "random, from the low end, and both."
        )


def _before_imputation(processed: Processed) -> tuple[Study, Imputer | None]:
    """The input of the recipe's imputation step, without blanks and excluded injections."""
    study, in_use = processed.study, None
    for stage in reversed(processed.done):
        if isinstance(stage.step, Imputer):
            study, in_use = processed.before(stage), stage.step
    if not study.active_rows.any():
        raise NotApplicable("There are no injections but blanks.")
    study = replace(study, values=study.unscaled, before_scaling=None)
    return study.take_samples(study.active_rows), in_use
