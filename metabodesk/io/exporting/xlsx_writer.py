"""Tables as the sheets of an Excel workbook. Text is always written as text."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.numerics.arrays import Mask
from metabodesk.core.progress import UNWATCHED, Progress
from metabodesk.core.study.metadata import as_text
from metabodesk.io.exporting.csv_writer import id_columns
from metabodesk.io.output import FilePath, replacing

_MOST_ROWS, _MOST_COLUMNS = 1_048_576, 16_384
# A value outside the limits says so in words too, and is still a number.
_WORDS = {"undetected": "< LOD", "low": "< LLOQ", "high": "> ULOQ"}
_STYLES: dict[str, dict[str, object]] = {
    "header": {"bold": True, "bg_color": "#e8edf3", "bottom": 1},
    "marked": {"italic": True, "font_color": "#7a4a00", "bg_color": "#fdf0d5"},
    **{
        name: {"bg_color": colour, "num_format": f'General" ({words})";@'}
        for (name, words), colour in zip(
            _WORDS.items(), ("#e4e7eb", "#dcebfa", "#fbe0dc"), strict=True
        )
    },
    "term": {"bold": True, "valign": "top", "text_wrap": True},
    "prose": {"valign": "top", "text_wrap": True},
}


class WorkbookWriter:
    def __init__(self, book: Any) -> None:
        self._book = book
        self._styles = {name: book.add_format(style) for name, style in _STYLES.items()}

    def add_table(
        self,
        name: str,
        table: pd.DataFrame,
        progress: Progress = UNWATCHED,
        marks: Mapping[str, Mask] | None = None,
        frozen_columns: int = 1,
    ) -> None:
        """A named index comes first. `marks` gives the cells of each style, in the last columns."""
        names = [level.name for level in id_columns(table)]
        header = [as_text(title) for title in [*names, *table.columns]]
        if len(table) >= _MOST_ROWS or len(header) > _MOST_COLUMNS:
            raise MetaboDeskError(
                f"The table has {len(table):,} rows and {len(header):,} columns, and Excel holds "
                f"{_MOST_ROWS - 1:,} and {_MOST_COLUMNS:,}. Export it as CSV."
            )
        sheet = self._sheet(name)
        sheet.freeze_panes(1, frozen_columns)
        sheet.autofilter(0, 0, len(table), max(len(header) - 1, 0))
        for column, title in enumerate(header):
            sheet.write_string(0, column, title, self._styles["header"])
        widths = [len(title) + 4 for title in header]
        for style, marked in (marks or {}).items():
            for column in np.flatnonzero(marked.any(0) & ("num_format" in _STYLES[style])).tolist():
                widths[column - marked.shape[1]] = 22
        step = max(20_000 // max(len(header), 1), 1)
        for first in range(0, len(table), step):
            progress(first / len(table))
            block = table.iloc[first : first + step]
            ids = [level.to_numpy(object) for level in id_columns(block)]
            styles = np.full((len(block), len(header)), None)
            cells = np.column_stack([*ids, block.to_numpy(object)])
            for style, marked in (marks or {}).items():
                last, own = np.s_[:, -marked.shape[1] :], marked[first : first + step]
                styles[last][own] = self._styles[style]
                if style in _WORDS and own.any():
                    cells[last][own & pd.isna(cells[last])] = _WORDS[style]
            for row, line in enumerate(
                zip(cells.tolist(), styles.tolist(), strict=True), first + 1
            ):
                _write_row(sheet, row, zip(*line, strict=True), widths)
        for column, width in enumerate(widths):
            sheet.set_column(column, column, min(max(width, 12), 44))

    def add_notes(self, name: str, notes: Iterable[tuple[str, str]]) -> None:
        """Terms in the first column, and what is said of each in the second."""
        sheet = self._sheet(name)
        sheet.hide_gridlines(2)
        sheet.set_column(0, 0, 26)
        sheet.set_column(1, 1, 110)
        for row, (term, text) in enumerate(notes):
            sheet.write_string(row, 0, term, self._styles["term"])
            sheet.write_string(row, 1, text, self._styles["prose"])

    def _sheet(self, wanted: str) -> Any:
        """Excel's names are unique, have up to 31 characters, and lack some marks."""
        name = stem = re.sub(r"[\[\]:*?/\\']", "_", wanted)[:31] or "Table"
        taken = {sheet.name.lower() for sheet in self._book.worksheets()} | {"history"}
        number = 1
        while name.lower() in taken:
            number += 1
            name = f"{stem[:27]} {number}"
        return self._book.add_worksheet(name)


def _write_row(sheet: Any, row: int, cells: Iterable[tuple[Any, Any]], widths: list[int]) -> None:
    for column, (value, style) in enumerate(cells):
        if isinstance(value, bool | np.bool_):
            sheet.write_boolean(row, column, value, style)
        elif isinstance(value, float | int | np.number) and math.isfinite(value):
            sheet.write_number(row, column, value, style)
        elif text := as_text(value):
            if text.startswith("<r>") and text.endswith("</r>"):  # else taken for ready-made XML
                sheet.write_rich_string(row, column, text[0], text[1], text[2:])
            else:
                sheet.write_string(row, column, text, style)
            widths[column] = max(widths[column], len(text) + 1)
        elif style:
            sheet.write_blank(row, column, None, style)


@contextmanager
def workbook(path: FilePath, inputs: Iterable[FilePath] = ()) -> Iterator[WorkbookWriter]:
    import xlsxwriter

    with replacing(path, inputs) as file, TemporaryDirectory(ignore_cleanup_errors=True) as rows:
        options = {"constant_memory": True, "tmpdir": rows, "use_zip64": True}
        book = xlsxwriter.Workbook(file, options)
        try:
            yield WorkbookWriter(book)
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None  # the OSError, which `replacing` turns into a message
        finally:
            for sheet in book.worksheets():
                sheet.row_data_fh.close()
