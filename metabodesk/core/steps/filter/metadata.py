"""Filters by what the feature table or the sample table says."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd

from metabodesk.core.errors import MetaboDeskError, NotApplicable
from metabodesk.core.numerics.arrays import Mask
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.parameters import Picks, Settings, param
from metabodesk.core.recipe.step import Phase, Step, StepResult
from metabodesk.core.steps.filter.base import Criterion, FeatureFilter, Judgement
from metabodesk.core.study.metadata import as_text
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count, listing, suggestion

_UNSET = ("", "0", "-", "no", "false", "unknown")
_BETWEEN, _LISTED = {"test": ("between",)}, {"test": ("one_of",)}


def feature_column(study: Study, name: str) -> pd.Series[Any]:
    if name not in study.features:
        raise NotApplicable(
            f"No feature column '{name}'. {suggestion(name, study.features.columns)}"
        )
    return study.features[name]


@dataclass(frozen=True, kw_only=True)
class _Condition(Settings):
    """Subclasses say which table `column` and `values` are picked from."""

    action: Literal["keep", "remove"] = param("keep", "Action", "What to do with those that match.")
    column: str = ""
    test: Literal["filled", "one_of", "contains", "between"] = param(
        "filled", "Match if", "Filled means not empty, 0, no, false or unknown."
    )
    values: tuple[str, ...] = ()
    text: str = param("", "Text", "Case does not matter.", when={"test": ("contains",)})
    low: float | None = param(None, "From", "The least value that matches.", when=_BETWEEN)
    high: float | None = param(None, "To", "The greatest value that matches.", when=_BETWEEN)

    def leaves(self, cells: pd.Series[Any]) -> Mask:
        matches = self._matches(cells)
        return ~matches if self.action == "keep" else matches

    def _matches(self, cells: pd.Series[Any]) -> Mask:
        if self.test == "between":
            if not pd.api.types.is_numeric_dtype(cells):
                raise MetaboDeskError(f"The column '{self.column}' holds text, not numbers.")
            low = -np.inf if self.low is None else self.low
            return cells.between(low, np.inf if self.high is None else self.high).to_numpy(bool)
        texts = [as_text(cell) for cell in cells.tolist()]
        if self.test == "filled":
            return np.array([text.casefold() not in _UNSET for text in texts])
        if not (self.values if self.test == "one_of" else self.text):
            raise NotApplicable(f"Say what to look for in the column '{self.column}'.")
        if self.test == "contains":
            return np.array([self.text.casefold() in text.casefold() for text in texts])
        return np.array([text in self.values for text in texts])

    def reasons(self, cells: pd.Series[Any]) -> dict[str, str]:
        return {
            str(name): f"{self.column} is {as_text(cell) or 'empty'}"
            for name, cell in cells.items()
        }

    def unmatched(self, cells: pd.Series[Any]) -> dict[str, str]:
        """A mistyped value would otherwise pass unnoticed."""
        known = set(map(as_text, cells.tolist())) if self.test == "one_of" else self.values
        absent = [value for value in self.values if value not in known]
        text = f"The column '{self.column}' never holds {listing(absent)}."
        return {"unmatched": text} if absent else {}

    def described(self, subject: str) -> str:
        bounds = {"at least": self.low, "at most": self.high}
        limits = [f"{words} {bound:g}" for words, bound in bounds.items() if bound is not None]
        condition = {
            "filled": "was given",
            "one_of": f"was {' or '.join(self.values)}",
            "contains": f"contained '{self.text}'",
            "between": f"was {listing(limits) or 'a number'}",
        }[self.test]
        if self.action == "keep":
            return f"Only {subject} whose {self.column} {condition} were kept."
        return f"{subject.capitalize()} whose {self.column} {condition} were removed."


@dataclass(frozen=True, kw_only=True)
class FilterMetadata(_Condition, FeatureFilter):
    """Keeps or removes features by any column: a retention window, a flag, identified only."""

    kind: ClassVar = "filter_metadata"
    title: ClassVar = "Feature column filter"

    column: str = param("name", "Column", "Of the feature table.", picks=Picks.FEATURE_COLUMN)
    values: tuple[str, ...] = param(
        (), "Values", "Those that match.", picks=Picks.FEATURE_LEVEL, when=_LISTED, unset="choose…"
    )

    def fit(self, study: Study, context: Context) -> Judgement:
        cells = feature_column(study, self.column)
        reasons, criteria = self.reasons(cells[self.leaves(cells)]), []
        if self.test == "between" and self.action == "keep":
            window = self.column, "", cells.index, cells.to_numpy(float)
            if self.low is not None:
                criteria.append(Criterion(*window, self.low, "above", "low"))
            if self.high is not None:
                criteria.append(Criterion(*window, self.high, "below", "high"))
        return Judgement(tuple(criteria), self.unmatched(cells), reasons)

    def sentence(self) -> str:
        return self.described("features")


@dataclass(frozen=True, kw_only=True)
class SelectSamples(_Condition, Step[Mask]):
    """Sets study samples aside by any column, to look at a subset. QCs and blanks stay."""

    kind: ClassVar = "select_samples"
    title: ClassVar = "Sample column filter"
    phase: ClassVar = Phase.FILTER

    column: str = param("group", "Column", "Of the sample table.", picks=Picks.SAMPLE_COLUMN)
    values: tuple[str, ...] = param(
        (), "Values", "Those that match.", picks=Picks.LEVEL, when=_LISTED, unset="choose…"
    )

    def fit(self, study: Study, context: Context) -> Mask:
        context.progress()
        leaves = self.leaves(study.column(self.column)) & study.study_rows
        leaves &= ~study.samples.index.isin(context.kept_samples)
        if not (study.study_rows & ~leaves).any():
            raise NotApplicable("No study sample would be left. Change what is matched.")
        return leaves

    def apply(self, study: Study, fit: Mask, context: Context) -> StepResult:
        cells = study.column(self.column)
        return StepResult(
            study=study.excluding(fit),
            outcome=f"{count(fit.sum(), 'sample')} set aside",
            removed_samples=self.reasons(cells[fit]),
            warnings=self.unmatched(cells),
        )

    def sentence(self) -> str:
        return self.described("study samples")
