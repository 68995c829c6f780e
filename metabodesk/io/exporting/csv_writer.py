"""Tables as delimited text, streamed in blocks of rows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from metabodesk.core.progress import UNWATCHED, Progress
from metabodesk.core.study.metadata import as_text
from metabodesk.io.formulas import guarded

_BLOCK_CELLS = 200_000


def csv_blocks(
    table: pd.DataFrame,
    separator: str = ",",
    progress: Progress = UNWATCHED,
    missing: str = "",
    header: bool = True,
    for_r: bool = False,
) -> Iterator[bytes]:
    """UTF-8 lines: the header, then the rows. A named index comes first; an unnamed one is left
    out. Numbers have the fewest digits that read back exactly.

    for_r: R will read the file, not a spreadsheet, so names get no guard against formulas.
    """
    import polars as pl

    ids = id_columns(table)
    if header:
        yield csv_line([*(level.name for level in ids), *table.columns], separator, for_r)

    def texts(column: Any) -> pl.Series:
        codes, distinct = pd.factorize(column)
        cells = [_cell(value, separator, for_r) or missing for value in distinct.tolist()]
        return pl.Series([*cells, missing]).gather(codes)

    def numbers(block: pd.DataFrame) -> pl.Series:
        """Formatted as one long column, since Polars is slow with many columns."""
        cells = pl.Series(block.to_numpy().ravel(), nan_to_null=True).cast(pl.String)
        cells = cells.str.strip_suffix(".0").fill_null(missing)
        return cells.reshape(block.shape).arr.join(separator)

    is_float = (table.dtypes == np.float64).to_numpy()
    runs = [list(run) for _, run in groupby(range(len(is_float)), is_float.__getitem__)]
    step = max(_BLOCK_CELLS // max(table.shape[1], 1), 1)
    for first in range(0, len(table), step):
        progress(first / len(table))
        rows = slice(first, first + step)
        parts = [texts(level[rows]) for level in ids]
        for run in runs:
            block = table.iloc[rows, run[0] : run[-1] + 1]
            parts += [numbers(block)] if is_float[run[0]] else [texts(c) for _, c in block.items()]
        lines = pl.DataFrame({str(place): part for place, part in enumerate(parts)})
        yield lines.write_csv(
            include_header=False, separator=separator, quote_style="never"
        ).encode()


def id_columns(table: pd.DataFrame) -> list[pd.Index[Any]]:
    """The levels of the index that have a name."""
    levels = map(table.index.get_level_values, range(table.index.nlevels))
    return [level for level in levels if level.name is not None]


def csv_line(cells: Iterable[Any], separator: str = ",", for_r: bool = False) -> bytes:
    return separator.join([_cell(cell, separator, for_r) for cell in cells]).encode() + b"\n"


def _cell(value: Any, separator: str, for_r: bool) -> str:
    if isinstance(value, float):
        return "" if np.isnan(value) else repr(float(value)).removesuffix(".0")
    text = as_text(value)
    if not for_r and not isinstance(value, int | np.number):
        text = guarded(text)
    # Semicolons and tabs too: a spreadsheet in another locale splits cells there.
    # R's read.table starts a quotation at an apostrophe, and a comment at a #.
    if any(mark in text for mark in separator + '"\n\r;\t' + "'#" * for_r):
        return '"' + text.replace('"', '""') + '"'
    return text
