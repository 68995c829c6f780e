"""The base of analyses that start from the contrasts of the recipe's tests."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

from metabodesk.core.analyses.univariate.findings import Comparison, Contrast
from metabodesk.core.analyses.univariate.review import Review
from metabodesk.core.errors import NotApplicable
from metabodesk.core.recipe.analysis import AnalysisContext
from metabodesk.core.recipe.parameters import param
from metabodesk.core.wording import numbered, suggestion


@dataclass(frozen=True, eq=False)
class FeatureSets:
    """The features that each row of a table stands for, by the row's id."""

    features: Mapping[str, tuple[str, ...]]


@dataclass(frozen=True, kw_only=True)
class OfContrasts(Review):
    implicit: ClassVar = False
    slow: ClassVar = False

    contrasts: tuple[str, ...] = param(
        (),
        "Only contrasts",
        "Their names as the volcano gives them, or a test's name for all of its contrasts.",
        unset="all",
        advanced=True,
    )

    def chosen_contrasts(self, context: AnalysisContext) -> dict[str, tuple[Comparison, Contrast]]:
        """By name, which starts with the test's where two tests have a contrast of one name."""
        tests = self.comparisons(context)
        titles = numbered([analysis.shown_name for analysis in tests])
        every = [
            (analysis.table_name(), title, comparison, contrast)
            for (analysis, comparison), title in zip(tests.items(), titles, strict=True)
            for contrast in comparison.contrasts
        ]
        times = Counter(contrast.name for *_, contrast in every)
        found: dict[str, tuple[Comparison, Contrast]] = {}
        for wanted in self.contrasts or [""]:
            fitting = {
                f"{title}: {c.name}" if times[c.name] > 1 else c.name: (comparison, c)
                for test, title, comparison, c in every
                if wanted in ("", test, c.name, f"{test}: {c.name}", f"{title}: {c.name}")
            }
            if not fitting:
                raise NotApplicable(f"No contrast '{wanted}'. {suggestion(wanted, times)}")
            found |= fitting
        return found
