"""The rules for sample and feature tables: text ids, and the columns that have a meaning."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
import pandas as pd

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.numerics.arrays import Texts
from metabodesk.core.wording import count, listing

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
_Columns = dict[str, "pd.Series[Any]"]


def type_counts(types: Texts) -> list[str]:
    """Such as `120 study samples` and `27 QCs`, for each type that occurs."""
    return [count(n, noun) for kind, noun in TYPE_NOUNS.items() if (n := (types == kind).sum())]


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


def _each_as_text(cells: pd.Index[Any] | pd.Series[Any]) -> list[str]:
    return [cell if type(cell) is str else as_text(cell) for cell in cells.tolist()]


def text_ids(ids: pd.Index[Any], noun: str) -> pd.Index[Any]:
    texts = pd.Index(_each_as_text(ids), name=noun, dtype="str")
    if texts.has_duplicates:
        repeated = listing(texts[texts.duplicated()].unique())
        raise MetaboDeskError(f"Each {noun} needs an id of its own, but {repeated} repeats.")
    return texts


def typed_column(column: pd.Series[Any]) -> pd.Series[Any]:
    """Numbers where every filled cell is one, else text; empty cells are missing."""
    keep_as_text = column.name in TEXT_COLUMNS
    if pd.api.types.is_numeric_dtype(column) and not keep_as_text:
        return column if column.dtype in (bool, np.int64) else column.astype(float)
    texts = list(map(str.strip, _each_as_text(column)))
    filled = set(texts) - {"", *_NOT_AVAILABLE}
    if not keep_as_text and any(texts) and all(map(_NUMBER.fullmatch, filled)):
        numbers = [float(text) if text in filled else np.nan for text in texts]
        return pd.Series(np.array(numbers), index=column.index, name=column.name)
    return pd.Series([t or None for t in texts], index=column.index, name=column.name, dtype="str")


def _typed_columns(table: pd.DataFrame, noun: str) -> tuple[pd.Index[Any], _Columns]:
    """The ids and the columns, from which to build the table once: changing one is slow."""
    ids, names = text_ids(table.index, noun), text_ids(table.columns, "column").tolist()
    table = table.set_axis(ids).set_axis(names, axis="columns")
    return ids, {name: typed_column(table[name]) for name in names}


def sample_table(table: pd.DataFrame) -> pd.DataFrame:
    """A checked copy that always has `type`, and whose `order` is numeric."""
    ids, columns = _typed_columns(table, "sample")
    given = _each_as_text(columns["type"]) if "type" in columns else [""] * len(ids)
    types = [word.lower() or "sample" for word in given]
    for name, kind in zip(ids.tolist(), types, strict=True):
        if kind not in TYPES:
            raise MetaboDeskError(
                f"Sample {name} has the type '{kind}'. Use one of {listing(TYPES, len(TYPES))}."
            )
    columns["type"] = pd.Series(types, ids, dtype="str")
    if (order := columns.get("order")) is not None:
        columns["order"] = pd.to_numeric(order, errors="coerce").astype(float)
        for row in np.flatnonzero(~np.isfinite(columns["order"].to_numpy())):
            if pd.notna(cell := order.iloc[row]) and cell not in _NOT_AVAILABLE:
                raise MetaboDeskError(
                    f"Sample {ids[row]} has the injection order '{cell!s}'. Use a number."
                )
    return pd.DataFrame(columns, ids)


def feature_table(table: pd.DataFrame) -> pd.DataFrame:
    """A checked copy that always starts with `label`: the name, else m/z and RT, else the id."""
    ids, columns = _typed_columns(table, "feature")
    label = pd.Series(ids, index=ids, dtype="str")
    if all(name in columns and columns[name].dtype.kind in "if" for name in ("mz", "rt")):
        mz, rt = columns["mz"], columns["rt"]
        places = list(map("m/z {:.4f} @ {:.2f}".format, mz.tolist(), rt.tolist()))
        label = label.where(mz.isna() | rt.isna(), places)
    for better in ("name", "label"):
        if better in columns:
            label = label.where(columns[better].isna(), columns[better].map(as_text))
    columns.pop("label", None)
    return pd.DataFrame({"label": label, **columns}, ids)
