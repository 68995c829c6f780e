"""Looks into an xlsx or ods file for what calamine does not tell, or would not survive."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import reduce
from pathlib import PurePosixPath
from xml.parsers import expat

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.progress import UNWATCHED, Progress
from metabodesk.io.importing.cells.grid import Merge
from metabodesk.io.importing.cells.limits import check_memory, check_unpacking

_INDEX = "xl/workbook.xml"
_LINKS = "xl/_rels/workbook.xml.rels"
_ODS_CELLS = "content.xml"
_MACRO_ENTRY = re.compile(rb"""<(\w+:|)sheet [^>]*:id=(""|'')[^>]*(/>|></\1sheet>)""")
_FILLED_CELL = re.compile(rb""" r=["']([A-Z]{1,7})([0-9]{1,12})["'][^>/]*>(?!</)""")


@dataclass
class Extent:
    """The rows and columns of a sheet that hold something, counted from 1."""

    rows: set[int] = field(default_factory=set)
    columns: set[int] = field(default_factory=set)
    merged: list[Merge] | None = field(default_factory=list)  # None where calamine must tell


@contextmanager
def refusing_damage(name: str) -> Iterator[None]:
    """Only for calls into a library, so that a bug of ours is never blamed on the file."""
    try:
        yield
    except (GeneratorExit, KeyboardInterrupt, SystemExit, MemoryError):
        raise
    except BaseException as error:  # a panic in calamine is not an Exception
        if type(error).__name__ == "PasswordError":
            raise MetaboDeskError(
                f"{name} is locked with a password. Save a copy without one."
            ) from None
        raise MetaboDeskError(
            f"{name} is damaged, or is not a workbook. Unpack it if it is an archive; "
            "else save it again as xlsx or CSV."
        ) from error


class Archive:
    def __init__(self, name: str, content: bytes) -> None:
        self._name, self._content = name, content
        with refusing_damage(name):
            self._zip = zipfile.ZipFile(io.BytesIO(content))
        parts = self._zip.infolist()
        unpacked = sum(part.file_size for part in parts)
        check_unpacking(name, len(content), unpacked)
        check_memory(name, unpacked)
        self._parts = {part.filename.replace("\\", "/").lower(): part for part in parts}
        self.is_ods = _ODS_CELLS in self._parts

    def without_macro_entries(self) -> bytes:
        """Excel lists an old macro module as a sheet without content, which calamine rejects."""
        index, entries = _MACRO_ENTRY.subn(b"", b"".join(self._chunks(_INDEX)))
        if not entries:
            return self._content
        copy = io.BytesIO()
        with zipfile.ZipFile(copy, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for path, part in self._parts.items():
                with archive.open(part.filename, "w", force_zip64=True) as member:
                    member.writelines([index] if path == _INDEX else self._chunks(path))
        return copy.getvalue()

    def xlsx_extent(self, title: str, progress: Progress) -> Extent:
        """Cells that only have a format do not count, since calamine skips them."""
        if (path := self._sheet_path(title)) not in self._parts:  # xlsb
            return Extent(merged=None)
        extent, tail, done = Extent(), b"", 0
        for chunk in self._chunks(path):
            progress((done := done + len(chunk)) / self._parts[path].file_size)
            text, tail = tail + chunk, chunk[-200:]
            cells = _FILLED_CELL.findall(text)
            if b"mergeCell" in text:
                extent.merged = None
            extent.rows.update(map(int, {row for _, row in cells}))
            extent.columns.update(map(_column_number, {letters for letters, _ in cells}))
        return extent

    def ods_extents(self, progress: Progress) -> dict[str, Extent]:
        """An ods file does not number its cells; it says how often each one repeats."""
        extents: dict[str, Extent] = {}
        extent, row, rows, column = Extent(), 0, 0, 0
        for tag, marks in self._elements(_ODS_CELLS, progress):
            if tag == "table":
                extent, row, rows = extents.setdefault(marks.get("table:name", ""), Extent()), 0, 0
            elif tag == "table-row":
                row, rows, column = row + rows, _times(marks, "rows-repeated"), 0
            elif tag in ("table-cell", "covered-table-cell"):
                first, column = column, column + _times(marks, "columns-repeated")
                if "office:value-type" in marks:
                    extent.rows.update((row + 1, row + rows))
                    extent.columns.update((first + 1, column))
                    down, across = (_times(marks, f"{s}-spanned") for s in ("rows", "columns"))
                    if down * across > 1 and extent.merged is not None:
                        extent.merged.append(((row, first), (row + down - 1, first + across - 1)))
        return extents

    def _sheet_path(self, title: str) -> str:
        entry = next((m for _, m in self._elements(_INDEX) if m.get("name") == title), {})
        link = next((value for mark, value in entry.items() if mark.endswith(":id")), "")
        targets = {m.get("Id"): m.get("Target", "") for _, m in self._elements(_LINKS)}
        target = targets.get(link, "").lower().removeprefix("/").removeprefix("xl/")
        return str(PurePosixPath("xl", target))

    def _elements(
        self, path: str, progress: Progress = UNWATCHED
    ) -> Iterator[tuple[str, dict[str, str]]]:
        """Each tag without its prefix, and its attributes."""
        found: list[tuple[str, dict[str, str]]] = []
        parser, done = expat.ParserCreate(), 0
        parser.StartElementHandler = lambda tag, marks: found.append((tag.split(":")[-1], marks))
        for chunk in self._chunks(path):
            progress((done := done + len(chunk)) / self._parts[path].file_size)
            with refusing_damage(self._name):
                parser.Parse(chunk)
            yield from found
            found.clear()

    def _chunks(self, path: str) -> Iterator[bytes]:
        if path in self._parts:
            with refusing_damage(self._name), self._zip.open(self._parts[path]) as stream:
                yield from iter(lambda: stream.read(1 << 20), b"")


def _times(marks: dict[str, str], what: str) -> int:
    text = marks.get(f"table:number-{what}", "")
    return int(text[:18]) if text.isdecimal() else 1


def _column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: number * 26 + letter - 64, letters, 0)
