"""What running a whole recipe gives."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.recipe.analysis import Analysed
from metabodesk.core.recipe.processed import Processed, Stage
from metabodesk.core.recipe.recipe import Recipe
from metabodesk.core.study.study import Study
from metabodesk.core.wording import suggestion


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """What `run` returns. Most uses need only `study`, `tables`, `removed` and `warnings`.

    recipe: The recipe that was run.
    processed, analyses: The data after each step, and the result of each analysis.

    >>> result = md.run(md.read("table.csv", "samples.csv"))
    >>> list(result.removed.query("what == 'sample'")["id"])
    ['blank01', 'blank27']
    """

    recipe: Recipe
    processed: Processed
    analyses: tuple[Analysed, ...]

    @cached_property
    def study(self) -> Study:
        """The values after the last step, without excluded injections and (after steps) blanks."""
        return self.processed.kept_study()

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
            for kind, done in self._by_name()
            for name, text in done.result.warnings.items()
        }

    def of_assay(self, name: str) -> Result:
        """One assay's own values, and the analyses that judged it by itself."""
        if name not in self.processed.assays:
            raise MetaboDeskError(f"No assay '{name}'. {suggestion(name, self.processed.assays)}")
        own = tuple(done.assays[name] for done in self.analyses if done.assays)
        return Result(self.recipe, self.processed.assays[name], own)

    def summary(self) -> str:
        """One line for each step and analysis, followed by its warnings."""
        lines = list(self.processed.source.notices)
        for kind, done in self._by_name():
            lines.append(f"{kind}: {done.headline}")
            lines += [f"  {done.result.remark}"] * bool(done.result.remark)
            lines += [f"  warning: {text}" for text in done.result.warnings.values()]
        return "\n".join(lines)

    def _by_name(self) -> list[tuple[str, Stage | Analysed]]:
        steps, uses = [], Counter[str]()
        for stage in self.processed.stages:
            uses[kind := stage.step.kind if stage.step else "raw"] += 1
            steps.append((kind if uses[kind] == 1 else f"{kind}_{uses[kind]}", stage))
        return [*steps, *((done.analysis.table_name(), done) for done in self.analyses)]
