"""Fills gaps from the most similar injections."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from metabodesk.core.arrays import Floats
from metabodesk.core.context import Context
from metabodesk.core.numerics import gappy
from metabodesk.core.parameters import param
from metabodesk.core.requirements import UNSCALED
from metabodesk.core.step import Phase, Step, StepResult
from metabodesk.core.study import Origin, Study


@dataclass(frozen=True, kw_only=True)
class ImputeKnn(Step[tuple[Floats, Floats]]):
    """Fills each gap with the mean of the nearest injections that have the feature."""

    kind: ClassVar = "impute_knn"
    title: ClassVar = "KNN imputation"
    phase: ClassVar = Phase.IMPUTE
    requires: ClassVar = (UNSCALED,)

    neighbours: int = param(5, "Neighbours", "How many are averaged.", low=1, high=100)

    def fit(self, study: Study, context: Context) -> tuple[Floats, Floats]:
        logs = study.log2(study.active_rows)
        spread = gappy.sd(logs)
        return gappy.mean(logs), np.where(spread > 1e-12, spread, 1)

    def apply(self, study: Study, fit: tuple[Floats, Floats], context: Context) -> StepResult:
        centre, spread = fit
        gaps = np.isnan(study.values) & (study.types != "blank")[:, None] & ~np.isnan(centre)
        scaled = (study.log2() - centre) / spread
        donors = study.run_order[study.active_rows[study.run_order]]
        seen, filled = (~np.isnan(scaled)).astype(float), np.nan_to_num(scaled)
        squares = filled**2 @ seen.T
        distance = gappy.ratio(squares + squares.T - 2 * filled @ filled.T, seen @ seen.T)
        nearest = donors[np.argsort(distance[:, donors].round(10), axis=1, kind="stable")]
        rows, columns = np.nonzero(gaps)
        total, found, waiting = np.zeros(len(rows)), np.zeros(len(rows)), np.arange(len(rows))
        for rank in range(len(donors)):
            context.progress(1 - len(waiting) / max(len(rows), 1))
            cells = nearest[rows[waiting], rank], columns[waiting]
            total[waiting] += filled[cells]
            found[waiting] += seen[cells]
            if not len(waiting := waiting[found[waiting] < self.neighbours]):
                break
        values, origin = study.values.copy(), study.origin.copy()
        logs = total / found * spread[columns] + centre[columns]
        values[gaps], origin[gaps] = study.scale.from_linear(np.exp2(logs)), Origin.IMPUTED
        share = gaps[donors].sum() / max(gaps[donors].size, 1)
        return StepResult(
            study=study.with_values(values, origin=origin),
            outcome=f"{share:.1%} imputed" if share else "No gaps",
        )

    def sentence(self) -> str:
        return (
            f"Missing values were imputed from the {self.neighbours} nearest injections, on "
            "autoscaled log intensities."
        )
