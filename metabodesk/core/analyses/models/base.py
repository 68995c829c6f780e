"""The parameters and wording that all validated models share."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import pandas as pd

from metabodesk.core.analyses.models.refit import Refitter
from metabodesk.core.analyses.models.sample_split import MOST_CLASSES, SampleSplit, class_cohort
from metabodesk.core.analyses.models.verdict import ModelVerdict
from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics.arrays import Mask
from metabodesk.core.numerics.inference.resampling import Outcome
from metabodesk.core.recipe.analysis import Analysis, AnalysisContext
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.parameters import Picks, param
from metabodesk.core.study.design_check import Level
from metabodesk.core.study.requirements import STUDY_SAMPLES
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count, listing, suggestion

TEST_COLUMN = "test_set"  # every model heeds it unless told another
_LEADING_FEATURES = 20


def permutations_param(default: int) -> int:
    help = "How often the whole validation is repeated on shuffled labels; 0 for no test."
    return param(default, "Permutations", help, low=0, high=100_000)


@dataclass(frozen=True, kw_only=True)
class Model(Analysis):
    slow: ClassVar = True
    whole_samples: ClassVar = True
    requires: ClassVar = (STUDY_SAMPLES,)

    column: str = param("group", "Group by", "What is predicted.", picks=Picks.SAMPLE_COLUMN)
    permutations: int = permutations_param(999)
    test_column: str | None = param(
        None,
        "Test column",
        f"Marks samples that are held out of the model; by default, any named {TEST_COLUMN}.",
        picks=Picks.SAMPLE_COLUMN,
        unset="auto",
        advanced=True,
    )
    test_value: str = param(
        "test",
        "Test value",
        "What that column says for a held-out sample.",
        picks=Picks.LEVEL,
        of="test_column",
        advanced=True,
    )
    folds: int = param(7, "Folds", "Of the cross-validation.", low=2, high=100, advanced=True)
    repeats: int = param(
        10,
        "Repeats",
        "How often the samples are split into new folds.",
        low=1,
        high=1000,
        advanced=True,
    )

    def memory_needed(self, study: Study) -> float:
        levels = len(study.levels(self.column))
        classes = levels if levels <= MOST_CLASSES else 1
        shuffles = 8.0 * len(study.samples) * self.permutations * (classes + 3)
        return 5.0 * study.values.nbytes + shuffles

    def held_out(self, study: Study) -> Mask:
        marked: Mask = study.labels(self.test_column or TEST_COLUMN) == self.test_value
        if not self.test_column:
            return marked
        study.column(self.test_column)
        if self.test_value not in (levels := study.levels(self.test_column)):
            raise NotApplicable(
                f"No study sample has '{self.test_value}' in the column '{self.test_column}', so "
                f"there is no test set. {suggestion(self.test_value, levels)}"
            )
        return marked

    def dealt_folds(self, outcome: Outcome, context: Context) -> list[list[Mask]]:
        """Each repeat's folds: the same for every model of the same samples and seed."""
        rng = context.rng()
        return [outcome.folds(self.folds, rng) for _ in range(self.repeats)]

    def validation_key(self, context: AnalysisContext) -> tuple[object, ...]:
        """For the cache, so that the permutation test need not repeat what its preview did."""
        return context.processed.key, replace(self, permutations=0, name="", optional=False)

    def validation_sentence(self, refitter: Refitter | None = None, folds: int = 0) -> str:
        """With a `refitter`, what the data made of the settings."""
        repeats = f", repeated {self.repeats} times" if self.repeats > 1 else ""
        parts = [
            f"It was assessed by stratified {folds or self.folds}-fold cross-validation{repeats}"
        ]
        if refitter:
            parts[0] += ", with " + listing(["scaling", *(s.title for s in refitter.readers)])
            parts[0] += " refitted in each fold"
            if len(classes := refitter.cohort.classes) == 2:
                parts.append(f"The positive class was {classes[1]}, and the negative {classes[0]}")
            if refitter.cohort.has_repeats:
                parts.append("Samples of one subject were kept together")
            if tested := len(refitter.cohort.test_rows):
                parts.append(f"A test set of {count(tested, 'sample')} was held out of the model")
        if self.permutations:
            parts.append(
                f"Significance came from {count(self.permutations, 'permutation')} of the labels, "
                "each repeating all tuning"
            )
        return ". ".join(parts) + "."


@dataclass(frozen=True, kw_only=True)
class GroupModel(Model):
    groups: tuple[str, ...] = param(
        (), "Groups", "All unless given; the reference comes first.", picks=Picks.LEVEL
    )
    positive: str | None = param(
        None,
        "Positive class",
        "Of two groups, the one that sensitivity refers to. By default, not the reference.",
        picks=Picks.LEVEL,
        unset="auto",
    )

    def cohort(self, study: Study, fewest: int = 2) -> SampleSplit:
        held_out = self.held_out(study)
        return class_cohort(study, self.column, self.groups, self.positive, held_out, fewest)


def model_warnings(
    study: Study, refitter: Refitter, importance: pd.Series[float]
) -> dict[str, str]:
    warnings = dict(refitter.cohort.warnings)
    if refitter.has_gaps:
        warnings["gaps"] = (
            "Gaps were filled with the mean of each fold's training samples. Add an imputation "
            "step to do better."
        )
    leading = importance[importance > 0].nlargest(_LEADING_FEATURES).index
    columns = np.flatnonzero(study.features.index.isin(leading))
    imputed = study.imputed(np.ix_(refitter.cohort.rows, columns)).mean(0)
    if len(names := study.features["label"].iloc[columns[imputed > 0.5]]):
        warnings["mostly_imputed"] = (
            f"Over half the values are imputed in {len(names)} of the leading features: "
            f"{listing(names, 3)}."
        )
    return warnings


def judged(sentence: str, level: Level, cohort: SampleSplit) -> ModelVerdict:
    """A model that may rest on the run, or on its own clusters, is never simply good."""
    notes = {"confounded": "may come from batch or order", "circular": "is built into clusters"}
    doubts = [note for name, note in notes.items() if name in cohort.warnings]
    if doubts and level != "bad":
        return ModelVerdict(f"{sentence[:-1]}, but it {doubts[0]}.", "warn")
    return ModelVerdict(sentence, level)
