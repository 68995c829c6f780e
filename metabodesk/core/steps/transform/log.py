"""The logarithm."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from metabodesk.core.context import Context
from metabodesk.core.errors import MetaboDeskError, NotApplicable
from metabodesk.core.parameters import param
from metabodesk.core.requirements import UNSCALED
from metabodesk.core.scale import LINEAR, Scale
from metabodesk.core.step import Phase, Step, StepResult
from metabodesk.core.study import Study
from metabodesk.core.wording import count


@dataclass(frozen=True, kw_only=True)
class Log(Step[Scale]):
    """Takes logarithms, so that errors are alike for weak and strong features."""

    kind: ClassVar = "log"
    title: ClassVar = "Log"
    phase: ClassVar = Phase.TRANSFORM
    requires: ClassVar = (UNSCALED,)

    base: float = param(2.0, "Base", "Usually 2 or 10.", low=1.1)

    def fit(self, study: Study, context: Context) -> Scale:
        if study.scale != LINEAR:
            raise NotApplicable(f"The values are already on the {study.scale.name} scale.")
        if undefined := (study.values <= 0)[study.active_rows].sum():
            raise MetaboDeskError(
                f"Zero and negative values have no logarithm ({count(undefined, 'value')}). "
                "Use glog instead."
            )
        return Scale("log", self.base)

    def apply(self, study: Study, fit: Scale, context: Context) -> StepResult:
        return StepResult(
            study=study.with_values(fit.from_linear(study.values), scale=fit), outcome=fit.name
        )

    def sentence(self) -> str:
        return f"Intensities were {Scale('log', self.base).name}-transformed."
