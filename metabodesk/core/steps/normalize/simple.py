"""Divides each injection by its sum, its median, or a number from the sample table."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from metabodesk.core.errors import MetaboDeskError, NotApplicable
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.parameters import Picks, param
from metabodesk.core.recipe.step import StepResult
from metabodesk.core.steps.intensities import INTENSITIES, by_injection
from metabodesk.core.steps.normalize.base import Division, positive
from metabodesk.core.study.feature_columns import described
from metabodesk.core.study.requirements import STUDY_SAMPLES, UNSCALED
from metabodesk.core.study.study import Study
from metabodesk.core.study.units import UNIT, units_of
from metabodesk.core.wording import listing


@dataclass(frozen=True, kw_only=True)
class NormalizeSum(Division):
    """Gives every injection the same total signal. A few strong features can dominate it."""

    kind: ClassVar = "normalize_sum"
    title: ClassVar = "Sum normalization"

    def fit(self, study: Study, context: Context) -> Floats:
        return _relative(lambda values: np.nansum(values, axis=1), study, context)

    def sentence(self) -> str:
        return "Injections were scaled to the same total signal."


@dataclass(frozen=True, kw_only=True)
class NormalizeMedian(Division):
    """Gives every injection the same median intensity. Many gaps bias it."""

    kind: ClassVar = "normalize_median"
    title: ClassVar = "Median normalization"

    def fit(self, study: Study, context: Context) -> Floats:
        return _relative(lambda values: nanstats.median(values, axis=1), study, context)

    def sentence(self) -> str:
        return "Injections were scaled to the same median intensity."


def _relative(summarise: Callable[[Floats], Floats], study: Study, context: Context) -> Floats:
    """Over the run's median, so that intensities keep their size."""
    levels = by_injection(lambda block: summarise(positive(study, block)), study, context)
    return nanstats.ratio(levels, nanstats.median(levels[study.active_rows & (levels > 0)]))


@dataclass(frozen=True, kw_only=True)
class NormalizeColumn(Division):
    """Divides each sample by its weight, volume, osmolality or any other number.

    QCs and references that have none get the median of the study samples.
    """

    kind: ClassVar = "normalize_column"
    title: ClassVar = "Normalize by column"
    requires: ClassVar = (UNSCALED, STUDY_SAMPLES, INTENSITIES)
    from_the_values: ClassVar = False

    column: str = param(
        "", "Column", "A numeric sample column.", picks=Picks.NUMERIC_COLUMN, unset="choose…"
    )
    operation: Literal["divide", "multiply"] = param(
        "divide", "Operation", "Divide by an amount; multiply by a dilution factor."
    )

    def fit(self, study: Study, context: Context) -> Floats:
        if not self.column:
            raise NotApplicable("Choose the sample column to normalize by.")
        amounts = study.numbers(self.column)
        usable = (amounts > 0) & np.isfinite(amounts)
        if len(lacking := study.samples.index[study.study_rows & ~usable]):
            raise MetaboDeskError(
                f"'{self.column}' is not a positive number for {listing(lacking)}. "
                "Fill it in, or exclude these samples."
            )
        amounts = np.where(usable, amounts, np.median(amounts[study.study_rows]))
        return amounts if self.operation == "divide" else 1 / amounts

    def apply(self, study: Study, fit: Floats, context: Context) -> StepResult:
        units = units_of(study)
        if self.operation == "divide" and units.any():
            study = described(study, units != "", {UNIT: units + f" per {self.column}"})
        return super().apply(study, fit, context)

    def sentence(self) -> str:
        verb = "divided" if self.operation == "divide" else "multiplied"
        return f"Intensities were {verb} by each sample's {self.column}."
