"""Stand-ins for the methods of an absent plug-in, so that a project opens and saves whole."""

from dataclasses import dataclass
from functools import cache
from typing import Any, NoReturn

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.recipe.method import Method
from metabodesk.core.recipe.step import Phase
from metabodesk.core.study.study import Study


@dataclass(frozen=True, kw_only=True)
class Unavailable(Method):
    """This method belongs to a plug-in that cannot be used here. Its settings are kept."""

    entry: str  # as TOML, without the switches
    reason: str

    def check(self, study: Study) -> NoReturn:
        # Not NotApplicable: results without an optional step would be plausible, and wrong.
        raise MetaboDeskError(f"{self.reason} To go on without it, switch it off.")

    def sentence(self) -> str:
        return self.reason

    def fit(self, study: Study, *_: object) -> NoReturn:
        self.check(study)

    apply = run = fit


@cache
def stand_in(base: type[Method], kind: str) -> Any:
    """A step or an analysis under the kind that the recipe names."""
    declared = {"kind": kind, "title": kind, "phase": Phase.FILTER, "__doc__": Unavailable.__doc__}
    made = type("Unavailable", (Unavailable, base), declared | {"__module__": __name__})
    return dataclass(frozen=True, kw_only=True)(made)
