"""Where to look for a file that a recipe names."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

_recipe = ContextVar[Path | None]("recipe", default=None)


@contextmanager
def files_beside(recipe: Path) -> Iterator[None]:
    token = _recipe.set(recipe)
    try:
        yield
    finally:
        _recipe.reset(token)


def named_file(name: str) -> Path:
    """Beside the recipe file that is being read, if it is there; else in the working folder."""
    recipe = _recipe.get()
    return recipe.parent / name if recipe and (recipe.parent / name).exists() else Path(name)
