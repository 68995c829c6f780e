"""A worksheet's rows as XML, a block at a time. Text is always written as text."""

import math
import re
from collections.abc import Iterator, Sequence
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from metabodesk.core.numerics.arrays import Ints, Mask
from metabodesk.core.progress import Progress
from metabodesk.core.study.metadata import as_text

_BLOCK_CELLS = 100_000
_LONGEST_TEXT = 32_767  # Excel's limit
# What XML cannot hold is written as _x0007_, so a text that already looks like that is escaped too.
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_NUMBER, _EMPTY = 0, 1  # places in a list of the cells' endings
# Cells of the last columns, their style, and what is written in those that have no number.
Marked = tuple[Mask, int, str]


def text_row(number: int, cells: Sequence[tuple[str, int]], lines: int = 0) -> bytes:
    """Each cell is a text and a style. Rows count from 1. `lines` fixes the row's height."""
    written = (
        f'<c r="{letters}{number}" s="{style}"{_ending(text)}'
        for letters, (text, style) in zip(_letters(len(cells)), cells, strict=True)
    )
    height = f' ht="{15 * lines}" customHeight="1"' * bool(lines)
    return f'<row r="{number}"{height}>{"".join(written)}</row>'.encode()


def table_rows(
    first: int, table: pd.DataFrame, styles: Ints, marks: Sequence[Marked], progress: Progress
) -> Iterator[bytes]:
    """From row `first` on, with a style for each column. The index is left out."""
    from metabodesk.io.polars_loader import pl

    width = table.shape[1]
    is_number = np.array([dtype.kind in "iuf" for dtype in table.dtypes], bool)
    endings = ["", _ending(""), _ending("inf"), _ending("-inf")]
    mark_endings = range(len(endings), len(endings) + len(marks))
    endings += [_ending(words) for *_, words in marks]
    texts = np.empty((len(table), width - is_number.sum()), np.int32)
    for place, (_, column) in enumerate(table.iloc[:, ~is_number].items()):
        codes, distinct = pd.factorize(column)
        texts[:, place] = np.where(codes < 0, _EMPTY, len(endings) + codes)
        endings += map(_ending, distinct.tolist())
    measured = table.iloc[:, is_number].to_numpy(float, na_value=np.nan)
    known_endings = pl.Series(endings)
    openings = pl.Series([f'<c r="{letters}' for letters in _letters(width)])
    highest = max([styles.max(), *(style for _, style, _ in marks)])
    attributes = pl.Series(['"', *(f'" s="{style}"' for style in range(1, highest + 1))])

    step = max(_BLOCK_CELLS // width, 1)
    for start in range(0, len(table), step):
        progress(start / len(table))
        rows = slice(start, start + step)
        shape = len(measured[rows]), width
        numbers, ending = np.zeros(shape), np.full(shape, _NUMBER, np.int32)
        numbers[:, is_number], ending[:, ~is_number] = measured[rows], texts[rows]
        ending[np.isnan(numbers)] = _EMPTY
        ending[numbers == np.inf], ending[numbers == -np.inf] = _EMPTY + 1, _EMPTY + 2
        style = np.tile(styles, (shape[0], 1))
        for (marked, own_style, _), own_ending in zip(marks, mark_endings, strict=True):
            last = np.s_[:, width - marked.shape[1] :]
            style[last][marked[rows]] = own_style
            ending[last][marked[rows] & (ending[last] == _EMPTY)] = own_ending
        row_numbers = pl.Series(first + start + np.arange(shape[0])).cast(pl.String)
        row, across = np.indices(shape).reshape(2, -1)
        value = pl.format("><v>{}</v></c>", pl.Series(numbers.ravel()).cast(pl.String))
        cells = pl.concat_str(
            openings.gather(across),
            row_numbers.gather(row),
            attributes.gather(style.ravel()),
            pl.when(pl.Series(ending.ravel() == _NUMBER))
            .then(value)
            .otherwise(known_endings.gather(ending.ravel())),
        )
        joined = pl.select(cells).to_series().reshape(shape).arr.join("")
        yield "".join(map('<row r="{}">{}</row>'.format, row_numbers, joined)).encode()


def _letters(columns: int) -> list[str]:
    from xlsxwriter.utility import xl_col_to_name

    return list(map(xl_col_to_name, range(columns)))


def _ending(value: Any) -> str:
    """A cell from its type on."""
    if isinstance(value, bool | np.bool_):
        return f' t="b"><v>{int(value)}</v></c>'
    if isinstance(value, float | int | np.number) and math.isfinite(value):
        return f"><v>{float(value)!r}</v></c>"
    if not (text := as_text(value)[:_LONGEST_TEXT]):
        return "/>"
    text = _UNWRITABLE.sub(lambda found: f"_x{ord(found[0]):04X}_", escape(text, quote=False))
    return f' t="inlineStr"><is><t xml:space="preserve">{text}</t></is></c>'
