"""Doubtful orders of steps, each with the edit that mends it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from metabodesk.core.recipe.recipe import Recipe
from metabodesk.core.recipe.step import RESCALING, Phase, Step
from metabodesk.core.recipe.unavailable import Unavailable

# A kind stands at its own entry, else at that of its phase.
_USUAL_ORDER: tuple[str | Phase, ...] = (
    "filter_samples",
    "select_samples",
    "filter_metadata",
    "filter_blank",
    "filter_dilution",
    Phase.QUANTIFY,
    "filter_missing",
    Phase.CORRECT,
    "filter_qc",
    Phase.NORMALIZE,
    "sva",
    "eigenms",
    "famt",
    "rrmix",
    Phase.FILTER,
    "average_replicates",
    Phase.IMPUTE,
    "annotate",
    "sum_features",
    Phase.ANNOTATE,
    Phase.TRANSFORM,
    Phase.SCALE,
)
_WORK_ON_SCALED = (Phase.SCALE, Phase.FILTER, Phase.ANNOTATE)
_CORRECTIONS_WITHOUT_QCS = ("combat", "remove_batch", "sva", "eigenms", "famt", "rrmix")


@dataclass(frozen=True)
class Advice:
    index: int  # into recipe.steps: the card that shows it
    text: str
    fix_label: str
    fix: Callable[[Recipe], Recipe]


def advise(recipe: Recipe) -> list[Advice]:
    """At most one piece of advice for each step. Steps that are switched off do not count."""
    known = (pair for pair in enumerate(recipe.steps) if not isinstance(pair[1], Unavailable))
    enabled = [(index, step) for index, step in known if step.enabled]
    first: dict[int, Advice] = {}
    for assay in ("", *dict.fromkeys(name for _, step in enabled for name in step.assays)):
        own = [(index, step) for index, step in enabled if step.is_for(assay)]
        for advice in (*_repeated(own), *_misplaced(own)):
            first.setdefault(advice.index, advice)
    return [first[index] for index in sorted(first)]


def insertion_index(steps: Sequence[Step[Any]], step: Step[Any]) -> int:
    """Where a new step belongs: before the first one that usually follows it."""
    later = (index for index, other in enumerate(steps) if _rank(other) > _rank(step))
    return next(later, len(steps))


def _rank(step: Step[Any]) -> int:
    return _USUAL_ORDER.index(step.kind if step.kind in _USUAL_ORDER else step.phase)


def _role(step: Step[Any]) -> Phase:
    return Phase.TRANSFORM if step.kind == "normalize_vsn" else step.phase


def _repeated(steps: list[tuple[int, Step[Any]]]) -> Iterator[Advice]:
    effects = {
        Phase.IMPUTE: "filled the gaps",
        Phase.TRANSFORM: "transformed the values",
        Phase.SCALE: "scaled the values",
    }
    first: dict[Phase, Step[Any]] = {}
    for index, step in steps:
        if (role := _role(step)) in effects and role in first:
            text = f"{first[role].title} has already {effects[role]}."
            yield Advice(index, text, "Remove this step", partial(_without, index))
        first.setdefault(role, step)


def _misplaced(steps: list[tuple[int, Step[Any]]]) -> Iterator[Advice]:
    for place, (index, step) in enumerate(steps):
        for target, later in reversed(steps[place + 1 :]):
            if text := _too_early(step, later):
                label = f"Move after {later.title}"
                yield Advice(index, text, label, partial(_moved, index, target))
        for target, earlier in steps[:place]:
            if text := _too_late(step, earlier):
                label = f"Move before {earlier.title}"
                yield Advice(index, text, label, partial(_moved, index, target))


def _too_early(step: Step[Any], later: Step[Any]) -> str:
    """Why `step` should wait for `later`; empty where it need not."""
    fits_drift = later.phase is Phase.CORRECT and later.kind not in _CORRECTIONS_WITHOUT_QCS
    if step.phase is Phase.SCALE and later.phase not in _WORK_ON_SCALED:
        return f"{later.title} cannot work on scaled values."
    if step.kind == "derive_feature" and later.phase in RESCALING:
        return f"{later.title} would take the new feature for a measured one."
    if step.phase is Phase.IMPUTE and fits_drift:
        return "Gaps are filled from values that still drift."
    if step.kind == "filter_qc" and fits_drift:
        return "This removes features that the correction would repair."
    if step.kind == "average_replicates" and later.phase is Phase.CORRECT:
        return "An average has no single batch or place in the run to be corrected by."
    return ""


def _too_late(step: Step[Any], earlier: Step[Any]) -> str:
    """Why `step` should precede `earlier`; empty where it need not."""
    if step.kind == "filter_samples" and earlier.phase is Phase.NORMALIZE:
        return "Normalization hides a failed injection by scaling it up."
    if step.kind == "filter_blank" and earlier.phase in (Phase.CORRECT, Phase.NORMALIZE):
        return "Samples have been rescaled by now, so their ratio to the blanks is off."
    if step.kind == "filter_dilution" and earlier.phase in (Phase.NORMALIZE, Phase.QUANTIFY):
        return f"{earlier.title} evens out the dilutions, so that no feature follows them."
    is_rescaling = earlier.phase is Phase.NORMALIZE and earlier.from_the_values
    if step.phase is Phase.QUANTIFY and is_rescaling:
        return f"{earlier.title} evens out the differences in concentration."
    if step.kind == "filter_qc" and earlier.phase is Phase.SCALE:
        return "Scaled values have no RSD, so this filter reads the unscaled ones."
    if step.phase is Phase.FILTER and earlier.phase is Phase.SCALE:
        return "This step reads the values before scaling."
    return ""


def _without(index: int, recipe: Recipe) -> Recipe:
    return recipe.replacing("steps", index)


def _moved(index: int, target: int, recipe: Recipe) -> Recipe:
    steps = list(recipe.steps)
    steps.insert(target, steps.pop(index))
    return replace(recipe, steps=tuple(steps))
