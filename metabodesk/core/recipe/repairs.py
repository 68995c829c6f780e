"""Values taken from the raw signal. The recipe holds them, so that it needs no raw file."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.numerics.arrays import Ints
from metabodesk.core.recipe.edits import Target, check_ids
from metabodesk.core.recipe.parameters import param
from metabodesk.core.study.study import Origin, Study
from metabodesk.core.wording import count


@dataclass(frozen=True, kw_only=True)
class Repair(Target):
    """New values of one feature, already on the scale of the table's own.

    `fill` puts them into gaps only. `integrate` replaces the whole feature: an injection that it
    does not list is masked, since its old value has other bounds and cannot be compared.
    """

    action: Literal["integrate", "fill"] = param("fill", "Action", "How the values were made.")
    start: float = param(0.0, "Start", "The left bound.", low=0, unit="min")
    end: float = param(0.0, "End", "The right bound.", low=0, unit="min")
    samples: tuple[str, ...] = param((), "Injections", "Their ids.")
    values: tuple[float, ...] = param((), "Values", "One for each; 0 is no signal.", low=0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.sample or not 0 < len(self.samples) == len(self.values):
            raise MetaboDeskError("It needs a 'feature', and as many 'values' as 'samples'.")

    @property
    def summary(self) -> str:
        if self.action == "fill":
            return f"{count(len(self.samples), 'missed peak')} filled"
        return f"integrated again, {self.start:.2f} to {self.end:.2f} min"

    def rows(self, study: Study) -> Ints:
        """-1 for an injection that the study does not have."""
        return study.samples.index.get_indexer(pd.Index(self.samples))


def repaired(study: Study, repairs: Sequence[Repair]) -> Study:
    if not repairs:
        return study
    samples = dict.fromkeys(name for repair in repairs for name in repair.samples)
    check_ids(study, [*repairs, *(Target(sample=name) for name in samples)])
    values, origin = study.unscaled.copy(), study.origin.copy()
    for repair in repairs:
        rows, column = repair.rows(study), study.features.index.get_loc(repair.feature)
        new = study.scale.from_linear(np.array([value or np.nan for value in repair.values]))
        if repair.action == "integrate":
            values[:, column], origin[:, column] = np.nan, Origin.MASKED
        is_gap = np.isnan(values[rows, column])
        values[rows[is_gap], column] = new[is_gap]
        kinds = np.where(np.isnan(new[is_gap]), Origin.MEASURED, Origin.REPAIRED)
        origin[rows[is_gap], column] = kinds
    return study.with_values(values, origin=origin, before_scaling=None)
