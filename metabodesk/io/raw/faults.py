"""Why a raw file cannot be read."""

import time
from enum import Enum, auto
from pathlib import Path

from metabodesk.core.errors import MetaboDeskError

_STILL_WRITTEN_SECONDS = 120
CONVERT = "Convert it to mzML with ProteoWizard's MSConvert, with the filter 'Peak Picking'."


class Fault(Enum):
    VENDOR = auto()  # has to be converted
    GROWING = auto()  # may be readable later
    TRUNCATED = auto()
    DAMAGED = auto()  # or of another kind, or past a limit
    UNREACHABLE = auto()  # absent or locked; may be readable later
    NO_ROOM = auto()  # in the index


class RawFileError(MetaboDeskError):
    """One file cannot be read. The message names it."""

    def __init__(self, path: Path, fault: Fault, reason: str) -> None:
        super().__init__(f"{path.name} {reason}")
        self.path, self.fault = path, fault


def growing(path: Path) -> RawFileError:
    return RawFileError(
        path, Fault.GROWING, "is still being written. Try again when it is complete."
    )


def incomplete(path: Path) -> RawFileError:
    if abs(time.time() - path.stat().st_mtime) < _STILL_WRITTEN_SECONDS:
        reason = (
            "is incomplete: it is still being written, or was cut short. Wait, or convert it again."
        )
        return RawFileError(path, Fault.GROWING, reason)
    return RawFileError(
        path, Fault.TRUNCATED, "is incomplete: it was cut short. Copy or convert it again."
    )
