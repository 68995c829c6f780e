"""A study's way through a recipe's steps."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Any

import pandas as pd

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.numerics.arrays import Mask
from metabodesk.core.recipe.edits import Target
from metabodesk.core.recipe.processing import Processing
from metabodesk.core.recipe.step import Phase, Step, StepResult
from metabodesk.core.study.study import Study


class Status(Enum):
    DONE = "done"
    SKIPPED = "skipped"  # optional, and not applicable
    OFF = "off"
    FAILED = "failed"
    BLOCKED = "blocked"  # by a failure before it

    def headline(self, outcome: str) -> str:
        return f"Skipped. {outcome}" if self is Status.SKIPPED else outcome


@dataclass(frozen=True, eq=False)
class Stage:
    """The study after one step. One that did not run passes its study on, and says why."""

    step: Step[Any] | None  # None for the raw study with the user's edits and exclusions
    status: Status
    result: StepResult
    key: str  # stands for all that went into it

    @property
    def study(self) -> Study:
        return self.result.study

    @property
    def headline(self) -> str:
        return self.status.headline(self.result.outcome)

    @property
    def title(self) -> str:
        return self.step.title if self.step else "Raw data"


@dataclass(frozen=True, eq=False)
class Processed:
    """`stages[0]` is the edited raw study, and `stages[i]` follows the recipe's i-th step.

    In a study of several assays the stages are joined, and have no diagnostics but those of steps
    across the assays. `assays` then has each one's own way.
    """

    source: Study
    recipe: Processing
    stages: tuple[Stage, ...]
    assays: Mapping[str, Processed] = field(default_factory=dict)

    @property
    def each(self) -> Mapping[str, Processed]:
        """The assays; a single one has no name."""
        return self.assays or {"": self}

    @property
    def raw(self) -> Study:
        return self.stages[0].study

    @property
    def study(self) -> Study:
        return self.stages[-1].study

    @property
    def kept_rows(self) -> Mask:
        """The injections of a result: none that is excluded and, after any step, no blank."""
        return self.study.kept_rows if self.recipe.steps else ~self.study.excluded

    def kept_study(self) -> Study:
        return self.study.take_samples(self.kept_rows)

    @property
    def key(self) -> str:
        return self.stages[-1].key

    @property
    def done(self) -> list[Stage]:
        """The stages whose steps really ran."""
        return [stage for stage in self.stages[1:] if stage.status is Status.DONE]

    @property
    def adjustments(self) -> list[Stage]:
        """Those among them that corrected, normalized or quantified."""
        phases = (Phase.CORRECT, Phase.NORMALIZE, Phase.QUANTIFY)
        return [stage for stage in self.done if stage.step and stage.step.phase in phases]

    @property
    def failed(self) -> list[Target]:
        """The injections that a step set aside for their quality, and not by design."""
        return [
            Target(sample=name, assay=assay)
            for assay, part in self.each.items()
            for stage in part.done
            if stage.step and stage.step.judges_injections
            for name in stage.result.removed_samples
        ]

    @property
    def failed_injections(self) -> list[str]:
        return [target.named for target in self.failed]

    def before(self, stage: Stage) -> Study:
        """The study that went into a stage."""
        return self.stages[max(self.stages.index(stage) - 1, 0)].study

    def up_to(self, index: int) -> Processed:
        """As if the recipe ended with stage `index`."""
        recipe = replace(self.recipe, steps=self.recipe.steps[:index])
        assays = {name: assay.up_to(index) for name, assay in self.assays.items()}
        return Processed(self.source, recipe, self.stages[: index + 1], assays)

    def check(self) -> None:
        """Raise if a step failed: what follows it would be plausible, and wrong."""
        for number, stage in enumerate(self.stages):
            if stage.status is Status.FAILED:
                place = f"Step {number} ({stage.title}) cannot run. " if stage.step else ""
                raise MetaboDeskError(place + stage.result.outcome)

    def removed(self) -> pd.DataFrame:
        """Each sample, feature or single value that left: `id`, `what`, `step` and `reason`."""
        if self.assays:
            tables = (part.removed().assign(assay=name) for name, part in self.assays.items())
            return pd.concat(tables, ignore_index=True)
        rows = [
            (f"{e.sample}: {e.feature}", "value", "exclude", e.reason)
            for e in self.recipe.exclusions
            if e.sample and e.feature
        ]
        for stage in self.stages:
            step, result = stage.step.kind if stage.step else "exclude", stage.result
            rows += [(name, "sample", step, why) for name, why in result.removed_samples.items()]
            rows += [(name, "feature", step, why) for name, why in result.removed_features.items()]
        if self.recipe.steps:
            blanks = self.study.samples.index[self.study.rows("blank")]
            rows += [(name, "sample", "results", "blank injection") for name in blanks]
        return pd.DataFrame(rows, columns=["id", "what", "step", "reason"])
