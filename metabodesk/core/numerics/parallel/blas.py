"""Holds BLAS to one thread while a method runs.

Methods spread their work over the cores in blocks. BLAS's own threads would fight with those and
with the window, spin when the computer is busy, and make the last digits depend on the cores.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock
from typing import Any

from threadpoolctl import ThreadpoolController


@cache
def _controller() -> Any:
    """It finds only what is loaded, and SciPy brings a BLAS of its own beside NumPy's."""
    import scipy.special  # noqa: F401  (it loads that BLAS, and nearly every recipe needs it)

    return ThreadpoolController()


class _SharedLimit:
    """The setting belongs to the process, so only the last user to leave gives it back."""

    def __init__(self) -> None:
        self._lock, self._undo, self._users = Lock(), ExitStack(), 0

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._users:
                self._undo.enter_context(_controller().limit(limits=1, user_api="blas"))
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._undo.close()


one_blas_thread = _SharedLimit()
