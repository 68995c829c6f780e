"""Fills gaps by random forests, in rounds."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from metabodesk.core.numerics.arrays import Floats, Ints
from metabodesk.core.numerics.parallel.blocks import map_blocks
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.parameters import param
from metabodesk.core.steps.impute.base import Imputer
from metabodesk.core.steps.impute.table import GappyTable

_MOST_ROWS = 1000  # that one forest learns from, since more add little


@dataclass(frozen=True, kw_only=True)
class ImputeForest(Imputer):
    """Takes every gap to be missed at random, and predicts it by a forest on other features.

    As in missForest, gaps start at the mean and are predicted anew until they stop settling.
    It is slow on large tables.
    """

    kind: ClassVar = "impute_forest"
    title: ClassVar = "Forest imputation"
    citations: ClassVar = ("Stekhoven DJ, Bühlmann P (2012) Bioinformatics 28:112",)

    trees: int = param(100, "Trees", "In each feature's forest.", low=1, high=1000)
    predictors: int = param(
        30, "Predictors", "How many of the most correlated features a forest uses.", low=1, high=500
    )
    rounds: int = param(4, "Most rounds", "It stops sooner once the changes grow.", low=1, high=20)

    def fill(self, table: GappyTable, context: Context) -> tuple[Floats, bool]:
        cells, counted = (table.gap_rows, table.gap_columns), table.gap_rows < table.fitted
        filled, last_change = table.scaled.astype(float), np.inf
        for number in range(self.rounds if filled.shape[1] > 1 else 0):
            predicted = self._round(table, filled, context.part(number, self.rounds))[cells]
            change = np.sum((predicted - filled[cells])[counted] ** 2)
            if change >= last_change:
                break
            filled[cells], last_change = predicted, change
        return table.to_linear(filled[cells]), False

    def _round(self, table: GappyTable, filled: Floats, context: Context) -> Floats:
        from metabodesk.core.numerics.multivariate.forests import Predictors, bootstrap

        rng, targets, fitted = context.rng(), np.unique(table.gap_columns), table.fitted
        chance, shuffled = rng.random(10_007), rng.permutation(fitted)
        closest = self._closest(filled[:fitted], targets, context.part(0, 20))
        predicted = filled.copy()

        def predict(block: slice) -> None:
            (target,), (chosen,) = targets[block], closest[block]
            known = shuffled[table.seen[shuffled, target]][:_MOST_ROWS]
            x, y = Predictors.of(filled[np.ix_(known, chosen)].T[None]), filled[known, target][None]
            draws = bootstrap(len(known), self.trees, context.seed)
            gaps = np.flatnonzero(~table.seen[:, target])
            # Apart, since the queries decide which nodes use up the random numbers.
            for rows in filter(len, (gaps[gaps < fitted], gaps[gaps >= fitted])):
                at = filled[np.ix_(rows, chosen)].T[None]
                predicted[rows, target] = x.regress(y, draws, at, chance)[0]

        map_blocks(predict, len(targets), 1, context.progress)
        return predicted

    def _closest(self, filled: Floats, targets: Ints, context: Context) -> Ints:
        """For each target, the features most correlated with it."""
        unit = (filled / (np.linalg.norm(filled, axis=0) + 1e-12)).astype(np.float32)
        wanted = min(self.predictors, unit.shape[1] - 1)

        def choose(block: slice) -> Ints:
            distance = -np.abs(unit[:, targets[block]].T @ unit)
            distance[np.arange(len(distance)), targets[block]] = np.inf
            return np.sort(np.argpartition(distance, wanted - 1)[:, :wanted])

        return np.concatenate(map_blocks(choose, len(targets), 256, context.progress))

    def sentence(self) -> str:
        return (
            f"Missing values were imputed by iterated random forests ({self.trees} trees, on the "
            f"{self.predictors} most correlated features), on autoscaled log intensities."
        )
