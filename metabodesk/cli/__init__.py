"""The command line. Each command is a module here with `main(arguments)`."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from types import ModuleType
from typing import NoReturn

from metabodesk.core.errors import OUT_OF_MEMORY, MetaboDeskError

COMMANDS = {
    "run": "take a study through a recipe and write the results",
    "figures": "write a project's figures, or any view, as PDF, SVG, PNG or TIFF",
    "predict": "apply a project's recipe and models to a table measured later",
    "extract": "integrate a list of compounds in raw files",
    "watch": "judge each injection of a run as it arrives",
    "history": "keep an instrument's QCs and standards over many studies",
    "simulate": "write a simulated study and its truth",
    "plan": "lay out a run from a sample sheet",
    "power": "find how many samples a group needs",
    "trial": "try a recipe on simulations whose truth is known",
}
LIMIT_FAILED = 3  # an exit status; 1 is a crash, and 2 is wrong input
_IMPORTED_OBJECTS = 200_000  # more than Polars, SciPy and a recipe's methods make as they load


def program() -> NoReturn:
    """The whole process. That of `run` is brief, so it spends no time on tidying its memory."""
    status: list[int] = []
    if sys.argv[1:2] == ["run"]:
        gc.set_threshold(_IMPORTED_OBJECTS)
        atexit.register(_leave, status)  # the first to be registered is the last to run
    status.append(main())
    sys.exit(status[0])


def _leave(status: list[int]) -> None:
    """Without taking a thousand modules apart. After a crash, there is no status."""
    with suppress(OSError):  # a closed pipe, which Python's own exit reports
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()
        if status:
            os._exit(status[0])


def main(arguments: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):  # redirected on Windows, they cannot print an arrow
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    words = list(sys.argv[1:] if arguments is None else arguments)
    command = words.pop(0) if words and words[0] in COMMANDS else "window"
    try:
        load = _start_process if arguments is None else import_module
        return int(load(f"metabodesk.cli.{command}").main(words))
    except MetaboDeskError as error:
        print(f"metabodesk: {error}", file=sys.stderr)
        return 2
    except MemoryError:
        print(f"metabodesk: {OUT_OF_MEMORY}", file=sys.stderr)
        return 2
    except OSError as error:
        if not error.filename:
            raise
        print(f"metabodesk: {error.filename}: {error.strerror}. Check the name.", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


def _start_process(command: str) -> ModuleType:
    """Imports a command, in a process that is ours alone."""
    # Methods hold BLAS to one thread anyway, and its others would spin while the libraries load.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Modules never become garbage, and searching them for it slows the start and the exit.
    atexit.register(gc.freeze)
    gc.disable()
    module = import_module(command)
    gc.freeze()
    gc.enable()
    return module
