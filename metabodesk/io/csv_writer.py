"""Tables as delimited text, streamed in blocks of rows."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from io import BytesIO
from itertools import groupby, pairwise
from typing import Any

import numpy as np
import pandas as pd

from metabodesk.core.arrays import Floats
from metabodesk.core.metadata import as_text
from metabodesk.io.formulas import guarded

_BLOCK_CELLS = 200_000


def csv_blocks(
    table: pd.DataFrame,
    separator: str = ",",
    progress: Callable[[float], None] = lambda fraction: None,
    missing: str = "",
) -> Iterator[bytes]:
    """UTF-8 lines: the header, then the rows. A named index comes first; an unnamed one is left
    out. Numbers have the fewest digits that read back exactly."""
    names = [name for name in table.index.names if name is not None]
    yield csv_line([*names, *table.columns], separator)
    parts = [table.index.get_level_values(name).to_numpy(object)[:, None] for name in names]
    start = 0
    for is_float, run in groupby(table.dtypes.tolist(), lambda dtype: dtype == np.float64):
        stop = start + len(list(run))
        parts.append(table.iloc[:, start:stop].to_numpy(float if is_float else object))
        start = stop
    # A text cell costs about thirty numbers.
    cost = sum(part.shape[1] * (30 if part.dtype == object else 1) for part in parts)
    rows = max(_BLOCK_CELLS // max(cost, 1), 1)
    for first in range(0, len(table), rows):
        progress(first / len(table))
        pieces = [_lines(part[first : first + rows], separator, missing) for part in parts]
        yield b"".join(separator.encode().join(row) + b"\n" for row in zip(*pieces, strict=True))


def csv_line(cells: Iterable[Any], separator: str = ",", missing: str = "") -> bytes:
    line = separator.join([_cell(cell, separator) or missing for cell in cells])
    return line.encode(errors="replace") + b"\n"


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


def _lines(block: Any, separator: str, missing: str) -> list[bytes]:
    if block.dtype == object:
        return [csv_line(row, separator, missing)[:-1] for row in block.tolist()]
    return _number_lines(block, separator, missing)


def _number_lines(block: Floats, separator: str, missing: str) -> list[bytes]:
    """Polars pays for each column, so it gets the block as one column, to be cut into rows."""
    import polars

    buffer, mark = BytesIO(), separator.encode()
    column = polars.Series(block.ravel(), nan_to_null=True).to_frame()
    column.write_csv(buffer, include_header=False, line_terminator=separator, null_value=missing)
    text = buffer.getvalue().replace(b".0" + mark, mark)
    marks = np.flatnonzero(np.frombuffer(text, np.uint8) == ord(mark))
    ends = marks[block.shape[1] - 1 :: block.shape[1]].tolist()
    return [text[start + 1 : end] for start, end in pairwise([-1, *ends])]
