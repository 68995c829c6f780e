"""The sheets of an xlsx, xls or ods workbook as tab-separated lines."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from typing import Any

from metabodesk.core.errors import Cancelled, MetaboDeskError
from metabodesk.core.progress import Progress
from metabodesk.io.importing.cells.delimited import tab_line
from metabodesk.io.importing.cells.limits import check_cells, check_memory, check_unpacking

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_BYTES_PER_CELL = 80  # calamine holds a sheet as one dense block
_COLUMN = re.compile(rb""" r=["']([A-Z]{1,7})[0-9]""")
_ROW = re.compile(rb"""row r=["']([0-9]{1,12})""")


class WorkbookReader:
    def __init__(self, name: str, content: bytes, progress: Progress) -> None:
        from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

        self._name = name
        with self._refusing():
            if content.startswith(SIGNATURES[0]):
                _check_archive(name, zipfile.ZipFile(io.BytesIO(content)), progress)
            self._book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = [s for s in self._book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
        self.sheets = [sheet.name for sheet in sheets]
        self.hidden = {sheet.name for sheet in sheets if sheet.visible != SheetVisibleEnum.Visible}

    def lines(self, title: str, progress: Progress) -> list[bytes]:
        with self._refusing():
            sheet = self._book.get_sheet_by_name(title, load_merged_cells=False)
            if sheet.start is None or sheet.end is None:
                return []
            indent, lines = b"\t" * sheet.start[1], []
            # Rows come from the sheet's first one on, but cells from the first column in use.
            for row in sheet.iter_rows(preserve_errors=True):
                lines.append(indent + tab_line(_texts(row)))
                progress(len(lines) / (sheet.end[0] + 1))
        return lines

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except (MetaboDeskError, Cancelled, KeyboardInterrupt, SystemExit, MemoryError):
            raise
        except BaseException as error:  # a panic in calamine is not an Exception
            if type(error).__name__ == "PasswordError":
                raise MetaboDeskError(
                    f"{self._name} is locked with a password. Save a copy without one."
                ) from None
            raise MetaboDeskError(
                f"{self._name} is damaged, or is not a workbook. Unpack it if it is an archive; "
                "else save it again as xlsx or CSV."
            ) from error


def _texts(row: list[Any]) -> list[str]:
    return [repr(cell).removesuffix(".0") if type(cell) is float else _text(cell) for cell in row]


def _text(cell: object) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    return str(getattr(cell, "value", cell))  # an error such as #DIV/0! shows as in Excel


def _check_archive(name: str, archive: zipfile.ZipFile, progress: Progress) -> None:
    """One stray cell at the far corner would make calamine ask for more memory than there is."""
    parts = archive.infolist()
    unpacked = sum(part.file_size for part in parts)
    check_unpacking(name, sum(part.compress_size for part in parts), unpacked)
    check_memory(name, unpacked)
    for part in parts:
        if "worksheets/" not in part.filename or not part.filename.endswith(".xml"):
            continue
        rows, columns, tail = 0, 0, b""
        with archive.open(part) as stream:
            while chunk := stream.read(1 << 20):
                progress(stream.tell() / part.file_size)
                text, tail = tail + chunk, chunk[-24:]
                rows = max([rows, *map(int, _ROW.findall(text))])
                columns = max([columns, *map(_column_number, set(_COLUMN.findall(text)))])
        check_cells(name, rows, columns, _BYTES_PER_CELL)


def _column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: number * 26 + letter - 64, letters, 0)
