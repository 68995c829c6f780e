"""Checks and converts what a Study is made from."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import pandas as pd

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.study.metadata import text_ids
from metabodesk.core.study.scale import Scale
from metabodesk.core.wording import listing


def check_values(
    values: Floats, samples: pd.Index[Any], features: pd.Index[Any], scale: Scale
) -> None:
    if not values.size:
        raise MetaboDeskError("The table needs at least one sample and one feature.")
    if (infinite := np.isinf(values)).any():
        row, column = np.argwhere(infinite)[0]
        raise MetaboDeskError(
            f"Feature {features[column]} is infinite in sample {samples[row]}. "
            "Correct the value or leave it empty."
        )
    if (
        scale.kind == "log"
        and (top := nanstats.maximum(values.ravel())) * math.log10(scale.base) > 100
    ):
        raise MetaboDeskError(
            f"Values up to {top:.3g} are not logarithms. Read them as intensities."
        )


def as_numbers(intensities: pd.DataFrame) -> Floats:
    try:
        return np.array(intensities.to_numpy(float, na_value=np.nan), order="C")
    except (TypeError, ValueError) as error:
        raise MetaboDeskError(f"Intensities must all be numbers: {error}.") from error


def rows_for(table: pd.DataFrame | None, ids: pd.Index[Any]) -> pd.DataFrame:
    if table is None:
        return pd.DataFrame(index=ids)
    table = table.set_axis(text_ids(table.index, str(ids.name)))
    if len(absent := ids.difference(table.index, sort=False)):
        raise MetaboDeskError(f"The {ids.name} table has no row for {listing(absent)}. Add them.")
    return table.loc[ids]
