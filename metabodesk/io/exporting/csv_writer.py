"""Tables as delimited text, streamed in blocks of rows."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cache, partial
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.numerics.parallel.blocks import map_blocks
from metabodesk.core.progress import UNWATCHED, Progress
from metabodesk.core.study.metadata import as_text
from metabodesk.io.formulas import each_guarded, guarded

_BLOCK_CELLS = 150_000
_BLOCKS_HELD = 8  # formatted on all cores before the first is written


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
    from metabodesk.io.polars_loader import pl

    ids = id_columns(table)
    if header:
        yield csv_line([*(level.name for level in ids), *table.columns.tolist()], separator, for_r)

    def texts(column: Any) -> list[bytes]:
        codes, distinct = pd.factorize(column)
        cells = [*_cells(distinct.tolist(), separator, for_r), missing]
        found: list[bytes] = np.array([(c or missing).encode() for c in cells], object)[
            codes
        ].tolist()
        return found

    def numbers(block: Floats) -> list[bytes]:
        """Formatted as one long column, since Polars is slow with many columns."""
        values = block.ravel()
        cells = pl.Series(values, nan_to_null=True).cast(pl.String)
        if (values == np.rint(values)).any():
            cells = cells.str.strip_suffix(".0")
        if cells.has_nulls():
            cells = cells.fill_null(missing)
        return cells.reshape(block.shape).arr.join(separator).cast(pl.Binary).to_list()

    def lines(columns: list[list[bytes] | Floats], rows: slice) -> bytes:
        parts = (c[rows] if isinstance(c, list) else numbers(c[rows]) for c in columns)
        return b"\n".join([*map(separator.encode().join, zip(*parts, strict=True)), b""])

    is_float = (table.dtypes == np.float64).tolist()
    runs = [list(run) for _, run in groupby(range(len(is_float)), is_float.__getitem__)]
    step = max(_BLOCK_CELLS // max(table.shape[1], 1), 1)
    for first in range(0, len(table), step * _BLOCKS_HELD):
        held = slice(first, last := min(first + step * _BLOCKS_HELD, len(table)))
        columns: list[list[bytes] | Floats] = [texts(level[held]) for level in ids]
        for run in runs:
            block = table.iloc[held, run[0] : run[-1] + 1]
            is_numbers = is_float[run[0]]
            columns += [block.to_numpy()] if is_numbers else [texts(c) for _, c in block.items()]
        share = progress.between(first / len(table), last / len(table))
        yield from map_blocks(partial(lines, columns), last - first, step, share)


def id_columns(table: pd.DataFrame) -> list[pd.Index[Any]]:
    """The levels of the index that have a name."""
    levels = map(table.index.get_level_values, range(table.index.nlevels))
    return [level for level in levels if level.name is not None]


def csv_line(cells: Iterable[Any], separator: str = ",", for_r: bool = False) -> bytes:
    return separator.join(_cells(list(cells), separator, for_r)).encode() + b"\n"


def _cells(values: list[Any], separator: str, for_r: bool) -> list[str]:
    """Most names need no care, which shows for thousands at once."""
    if set(map(type, values)) == {str} and not _special(separator, for_r).search("".join(values)):
        return values if for_r else each_guarded(values)
    return [_cell(value, separator, for_r) for value in values]


def _cell(value: Any, separator: str, for_r: bool) -> str:
    if isinstance(value, float):
        return "" if np.isnan(value) else repr(float(value)).removesuffix(".0")
    text = as_text(value)
    if not for_r and not isinstance(value, int | np.number):
        text = guarded(text)
    if _special(separator, for_r).search(text):
        return '"' + text.replace('"', '""') + '"'
    return text


@cache
def _special(separator: str, for_r: bool) -> re.Pattern[str]:
    # Semicolons and tabs too: a spreadsheet in another locale splits cells there.
    # R's read.table starts a quotation at an apostrophe, and a comment at a #.
    return re.compile("[" + re.escape(separator + '"\n\r;\t' + "'#" * for_r) + "]")
