"""Writes one table as CSV, TSV or xlsx."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from metabodesk.core.progress import UNWATCHED, Progress
from metabodesk.io.exporting.csv_writer import csv_blocks
from metabodesk.io.exporting.xlsx_writer import workbook
from metabodesk.io.output import FilePath, replacing


def write_table(
    table: pd.DataFrame,
    path: FilePath,
    *,
    inputs: Iterable[FilePath] = (),
    progress: Progress = UNWATCHED,
) -> None:
    """As xlsx, tab-separated text (.tsv, .tabular, .txt) or else CSV, by the name's ending.

    A named index is the first column; an unnamed one is left out.
    """
    path = Path(path)
    progress = progress.doing(f"Writing {path.name}")
    if path.suffix.lower() == ".xlsx":
        with workbook(path, inputs) as book:
            book.add_table(path.stem, table, progress)
        return
    separator = "\t" if path.suffix.lower() in (".tsv", ".tabular", ".txt") else ","
    with replacing(path, inputs) as file:
        file.writelines(csv_blocks(table, separator, progress))


def clipboard_text(table: pd.DataFrame) -> str:
    """Tab-separated, as spreadsheets paste it."""
    return b"".join(csv_blocks(table, "\t")).decode()
