"""Factor analysis for multiple testing."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from metabodesk.core.numerics.arrays import Floats, Ints
from metabodesk.core.recipe.context import Context
from metabodesk.core.steps.correct.factor_model import (
    FactorModel,
    inverse_lengths,
    principal_loadings,
    variance_inflation,
)
from metabodesk.core.steps.correct.hidden_trends import (
    HiddenTrends,
    TrendCount,
    orthonormal_in,
    trends_parameter,
)
from metabodesk.core.steps.correct.surrogates import known_p

_MOST_FACTORS = 12
_WORTH_A_FACTOR = 0.05  # the share by which it lowers the inflation, as in the authors' package
_LOOKS_NULL = 0.05  # a p above this
_MOST_RESCORINGS = 20


@dataclass(frozen=True, kw_only=True)
class Famt(HiddenTrends):
    """Removes the factors that make features vary together, and adds them as sample columns.

    Precise features count more than in SVA, and those that differ between groups not at all.
    """

    kind: ClassVar = "famt"
    title: ClassVar = "FAMT"
    citations: ClassVar = ("Friguet C, Kloareg M and Causeur D (2009) J Am Stat Assoc 104:1406",)
    noun: ClassVar = "hidden factor"
    prefix: ClassVar = "FAMT"
    chosen_by: ClassVar = "the variance inflation criterion"

    trends: int | None = trends_parameter("makes the number of false hits least variable")

    def number(
        self, left: Floats, explained: Floats, known: Floats, most: int, context: Context
    ) -> TrendCount:
        unit = left * inverse_lengths(left)
        if (varies := unit.any(0)).sum() < 2:
            return TrendCount(0)
        inflation = variance_inflation(unit[:, varies], min(most, _MOST_FACTORS), context.progress)
        falling = inflation[: inflation.argmin() + 1]
        worthwhile = np.flatnonzero(falling[1:] < (1 - _WORTH_A_FACTOR) * falling[:-1]) + 1
        return TrendCount(int(worthwhile.max(initial=0)), inflation=inflation)

    def scores(
        self,
        centred: Floats,
        left: Floats,
        rows: Ints,
        known: Floats,
        trends: int,
        context: Context,
    ) -> Floats:
        scale, progress, fitted = inverse_lengths(left), context.progress, centred[rows]
        unit = left * scale
        model = FactorModel.of(unit, principal_loadings(unit, trends, progress.at(0)), progress)
        # Residuals lack what the factors share with the groups. Features without an effect have it.
        scores: Floats = np.empty((len(centred), 0))
        looks_null = np.zeros(0, bool)
        for _ in range(_MOST_RESCORINGS):
            progress(1.0)
            before, looks_null = looks_null, known_p(fitted, known, scores[rows]) > _LOOKS_NULL
            if np.array_equal(before, looks_null):
                break
            counted = looks_null if looks_null.sum() > trends else True
            scores = centred @ (model.scoring(counted)[0] * scale[:, None])
        return orthonormal_in(rows, scores)

    def sentence(self) -> str:
        return (
            f"Factor analysis for multiple testing (FAMT){self.protect_phrase()}, was used to "
            f"remove {self.amount()} from the log intensities."
        )
