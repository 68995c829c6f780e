"""The index on disk: each raw file that was read, in the form in which ions are extracted.

An entry is named after the raw file's path, size and time, so a changed file is read again. It
holds a line of JSON, the small arrays, and then the points, which are read only as needed.
"""

import hashlib
import json
import os
import threading
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.progress import UNWATCHED, Progress
from metabodesk.core.raw.alignment import LANDMARK, landmarks_of
from metabodesk.core.raw.points import Points
from metabodesk.core.raw.run import SCAN, Run
from metabodesk.core.raw.traces import Chromatogram, Trace
from metabodesk.io.output import replacing, write_text
from metabodesk.io.raw.faults import Fault, RawFileError
from metabodesk.io.raw.reader import identity, read_raw, refuse_vendor, unreachable

DEFAULT_BUDGET = 40_000_000_000
_VERSION = 3  # raise it when an entry's contents change, or more files are refused
_ARRAYS: dict[str, np.dtype[Any]] = {
    "scans": SCAN,
    "landmarks": LANDMARK,
    "starts": np.dtype(np.int64),
    "times": np.dtype(np.float64),
    "intensities": np.dtype(np.float64),
    "records": np.dtype(np.uint64),
    "fragments": np.dtype(np.complex64),
}
_LEFT_ON_DISK = ("records", "fragments")
_MAKING_ROOM = threading.Lock()
_promised: dict[Path, int] = {}  # bytes of the entries that are being written


class RawIndex:
    """By default in the user's cache folder, or where METABODESK_RAW_INDEX points."""

    def __init__(self, folder: Path | None = None) -> None:
        cache = user_cache_path("MetaboDesk", appauthor=False) / "raw index"
        self.folder = folder or Path(os.environ.get("METABODESK_RAW_INDEX") or cache)

    @property
    def budget(self) -> int:
        """In bytes. Past it, the entries that were opened longest ago are dropped."""
        try:
            return int((self.folder / "budget.txt").read_text("utf-8"))
        except (OSError, ValueError):
            return DEFAULT_BUDGET

    def set_budget(self, size: float) -> None:
        if not 0 < size < 1e18:
            raise MetaboDeskError("The size of the raw index must be above 0 GB.")
        write_text(str(int(size)), self.folder / "budget.txt")
        self._make_room(0, ())

    def size(self) -> int:
        """The bytes in use."""
        return sum(status.st_size for _, status in self._entries())

    def clear(self) -> None:
        """Runs that are open stay usable: they read their raw file again when they need to."""
        for entry in [*self.folder.glob("*.run"), *self.folder.glob(".*.part")]:
            with suppress(OSError):
                entry.unlink()

    def entry(self, path: Path) -> Path:
        """Where the raw file's entry is, or would be."""
        refuse_vendor(path)
        try:
            key = repr((_VERSION, os.path.normcase(path.resolve()), identity(path)))
        except OSError as error:
            raise unreachable(path, error) from error
        return self.folder / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.run"

    def open(self, path: Path, progress: Progress = UNWATCHED, keep: Collection[Path] = ()) -> Run:
        """The file's Run, from the index if it is there. Raises RawFileError.

        keep: Entries that must not be dropped to make room.
        """
        entry = self.entry(path)
        with suppress(OSError, ValueError, KeyError):  # absent or spoilt, so it is made anew
            return self._load(entry, path)
        run = read_raw(path, progress.between(0, 0.9))
        self._store(replace(run, landmarks=landmarks_of(run)), entry, path, keep)
        return self._load(entry, path)

    def no_room(self, path: Path) -> RawFileError:
        reason = (
            f"does not fit in the raw index, which may take {self.budget / 1e9:g} GB. "
            "Give the index more room, in the window or with --index-size."
        )
        return RawFileError(path, Fault.NO_ROOM, reason)

    def _store(self, run: Run, entry: Path, path: Path, keep: Collection[Path]) -> None:
        traces = [stored.trace for stored in run.chromatograms]
        arrays = [
            run.scans,
            landmarks_of(run),
            run.points.starts.astype(np.int64),
            np.concatenate([np.empty(0), *(trace.times for trace in traces)]),
            np.concatenate([np.empty(0), *(trace.intensity for trace in traces)]),
            run.points.records[:],
            run.fragments[:],
        ]
        header = {
            "name": run.name,
            "acquired": run.acquired and run.acquired.isoformat(),
            "lengths": list(map(len, arrays)),
            "chromatograms": [
                (each.name, len(each.trace.times), each.precursor, each.product, each.polarity)
                for each in run.chromatograms
            ],
        }
        line = json.dumps(header).encode() + b"\n"
        size = len(line) + sum(array.nbytes for array in arrays)
        try:
            if not self._make_room(size, keep, entry):
                raise self.no_room(path)
            with replacing(entry) as file:
                file.writelines([line, *(array.view(np.uint8).data for array in arrays)])
        finally:
            with _MAKING_ROOM:
                _promised.pop(entry, None)

    def _load(self, entry: Path, path: Path) -> Run:
        arrays: dict[str, Any] = {}
        with entry.open("rb") as file:
            header = json.loads(file.readline())
            place = file.tell()
            for (name, dtype), length in zip(_ARRAYS.items(), header["lengths"], strict=True):
                if name in _LEFT_ON_DISK:
                    arrays[name] = _OnDisk(self, path, entry, place, length, dtype)
                else:
                    arrays[name] = np.frombuffer(file.read(length * dtype.itemsize), dtype)
                place += length * dtype.itemsize
            if place != os.fstat(file.fileno()).st_size:
                raise ValueError("the entry is incomplete")
        with suppress(OSError):
            entry.touch()
        chromatograms, start = [], 0
        for name, length, *facts in header["chromatograms"]:
            span, start = slice(start, start + length), start + length
            trace = Trace(arrays["times"][span], arrays["intensities"][span])
            chromatograms.append(Chromatogram(name, trace, *facts))
        return Run(
            header["name"],
            arrays["scans"],
            Points(arrays["records"], arrays["starts"]),
            arrays["fragments"],
            tuple(chromatograms),
            header["acquired"] and datetime.fromisoformat(header["acquired"]),
            arrays["landmarks"],
        )

    def _entries(self) -> list[tuple[Path, os.stat_result]]:
        found = []
        for entry in self.folder.glob("*.run"):
            with suppress(OSError):  # another program has just dropped it
                found.append((entry, entry.stat()))
        return found

    def _make_room(self, size: int, keep: Collection[Path], new: Path | None = None) -> bool:
        with _MAKING_ROOM:
            entries = [pair for pair in self._entries() if pair[0] not in (new, *_promised)]
            excess = size + sum(_promised.values()) - self.budget
            excess += sum(status.st_size for _, status in entries)
            for entry, status in sorted(entries, key=lambda pair: pair[1].st_mtime_ns):
                if excess > 0 and entry not in keep:
                    with suppress(OSError):
                        entry.unlink()
                        excess -= status.st_size
            if new and excess <= 0:
                _promised[new] = size
            return excess <= 0


@dataclass(frozen=True)
class _OnDisk:
    """An array in an entry. No file is held open, so that the index can be cleared at any time."""

    index: RawIndex
    path: Path
    entry: Path
    offset: int
    length: int
    dtype: np.dtype[Any]

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, span: slice, /) -> NDArray[Any]:
        start, end, _ = span.indices(self.length)
        if end <= start:
            return np.empty(0, self.dtype)
        try:
            return self._read(start, end)
        except FileNotFoundError:
            if self.index.entry(self.path) != self.entry:
                raise MetaboDeskError(f"{self.path.name} has changed. Open it again.") from None
            self.index.open(self.path)
            return self._read(start, end)

    def _read(self, start: int, end: int) -> NDArray[Any]:
        with self.entry.open("rb", buffering=0) as file:
            file.seek(self.offset + start * self.dtype.itemsize)
            return np.frombuffer(file.read((end - start) * self.dtype.itemsize), self.dtype)
