"""What running a whole recipe gives."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from metabodesk.core.analysis import Analysis, AnalysisResult
from metabodesk.core.method import Findings
from metabodesk.core.processed import Processed, Status
from metabodesk.core.recipe import Recipe
from metabodesk.core.study import Study


@dataclass(frozen=True, eq=False)
class Analysed:
    """An analysis with its result. One that did not run has no tables, and says why."""

    analysis: Analysis
    status: Status
    result: AnalysisResult

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {self.analysis.table_name(key): table for key, table in self.result.tables.items()}


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    processed: Processed
    analyses: tuple[Analysed, ...]

    @property
    def recipe(self) -> Recipe:
        return self.processed.recipe

    @cached_property
    def study(self) -> Study:
        """The values after the last step, without excluded injections and (after steps) blanks."""
        final = self.processed.study
        return final.take_samples(final.active_rows if self.recipe.steps else ~final.excluded)

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {name: table for done in self.analyses for name, table in done.tables.items()}

    @property
    def removed(self) -> pd.DataFrame:
        return self.processed.removed()

    @property
    def warnings(self) -> dict[str, str]:
        """Every warning, under `<kind>.<name>`."""
        return {
            f"{kind}.{name}": text
            for kind, findings in self._findings()
            for name, text in findings.warnings.items()
        }

    def summary(self) -> str:
        """One line for each step and analysis, followed by its warnings."""
        lines = list(self.processed.source.notices)
        for kind, findings in self._findings():
            lines.append(f"{kind}: {findings.outcome}")
            lines += [f"  warning: {text}" for text in findings.warnings.values()]
        return "\n".join(lines)

    def _findings(self) -> list[tuple[str, Findings]]:
        steps = [(s.step.kind if s.step else "raw", s.result) for s in self.processed.stages]
        return [*steps, *((done.analysis.table_name(), done.result) for done in self.analyses)]
