"""Where a table starts and ends, among the titles and remarks that people add."""

import re
from weakref import WeakKeyDictionary

import numpy as np

from metabodesk.core.numerics.arrays import Ints
from metabodesk.core.wording import count
from metabodesk.io.importing.cells.grid import HEAD, CellGrid
from metabodesk.io.importing.cells.numbers import ABSENT, EMPTY, NUMBER
from metabodesk.io.importing.vocabulary import key

_UNIT = re.compile(
    r"[-–%]|\[.*\]|\(.*\)|[mµμunpf]?(m|g|mol)(/\w+)?|a\.?u\.?|counts?|cps|min|s|da|m/z|units?", re.I
)
_TOTALS = ("total", "sum", "mean", "average", "grandtotal", "totals")
_header_rows = WeakKeyDictionary[CellGrid, int]()  # many layouts ask for it


def header_row(grid: CellGrid) -> int:
    """The first row that is about as full as the rest. Titles and remarks above it are not."""
    if grid not in _header_rows:
        _header_rows[grid] = _first_full_row(grid)
    return _header_rows[grid]


def _first_full_row(grid: CellGrid) -> int:
    rows = grid.used_rows[:HEAD]
    filled = (grid.kinds[rows] > EMPTY).sum(axis=1)
    typical = np.sort(filled)[-(-3 * (len(rows) - 1) // 4)]  # the upper quartile
    for row, cells in zip(rows.tolist(), filled, strict=True):
        first = int((grid.kinds[row] > EMPTY).argmax())
        is_remark = cells < typical and grid.text(row, first).startswith("#")
        # A header may leave its corner empty, and then has one cell less.
        lacks_corner = first == grid.used_columns[0] + 1 and cells == typical - 1
        if (2 * cells > typical or lacks_corner) and not is_remark:
            return int(row)
    return int(rows[0])


def body_rows(grid: CellGrid, header: int, left: int) -> tuple[Ints, tuple[str, ...]]:
    """The rows under the header, without a row of units, and without remarks and totals."""
    rows = grid.rows_after(header)
    if len(rows) > 1 and NUMBER not in grid.kinds[rows[0]]:
        name, *cells = grid.row(rows[0])[left:]
        units = [bool(_UNIT.fullmatch(cell)) for cell in cells if cell]
        is_unnamed = key(name) in ("", "unit", "units")
        repeats_header = [name, *cells] == grid.row(header)[left:]
        if (is_unnamed and 2 * sum(units) >= len(units)) or repeats_header:
            rows = rows[1:]
    end = len(rows)
    while end > 1:
        row, text = rows[end - 1], grid.text(rows[end - 1], left)
        is_alone = NUMBER not in grid.kinds[row] and (grid.kinds[row] > EMPTY).sum() <= 2
        is_apart = any(np.diff(rows[max(end - 6, 0) : end]) > 1) and np.median(np.diff(rows)) == 1
        is_prose = text.startswith(("#", "*")) or ": " in text or len(text.split()) > 3
        is_remark = is_alone and (is_apart or is_prose or grid.kinds[row, left + 1] == ABSENT)
        if not (is_remark or key(text) in _TOTALS):
            break
        end -= 1
    if end == len(rows):
        return rows, ()
    notice = (
        f"Left out {count(len(rows) - end, 'row')} of remarks or totals under the table, from "
        f"row {rows[end] + 1} ('{grid.text(rows[end], left)[:40]}')."
    )
    return rows[:end], (notice,)
