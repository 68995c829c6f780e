"""Polars, loaded on a thread that never ends. Import it from here, and only when it is needed.

Its allocator on Windows, mimalloc, keeps its main heap with the thread that loaded it.
Once that thread has ended, the next new thread to use Polars crashes the program.
"""

from importlib import import_module
from threading import Event, Thread

_loaded = Event()


def _load_and_stay() -> None:
    try:
        import_module("polars")
    finally:
        _loaded.set()
    Event().wait()


Thread(target=_load_and_stay, name="polars", daemon=True).start()
_loaded.wait()

import polars as pl  # noqa: E402

__all__ = ["pl"]
