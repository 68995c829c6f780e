"""Tables as the sheets of an Excel workbook.

XlsxWriter makes the workbook with empty sheets. It takes one cell at a time, which is ten times
too slow for a study, so the rows come from `xlsx_rows` and are put in as the file is packed.
"""

import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from io import BytesIO
from itertools import chain
from typing import Any, BinaryIO, NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pandas as pd

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.numerics.arrays import Mask
from metabodesk.core.progress import UNWATCHED, Progress
from metabodesk.core.study.metadata import as_text
from metabodesk.io.exporting.csv_writer import id_columns
from metabodesk.io.exporting.xlsx_rows import table_rows, text_row
from metabodesk.io.output import FilePath, replacing

_MOST_ROWS, _MOST_COLUMNS = 1_048_576, 16_384
_ZIP64_CELLS = 15_000_000  # a sheet of more may pass 2 GB; some programs refuse ZIP64 below that
_BUTTON = 4  # the width of a header's filter button, in letters
# A value outside the limits says so in words too, and is still a number.
_WORDS = {"undetected": "< LOD", "low": "< LLOQ", "high": "> ULOQ"}
_STYLES: dict[str, dict[str, object]] = {
    "header": {
        "bold": True,
        "bg_color": "#e8edf3",
        "bottom": 1,
        "text_wrap": True,
        "align": "center",
        "valign": "top",
    },
    "above": {"align": "center", "bg_color": "#e8edf3"},
    "band": {"bold": True, "font_color": "#ffffff", "bg_color": "#1669b5"},
    "next band": {"bold": True, "font_color": "#ffffff", "bg_color": "#4a5868"},
    "marked": {
        "italic": True,
        "font_color": "#7a4a00",
        "bg_color": "#fdf0d5",
    },
    "undetected": {"bg_color": "#e4e7eb"},
    "low": {"bg_color": "#dcebfa"},
    "high": {"bg_color": "#fbe0dc"},
    "term": {"bold": True, "valign": "top", "text_wrap": True},
    "prose": {"valign": "top", "text_wrap": True},
}


class _Content(NamedTuple):
    rows: Iterable[bytes]
    shape: tuple[int, int]


class WorkbookWriter:
    def __init__(self) -> None:
        import xlsxwriter

        self._skeleton = BytesIO()
        self._book = xlsxwriter.Workbook(self._skeleton, {"in_memory": True})
        self._contents: dict[str, _Content] = {}  # by the sheet's file in the archive
        self._styles: dict[tuple[str, str], int] = {("", ""): 0}

    def add_table(
        self,
        name: str,
        table: pd.DataFrame,
        progress: Progress = UNWATCHED,
        *,
        marks: Mapping[str, Mask] | None = None,
        frozen_columns: int = 1,
        formats: Sequence[str] = (),
        bands: Sequence[str] = (),
        above: Sequence[str] = (),
    ) -> None:
        """A named index comes first, and counts among the columns below.

        marks: The cells of each style, in the last columns.
        formats: Excel's number format for each of the first columns. Marked cells get the last.
        bands, above: Two rows over the header. A band's title is written where it begins.
        """
        ids = id_columns(table)
        header = [as_text(title) for title in [*(level.name for level in ids), *table.columns]]
        top = [self._bands(bands)] * bool(bands)
        top += [[(text, self._style("above")) for text in above]] if above else []
        depth = len(top) + 1
        if len(table) + depth > _MOST_ROWS or len(header) > _MOST_COLUMNS:
            raise MetaboDeskError(
                f"The table has {len(table):,} rows and {len(header):,} columns, and Excel holds "
                f"{_MOST_ROWS - depth:,} and {_MOST_COLUMNS:,}. Export it as CSV."
            )
        parts = [*(level.to_frame(index=False) for level in ids), table.reset_index(drop=True)]
        cells = pd.concat(parts, axis=1, ignore_index=True)
        used = {style: marked for style, marked in (marks or {}).items() if marked.any()}
        last = formats[-1] if formats else ""
        marked = [
            (mask, self._style(style, last), _WORDS.get(style, "")) for style, mask in used.items()
        ]
        styles = np.zeros(len(header), int)
        styles[: len(formats)] = [self._style("", form) for form in formats]
        body = table_rows(depth + 1, cells, styles, marked, progress) if header else ()
        widths = _widths(header, above, cells, used)
        lines = max(map(len, map(textwrap.wrap, header, (w - _BUTTON for w in widths))), default=1)
        head = [text_row(number, row) for number, row in enumerate(top, 1)]
        head.append(text_row(depth, [(title, self._style("header")) for title in header], lines))
        sheet = self._sheet(name, _Content(chain(head, body), (depth + len(table), len(header))))
        sheet.freeze_panes(depth, frozen_columns)
        sheet.autofilter(depth - 1, 0, depth - 1 + len(table), max(len(header) - 1, 0))
        for column, width in enumerate(widths):
            sheet.set_column(column, column, width)

    def add_notes(self, name: str, notes: Iterable[tuple[str, str]]) -> None:
        """Terms in the first column, and what is said of each in the second."""
        rows = [
            text_row(number, [(term, self._style("term")), (text, self._style("prose"))])
            for number, (term, text) in enumerate(notes, 1)
        ]
        sheet = self._sheet(name, _Content(rows, (len(rows), 2)))
        sheet.hide_gridlines(2)
        sheet.set_column(0, 0, 26)
        sheet.set_column(1, 1, 110)
        sheet.fit_to_pages(1, 0)

    def pack(self, file: BinaryIO) -> None:
        from xlsxwriter.utility import xl_range

        self._book.close()
        with (
            ZipFile(self._skeleton) as empty,
            ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive,
        ):
            for name in empty.namelist():
                if name not in self._contents:
                    archive.writestr(name, empty.read(name))
                    continue
                rows, (height, width) = self._contents[name]
                head, tail = empty.read(name).split(b"<sheetData/>")
                extent = f'<dimension ref="{xl_range(0, 0, height - 1, max(width - 1, 0))}"/>'
                head = head.replace(b'<dimension ref="A1"/>', extent.encode())
                with archive.open(name, "w", force_zip64=height * width > _ZIP64_CELLS) as member:
                    member.writelines(chain([head, b"<sheetData>"], rows, [b"</sheetData>", tail]))

    def _style(self, name: str = "", number_format: str = "") -> int:
        """Its number in the workbook."""
        if name in _WORDS:
            number_format = f'{number_format or "General"}" ({_WORDS[name]})";@'
        if (key := (name, number_format)) not in self._styles:
            style = _STYLES.get(name, {}) | {"num_format": number_format or "General"}
            self._styles[key] = self._book.add_format(style)._get_xf_index()
        return self._styles[key]

    def _bands(self, titles: Sequence[str]) -> list[tuple[str, int]]:
        begins = [title != before for before, title in zip([None, *titles], titles, strict=False)]
        return [
            (title * is_first, self._style("band" if number % 2 else "next band"))
            for title, is_first, number in zip(titles, begins, np.cumsum(begins), strict=True)
        ]

    def _sheet(self, wanted: str, content: _Content) -> Any:
        """Excel's names are unique, have up to 31 characters, and lack some marks."""
        name = stem = re.sub(r"[\[\]:*?/\\'\x00-\x1f]", "_", wanted)[:31] or "Table"
        taken = {sheet.name.lower() for sheet in self._book.worksheets()} | {"history"}
        number = 1
        while name.lower() in taken:
            number += 1
            name = f"{stem[:27]} {number}"
        self._contents[f"xl/worksheets/sheet{len(self._contents) + 1}.xml"] = content
        return self._book.add_worksheet(name)


def _widths(
    header: Sequence[str], above: Sequence[str], cells: pd.DataFrame, marks: Mapping[str, Mask]
) -> list[int]:
    """In letters. A long header is wrapped between its words."""
    widths = np.array(
        [max([len(title) // 2, *map(len, title.split())]) + _BUTTON for title in header]
    )
    widths[: len(above)] = np.maximum(widths[: len(above)], [len(text) + 1 for text in above])
    for place, dtype in enumerate(cells.dtypes):
        if dtype.kind not in "iufb":
            longest = max(map(len, map(as_text, cells[place].unique())), default=0)
            widths[place] = max(widths[place], longest + 1)
    for style in marks.keys() & _WORDS:
        last = widths[len(widths) - marks[style].shape[1] :]
        np.maximum(last, 19 * marks[style].any(0), out=last)
    return [int(width) for width in widths.clip(13, 44)]


@contextmanager
def workbook(path: FilePath, inputs: Iterable[FilePath] = ()) -> Iterator[WorkbookWriter]:
    with replacing(path, inputs) as file:
        yield (book := WorkbookWriter())
        book.pack(file)
