"""Adds a feature that is a sum or a ratio of others."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import pandas as pd

from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Mask
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.parameters import Picks, param
from metabodesk.core.recipe.step import Phase, Step, StepResult
from metabodesk.core.steps.intensities import INTENSITIES
from metabodesk.core.study import derived
from metabodesk.core.study.assay import ASSAY
from metabodesk.core.study.requirements import UNSCALED
from metabodesk.core.study.study import Origin, Study
from metabodesk.core.study.units import UNIT, units_of
from metabodesk.core.wording import count, listing, suggestion


@dataclass(frozen=True, kw_only=True)
class DeriveFeature(Step[None]):
    """Adds a feature: the sum of some features, or that sum divided by the sum of others.

    It is missing where a part is, and counts as imputed where imputed parts make up over a tenth
    of the numerator or the denominator.
    """

    kind: ClassVar = "derive_feature"
    title: ClassVar = "Ratio or sum"
    phase: ClassVar = Phase.ANNOTATE
    requires: ClassVar = (UNSCALED, INTENSITIES)
    across_assays: ClassVar = True

    numerator: tuple[str, ...] = param(
        (), "Add up", "The features above the line.", picks=Picks.FEATURE, unset="choose…"
    )
    denominator: tuple[str, ...] = param(
        (), "Divide by", "The features below the line; none for a sum.", picks=Picks.FEATURE
    )
    name: str = param("", "Name", "Of the new feature; by default, made from its parts' names.")

    def fit(self, study: Study, context: Context) -> None:
        context.progress()
        if not self.numerator:
            raise NotApplicable("Choose the features to add up, and any to divide by.")
        for name in (*self.numerator, *self.denominator):
            if name not in study.features.index:
                raise NotApplicable(
                    f"No feature '{name}' is left at this step. "
                    f"{suggestion(name, study.features.index)}"
                )

    def apply(self, study: Study, fit: None, context: Context) -> StepResult:
        label = self.name.strip() or self._formula(study)
        assay = {ASSAY: str(study.features.at[self.numerator[0], ASSAY])} if study.assays else {}
        name = ":".join([*assay.values(), label])
        if name in study.features.index:
            raise NotApplicable(f"There is a feature '{name}' already. Give this one another name.")
        values, imputed = _total(study, self.numerator)
        if self.denominator:
            below, imputed_below = _total(study, self.denominator)
            values = nanstats.ratio(values, np.where(below > 0, below, np.nan))
            imputed |= imputed_below
        values = study.scale.from_linear(values)
        origin = np.where(imputed, Origin.IMPUTED, Origin.MEASURED).astype(np.uint8)
        # A gap in a ratio says nothing of its size, so it must not pass for a value below a limit.
        origin[np.isnan(values)] = Origin.MASKED
        kind = "ratio" if self.denominator else "sum"
        cells = {"label": label, derived.COLUMN: kind} | assay | self._unit(study)
        row = pd.DataFrame(cells, pd.Index([name], name="feature"))
        # Divisors move detection limits, and it has none: any column of theirs will do.
        extended = study.with_values(
            np.column_stack([study.values, values]),
            origin=np.column_stack([study.origin, origin]),
            features=pd.concat([study.features, row]),
            divisors=tuple(
                replace(d, columns=np.append(d.columns, d.columns[0])) for d in study.divisors
            ),
        )
        known = (~np.isnan(values) & ~imputed)[study.study_rows]
        return StepResult(
            study=extended,
            outcome=f"{label}: measured in {known.sum():,} of {count(len(known), 'sample')}",
            sentence=f"The {kind} {self._formula(study)} was added as a feature.",
        )

    def _unit(self, study: Study) -> dict[str, str]:
        if UNIT not in study.features:
            return {}
        units, sides = pd.Series(units_of(study), study.features.index), []
        for side in filter(None, (self.numerator, self.denominator)):
            if len(own := units[list(side)].replace("", "intensity").unique()) > 1:
                raise NotApplicable(f"Values in {listing(own)} cannot be added up. Choose alike.")
            sides.append(own[0])
        if sides[1:]:
            return {UNIT: "ratio" if sides[0] == sides[1] else f"ratio of {' to '.join(sides)}"}
        return {UNIT: sides[0]} if sides[0] != "intensity" else {}

    def _formula(self, study: Study) -> str:
        sides = [
            " + ".join(study.features["label"].loc[list(side)])
            for side in (self.numerator, self.denominator)
            if side
        ]
        return " / ".join(f"({s})" if " + " in s and self.denominator else s for s in sides)

    def sentence(self) -> str:
        return f"A {'ratio' if self.denominator else 'sum'} of features was added as a feature."


def _total(study: Study, names: tuple[str, ...]) -> tuple[Floats, Mask]:
    """The sum in each injection, and whether it rests on imputed values."""
    columns = (slice(None), study.features.index.get_indexer(pd.Index(list(dict.fromkeys(names)))))
    linear = study.linear(columns)
    filled = np.abs(linear).sum(1, where=~study.measured(columns))
    return linear.sum(1), filled > 0.1 * np.abs(linear).sum(1)
