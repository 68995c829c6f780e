"""A file as its grids of cells: one for text, one for each sheet of a workbook."""

import gzip
import hashlib
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.progress import Progress
from metabodesk.core.study.assay import Source
from metabodesk.core.wording import suggestion
from metabodesk.io.importing.cells import decoding, delimited, parquet
from metabodesk.io.importing.cells.grid import CellGrid, Page
from metabodesk.io.importing.cells.limits import check_line, check_memory, check_unpacking
from metabodesk.io.importing.cells.numbers import Notation, find_notation
from metabodesk.io.importing.cells.workbook import SIGNATURES, WorkbookReader
from metabodesk.io.importing.choices import Choices
from metabodesk.io.importing.vocabulary import key
from metabodesk.io.output import FilePath

_CHUNK = 1 << 20
_CONTAINERS = (*SIGNATURES, parquet.SIGNATURE)


class Contents:
    """What a file holds, read once. The import dialog keeps it while the user tries choices."""

    def __init__(self, path: FilePath, progress: Progress, encoding: str | None = None) -> None:
        decoding.check_encoding(encoding)
        path = Path(path)
        self.name = path.name
        self.workbook: WorkbookReader | None = None
        self.is_unicode = True  # false only for text that needs an encoding
        self.notices: list[str] = []
        self._encoding = encoding
        self._pages: dict[str, Page] = {}
        self._notations: dict[str, Notation] = {}
        self._grids: dict[str, CellGrid] = {}
        self._separator = ""
        self.xml = b""
        digest = hashlib.sha256()
        with ThreadPoolExecutor(1) as hasher:

            def check(chunk: bytes) -> None:
                hasher.submit(digest.update, chunk)

            with _opened(path) as file:
                chunks = _read(self.name, file, check, progress.between(0.0, 0.15))
            self._parse(chunks, progress)
        self.source = Source(str(path.absolute()), digest.hexdigest())

    def is_read_as(self, encoding: str | None) -> bool:
        """Whether reading the file again with this encoding would give the same."""
        decoding.check_encoding(encoding)
        return self.is_unicode or encoding == self._encoding

    def _parse(self, chunks: list[bytes], progress: Progress) -> None:
        part = progress.between(0.15, 0.3)
        if chunks and chunks[0].startswith(SIGNATURES):
            self.workbook = WorkbookReader(self.name, _joined(chunks), part)
        elif chunks and chunks[0].startswith(parquet.SIGNATURE) and b"\0" in chunks[-1]:
            self._pages[""], self.notices = parquet.read_parquet(self.name, _joined(chunks), part)
        else:
            self._parse_text(chunks, progress)

    def _parse_text(self, chunks: list[bytes], progress: Progress) -> None:
        form = decoding.unicode_form(chunks)
        self.is_unicode, encoding = form is not None, form or self._encoding
        if form != "utf-8":
            decoding.recode(self.name, chunks, encoding)
        lines = delimited.text_lines(self.name, chunks, progress.between(0.15, 0.2))
        if not encoding:
            self.notices.append(decoding.assumed_notice(self.name, lines))
        longest = max(lines, key=len)
        marks = (mark for mark in b'\t;,"' if mark in longest)
        check_line(self.name, cells=max(map(longest.count, marks), default=0))
        self._separator = delimited.find_separator(lines)
        self.xml = b"\n".join(lines) if lines[0].startswith(b"<") else b""
        if not self.is_xml:
            progress = progress.between(0.2, 0.3)
            self._pages[""] = Page(delimited.separate(self.name, lines, self._separator, progress))

    @property
    def is_xml(self) -> bool:
        return self.xml.rstrip().endswith(b">")

    def grid(self, sheet: str, choices: Choices, progress: Progress) -> CellGrid:
        if self.is_xml:
            raise MetaboDeskError(
                f"{self.name} is XML or HTML, such as raw data or a worklist, and holds no table. "
                "Open the feature table from the peak picker, with any worklist after it."
            )
        if self.workbook and sheet not in self._pages:
            self._pages[sheet] = self.workbook.page(sheet, progress.between(0.3, 0.8))
        notation = self._notation(sheet, choices)
        if sheet not in self._grids or self._grids[sheet].notation != notation:
            name = f"{self.name}, sheet '{sheet}'" if sheet else self.name
            progress = progress.between(0.8 if self.workbook else 0.3, 0.95)
            page = self._pages[sheet]
            self._grids[sheet] = CellGrid.parse(
                name, list(page.lines), notation, progress, page.stored, page.merged
            )
        return self._grids[sheet]

    def _notation(self, sheet: str, choices: Choices) -> Notation:
        found: Notation | None
        if choices.decimal:
            found = Notation(comma=choices.decimal == "comma")
        elif (found := self._notations.get(sheet)) is None:
            page = self._pages[sheet]
            lines = page.lines if page.typed is None else page.typed
            found = self._notations[sheet] = find_notation(lines, self._separator)
        missing = tuple(word.strip() for word in choices.missing)
        return replace(found, missing=missing)


@dataclass(frozen=True, eq=False)
class Book:
    """A file's contents under one set of choices."""

    contents: Contents
    choices: Choices
    progress: Progress

    @property
    def name(self) -> str:
        return self.contents.name

    @property
    def sheets(self) -> list[str]:
        """A text file has one sheet, without a name."""
        return self.contents.workbook.sheets if self.contents.workbook else [""]

    @property
    def visible_sheets(self) -> list[str]:
        hidden = self.contents.workbook.hidden if self.contents.workbook else ()
        return [sheet for sheet in self.sheets if sheet not in hidden] or self.sheets

    def find_sheet(self, name: str) -> str | None:
        if name in self.sheets:
            return name
        return next((sheet for sheet in self.sheets if sheet and key(sheet) == key(name)), None)

    def grid(self, sheet: str) -> CellGrid:
        if (found := self.find_sheet(sheet)) is None:
            advice = suggestion(sheet, filter(None, self.sheets))
            raise MetaboDeskError(f"{self.name} has no sheet '{sheet}'. {advice}")
        return self.contents.grid(found, self.choices, self.progress)


@contextmanager
def _opened(path: Path) -> Iterator[BinaryIO]:
    if path.name.startswith(("~$", ".~lock.")):
        raise MetaboDeskError(
            f"{path.name} is the lock that a spreadsheet program puts on an open file. "
            "Open the file itself."
        )
    try:
        if path.exists() and not path.is_file():
            raise MetaboDeskError(f"{path} is a folder or a device. Name the table's own file.")
        with path.open("rb") as file:
            yield file
    except FileNotFoundError:
        raise MetaboDeskError(f"{path} does not exist. Check its name and folder.") from None
    except PermissionError:
        raise MetaboDeskError(
            f"{path.name} is locked or may not be read. If it is open in Excel, close it there."
        ) from None
    except (gzip.BadGzipFile, zlib.error, EOFError):
        raise MetaboDeskError(f"{path.name} is damaged or cut short. Copy it again.") from None
    except OSError as error:
        raise MetaboDeskError(f"{path} cannot be read: {error.strerror}.") from None


def _joined(chunks: list[bytes]) -> bytes:
    """Empties `chunks`, so that the file is not held twice."""
    content = b"".join(chunks)
    chunks.clear()
    return content


def _read(
    name: str, file: BinaryIO, check: Callable[[bytes], object], progress: Progress
) -> list[bytes]:
    """The unpacked bytes in chunks. `check` is given those of the file as it is stored."""
    size = file.seek(0, 2)
    check_memory(name, size)
    file.seek(0)
    is_packed = file.read(2) == b"\x1f\x8b"
    file.seek(0)
    while is_packed and (chunk := file.read(_CHUNK)):
        check(chunk)
        progress(0.0)
    file.seek(0)
    stream = gzip.GzipFile(fileobj=file) if is_packed else file
    chunks: list[bytes] = []
    unbroken = 0  # bytes since the last chunk with a line end
    while chunk := stream.read(_CHUNK):
        # Both are refused at once, however large the file is.
        if not (chunks[0] if chunks else chunk).startswith(_CONTAINERS):
            if not chunks and b"\0" * 8 in chunk:
                raise decoding.not_text(name)
            unbroken = 0 if b"\n" in chunk or b"\r" in chunk else unbroken + len(chunk)
            check_line(name, unbroken)
        chunks.append(chunk)
        if is_packed:
            check_unpacking(name, file.tell(), len(chunks) * _CHUNK)
            check_memory(name, len(chunks) * _CHUNK)
        else:
            check(chunk)
        progress(min(file.tell() / max(size, 1), 1.0))
    return chunks
