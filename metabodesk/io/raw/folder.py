"""Lists a folder's raw files, and opens many files through the index."""

import os
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event

from metabodesk.core.errors import Cancelled, MetaboDeskError
from metabodesk.core.progress import UNWATCHED, Progress
from metabodesk.core.raw.run import Run
from metabodesk.core.wording import natural_key
from metabodesk.io.name_matching import without_extension
from metabodesk.io.output import FilePath
from metabodesk.io.raw.faults import Fault, RawFileError
from metabodesk.io.raw.index import RawIndex
from metabodesk.io.raw.reader import MEMORY_PER_BYTE, READABLE, VENDORS

_DEEPEST = 3  # levels of subfolders
_MEMORY_FOR_READING = 1_200_000_000
_BEST_FIRST = (".mzml", ".mzml.gz", ".mzxml", ".mzxml.gz", "")


def list_raw_files(folder: FilePath) -> dict[str, Path]:
    """The raw files in a folder and its subfolders, by injection name, in natural order.

    The name is the file's, without its ending; where subfolders repeat it, with the subfolder's.
    Of one injection's several formats the best is taken. So a vendor's file is listed only if it
    has not been converted, and opening it then says how to.
    """
    root = Path(folder)
    if not root.is_dir():
        raise MetaboDeskError(f"{folder} is not a folder. Choose the one that holds the raw files.")
    readable: dict[Path, Path] = {}
    vendors: dict[Path, Path] = {}
    for place, folders, files in os.walk(root):
        here = Path(place)
        folders[:] = [name for name in folders if not name.startswith(".")]
        for name in sorted([*folders, *files], key=_rank):
            if Path(name).suffix.lower() in VENDORS:
                vendors.setdefault(here / without_extension(name), here / name)
            elif READABLE.fullmatch(name) and name in files and not name.startswith("."):
                readable.setdefault(here / without_extension(name), here / name)
        is_deepest = len(here.relative_to(root).parts) == _DEEPEST
        folders[:] = [
            f for f in folders if not is_deepest and Path(f).suffix.lower() not in VENDORS
        ]
    converted = {stem.name for stem in readable}
    found = readable | {stem: path for stem, path in vendors.items() if stem.name not in converted}
    uses = Counter(stem.name for stem in found)
    named = {
        stem.name if uses[stem.name] == 1 else stem.relative_to(root).as_posix(): path
        for stem, path in found.items()
    }
    return {name: named[name] for name in sorted(named, key=natural_key)}


def _rank(name: str) -> tuple[int, str]:
    return next(n for n, ending in enumerate(_BEST_FIRST) if name.lower().endswith(ending)), name


@dataclass(frozen=True)
class Opened:
    """Each path is in one of the two, in the order in which they were given."""

    runs: dict[Path, Run]
    faults: dict[Path, RawFileError]


def open_runs(
    paths: Iterable[Path], progress: Progress = UNWATCHED, index: RawIndex | None = None
) -> Opened:
    """Reads those that are not yet in the index, on all cores. A bad file stops no other.

    `progress` is called on the caller's thread. What was read before a Cancel stays in the index.
    """
    index, paths = index or RawIndex(), list(dict.fromkeys(paths))
    progress = progress.doing("Reading raw files")
    entries, sizes = set(), dict.fromkeys(paths, 1)
    for path in paths:
        with suppress(RawFileError, OSError):
            entries.add(entry := index.entry(path))
            sizes[path] = 1 if entry.exists() else 1 + path.stat().st_size
    done, stop, full = dict.fromkeys(paths, 0.0), Event(), Event()

    def read(path: Path) -> Run | RawFileError:
        def watch(_: str, fraction: float) -> None:
            if stop.is_set():
                raise Cancelled
            done[path] = fraction

        try:
            if full.is_set() and sizes[path] > 1:  # reading it would be in vain
                return index.no_room(path)
            return index.open(path, Progress(watch), entries)
        except RawFileError as fault:
            if fault.fault is Fault.NO_ROOM:
                full.set()
            return fault.with_traceback(None)
        finally:
            done[path] = 1

    progress(0)
    fitting = _MEMORY_FOR_READING / MEMORY_PER_BYTE / max(sizes.values(), default=1)
    with ThreadPoolExecutor(max(min(os.cpu_count() or 1, int(fitting)), 1), "raw") as pool:
        jobs = [pool.submit(read, path) for path in paths]
        try:
            while (state := wait(jobs, 0.05, FIRST_EXCEPTION)).not_done:
                for job in state.done:
                    job.result()
                progress(sum(done[path] * sizes[path] for path in paths) / sum(sizes.values()))
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)
    results = {path: job.result() for path, job in zip(paths, jobs, strict=True)}
    progress(1)
    return Opened(
        {path: run for path, run in results.items() if isinstance(run, Run)},
        {path: fault for path, fault in results.items() if isinstance(fault, RawFileError)},
    )
