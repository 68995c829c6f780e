"""MetaboDesk's Python API. Names load on first use, so that the window can appear at once."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from metabodesk.core.errors import MetaboDeskError as MetaboDeskError
    from metabodesk.core.pipeline import run as run
    from metabodesk.core.recipe import Recipe as Recipe
    from metabodesk.core.result import Result as Result
    from metabodesk.core.study import Study as Study
    from metabodesk.io.reader import read as read

_HOMES = {
    "MetaboDeskError": "core.errors",
    "Recipe": "core.recipe",
    "Result": "core.result",
    "Study": "core.study",
    "read": "io.reader",
    "run": "core.pipeline",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'metabodesk' has no attribute {name!r}")
    return getattr(import_module(f"metabodesk.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
