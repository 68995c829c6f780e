"""What a watched table and a watched folder have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.progress import Progress
from metabodesk.core.raw.run_set import RunSet
from metabodesk.core.recipe.recipe import Recipe
from metabodesk.core.study.study import Study
from metabodesk.io.output import input_paths

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Delivery:
    """The whole run, as far as it has come."""

    study: Study
    repeats: Mapping[str, str]  # ids that were numbered, with the first injection of their name
    again: Sequence[str]  # injected again, and written over the first values
    runs: RunSet | None = None  # those whose raw files are at hand


class Feed(ABC):
    name: str
    sheets: Sequence[Path]
    problem = ""  # why something that is there has not been delivered
    holds_verdicts = False  # until it knows which of the study's injections have been run

    @abstractmethod
    def check(self) -> None:
        """Raises for a mistyped name, which would be waited for in vain."""

    @abstractmethod
    def deliver(self, known: Study | None, recipe: Recipe, progress: Progress) -> Delivery | None:
        """None unless there is something new and complete. It has all that `known` has."""

    def default_recipe(self, study: Study) -> Recipe:
        return recipe_for_run(study)

    def _with_sheets(self, read: Callable[[Sequence[Path]], T]) -> tuple[T, str]:
        """Or without them, and why: a sheet that is being edited must not hold up the verdicts."""
        try:
            return read(self.sheets), ""
        except MetaboDeskError as error:
            if not self.sheets:
                raise
            return read(()), f"{error} Until then, the sheets are not read."


def recipe_for_run(study: Study) -> Recipe:
    """The first injections may not show yet that it is a targeted panel."""
    if study.awaited is not None and (study.awaited["type"] == "calibrant").any():
        return Recipe.preset("targeted")
    return Recipe.default_for(study)


def refuse_assays(study: Study) -> None:
    if study.assays:
        raise MetaboDeskError(
            "A study with several assays cannot be watched. Open the table of the assay that is "
            "being measured by itself."
        )


def require(*paths: Path) -> None:
    for path in paths:
        if not path.exists():
            raise MetaboDeskError(f"{path} does not exist. Check its name.")


def sheets_at_hand(study: Study) -> list[Path]:
    """All or none. Without them, the study itself knows what they said of awaited injections."""
    sheets = input_paths(study)[1:]
    return sheets if all(path.exists() for path in sheets) else []
