"""Keeps large studies within the computer's memory."""

from contextlib import suppress
from tempfile import TemporaryFile

import numpy as np
import psutil

from metabodesk.core.errors import NotEnoughMemory
from metabodesk.core.study.study import Study

PARKED_FROM_BYTES = 250_000_000
_MATRICES_FOR_TWO_JOBS = 30
_ALWAYS_FITS_BYTES = 32 << 20

# Freeing one large block tells glibc to keep smaller ones for reuse. Otherwise it returns each
# temporary array to the system, and faulting the pages in again takes a fifth of a small job.
np.empty(31 << 20, np.uint8)


def require_memory(needed: float, what: str, remedy: str = "filter the study first") -> None:
    """Refuse a job before it starts, rather than let the system swap or end the program."""
    if needed > _ALWAYS_FITS_BYTES and needed > (free := psutil.virtual_memory().available):
        raise NotEnoughMemory(
            f"{what} needs about {needed / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is "
            f"free. Close other programs, or {remedy}."
        )


def is_tight(study: Study) -> bool:
    """Whether two jobs at once, each of which found room for itself, might not fit."""
    return bool(_MATRICES_FOR_TWO_JOBS * study.values.nbytes > psutil.virtual_memory().available)


def park(study: Study) -> None:
    """Move a large matrix into a temporary file, from which it is paged in when it is read.

    The values are the same, so the study stays what it was. The file has no name to be left behind.
    """
    values = study.values
    if values.nbytes < PARKED_FROM_BYTES or isinstance(values.base, np.memmap):
        return
    with suppress(OSError), TemporaryFile() as file:  # on a full disk it just stays in memory
        file.write(np.ascontiguousarray(values).data)
        file.flush()
        mapped = np.asarray(np.memmap(file, values.dtype, "r", shape=values.shape))
        object.__setattr__(study, "values", mapped)
