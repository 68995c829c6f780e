"""Turns an exception into a message, and logs the unexpected ones."""

import traceback
from datetime import datetime

from platformdirs import user_log_path

from metabodesk import __version__
from metabodesk.core.errors import OUT_OF_MEMORY, MetaboDeskError


def explain(error: BaseException) -> str:
    if isinstance(error, MetaboDeskError):
        return str(error)
    if isinstance(error, MemoryError):
        return OUT_OF_MEMORY
    message = f"Something went wrong ({type(error).__name__}: {error}). Your work is unchanged."
    try:
        path = user_log_path("MetaboDesk", appauthor=False, ensure_exists=True) / "errors.log"
        with path.open("a", encoding="utf-8") as log:
            log.write(f"\n{datetime.now():%Y-%m-%d %H:%M:%S} MetaboDesk {__version__}\n")
            traceback.print_exception(error, file=log)
    except OSError:
        return message
    return f"{message} The details are in {path}"
