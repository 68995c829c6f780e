"""The rules for sample and feature tables: text ids, and the columns that have a meaning."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
import pandas as pd

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.numerics.arrays import Texts
from metabodesk.core.wording import listing

TYPE_NOUNS = {
    "sample": "study sample",
    "qc": "QC",
    "reference": "reference",
    "calibrant": "calibrant",
    "control": "control",  # of known concentration
    "dilution": "diluted pool",
    "blank": "blank",
}
TYPES = tuple(TYPE_NOUNS)
# These differ from the samples by design, so they are processed, but nothing is fitted on them.
KNOWN_AMOUNTS = ("calibrant", "control", "dilution")
TEXT_COLUMNS = ("type", "batch", "group", "subject", "label")
_NOT_AVAILABLE = ("NA", "N/A", "#N/A", "NaN", "nan", "null")
# Leading zeros mark a code, such as 007, which must stay as it was typed.
_NUMBER = re.compile(r"[-+]?((0|[1-9][0-9]{0,14})(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]{1,2})?")


def as_text(value: Any) -> str:
    """A cell as a person would type it: 3.0 is `3`, and a missing value is empty."""
    if isinstance(value, str):
        return value
    if pd.isna(value):
        return ""
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def as_texts(column: pd.Series[Any]) -> Texts:
    codes, distinct = pd.factorize(column)
    return np.array([*map(as_text, distinct.tolist()), ""], dtype=object)[codes]


def text_ids(ids: pd.Index[Any], noun: str) -> pd.Index[Any]:
    texts = pd.Index([as_text(name) for name in ids.tolist()], name=noun, dtype="str")
    if texts.has_duplicates:
        repeated = listing(texts[texts.duplicated()].unique())
        raise MetaboDeskError(f"Each {noun} needs an id of its own, but {repeated} repeats.")
    return texts


def typed_column(column: pd.Series[Any]) -> pd.Series[Any]:
    """Numbers where every filled cell is one, else text; empty cells are missing."""
    keep_as_text = column.name in TEXT_COLUMNS
    if pd.api.types.is_numeric_dtype(column) and not keep_as_text:
        return column if column.dtype in (bool, np.int64) else column.astype(float)
    texts = [as_text(value).strip() for value in column.tolist()]
    numeric = not keep_as_text and any(texts)
    if numeric and all(_NUMBER.fullmatch(t) or not t or t in _NOT_AVAILABLE for t in texts):
        numbers = [float(text) if _NUMBER.fullmatch(text) else np.nan for text in texts]
        return pd.Series(numbers, index=column.index, name=column.name)
    return pd.Series([t or None for t in texts], index=column.index, name=column.name, dtype="str")


def _typed_table(table: pd.DataFrame, noun: str) -> pd.DataFrame:
    table = table.set_axis(text_ids(table.index, noun))
    table = table.set_axis(text_ids(table.columns, "column"), axis="columns")
    return pd.DataFrame({name: typed_column(table[name]) for name in table}, index=table.index)


def sample_table(table: pd.DataFrame) -> pd.DataFrame:
    """A checked copy that always has `type`, and whose `order` is numeric."""
    table = _typed_table(table, "sample")
    types = table["type"].str.lower().fillna("sample") if "type" in table else "sample"
    table["type"] = types
    if len(unknown := table.index[~table["type"].isin(TYPES)]):
        raise MetaboDeskError(
            f"Sample {unknown[0]} has the type '{table.at[unknown[0], 'type']!s}'. "
            f"Use one of {listing(TYPES, len(TYPES))}."
        )
    if "order" in table:
        order = pd.to_numeric(table["order"], errors="coerce").astype(float)
        unreadable = ~np.isfinite(order) & table["order"].notna()
        if len(wrong := table.index[unreadable & ~table["order"].isin(_NOT_AVAILABLE)]):
            raise MetaboDeskError(
                f"Sample {wrong[0]} has the injection order '{table.at[wrong[0], 'order']!s}'. "
                "Use a number."
            )
        table["order"] = order
    return table


def feature_table(table: pd.DataFrame) -> pd.DataFrame:
    """A checked copy that always starts with `label`: the name, else m/z and RT, else the id."""
    table = _typed_table(table, "feature")
    label = pd.Series(table.index, index=table.index, dtype="str")
    if {"mz", "rt"} <= set(table.select_dtypes("number").columns):
        places = [
            f"m/z {mz:.4f} @ {rt:.2f}" for mz, rt in zip(table["mz"], table["rt"], strict=True)
        ]
        label = label.where(table["mz"].isna() | table["rt"].isna(), places)
    for better in ("name", "label"):
        if better in table:
            label = label.where(table[better].isna(), table[better].map(as_text))
    table = table.drop(columns="label", errors="ignore")
    table.insert(0, "label", label)
    return table
