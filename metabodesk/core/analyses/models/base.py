"""The parameters and wording that all validated models share."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import pandas as pd

from metabodesk.core.analyses.models.predictions import Predictions
from metabodesk.core.analyses.models.refit import Refitter
from metabodesk.core.analyses.models.sample_split import (
    MOST_CLASSES,
    SampleSplit,
    class_cohort,
    quantity_cohort,
)
from metabodesk.core.analyses.models.schemes import SPLIT_PARTS, Scheme, SchemeName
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
    validation: SchemeName = param(
        "folds",
        "Validation",
        "How samples are left out. A subject's samples always stay together.",
        advanced=True,
    )
    folds: int = param(
        7,
        "Folds",
        "Of the cross-validation.",
        low=2,
        high=100,
        when={"validation": ("folds",)},
        advanced=True,
    )
    repeats: int = param(
        10,
        "Repeats",
        "How often the samples are split into new folds.",
        low=1,
        high=1000,
        when={"validation": ("folds", "bootstrap", "split")},
        advanced=True,
    )
    new_samples: tuple[str, ...] = ()  # excluded rows, to predict in place of the unlabelled

    @property
    def scheme(self) -> Scheme:
        return Scheme(self.validation, self.folds, self.repeats)

    @abstractmethod
    def labelled(self, study: Study, held_out: Mask, fewest: int) -> SampleSplit:
        """With these rows as the test set, and `fewest` subjects a class to learn from."""

    def cohort(self, study: Study, fewest: int = 2, seed: int = 0) -> SampleSplit:
        cohort = self.labelled(study, self.held_out(study), fewest)
        if self.validation == "split" and not len(cohort.test_rows):
            drawn = cohort.outcome().folds(SPLIT_PARTS, np.random.default_rng(seed))[0]
            held_out = np.isin(np.arange(len(cohort.y)), cohort.rows[drawn])
            cohort = self.labelled(study, held_out, fewest)
        if self.new_samples:
            new = np.flatnonzero(study.samples.index.isin(self.new_samples))
            cohort = replace(cohort, unlabelled_rows=new)
        return cohort

    def figures(self, found: Predictions) -> dict[str, float]:
        return found.figures | (found.figures_632 if self.validation == "bootstrap" else {})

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
        return self.scheme.dealt(outcome, context.rng())

    def validation_key(self, context: AnalysisContext) -> tuple[object, ...]:
        """For the cache, so that the permutation test need not repeat what its preview did."""
        return context.processed.key, replace(self, permutations=0, name="", optional=False)

    def validation_sentence(
        self, refitter: Refitter | None = None, dealt: list[list[Mask]] | None = None
    ) -> str:
        """With a `refitter` and the folds, what the data made of the settings."""
        parts = [f"It was assessed by {self.scheme.phrase(dealt)}"]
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

    def labelled(self, study: Study, held_out: Mask, fewest: int) -> SampleSplit:
        return class_cohort(study, self.column, self.groups, self.positive, held_out, fewest)


@dataclass(frozen=True, kw_only=True)
class QuantityModel(Model):
    column: str = param(
        "", "Column", "The quantity to predict.", picks=Picks.NUMERIC_COLUMN, unset="choose…"
    )

    def labelled(self, study: Study, held_out: Mask, fewest: int) -> SampleSplit:
        if not self.column:
            raise NotApplicable("Choose the numeric sample column to predict.")
        return quantity_cohort(study, self.column, held_out)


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
    notes["optimistic"] = "is optimistic, since the features were picked on these samples"
    doubts = [note for name, note in notes.items() if name in cohort.warnings]
    if doubts and level != "bad":
        return ModelVerdict(f"{sentence[:-1]}, but it {doubts[0]}.", "warn")
    return ModelVerdict(sentence, level)
