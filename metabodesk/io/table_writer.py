"""Writes one table as CSV, TSV or xlsx."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from pathlib import Path

import pandas as pd

from metabodesk.core.context import Progress, no_progress
from metabodesk.io.csv_writer import csv_blocks
from metabodesk.io.output import FilePath, replacing
from metabodesk.io.xlsx_writer import workbook


def write_table(
    table: pd.DataFrame,
    path: FilePath,
    *,
    inputs: Iterable[FilePath] = (),
    progress: Progress = no_progress,
) -> None:
    """As xlsx, tab-separated text (.tsv, .tabular, .txt) or else CSV, by the name's ending.

    A named index is the first column; an unnamed one is left out.
    """
    path = Path(path)
    advance = partial(progress, f"Writing {path.name}")
    if path.suffix.lower() == ".xlsx":
        with workbook(path, inputs) as book:
            book.add_table(path.stem, table, advance)
        return
    separator = "\t" if path.suffix.lower() in (".tsv", ".tabular", ".txt") else ","
    with replacing(path, inputs) as file:
        file.writelines(csv_blocks(table, separator, advance))


def clipboard_text(table: pd.DataFrame) -> str:
    """Tab-separated, as spreadsheets paste it."""
    return b"".join(csv_blocks(table, "\t")).decode()
