"""Reads one raw file, whatever its format."""

import os
import re
from pathlib import Path
from typing import IO, cast

from isal import igzip, isal_zlib

from metabodesk.core.engine.memory import require_memory
from metabodesk.core.progress import UNWATCHED, Progress
from metabodesk.core.raw.builder import RunBuilder
from metabodesk.core.raw.run import Run
from metabodesk.io.name_matching import without_extension
from metabodesk.io.output import FilePath
from metabodesk.io.raw import mzml, mzxml
from metabodesk.io.raw.andi import read_andi
from metabodesk.io.raw.faults import CONVERT, Fault, RawFileError, growing, incomplete
from metabodesk.io.raw.markup import CHUNK_BYTES, Refused, Unpacker, pieces

READABLE = re.compile(r".+\.(mzml|mzxml|cdf|netcdf|nc)(\.gz)?", re.IGNORECASE)
VENDORS = {
    ".raw": "Thermo or Waters",
    ".d": "Agilent or Bruker",
    ".wiff": "Sciex",
    ".wiff2": "Sciex",
    ".lcd": "Shimadzu",
    ".qgd": "Shimadzu",
    ".peg": "LECO",
}
_DAMAGE = (ValueError, OverflowError, igzip.BadGzipFile, cast(type[Exception], isal_zlib.error))
MEMORY_PER_BYTE = 1.5  # of a raw file, while it is read
_HEAD_BYTES = 1 << 16


def read_raw(path: FilePath, progress: Progress = UNWATCHED) -> Run:
    """Read a raw file, and return a Run. Its chromatograms are Series, indexed by minutes.

    path: An mzML, mzXML or ANDI netCDF file, which may be gzipped.
    progress: A `metabodesk.core.progress.Progress`, to follow or cancel the work.

    >>> run = md.read_raw("raw/QC_01.mzML")
    >>> tic, bpc, eic = run.tic(), run.bpc(), run.eic(205.0972, ppm=10)
    >>> eic.idxmax().round(1).item()
    2.0
    """
    path = Path(path)
    refuse_vendor(path)
    try:
        before = identity(path)
        try:
            run = _read(path, progress)
        finally:
            if identity(path) != before:
                raise growing(path)
    except EOFError:
        raise incomplete(path) from None
    except Refused as reason:
        raise RawFileError(path, Fault.DAMAGED, str(reason)) from None
    except _DAMAGE as error:
        damage = f"is damaged ({error}). Copy or convert it again."
        raise RawFileError(path, Fault.DAMAGED, damage) from error
    except OSError as error:
        raise unreachable(path, error) from error
    return run


def refuse_vendor(path: Path) -> None:
    if maker := VENDORS.get(path.suffix.lower()):
        raise RawFileError(path, Fault.VENDOR, f"is in a vendor's format ({maker}). {CONVERT}")


def unreachable(path: Path, error: OSError) -> RawFileError:
    advice = "Check its name, and that no other program is writing it."
    return RawFileError(path, Fault.UNREACHABLE, f"cannot be opened ({error.strerror}). {advice}")


def identity(path: Path) -> tuple[int, int]:
    """Changes when the file does."""
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _read(path: Path, progress: Progress) -> Run:
    run = RunBuilder(without_extension(path.name))
    with path.open("rb") as stored:
        size = os.fstat(stored.fileno()).st_size
        require_memory(
            MEMORY_PER_BYTE * size, f"Reading {path.name}", "convert it with 'Peak Picking'"
        )
        is_packed = stored.peek(2)[:2] == b"\x1f\x8b"
        file = cast(IO[bytes], igzip.IGzipFile(fileobj=stored)) if is_packed else stored
        head, unpacker = file.read(_HEAD_BYTES), Unpacker(size)
        file.seek(0)

        def tick() -> None:
            progress(min(stored.tell() / size, 1))

        if head.startswith(b"CDF"):
            chunks = []
            while chunk := file.read(CHUNK_BYTES):
                tick()
                unpacker.spend(len(chunk))
                chunks.append(chunk)
            read_andi(b"".join(chunks), run)
        elif re.search(rb"<(indexed)?mzML\b", head):
            mzml.read_mzml(pieces(file, unpacker, mzml.ENDS, mzml.LAST, tick), unpacker, run)
        elif re.search(rb"<(mzXML|msRun)\b", head):
            mzxml.read_mzxml(pieces(file, unpacker, mzxml.ENDS, mzxml.LAST, tick), unpacker, run)
        elif len(head) < 5 or (len(head) < 200 and b"<?xml" in head):
            raise EOFError
        else:
            raise Refused(f"is not mzML, mzXML or ANDI netCDF. {CONVERT}")
    made = run.finish()
    if not len(made.scans) and not made.chromatograms:
        raise Refused("holds no spectra and no chromatograms. Convert it again.")
    return made
