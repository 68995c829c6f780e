"""Tells when files have stopped changing. It asks, since network drives send no change events."""

import math
import time
from collections.abc import Sequence
from pathlib import Path

QUIET_SECONDS = 1.0
_LONGEST_RETRY = 30.0


class Settling:
    """Only this computer's clock is used: the instrument's may be wrong."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths = paths
        self._stamp: object = None
        self._since = self._due = 0.0

    @property
    def quiet_seconds(self) -> float:
        return time.monotonic() - self._since

    @property
    def is_done(self) -> bool:
        return self._due == math.inf

    def is_due(self) -> bool:
        """Whether the files should be read now."""
        return self.is_unchanged() and self.quiet_seconds >= self._due

    def is_unchanged(self) -> bool:
        """Since the last look."""
        if (stamp := [_stamp(path) for path in self._paths]) == self._stamp:
            return True
        self._stamp, self._since, self._due = stamp, time.monotonic(), QUIET_SECONDS
        return False

    def done(self) -> None:
        """Until they change again."""
        self._due = math.inf

    def retry(self) -> None:
        """A lock may be lifted without any change. Ever more rarely, if it stays broken."""
        self._due = self.quiet_seconds + min(self.quiet_seconds, _LONGEST_RETRY)


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns
