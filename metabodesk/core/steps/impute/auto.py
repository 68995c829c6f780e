"""Fills each gap according to its likely cause."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from metabodesk.core.numerics.arrays import Floats, Ints, Mask
from metabodesk.core.recipe.context import Context
from metabodesk.core.steps.impute.base import Imputer
from metabodesk.core.steps.impute.calibration import Sums
from metabodesk.core.steps.impute.causes import Causes, Gaps
from metabodesk.core.steps.impute.prediction import predict_cells
from metabodesk.core.steps.impute.run_evidence import (
    batch_limits,
    is_level,
    missed_in_pool,
    nearly_empty,
    random_ceiling,
)
from metabodesk.core.steps.impute.table import GappyTable

_ROUNDS = (4, 2, 2)  # of weighing the causes, after each prediction
_WEAKEST = 0.1  # the share of features whose lowest values show what the run can detect
_REACH = 5.0  # in standard deviations: a wilder value predicts others as if it stood here


@dataclass(frozen=True, kw_only=True)
class ImputeAuto(Imputer):
    """Weighs for each gap whether the value was below the detection limit or missed at random.

    It never reads the groups. The default test uses no imputed value. The other tests use only
    those that it judges low.
    """

    kind: ClassVar = "impute_auto"
    title: ClassVar = "Imputation"

    def fill(self, table: GappyTable, context: Context) -> tuple[Floats, Mask]:
        columns = table.gap_columns
        order = np.argsort(columns.astype(np.min_scalar_type(columns.max())), kind="stable")
        rows = table.gap_rows[order]
        cells = rows * len(table.count) + columns[order]
        sizes = np.bincount(columns, minlength=len(table.count))
        gappy, complete = np.flatnonzero(sizes), (sizes == 0) & (table.count > 0)
        gap_share = np.bincount(rows, minlength=len(table.rows)) / len(table.count)
        level, (empty, lifted) = is_level(table), nearly_empty(table, gap_share)
        by_batch = batch_limits(table, level)[order]
        never_low = table.masked[order] | np.isinf(by_batch)
        if level:
            never_low |= missed_in_pool(table)[order] | lifted[rows]
        telling = (rows < table.fitted) & ~empty[rows] & ~never_low
        gaps = Gaps(sizes[gappy], telling.astype(np.float32))
        limit = table.to_scaled(table.lowest)[gappy]
        half_limit = table.to_scaled(table.share_of_lowest(0.5))[gappy]
        own_limit = np.fmax(table.limits[order], np.where(never_low, np.nan, by_batch))
        own_limit = own_limit.astype(np.float32)
        causes = Causes(
            gaps,
            table.count[gappy],
            limit,
            own_limit,
            half_limit,
            table.to_scaled(_level_of_absence(table))[gappy],
            table.count[complete],
            random_ceiling(table),
        )

        # To start with, the gaps that an injection has more than the fullest ones count as low.
        surplus = 1 - np.quantile(gap_share[: table.fitted], 0.1) / (gap_share + 1e-9)
        expected = surplus.clip(0)[rows] * np.minimum(own_limit - 0.5, 0) * ~never_low
        filled = table.scaled.clip(-_REACH, _REACH)
        for number, rounds in enumerate(_ROUNDS):
            filled.put(cells, expected.clip(-_REACH, _REACH))
            progress = context.part(number, len(_ROUNDS)).progress
            predicted = predict_cells(filled, table.fitted, progress)
            at_gaps = predicted.take(cells)
            predicted.put(cells, 0)
            observed = _sums(table, predicted[: table.fitted], gappy)
            del predicted  # half the size of the study
            expected, low = causes.weigh(observed, at_gaps, rounds)
            if never_low.any():
                expected[never_low] = gaps.along(observed.line(), at_gaps)[never_low]

        values, below = np.empty(len(order)), np.empty(len(order), bool)
        values[order], below[order] = _for_tests(gaps, expected, low * ~never_low, causes)
        return table.to_linear(values), below

    def sentence(self) -> str:
        return (
            "Missing values were imputed, blind to groups, from a ridge regression of each "
            "feature's autoscaled log intensities on all other features. For each gap, a censored "
            "mixture model weighed whether it was missed at random, below the feature's lowest "
            "value, or absent (from a half to a tenth of that value, according to how low other "
            "features were detected)."
        )


def _level_of_absence(table: GappyTable) -> Floats:
    """Half of what the run can detect, which weak features show better than the absent one.

    Limits differ between features, so it stays between a half and a tenth of the feature's lowest.
    """
    half = table.share_of_lowest(0.5)
    detectable = np.nanquantile(table.lowest, _WEAKEST)
    return np.minimum(half, np.maximum(detectable / 2, table.lowest / 10))


def _for_tests(gaps: Gaps, expected: Floats, low: Floats, causes: Causes) -> tuple[Floats, Mask]:
    """Marks the gaps that tests may use, and gives them values that depend on their limit alone.

    A prediction echoes any chance difference between groups. If it chose freely which gaps count,
    or how low each is, that difference would count twice.
    """
    mostly_low = gaps.total(low * gaps.telling) > 0.75 * gaps.total(gaps.telling)
    below = (low > 0.5) & (gaps.spread(mostly_low | causes.absent) > 0)
    weight = below * gaps.telling
    typical, informative = causes.below_own_limit()
    level = gaps.total(weight * (expected - typical)) / np.maximum(gaps.total(weight), 1)
    return np.where(below, typical + gaps.spread(level), expected), below & informative


def _sums(table: GappyTable, predicted: Floats, features: Ints) -> Sums:
    """Over the observed cells: both tables are 0 in the gaps."""
    scaled = table.scaled[: table.fitted]
    pairs = ((predicted, predicted), (scaled, predicted), (scaled, scaled))
    tt, xt, xx = (np.einsum("ij,ij->j", *pair)[features].astype(float) for pair in pairs)
    t = predicted.sum(0)[features].astype(float)
    return Sums(table.count[features], t, tt, 0 * t, xt, xx)
