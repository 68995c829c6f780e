"""What feature filters share: they judge each feature, and say why it must go."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import ClassVar, Literal

import numpy as np
import pandas as pd

from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics.arrays import Floats, Mask
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.parameters import param
from metabodesk.core.recipe.step import Phase, Step, StepResult
from metabodesk.core.study.amounts import calibrated
from metabodesk.core.study.standards import internal_standards
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count, listing


@dataclass(frozen=True, eq=False)
class Criterion:
    """One figure for each feature or injection, against a limit. An unknown figure passes."""

    name: str
    unit: str
    ids: pd.Index[str]
    figures: Floats
    limit: float
    keeps: Literal["above", "below"]
    parameter: str  # the step's parameter that sets the limit
    to_parameter: Callable[[float], float] = float
    logarithmic: bool = False  # best seen on such an axis

    def fails(self, limit: float | None = None) -> Mask:
        """At its own limit, or at another. A figure that is on the limit passes."""
        limit = self.limit if limit is None else limit
        excess = limit - self.figures if self.keeps == "above" else self.figures - limit
        return excess > 1e-12 * abs(limit)

    def reasons(self) -> dict[str, str]:
        fails, side = self.fails(), "under" if self.keeps == "above" else "over"
        return {
            name: f"{self.name} is {figure:.4g}{self.unit}, {side} {self.limit:.4g}{self.unit}"
            for name, figure in zip(self.ids[fails].tolist(), self.figures[fails], strict=True)
        }


@dataclass(frozen=True, eq=False)
class Judgement:
    criteria: tuple[Criterion, ...] = ()
    warnings: dict[str, str] = field(default_factory=dict)
    reasons: dict[str, str] = field(default_factory=dict)  # to remove what no figure condemns
    notes: dict[str, dict[str, str]] = field(default_factory=dict)  # new feature columns, by id
    sentence: str = ""  # replaces the filter's own, where the data decided what was tested


@dataclass(frozen=True, eq=False)
class FilterLimits:
    """The diagnostic of a filter that has any."""

    criteria: tuple[Criterion, ...]


@dataclass(frozen=True, kw_only=True)
class FeatureFilter(Step[Judgement]):
    phase: ClassVar = Phase.FILTER
    spares_standards: ClassVar[bool] = False  # where an internal standard fails by its nature

    def spared(self, study: Study) -> Mask:
        """The compounds that stay for their calibration curve."""
        return np.zeros(len(study.features), bool)

    def apply(self, study: Study, fit: Judgement, context: Context) -> StepResult:
        reasons = dict(fit.reasons)
        for criterion in reversed(fit.criteria):
            reasons |= criterion.reasons()
        context.progress(0.5)
        fails = study.features.index.isin(list(reasons))
        by_hand = fails & study.features.index.isin(list(context.kept_features))
        leaves = fails & ~by_hand
        if self.spares_standards and leaves.any():
            leaves &= ~internal_standards(study, among=leaves)
        standards, warnings = (fails & ~by_hand & ~leaves).sum(), dict(fit.warnings)
        sentence = fit.sentence
        if leaves.any() and (spared := leaves & self.spared(study)).any():
            leaves &= ~spared
            told = (
                f"{name} ({reasons[str(at)]})"
                for at, name in study.features["label"][spared].items()
            )
            warnings[f"{self.kind}_spared"] = f"Kept for having calibrants: {listing(told, 3)}."
            sentence = f"{sentence or self.sentence()} Compounds with calibrants were exempt."
        removed = {name: reasons[name] for name in study.features.index[leaves].tolist()}
        if leaves.all():
            raise NotApplicable(
                f"No feature would pass (for one, {next(iter(removed.values()))}). "
                "Loosen the limit or switch this step off."
            )
        outcome = f"{count(len(removed), 'feature')} removed" if removed else "None removed"
        outcome += f", {by_hand.sum():,} kept by hand" * bool(by_hand.any())
        outcome += f", {count(standards, 'standard')} kept" * bool(standards)
        if fit.notes:
            columns = {name: pd.Series(texts, dtype="str") for name, texts in fit.notes.items()}
            study = replace(study, features=study.features.assign(**columns))
        return StepResult(
            study=study.take_features(~leaves),
            outcome=outcome,
            removed_features=removed,
            warnings=warnings,
            diagnostics=(fit, FilterLimits(fit.criteria)) if fit.criteria else (fit,),
            sentence=sentence,
        )


@dataclass(frozen=True, kw_only=True)
class PanelFilter(FeatureFilter):
    """One that a compound may fail although its calibrants and controls prove its values."""

    keep_calibrated: bool = param(
        False,
        "Keep calibrated",
        "A compound that has calibrants stays, with a warning, even if it fails this filter.",
        advanced=True,
    )

    def spared(self, study: Study) -> Mask:
        return calibrated(study) if self.keep_calibrated else super().spared(study)
