"""How much of some variables a sample column accounts for."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats

_CODES = ("batch", "group", "subject")


def is_quantity(column: pd.Series[Any]) -> bool:
    """Whether its values are amounts, as against the names of categories."""
    return column.dtype.kind in "fiu" and column.name not in _CODES


def adjusted_r2(values: Floats, column: pd.Series[Any]) -> Floats:
    """For each column of `values`: by a line for a quantity, else by the mean of each level.

    Adjusted, or a column with many levels would seem to explain everything. NaN where the
    column is constant, or has a level for nearly every row.
    """
    known = column.notna().to_numpy()
    codes, levels = pd.factorize(column[known])
    terms, size = 1 if is_quantity(column) else len(levels) - 1, len(codes)
    if len(levels) < 2 or size - terms < 3:
        return np.full(values.shape[1], np.nan)
    centred = values[known] - values[known].mean(0)
    if is_quantity(column):
        x = column.to_numpy(float)[known]
        x = x - x.mean()
        between = (x @ centred) ** 2 / (x @ x)
    else:
        sums = np.array([np.bincount(codes, variable) for variable in centred.T])
        between = (sums**2 / np.bincount(codes)).sum(1)
    unexplained = 1 - nanstats.ratio(between, (centred**2).sum(0))
    return (1 - unexplained * (size - 1) / (size - terms - 1)).clip(0, 1)
