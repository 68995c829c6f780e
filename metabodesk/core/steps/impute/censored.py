"""Draws gaps from below the detection limit."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.recipe.context import Context
from metabodesk.core.steps.impute.base import Imputer
from metabodesk.core.steps.impute.table import GappyTable

_ROUNDS = 300


@dataclass(frozen=True, kw_only=True)
class ImputeCensored(Imputer):
    """Takes every gap to be below the feature's lowest value, and draws it from that tail.

    Unlike one fixed low value, the draws keep a realistic spread. They follow the recipe's seed.
    """

    kind: ClassVar = "impute_censored"
    title: ClassVar = "Censored imputation"

    def fill(self, table: GappyTable, context: Context) -> tuple[Floats, bool]:
        from scipy.special import log_ndtr, ndtri_exp

        columns, count = table.gap_columns, table.count.clip(1)
        telling = (table.gap_rows < table.fitted) & ~table.masked
        hidden = np.bincount(columns[telling], minlength=len(count)).astype(float)
        limit = np.nan_to_num(table.to_scaled(table.lowest))
        mean, sd = censored_normal(count, hidden, limit)
        # The inverse distribution function, on logs since the tail can be very thin.
        log_uniform = -context.rng().exponential(size=len(columns))
        log_share = log_ndtr((limit - mean) / sd)[columns] + log_uniform
        return table.to_linear(mean[columns] + sd[columns] * ndtri_exp(log_share)), True

    def sentence(self) -> str:
        return (
            "Missing values were drawn from below each feature's lowest value, under a "
            "left-censored normal distribution fitted to its log intensities."
        )


def censored_normal(count: Floats, hidden: Floats, limit: Floats) -> tuple[Floats, Floats]:
    """Maximum-likelihood mean and SD, from `count` autoscaled values and `hidden` below `limit`."""
    from scipy.special import erfcx

    mean, sd, squares = np.zeros(len(count)), np.ones(len(count)), np.maximum(count - 1, 1)
    for _ in range(_ROUNDS):
        mills = np.sqrt(2 / np.pi) / erfcx((mean - limit) / sd / np.sqrt(2))
        first, second = mean - sd * mills, mean**2 + sd**2 - sd * mills * (limit + mean)
        mean = hidden * first / (count + hidden)
        sd = np.sqrt((squares + hidden * second) / (count + hidden) - mean**2)
    return mean, sd
