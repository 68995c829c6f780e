"""Tables as delimited text, streamed in blocks of rows."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from io import BytesIO
from itertools import groupby, pairwise
from typing import Any

import numpy as np
import pandas as pd

from metabodesk.core.arrays import Floats
from metabodesk.core.metadata import as_text
from metabodesk.io.formulas import guarded

_BLOCK_CELLS = 200_000
_TEXT_COST = 30  # a text cell takes as long as this many numbers


def csv_blocks(
    table: pd.DataFrame,
    separator: str = ",",
    progress: Callable[[float], None] = lambda fraction: None,
    missing: str = "",
    header: bool = True,
) -> Iterator[bytes]:
    """UTF-8 lines: the header, then the rows. A named index comes first; an unnamed one is left
    out. Numbers have the fewest digits that read back exactly."""
    ids = id_columns(table)
    if header:
        yield csv_line([*(level.name for level in ids), *table.columns], separator)
    parts = [_text_part(level, separator, missing) for level in ids]
    start, cost = 0, _TEXT_COST * len(ids)
    for is_float, run in groupby(table.dtypes.tolist(), lambda dtype: dtype == np.float64):
        columns = table.iloc[:, start : (start := start + len(list(run)))]
        if is_float:
            parts.append(partial(_number_lines, columns.to_numpy(), separator, missing))
        else:
            parts += [_text_part(column, separator, missing) for _, column in columns.items()]
        cost += columns.shape[1] * (1 if is_float else _TEXT_COST)
    step, mark = max(_BLOCK_CELLS // max(cost, 1), 1), separator.encode()
    for first in range(0, len(table), step):
        progress(first / len(table))
        pieces = [part(slice(first, first + step)) for part in parts]
        yield b"\n".join(map(mark.join, zip(*pieces, strict=True))) + b"\n"


def id_columns(table: pd.DataFrame) -> list[pd.Index[Any]]:
    """The levels of the index that have a name."""
    levels = map(table.index.get_level_values, range(table.index.nlevels))
    return [level for level in levels if level.name is not None]


def csv_line(cells: Iterable[Any], separator: str = ",") -> bytes:
    return separator.join([_cell(cell, separator) for cell in cells]).encode() + b"\n"


def _cell(value: Any, separator: str) -> str:
    if isinstance(value, float):
        return "" if np.isnan(value) else repr(float(value)).removesuffix(".0")
    text = as_text(value)
    if not isinstance(value, int | np.number):
        text = guarded(text)
    # Semicolons and tabs too: a spreadsheet in another locale splits cells there.
    if any(mark in text for mark in (separator, '"', "\n", "\r", ";", "\t")):
        return '"' + text.replace('"', '""') + '"'
    return text


def _text_part(column: Any, separator: str, missing: str) -> Callable[[slice], list[bytes]]:
    def encoded(cells: Iterable[Any]) -> list[bytes]:
        return [(_cell(cell, separator) or missing).encode() for cell in cells]

    if isinstance(column.dtype, pd.CategoricalDtype):  # millions of rows, but few words
        words = np.array(encoded([*column.dtype.categories, None]), object)
        return lambda rows: list(words[column.array.codes[rows]])
    cells = column.to_numpy(object)
    return lambda rows: encoded(cells[rows])


def _all_whole(values: Floats) -> bool:
    return not ((np.abs(values) >= 2**53).any() or (values > np.floor(values)).any())


def _number_lines(matrix: Floats, separator: str, missing: str, rows: slice) -> list[bytes]:
    """Polars pays for each column, so it gets the block as one column, to be cut into rows."""
    import polars

    block, buffer = matrix[rows], BytesIO()
    column = polars.Series(block.ravel(), nan_to_null=True).to_frame()
    if _all_whole(block[0]) and _all_whole(block):
        column = column.cast(polars.Int64)  # raw counts, which this writes twice as fast
    column.write_csv(buffer, include_header=False, line_terminator=separator, null_value=missing)
    text = np.frombuffer(buffer.getbuffer(), np.uint8)
    marks = np.flatnonzero(text == ord(separator))
    is_whole = (text.take(marks - 2, mode="clip") == ord(".")) & (text[marks - 1] == ord("0"))
    if is_whole.any():  # 3, not 3.0
        text = np.delete(text, np.concatenate([marks[is_whole] - 2, marks[is_whole] - 1]))
        marks -= 2 * is_whole.cumsum()
    ends = marks[block.shape[1] - 1 :: block.shape[1]].tolist()
    return [text[start + 1 : end].tobytes() for start, end in pairwise([-1, *ends])]
