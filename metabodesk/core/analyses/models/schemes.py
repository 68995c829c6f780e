"""The ways of leaving samples out to validate a model."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics.arrays import Mask
from metabodesk.core.numerics.inference.resampling import Outcome

SchemeName = Literal["folds", "leave_one_out", "bootstrap", "split"]
SPLIT_PARTS = 5  # three to learn from, one to validate on and one to test on
_FEWEST_FOR_A_BOOTSTRAP = 5  # subjects a class


@dataclass(frozen=True)
class Scheme:
    name: SchemeName
    folds: int
    repeats: int

    def dealt(self, outcome: Outcome, rng: np.random.Generator) -> list[list[Mask]]:
        repeats = 1 if self.name == "leave_one_out" else self.repeats
        return [self.once(outcome, rng) for _ in range(repeats)]

    def once(
        self, outcome: Outcome, rng: np.random.Generator, *, stratified: bool = True
    ) -> list[Mask]:
        """The rows that each fit lacks. Every row is among them, and in a bootstrap repeatedly."""
        if self.name == "leave_one_out":
            return [outcome.subjects == subject for subject in range(outcome.subject_count)]
        if self.name == "bootstrap":
            return _out_of_bag(outcome if stratified else replace(outcome, classes=0), rng)
        folds = SPLIT_PARTS - 1 if self.name == "split" else self.folds
        return outcome.folds(folds, rng, stratified=stratified)

    def phrase(self, dealt: list[list[Mask]] | None = None) -> str:
        """For the methods text; with `dealt`, what the data made of the settings."""
        if self.name == "leave_one_out":
            return "leave-one-out cross-validation"
        if self.name == "bootstrap":
            draws = f"{sum(map(len, dealt)):,} " if dealt else ""
            return (
                f"the samples left out of {draws}stratified bootstrap draws and by the .632+ "
                "estimator (Efron and Tibshirani 1997)"
            )
        folds = SPLIT_PARTS - 1 if self.name == "split" else self.folds
        phrase = f"stratified {len(dealt[0]) if dealt else folds}-fold cross-validation"
        if self.name == "split":
            phrase = f"a split into training, validation and test sets, the first two by {phrase}"
        return phrase + f", repeated {self.repeats} times" * (self.repeats > 1)


def _out_of_bag(outcome: Outcome, rng: np.random.Generator) -> list[Mask]:
    """Draws until each subject has been left out. One that is drawn twice is learnt from once,
    or its copies would validate each other in the inner folds."""
    if outcome.classes and outcome.class_subjects.min() < _FEWEST_FOR_A_BOOTSTRAP:
        raise NotApplicable(
            f"The bootstrap needs {_FEWEST_FOR_A_BOOTSTRAP} subjects a group. Choose another "
            "Validation."
        )
    # A subject that is alone in its stratum would be drawn every time.
    drawn_from = replace(outcome, classes=0) if 1 in np.bincount(outcome.strata) else outcome
    left_out: list[Mask] = []
    waiting = np.ones(len(outcome), bool)
    while waiting.any():
        out = drawn_from.bootstrap(rng) == 0
        bag = outcome.take(~out)
        if (out & waiting).any() and min([bag.subject_count, *bag.class_subjects]) >= 2:
            left_out.append(out)
            waiting &= ~out
    return left_out


def error_632(apparent: float, out_of_bag: float, by_chance: float) -> float:
    """The .632+ estimate of an error (Efron and Tibshirani 1997, equation 32)."""
    capped = min(out_of_bag, by_chance)
    overfitting = (capped - apparent) / (by_chance - apparent) if capped > apparent else 0.0
    plus = (capped - apparent) * 0.368 * 0.632 * overfitting / (1 - 0.368 * overfitting)
    return 0.368 * apparent + 0.632 * out_of_bag + plus
