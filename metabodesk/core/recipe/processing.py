"""The part of a recipe that decides the values."""

from __future__ import annotations

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.recipe.edits import Edit, Exclusion, Keep
from metabodesk.core.recipe.repairs import Repair
from metabodesk.core.recipe.step import Step


@dataclass(frozen=True, kw_only=True)
class Processing:
    seed: int = 0
    edits: tuple[Edit, ...] = ()
    exclusions: tuple[Exclusion, ...] = ()
    keeps: tuple[Keep, ...] = ()
    repairs: tuple[Repair, ...] = ()
    steps: tuple[Step[Any], ...] = ()

    def __post_init__(self) -> None:
        if type(self.seed) is not int or not 0 <= self.seed < 2**32:
            raise MetaboDeskError(f"'seed' must be a whole number from 0 to {2**32 - 1}.")

    @cached_property
    def processing(self) -> Processing:
        """Without the analyses, if this is a whole recipe."""
        return Processing(**{part.name: getattr(self, part.name) for part in fields(Processing)})
