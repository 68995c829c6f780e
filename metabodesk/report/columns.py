"""Result columns as a client reads them: in words, with plain fold changes and named scales."""

from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd

from metabodesk.core.analyses.univariate.findings import Comparison
from metabodesk.core.headings import heading
from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.recipe.analysis import Analysed
from metabodesk.core.wording import capitalised

_P_FORMAT = "[<0.001]0.0E+00;0.000"
_AMOUNTS = ("lod", "loq", "lloq", "uloq", "nominal", "found", "mean")
_FORMATS = {
    "mz": "0.0000",
    "rt": "0.00",
    **dict.fromkeys(["p", "q"], _P_FORMAT),
    **dict.fromkeys(["qc_rsd", "qc_rsd_robust", "d_ratio", "d_ratio_robust"], "0.0"),
    **dict.fromkeys(["detected", "accuracy", "rsd", "worst_bias", "df"], "0.0"),
    "r2": "0.0000",
    "total_signal": "0.00E+00",
}


def with_fold_changes(table: pd.DataFrame) -> pd.DataFrame:
    """Each log2 fold change has the ratio itself before it, and its interval is that of the ratio.

    A column of one of several contrasts starts with the contrast's name and a colon.
    """
    columns = {}
    for name, column in table.items():
        contrast, colon, own = str(name).rpartition(": ")
        if own in ("log2_fc", "log2_fc_low", "log2_fc_high") and column.notna().any():
            with np.errstate(over="ignore"):
                columns[contrast + colon + own.replace("log2_fc", "fold_change")] = np.exp2(column)
    ordered = []
    for name in map(str, table.columns):
        ratio = "fold_change".join(name.rsplit("log2_fc", 1))
        if name.endswith("log2_fc"):
            ordered += [n for n in (ratio, f"{ratio}_low", f"{ratio}_high") if n in columns]
        if name.endswith("log2_fc") or ratio not in columns:
            ordered.append(name)
    return table.assign(**columns)[ordered]


def headed(table: pd.DataFrame, users: Collection[str] = ()) -> pd.DataFrame:
    """With headings for a reader. Nothing is read into the names of the `users` own columns."""

    def titled(name: str) -> str:
        if name not in users:
            return heading(name)
        return capitalised(name.replace("_", " ")) if name.islower() else name

    names = [None if name is None else heading(str(name)) for name in table.index.names]
    return table.rename(columns=titled).rename_axis(names)


def scaled_heading(name: str, done: Analysed) -> str:
    """Means, differences and slopes are on the scale of the values that were tested."""
    found, own = done.result.diagnostic(Comparison), name.rpartition(": ")[2]
    if found and own.partition("_")[0] in ("mean", "difference", "slope"):
        return f"{heading(name)} ({found.cohort.study.scale.name} scale)"
    return heading(name)


def number_formats(table: pd.DataFrame, users: Collection[str] = ()) -> Iterator[str]:
    """Excel's, for each column. They only round what is shown, and not in the `users` columns."""
    for name, column in table.items():
        if column.dtype.kind != "f":
            yield ""
        elif name in _AMOUNTS:
            yield amount_format(column.to_numpy())
        elif known := _FORMATS.get(str(name).rpartition(": ")[2]):
            yield known
        else:
            yield "0.000" * bool(name not in users and 0.05 <= column.abs().median() < 1e5)


def amount_format(values: Floats) -> str:
    """One that shows the small ones too. A format with conditions could hide a minus sign."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    small = np.quantile(sizes, 0.001, method="lower") if len(sizes) else 0
    return "#,##0" if small >= 10 else "#,##0.000" if small >= 0.01 else "0.00E+00"
