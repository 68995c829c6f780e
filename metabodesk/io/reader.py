"""Reads a feature table and its sheets."""

from __future__ import annotations

from os import PathLike

import pandas as pd

from metabodesk.core.context import Progress, no_progress
from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.study import Study

FilePath = str | PathLike[str]


def read(table: FilePath, *sheets: FilePath, progress: Progress = no_progress) -> Study:
    """A table with one row per injection, and sheets that describe those injections."""
    progress("Reading", 0.0)
    intensities = _frame(table).apply(pd.to_numeric)
    return Study.from_frames(
        intensities, pd.concat(map(_frame, sheets), axis=1) if sheets else None
    )


def _frame(path: FilePath) -> pd.DataFrame:
    try:
        return pd.read_csv(path, sep="\t" if ".tsv" in str(path) else ",", index_col=0, dtype=str)
    except (OSError, ValueError) as error:
        raise MetaboDeskError(f"{path}: cannot be read ({error}).") from error
