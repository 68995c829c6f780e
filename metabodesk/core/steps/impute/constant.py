"""Fills all of a feature's gaps with one value."""

from dataclasses import dataclass
from typing import ClassVar, Literal

from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.parameters import param
from metabodesk.core.steps.impute.base import Imputer
from metabodesk.core.steps.impute.table import GappyTable
from metabodesk.core.steps.intensities import by_feature


@dataclass(frozen=True, kw_only=True)
class ImputeMin(Imputer):
    """Takes every gap to be below the detection limit, at a fraction of the feature's minimum."""

    kind: ClassVar = "impute_min"
    title: ClassVar = "Minimum imputation"

    fraction: float = param(
        0.5, "Fraction", "Of the feature's lowest intensity.", low=0.001, high=1
    )

    def fill(self, table: GappyTable, context: Context) -> tuple[Floats, bool]:
        return table.share_of_lowest(self.fraction)[table.gap_columns], True

    def sentence(self) -> str:
        return (
            f"Missing values were replaced by {self.fraction:g} times the feature's lowest "
            "intensity."
        )


@dataclass(frozen=True, kw_only=True)
class ImputeTypical(Imputer):
    """The summary is taken on the scale that the study is on."""

    summary: ClassVar[Literal["mean", "median"]]

    def fill(self, table: GappyTable, context: Context) -> tuple[Floats, bool]:
        study, rows = table.study, table.rows[: table.fitted]
        summarise = nanstats.mean if self.summary == "mean" else nanstats.median
        typical = by_feature(lambda block: summarise(study.values[rows, block]), study, context)
        return study.scale.to_linear(typical)[table.gap_columns], False

    def sentence(self) -> str:
        return f"Missing values were replaced by the feature's {self.summary}."


@dataclass(frozen=True, kw_only=True)
class ImputeMean(ImputeTypical):
    """Takes every gap to be missed at random, and fills it with the feature's mean."""

    kind: ClassVar = "impute_mean"
    title: ClassVar = "Mean imputation"
    summary: ClassVar = "mean"


@dataclass(frozen=True, kw_only=True)
class ImputeMedian(ImputeTypical):
    """Takes every gap to be missed at random, and fills it with the feature's median."""

    kind: ClassVar = "impute_median"
    title: ClassVar = "Median imputation"
    summary: ClassVar = "median"
