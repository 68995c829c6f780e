"""What feature filters share: they judge each feature, and say why it must go."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import ClassVar, Literal

import numpy as np
import pandas as pd

from metabodesk.core.arrays import Floats, Mask
from metabodesk.core.context import Context
from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.step import Phase, Step, StepResult
from metabodesk.core.study import Study
from metabodesk.core.wording import count


@dataclass(frozen=True, eq=False)
class Criterion:
    """One figure per feature against a limit. A feature whose figure is unknown passes."""

    name: str
    unit: str
    ids: pd.Index[str]
    figures: Floats
    limit: float
    keeps: Literal["above", "below"]
    parameter: str = ""  # the step's parameter that is this limit

    @property
    def fails(self) -> Mask:
        return self.figures < self.limit if self.keeps == "above" else self.figures > self.limit

    def reasons(self) -> dict[str, str]:
        side = "under" if self.keeps == "above" else "over"
        return {
            name: f"{self.name} {figure:.3g}{self.unit} is {side} {self.limit:.3g}{self.unit}"
            for name, figure in zip(self.ids[self.fails], self.figures[self.fails], strict=True)
        }


@dataclass(frozen=True, eq=False)
class Judgement:
    criteria: tuple[Criterion, ...]
    warnings: dict[str, str] = field(default_factory=dict)
    flags: dict[str, str] = field(default_factory=dict)  # notes on features that stay


@dataclass(frozen=True, kw_only=True)
class FeatureFilter(Step[Judgement]):
    phase: ClassVar = Phase.FILTER

    def apply(self, study: Study, fit: Judgement, context: Context) -> StepResult:
        removed = {
            name: reason
            for criterion in reversed(fit.criteria)
            for name, reason in criterion.reasons().items()
            if name not in context.kept_features
        }
        if len(removed) == len(study.features):
            raise MetaboDeskError(
                f"No feature passes (for one, {next(iter(removed.values()))}). "
                "Loosen the limit or switch this step off."
            )
        if fit.flags:
            flags = study.features.index.map(lambda name: fit.flags.get(name, np.nan))
            features = study.features.assign(flag=flags.astype("str"))
            study = study.with_values(study.values, features=features)
        return StepResult(
            study=study.take_features(~study.features.index.isin(list(removed))),
            outcome=f"{count(len(removed), 'feature')} removed" if removed else "All features pass",
            removed_features=removed,
            warnings=fit.warnings,
            diagnostics=(fit,),
        )
