"""Checks normality and equal variances across all features."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from metabodesk.core.analyses.univariate.assumption_tests import brown_forsythe, shapiro_wilk
from metabodesk.core.analyses.univariate.base import Univariate
from metabodesk.core.analyses.univariate.findings import Comparison
from metabodesk.core.analyses.univariate.review import Review, keyed_tables
from metabodesk.core.numerics.inference.linear_model import BLOCK_CELLS, in_blocks, residuals
from metabodesk.core.recipe.analysis import Analysis, AnalysisContext, AnalysisResult
from metabodesk.core.recipe.context import Context
from metabodesk.core.study.study import Study


@dataclass(frozen=True, eq=False)
class Checked:
    comparison: Comparison
    table: pd.DataFrame  # `normality_p`, and `equal_variance_p` where there are groups

    def failing(self, column: str) -> float:
        """The share of features with p < 0.05: by chance alone it is 5%. NaN if unchecked."""
        return (
            float((self.table[column].dropna() < 0.05).mean()) if column in self.table else np.nan
        )


@dataclass(frozen=True, eq=False)
class CheckedAssumptions:
    by_analysis: dict[str, Checked]


@dataclass(frozen=True, kw_only=True)
class Assumptions(Review):
    """Tests each feature's residuals for normality, and its groups for equal variances."""

    kind: ClassVar = "assumptions"
    title: ClassVar = "Test assumptions"
    citations: ClassVar = (
        "Shapiro SS, Wilk MB (1965) Biometrika 52:591",
        "Brown MB, Forsythe AB (1974) J Am Stat Assoc 69:364",
    )

    def among(self, analyses: tuple[Analysis, ...]) -> Self:
        return super().among(
            tuple(a for a in analyses if isinstance(a, Univariate) and a.models_the_values)
        )

    def run(self, study: Study, context: AnalysisContext) -> AnalysisResult:
        found = {
            analysis.table_name(): _checked(comparison, context)
            for analysis, comparison in self.comparisons(context).items()
        }
        first = next(iter(found.values()))
        shares = {"not normal": "normality_p", "unequal variances": "equal_variance_p"}
        said = [
            f"{share:.0%} {words}"
            for words, column in shares.items()
            if not np.isnan(share := first.failing(column))
        ]
        return AnalysisResult(
            outcome=", ".join(said) or "Too few values to check",
            tables=keyed_tables({name: checked.table for name, checked in found.items()}),
            diagnostics=(CheckedAssumptions(found),),
        )

    def sentence(self) -> str:
        return (
            "Residuals were checked by the Shapiro-Wilk test, and group variances by the "
            "Brown-Forsythe test."
        )


def _checked(comparison: Comparison, context: Context) -> Checked:
    layout, design = comparison.main.layout, comparison.design
    values = layout.units.values(
        comparison.cohort.study, context.progress, logs=comparison.test.on_logs
    )
    size = BLOCK_CELLS // len(values)
    left = residuals(design.matrix, design.response(values), context.progress)
    normality = in_blocks(shapiro_wilk, left, 5 * size, context.progress)
    columns = {"shapiro_w": normality.statistic, "normality_p": normality.p}
    if layout.groups is not None and len(layout.names) > 1 and not design.paired:
        equality = in_blocks(
            partial(brown_forsythe, groups=layout.groups), values, size, context.progress
        )
        columns |= {"brown_forsythe_f": equality.statistic, "equal_variance_p": equality.p}
    return Checked(comparison, pd.DataFrame(columns, comparison.main.table.index))
