"""Fills gaps from the most similar injections or features."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from metabodesk.core.numerics.arrays import Floats, Ints, Mask
from metabodesk.core.numerics.parallel.blocks import map_blocks
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.parameters import param
from metabodesk.core.steps.impute.base import Imputer
from metabodesk.core.steps.impute.table import GappyTable

_BLOCK_ROWS = 256


@dataclass(frozen=True, kw_only=True)
class ImputeKnn(Imputer):
    """Takes every gap to be missed at random, and fills it from its nearest neighbours."""

    kind: ClassVar = "impute_knn"
    title: ClassVar = "KNN imputation"
    citations: ClassVar = ("Troyanskaya O et al. (2001) Bioinformatics 17:520",)

    neighbours: int = param(5, "Neighbours", "How many are averaged.", low=1, high=100)
    by: Literal["sample", "feature"] = param(
        "sample", "Neighbours are", "Similar injections, or features that vary alike."
    )

    def fill(self, table: GappyTable, context: Context) -> tuple[Floats, bool]:
        scaled, seen, fitted = table.scaled, table.seen, slice(table.fitted)
        rows, columns, everything = table.gap_rows, table.gap_columns, slice(None)
        if self.by == "sample":
            means = self._means(scaled, seen, rows, columns, fitted, everything, context)
        else:
            means = self._means(scaled.T, seen.T, columns, rows, everything, fitted, context)
        return table.to_linear(means), False

    def _means(
        self,
        points: Floats,
        seen: Mask,
        rows: Ints,
        columns: Ints,
        donors: slice,
        dimensions: slice,
        context: Context,
    ) -> Floats:
        """For each gap, the mean of the nearest donor rows that have its column.

        Distance is the mean squared difference over those `dimensions` that both rows have.
        """
        values, present = points[:, dimensions], seen[:, dimensions].astype(np.float32)
        squares = values**2
        wanted = np.minimum(seen[donors].sum(0), self.neighbours)
        means = np.zeros(len(rows))
        by_row = np.argsort(rows, kind="stable")
        starts = np.searchsorted(rows[by_row], np.arange(len(points) + 1))

        def fill_block(block: slice) -> None:
            if not len(gaps := by_row[starts[block.start] : starts[block.stop]]):
                return
            distance = squares[block] @ present[donors].T + present[block] @ squares[donors].T
            distance -= 2 * (values[block] @ values[donors].T)
            shared = present[block] @ present[donors].T
            distance = np.where(shared > 0, distance / np.maximum(shared, 1), np.inf)
            nearest = np.argsort(distance, axis=1)
            row, column = rows[gaps] - block.start, columns[gaps]
            total, lacking = np.zeros(len(gaps)), wanted[column]
            waiting, rank = np.flatnonzero(lacking), 0
            while len(waiting):
                cells = nearest[row[waiting], rank], column[waiting]
                total[waiting] += points[cells]
                lacking[waiting] -= seen[cells]
                waiting, rank = waiting[lacking[waiting] > 0], rank + 1
            means[gaps] = total / np.maximum(wanted[column], 1)

        map_blocks(fill_block, len(points), _BLOCK_ROWS, context.progress)
        return means

    def sentence(self) -> str:
        noun = "injections" if self.by == "sample" else "features"
        return (
            f"Missing values were imputed from the {self.neighbours} nearest {noun}, on "
            "autoscaled log intensities."
        )
