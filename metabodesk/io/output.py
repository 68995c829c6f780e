"""How every file gets written: whole or not at all, and never over an input."""

import errno
import os
import shutil
import sys
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar, copy_context
from os import PathLike
from pathlib import Path, PureWindowsPath
from typing import BinaryIO, NamedTuple
from uuid import uuid4

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.numerics.parallel.blocks import map_blocks
from metabodesk.core.progress import UNWATCHED
from metabodesk.core.study.assay import Source
from metabodesk.core.study.study import Study

FilePath = str | PathLike[str]
_ABANDONED_AFTER = 3600  # seconds
_REMEDIES = {
    errno.ENOSPC: "Free some space, or choose another drive.",
    errno.EACCES: "Close it in any other program, or choose a place where you may write.",
}


class _Written(NamedTuple):
    path: FilePath  # as the user named it
    draft: Path
    target: Path

    @property
    def former(self) -> Path:
        return self.draft.with_suffix(".old")


_waiting: ContextVar[list[_Written] | None] = ContextVar("waiting", default=None)


def input_paths(study: Study) -> list[Path]:
    return [Path(source.path) for source in study.sources]


def source_name(source: Source) -> str:
    """The file's name alone, whichever system the path came from: Windows takes both slashes."""
    return PureWindowsPath(source.path).name


def same_file(one: FilePath, other: FilePath) -> bool:
    """Under any spelling or link. Raises OSError if either is missing.

    Some network drives give every file the same inode, so the size and the time must agree too.
    """
    first, second = paths = long_path(one), long_path(other)
    marks = {(s.st_dev, s.st_ino, s.st_size, s.st_mtime_ns) for s in map(Path.stat, paths)}
    return first == second or len(marks) == 1  # a file may grow between the two looks


def refuse_inputs(outputs: Iterable[FilePath], inputs: Iterable[FilePath]) -> None:
    """Raise if an output is one of the inputs, under any spelling or link."""
    existing = [Path(path) for path in outputs]
    for source in inputs:
        for output in existing:
            with suppress(OSError):
                if same_file(output, source):
                    raise MetaboDeskError(
                        f"{output}: is one of the input files, and would be overwritten. "
                        "Choose another name or folder."
                    )


def long_path(path: FilePath) -> Path:
    """Absolute, with links followed, and on Windows in the form that may pass 260 characters."""
    try:
        real = os.path.realpath(path)
    except OSError:  # not every drive can tell a file's final name
        real = os.path.abspath(path)  # noqa: PTH100
    if sys.platform == "win32" and not real.startswith("\\\\?\\"):
        real = "\\\\?\\UNC" + real[1:] if real.startswith("\\\\") else "\\\\?\\" + real
    return Path(real)


@contextmanager
def replacing(
    path: FilePath, inputs: Iterable[FilePath] = (), last_check: Callable[[], None] | None = None
) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is complete and on the disk.

    Until then, and after any failure, what was at `path` is untouched. `last_check` runs once the
    file is written, and may raise to prevent that.
    """
    refuse_inputs([path], inputs)
    target = long_path(path)
    prefix = f".{zlib.crc32(os.fsencode(target.name)):08x}-"
    draft = target.with_name(f"{prefix}{uuid4().hex[:8]}.part")
    with _explaining(path), ExitStack() as undo:
        undo.callback(_remove, draft)
        if target.exists() and not os.access(target, os.W_OK):
            raise PermissionError(errno.EACCES, "it is read-only")
        if target.is_dir():
            raise IsADirectoryError(errno.EISDIR, "it is a folder")
        target.parent.mkdir(parents=True, exist_ok=True)
        _remove_abandoned(target.parent, prefix)
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        with suppress(OSError):  # there is no old file, or the drive has no permissions
            shutil.copymode(target, draft)
        if last_check:
            last_check()
        undo.pop_all()
    with together() as waiting:
        waiting.append(_Written(path, draft, target))


@contextmanager
def together() -> Iterator[list[_Written]]:
    """The files written inside replace the old ones at the end: all of them, or none."""
    if (waiting := _waiting.get()) is not None:
        yield waiting
        return
    token = _waiting.set(waiting := [])
    try:
        yield waiting
        _put_in_place(waiting)
    finally:
        _waiting.reset(token)
        for file in waiting:
            _remove(file.draft)


def side_by_side(writers: Sequence[Callable[[], object]]) -> None:
    """Writes `together` on all cores, so that one file is made while another waits for the disk."""
    with together():
        joined = [copy_context() for _ in writers]  # another thread would not know of `together`
        map_blocks(lambda at: joined[at.start].run(writers[at.start]), len(writers), 1, UNWATCHED)


def _put_in_place(files: list[_Written]) -> None:
    """Old files are set aside, to come back if a later one is locked. The last needs no such step,
    so that a single file is replaced at one stroke."""
    with ExitStack() as undo:
        for file in files:
            with _explaining(file.path):
                if is_set_aside := file is not files[-1] and file.target.exists():
                    _rename_over(file.target, file.former)
                    undo.callback(_rename_over, file.former, file.target)
                _rename_over(file.draft, file.target)
                if not is_set_aside:
                    undo.callback(_remove, file.target)
        undo.pop_all()
    for file in files:
        _remove(file.former)


@contextmanager
def _explaining(path: FilePath) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        remedy = _REMEDIES.get(error.errno or 0, "Check the drive, or choose another place.")
        cause = error.strerror or error
        raise MetaboDeskError(f"{path}: cannot be written ({cause}). {remedy}") from error


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()


def write_text(text: str, path: FilePath, inputs: Iterable[FilePath] = ()) -> None:
    with replacing(path, inputs) as file:
        file.write(text.encode(errors="replace"))


def _rename_over(draft: Path, target: Path) -> None:
    # On Windows, virus scanners and sync clients hold a new file open for a moment.
    for pause in (0.05, 0.2, 0.5):
        with suppress(PermissionError):
            draft.replace(target)
            return
        time.sleep(pause)
    draft.replace(target)


def _remove_abandoned(folder: Path, prefix: str) -> None:
    """A killed process leaves its temporary file behind."""
    for draft in folder.glob(".????????-????????.part"):  # one pattern, which is compiled once
        with suppress(OSError):
            if (
                draft.name.startswith(prefix)
                and time.time() - draft.stat().st_mtime > _ABANDONED_AFTER
            ):
                draft.unlink()
