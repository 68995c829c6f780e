"""What running a whole recipe gives."""

from __future__ import annotations

from collections import Counter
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
        return self.processed.study.take_samples(self.processed.kept_rows)

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {name: table for done in self.analyses for name, table in done.tables.items()}

    @property
    def removed(self) -> pd.DataFrame:
        return self.processed.removed()

    @property
    def warnings(self) -> dict[str, str]:
        """Every warning, under `<kind>.<name>`. A step's second use is `<kind>_2`."""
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
        steps, uses = [], Counter[str]()
        for stage in self.processed.stages:
            uses[kind := stage.step.kind if stage.step else "raw"] += 1
            steps.append((kind if uses[kind] == 1 else f"{kind}_{uses[kind]}", stage.result))
        return [*steps, *((done.analysis.table_name(), done.result) for done in self.analyses)]
