"""How every file gets written: whole or not at all, and never over an input."""

import errno
import os
import shutil
import sys
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path, PureWindowsPath
from typing import BinaryIO
from uuid import uuid4

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.study.study import Source, Study

FilePath = str | PathLike[str]
_ABANDONED_AFTER = 3600  # seconds
_REMEDIES = {
    errno.ENOSPC: "Free some space, or choose another drive.",
    errno.EACCES: "Close it in any other program, or choose a place where you may write.",
}


def input_paths(study: Study) -> list[Path]:
    return [Path(source.path) for source in study.sources]


def source_name(source: Source) -> str:
    """The file's name alone, whichever system the path came from: Windows takes both slashes."""
    return PureWindowsPath(source.path).name


def refuse_inputs(outputs: Iterable[FilePath], inputs: Iterable[FilePath]) -> None:
    """Raise if an output is one of the inputs, under any spelling or link."""
    existing = [Path(path) for path in outputs]
    for source in inputs:
        for output in existing:
            with suppress(OSError):
                if output.samefile(source):
                    raise MetaboDeskError(
                        f"{output}: is one of the input files, and would be overwritten. "
                        "Choose another name or folder."
                    )


def long_path(path: FilePath) -> Path:
    """Absolute, with links followed, and on Windows in the form that may pass 260 characters."""
    real = os.path.realpath(path)
    if sys.platform == "win32" and not real.startswith("\\\\?\\"):
        real = "\\\\?\\UNC" + real[1:] if real.startswith("\\\\") else "\\\\?\\" + real
    return Path(real)


@contextmanager
def replacing(
    path: FilePath, inputs: Iterable[FilePath] = (), last_check: Callable[[], None] | None = None
) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is complete and on the disk.

    Until then, and after any failure, what was at `path` is untouched. `last_check` runs just
    before the rename, and may raise to prevent it.
    """
    refuse_inputs([path], inputs)
    target = long_path(path)
    prefix = f".{zlib.crc32(os.fsencode(target.name)):08x}-"
    draft = target.with_name(f"{prefix}{uuid4().hex[:8]}.part")
    try:
        if target.exists() and not os.access(target, os.W_OK):
            raise PermissionError(errno.EACCES, "it is read-only")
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
        _rename_over(draft, target)
    except OSError as error:
        remedy = _REMEDIES.get(error.errno or 0, "Check the drive, or choose another place.")
        cause = error.strerror or error
        raise MetaboDeskError(f"{path}: cannot be written ({cause}). {remedy}") from error
    finally:
        with suppress(OSError):
            draft.unlink()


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
    for draft in folder.glob(f"{prefix}????????.part"):
        with suppress(OSError):
            if time.time() - draft.stat().st_mtime > _ABANDONED_AFTER:
                draft.unlink()
