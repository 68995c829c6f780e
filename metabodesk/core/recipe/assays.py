"""A recipe in a study of several assays: what of it concerns each one."""

from collections.abc import Callable, Iterable
from dataclasses import fields, replace
from difflib import SequenceMatcher
from typing import Any, TypeVar

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.edits import Edit, Target, check_ids
from metabodesk.core.recipe.processing import Processing
from metabodesk.core.recipe.recipe import Recipe
from metabodesk.core.recipe.step import Step
from metabodesk.core.study.assay import INJECTION
from metabodesk.core.study.joining import is_own_column, join_assays, split_assays
from metabodesk.core.study.study import Study
from metabodesk.core.wording import listing

P = TypeVar("P", bound=Processing)
T = TypeVar("T", bound=Target)


def by_hand(recipe: Processing) -> dict[str, tuple[Any, ...]]:
    """The recipe's sections that name samples or features."""
    sections = {part.name: getattr(recipe, part.name) for part in fields(Processing)}
    return {
        name: entries
        for name, entries in sections.items()
        if isinstance(entries, tuple) and name != "steps"
    }


def for_assay(recipe: P, study: Study, name: str) -> P:
    """The recipe that would do the same to this assay by itself. Other assays' steps are off."""
    part = split_assays(study)[name]

    def own(targets: Iterable[T]) -> tuple[T, ...]:
        return tuple(
            replace(target, assay="") if target.assay else target
            for target in targets
            if target.assay in ("", name)
            and (not target.sample or target.sample in part.samples.index)
            and (not target.feature or target.feature in part.features.index)
        )

    changes: dict[str, Any] = {section: own(each) for section, each in by_hand(recipe).items()}
    steps = (replace(s, assays=(), enabled=s.enabled and s.is_for(name)) for s in recipe.steps)
    return replace(recipe, steps=tuple(steps), **changes)


def check_assays(recipe: Processing, study: Study) -> None:
    """A step for an assay that is not there would be left out without anyone noticing."""
    for step in recipe.steps:
        if step.enabled and (unknown := [name for name in step.assays if name not in study.assays]):
            has = f"the assays {listing(study.assays)}" if study.assays else "only one"
            raise MetaboDeskError(
                f"{step.title} is for the assay '{unknown[0]}', but this study has {has}. "
                "Change what the step is for, or remove it."
            )
    if study.assays:
        check_ids(study, [*recipe.edits, *recipe.exclusions])


def with_shared_ids(recipe: Recipe, study: Study) -> Recipe:
    """A recipe may name an injection as its own table does, and a feature as `pos_1`."""
    if not study.assays:
        return recipe
    injections = {
        own: (str(sample), name)
        for name, assay in study.assays.items()
        if INJECTION in assay.injections
        for sample, own in assay.injections[INJECTION].items()
        if own not in study.samples.index
    }
    features = {name.replace(":", "_", 1): name for name in study.features.index.tolist()}

    def renamed(target: T) -> T:
        sample, assay = injections.get(target.sample, (target.sample, target.assay))
        if isinstance(target, Edit) and not is_own_column(study, target.column):
            assay = target.assay
        feature = features.get(target.feature, target.feature)
        return replace(target, sample=sample, feature=feature, assay=assay)

    changes: dict[str, Any] = {n: tuple(map(renamed, each)) for n, each in by_hand(recipe).items()}
    return replace(recipe, **changes)


def only_in(target: T, study: Study, name: str) -> T:
    """Narrowed to one assay, if it is about an injection rather than the sample."""
    is_shared = isinstance(target, Edit) and not is_own_column(study, target.column)
    if target.assay or target.feature or is_shared:
        return target
    return replace(target, assay=name)


def changed_in(
    recipe: Recipe, study: Study, name: str, change: Callable[[Recipe], Recipe]
) -> Recipe:
    """Makes a change that was worked out on one assay, and leaves the others as they are."""
    places = [place for place, step in enumerate(recipe.steps) if step.is_for(name)]
    old = [replace(recipe.steps[place], assays=()) for place in places]
    hidden = {
        s: tuple(t for t in each if t.assay not in ("", name))
        for s, each in by_hand(recipe).items()
    }
    shown: dict[str, Any] = {
        section: tuple(replace(t, assay="") for t in targets if t.assay in ("", name))
        for section, targets in by_hand(recipe).items()
    }
    changed = change(replace(recipe, steps=tuple(old), **shown))
    steps, new = list(recipe.steps), changed.steps
    for kind, start, end, first, last in reversed(SequenceMatcher(a=old, b=new).get_opcodes()):
        if kind != "equal":
            for place in reversed(places[start:end]):
                others = tuple(a for a in steps[place].assays or study.assays if a != name)
                stays = others and steps[place].can_differ_by_assay
                steps[place : place + 1] = [replace(steps[place], assays=others)] if stays else []
            at = [*places, len(steps)][start]
            steps[at:at] = [
                replace(step, assays=(name,) * step.can_differ_by_assay) for step in new[first:last]
            ]
    added: dict[str, Any] = {
        section: (
            *hidden[section],
            *(t if t in known else only_in(t, study, name) for t in targets),
        )
        for section, targets in by_hand(changed).items()
        for known in [set(getattr(recipe, section))]
    }
    return replace(changed, steps=tuple(steps), **added)


def one_assay(study: Study, recipe: P, name: str = "") -> tuple[Study, P]:
    """An assay, by default the first, with its share of the recipe. A study may be its only one."""
    if not study.assays:
        return study, recipe
    name = name or next(iter(study.assays))
    return split_assays(study)[name], for_assay(recipe, study, name)


def run_step(step: Step[Any], study: Study, context: Context) -> Study:
    """What a step makes of a study outside the pipeline, as in a model's fold."""
    if not study.assays or step.across_assays:
        return step.run(study, context).study
    parts = {
        name: replace(step, assays=()).run(part, context).study if step.is_for(name) else part
        for name, part in split_assays(study).items()
    }
    return join_assays(parts, study.samples.index)
