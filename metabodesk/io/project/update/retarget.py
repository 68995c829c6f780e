"""Adapts a recipe to new data: the ids in its entries are updated, or the entries dropped."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import TypeVar

from metabodesk.core.recipe.edits import Target
from metabodesk.core.recipe.method import Method
from metabodesk.core.recipe.parameters import Picks, parameters
from metabodesk.core.recipe.recipe import Recipe
from metabodesk.core.recipe.repairs import Repair
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count, listing

T = TypeVar("T", bound=Target)
M = TypeVar("M", bound=Method)


@dataclass(frozen=True, eq=False)
class Update:
    study: Study
    recipe: Recipe
    changes: tuple[str, ...]  # sentences


def with_methods_of(other: Recipe, recipe: Recipe) -> Recipe:
    """`recipe` with the steps, analyses and seed of `other`. Exclusions and edits belong to one
    study: another's QC_07 is not this one's."""
    return replace(recipe, seed=other.seed, steps=other.steps, analyses=other.analyses)


def retargeted(
    recipe: Recipe, samples: Mapping[str, str], features: Mapping[str, str]
) -> tuple[Recipe, list[str]]:
    """Each mapping gives the new id for each old one that still exists. Also returns messages."""
    remarks = []

    def follow(targets: tuple[T, ...], noun: str) -> tuple[T, ...]:
        kept, lost = [], []
        for target in targets:
            if target.sample and target.sample not in samples:
                lost.append(target.sample)
            elif target.feature and target.feature not in features:
                lost.append(target.feature)
            else:
                sample, feature = samples.get(target.sample, ""), features.get(target.feature, "")
                kept.append(replace(target, sample=sample, feature=feature))
        if kept:
            remarks.append(f"Kept: {count(len(kept), noun)}.")
        if lost:
            names = listing(dict.fromkeys(lost), 20)
            remarks.append(f"Dropped: {count(len(lost), noun)} for {names}, not in the new data.")
        return tuple(kept)

    def rename(method: M) -> M:
        changes: dict[str, object] = {}
        for name, parameter in parameters(type(method)).items():
            ids = {Picks.FEATURE: features, Picks.SAMPLE: samples, None: None}.get(parameter.picks)
            if ids is not None and (value := getattr(method, name)):
                old = value if parameter.many else (value,)
                if lost := [each for each in old if each not in ids]:
                    remarks.append(f"{method.title} names {listing(lost)}: choose again.")
                # A lost id may now belong to another compound, so it must not stay valid.
                new = tuple(ids.get(each, f"{each} (gone)") for each in old)
                changes[name] = new if parameter.many else new[0]
        return replace(method, **changes)  # type: ignore[arg-type]

    moved = replace(
        recipe,
        exclusions=follow(recipe.exclusions, "exclusion"),
        edits=follow(recipe.edits, "edit"),
        keeps=follow(recipe.keeps, "filter exception"),
        repairs=tuple(
            _within(r, samples)
            for r in follow(recipe.repairs, "repair")
            if set(r.samples) & set(samples)
        ),
        steps=tuple(map(rename, recipe.steps)),
        analyses=tuple(map(rename, recipe.analyses)),
    )
    return moved, remarks


def _within(repair: Repair, samples: Mapping[str, str]) -> Repair:
    cells = {
        samples[n]: v for n, v in zip(repair.samples, repair.values, strict=True) if n in samples
    }
    return replace(repair, samples=tuple(cells), values=tuple(cells.values()))


def uncovered_edits(recipe: Recipe, added: Collection[str]) -> list[str]:
    columns = dict.fromkeys(edit.column for edit in recipe.edits if edit.sample)
    remarks = []
    if columns:
        remarks.append(
            f"You edited {listing(columns)} by hand: check that for the new injections too."
        )
    if features := [repair.feature for repair in recipe.repairs if repair.action == "integrate"]:
        remarks.append(
            f"You integrated {listing(features)} again. The new injections lack these values "
            "until you link their raw files and drag the bounds once more."
        )
    return remarks if len(added) else []
