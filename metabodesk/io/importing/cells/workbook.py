"""The sheets of an xlsx, xls or ods workbook as tab-separated lines."""

from __future__ import annotations

import io
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.progress import Progress
from metabodesk.io.importing.cells.archives import Archive, Extent, refusing_damage
from metabodesk.io.importing.cells.delimited import tab_line
from metabodesk.io.importing.cells.grid import Page, column_letters
from metabodesk.io.importing.cells.limits import check_cells

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_BYTES_PER_CELL = 80  # calamine holds a sheet as one dense block
_HARMLESS_CELLS = 1_000_000
_MOST_EMPTINESS = 5  # a sheet's area, over that of its rows and columns in use


class WorkbookReader:
    def __init__(self, name: str, content: bytes, progress: Progress) -> None:
        from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

        self._name = name
        self._archive = Archive(name, content) if content.startswith(SIGNATURES[0]) else None
        self._ods: dict[str, Extent] = {}
        if self._archive and self._archive.is_ods:  # calamine reads all its sheets on opening
            self._ods = self._archive.ods_extents(progress)
            for title, extent in self._ods.items():
                self._check_extent(title, extent)
        elif self._archive:
            content = self._archive.without_macro_entries()
        with refusing_damage(name):
            self._book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = [s for s in self._book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
        self.sheets = [sheet.name for sheet in sheets]
        self.hidden = {sheet.name for sheet in sheets if sheet.visible != SheetVisibleEnum.Visible}

    def page(self, title: str, progress: Progress) -> Page:
        extent = self._ods.get(title, Extent(merged=None))
        if self._archive and not self._archive.is_ods:
            extent = self._archive.xlsx_extent(title, progress.between(0, 0.3))
            self._check_extent(title, extent)
        with refusing_damage(self._name):  # looking for merged cells reads the sheet once more
            sheet = self._book.get_sheet_by_name(title, load_merged_cells=extent.merged is None)
            merged = sheet.merged_cell_ranges if extent.merged is None else extent.merged
        if sheet.start is None or sheet.end is None:
            return Page([])
        left, progress = sheet.start[1], progress.between(0.3, 1)
        stored = np.zeros((sheet.end[0] + 1, sheet.end[1] + 1), bool)
        lines, typed = [], []
        # Rows come from the sheet's first one on, but cells from the first column in use.
        for place, row in enumerate(self._rows(sheet)):
            progress(place / len(stored))
            if row.count("") == len(row):
                lines.append(b"\t" * sheet.end[1])
                continue
            lines.append(b"\t" * left + tab_line(_texts(row)))
            stored[place, left:] = [type(cell) in (float, int) for cell in row]
            typed.append(tab_line([_text(row[0]), *(c for c in row[1:] if type(c) is str)]))
        return Page(lines, stored, typed, tuple(merged))

    def _rows(self, sheet: CalamineSheet) -> Iterator[list[Any]]:
        with refusing_damage(self._name):
            yield from sheet.iter_rows(preserve_errors=True)

    def _check_extent(self, title: str, extent: Extent) -> None:
        """One stray cell far from the table makes calamine hold all the empty ones between."""
        name = f"{self._name}, sheet '{title}'"
        rows, columns = max(extent.rows, default=0), max(extent.columns, default=0)
        in_use = len(extent.rows) * len(extent.columns)
        if rows * columns > max(_HARMLESS_CELLS, _MOST_EMPTINESS * in_use):
            is_below = rows * len(extent.columns) > columns * len(extent.rows)
            place = f"row {rows}" if is_below else f"column {column_letters(columns - 1)}"
            raise MetaboDeskError(
                f"{name} has a stray cell in {place}, far from the table. Delete that cell, or "
                "copy the table to a new workbook."
            )
        check_cells(name, rows, columns, _BYTES_PER_CELL)


def _texts(row: list[Any]) -> list[str]:
    return [repr(cell).removesuffix(".0") if type(cell) is float else _text(cell) for cell in row]


def _text(cell: object) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    return str(getattr(cell, "value", cell))  # an error such as #DIV/0! shows as in Excel
