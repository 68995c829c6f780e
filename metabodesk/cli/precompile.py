"""Runs every compiled loop once, so that Numba's cache holds it before a user asks for it.

A frozen build carries that cache. After `pip install`, the first window has it filled.
"""

import hashlib
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from platformdirs import user_cache_path

from metabodesk import __version__


def run_compiled_methods() -> list[str]:
    """Returns their names. Other methods share their loops."""
    from metabodesk.core.engine.pipeline import Pipeline
    from metabodesk.core.planning.example import example_study
    from metabodesk.core.recipe.catalogue import step_kinds
    from metabodesk.core.recipe.processed import Status
    from metabodesk.core.recipe.recipe import Recipe
    from metabodesk.io.raw import numpress

    study, kinds = example_study(72, 20, 1), ["serrf", "qc_rfsc", "qc_svr"]
    for kind in kinds:
        processed = Pipeline().process(study, Recipe(steps=(step_kinds()[kind](),)))
        if processed.stages[-1].status is not Status.DONE:
            raise RuntimeError(f"{kind} did not run")
    if numpress.positive_integers(b"\x87\x10").tolist() != [0, 1]:
        raise RuntimeError("Numpress is misread")
    return [*kinds, "Numpress"]


def _receipt() -> Path:
    """Exists once this version, in this place and for this Python, has been compiled."""
    installation = hashlib.sha256(repr((__version__, __file__, sys.version)).encode()).hexdigest()
    return user_cache_path("MetaboDesk", appauthor=False) / "compiled" / installation[:16]


@contextmanager
def precompiling() -> Iterator[None]:
    """In another process, since the compiler would hold this one's interpreter for seconds."""
    with ExitStack() as cleanup:
        with suppress(OSError):  # then each loop is compiled at its first use
            if not (getattr(sys, "frozen", False) or _receipt().exists()):
                command, quiet = [sys.executable, "-P", "-m", __name__], subprocess.DEVNULL
                child = subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet)
                cleanup.enter_context(child)
                cleanup.callback(child.kill)
        yield


if __name__ == "__main__":
    import psutil

    psutil.Process().nice(getattr(psutil, "IDLE_PRIORITY_CLASS", 19))
    run_compiled_methods()
    _receipt().parent.mkdir(parents=True, exist_ok=True)
    _receipt().touch()
