"""Reads and writes feature columns that a study may or may not have."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from metabodesk.core.numerics.arrays import Mask, Texts
from metabodesk.core.study.metadata import as_texts, typed_column
from metabodesk.core.study.study import Study


def feature_texts(study: Study, column: str) -> Texts:
    """Empty where a cell, or the whole column, is missing."""
    if column not in study.features:
        return np.full(len(study.features), "", object)
    return as_texts(study.features[column])


def described(study: Study, features: Mask, columns: Mapping[str, Any]) -> Study:
    """With new cells for these features. Each column gives one value, or one for every feature."""
    table = study.features.copy()
    for name, cells in columns.items():
        new = pd.Series(cells, table.index, object)
        merged = new.where(features & (new != ""), table.get(name)).infer_objects()
        table[name] = typed_column(merged)
    return replace(study, features=table)
