"""The base of analyses that check the recipe's comparisons."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import pandas as pd

from metabodesk.core.analyses.univariate.base import Univariate
from metabodesk.core.analyses.univariate.compare import Compare
from metabodesk.core.analyses.univariate.findings import Comparison
from metabodesk.core.errors import NotApplicable
from metabodesk.core.recipe.analysis import Analysis, AnalysisContext
from metabodesk.core.recipe.processed import Processed


@dataclass(frozen=True, kw_only=True)
class Review(Analysis):
    implicit: ClassVar = True
    slow: ClassVar = True

    examined: tuple[Univariate, ...] = ()

    def among(self, analyses: tuple[Analysis, ...]) -> Self:
        found = tuple(a for a in analyses if isinstance(a, Univariate) and a.enabled)
        return replace(self, examined=found or self.examined)

    def comparisons(self, context: AnalysisContext) -> dict[Univariate, Comparison]:
        """Those of the recipe that can run; without any, the default comparison."""
        found, refusals = {}, []
        for analysis in self.examined or (Compare(optional=True),):
            try:
                found[analysis] = comparison_on(context.processed, analysis, context)
            except NotApplicable as error:
                refusals.append(error)
        if not found:
            raise refusals[-1]
        return found


def comparison_on(
    processed: Processed, analysis: Univariate, context: AnalysisContext
) -> Comparison:
    return context.pipeline.analyse(processed, analysis, context.progress.at(0)).require(Comparison)


def keyed_tables(tables: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """The first comparison's is the main table; the others carry their comparison's name."""
    return {name if place else "": table for place, (name, table) in enumerate(tables.items())}
