"""The corrections to try, and how one takes its place in a recipe."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from metabodesk.core.recipe.advice import insertion_index
from metabodesk.core.recipe.catalogue import step_kinds
from metabodesk.core.recipe.parameters import parameters
from metabodesk.core.recipe.processing import Processing
from metabodesk.core.recipe.recipe import Recipe
from metabodesk.core.recipe.step import Phase, Step
from metabodesk.core.steps.correct.auto.auto_correct import AutoCorrect
from metabodesk.core.steps.correct.qc_choice import UsesQcs

NONE, SEVERAL = "none", "recipe"
Steps = tuple[Step[Any], ...]


@dataclass(frozen=True)
class Candidate:
    name: str  # a step's kind, NONE or SEVERAL
    title: str
    steps: Steps

    @property
    def reads_groups(self) -> bool:
        return any(step.outcome_columns for step in self.steps)

    def put_in(self, recipe: Recipe) -> Recipe:
        """The recipe with this in the place of its corrections."""
        place = correction_place(recipe)
        later = (step for step in recipe.steps[place:] if not _is_replaced(step))
        steps = (replace(step, optional=True) for step in self.steps)
        return replace(recipe, steps=(*recipe.steps[:place], *steps, *later))


def correction_place(recipe: Processing) -> int:
    """The index of the recipe's first correction, or of where one belongs."""
    places = (index for index, step in enumerate(recipe.steps) if _is_replaced(step))
    return next(places, insertion_index(recipe.steps, AutoCorrect()))


def current_steps(recipe: Processing) -> Steps:
    return tuple(replace(step, optional=False) for step in recipe.steps if _is_replaced(step))


def qc_choice(recipe: Processing) -> UsesQcs[Any]:
    """The step that says which injections serve as QCs."""
    return next((s for s in current_steps(recipe) if isinstance(s, UsesQcs)), AutoCorrect())


def correction_kinds() -> dict[str, type[Step[Any]]]:
    return {kind: step for kind, step in step_kinds().items() if step.phase is Phase.CORRECT}


def candidates(recipe: Processing, kinds: tuple[str, ...]) -> list[Candidate]:
    """No correction, the recipe's own as it is set, and the others with its choice of QCs."""
    own, chosen = current_steps(recipe), qc_choice(recipe)
    qcs = {name: getattr(chosen, name) for name in parameters(UsesQcs)}
    found = {NONE: Candidate(NONE, "No correction", ())}
    for kind, owner in correction_kinds().items():
        if kind in kinds or not kinds:
            step = owner(**qcs) if issubclass(owner, UsesQcs) else owner()
            found[kind] = Candidate(kind, owner.title, (step,))
    if len(own) == 1:
        found[own[0].kind] = Candidate(own[0].kind, own[0].title, own)
    elif own:
        found[SEVERAL] = Candidate(SEVERAL, "The recipe's corrections", own)
    return list(found.values())


def _is_replaced(step: Step[Any]) -> bool:
    """Methods that always read the groups, such as SVA, come on top of a correction, and stay."""
    return step.enabled and step.phase is Phase.CORRECT and not type(step)().outcome_columns
