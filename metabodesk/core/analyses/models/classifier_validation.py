"""Nested cross-validation of classifiers and regressions, all on the same folds."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from metabodesk.core.analyses.models.learners import Learner, Task
from metabodesk.core.analyses.models.predictions import (
    Performance,
    Predictions,
    distance_to_model,
    predictions,
)
from metabodesk.core.analyses.models.refit import Refitter
from metabodesk.core.analyses.models.schemes import Scheme
from metabodesk.core.analyses.models.tuning import Trained, Trainer, merit
from metabodesk.core.analyses.models.verdict import PermutationTest
from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics.arrays import Floats, Ints, Mask
from metabodesk.core.numerics.inference.resampling import Outcome
from metabodesk.core.recipe.context import Context
from metabodesk.core.study.study import Study

LEADING = 20  # a feature is stable if it is among this many in most folds


@dataclass(frozen=True, eq=False)
class Classifier:
    importance: pd.DataFrame  # its mean and range over the folds, and its stability
    final_importance: pd.Series[float]
    setting: Any  # the final model's
    out_of_bag_error: float
    predictions: Predictions
    rule: object  # the final model in a form to read, if it has one


def validated_classifier(
    study: Study,
    refitter: Refitter,
    learners: Sequence[Learner],
    repeats: list[list[Mask]],
    context: Context,
) -> Classifier:
    """The first learner is the model; the others are only compared with it."""
    cohort, outcome, parts = refitter.cohort, refitter.cohort.outcome(), len(repeats) + 1
    whole, train = refitter.whole(context.part(0, parts))
    x, train = whole.values[: len(cohort.predicted_rows)], train[: len(cohort.predicted_rows)]
    predicted = np.empty((len(learners), len(repeats), len(outcome), outcome.classes or 1))
    importances = []
    for repeat, folds in enumerate(repeats):
        part = context.part(repeat, parts)
        for held_out, features, models in _folds(refitter, outcome, learners, folds, part):
            predicted[:, repeat, held_out] = [model.predicted[held_out] for model in models]
            own = pd.Series(models[0].importance, features)
            importances.append(own.reindex(whole.features, fill_value=0.0).to_numpy())
    last = context.part(parts - 1, parts)
    final = Trainer(Task(x, train, outcome, last)).train(learners[0])
    validated = tuple(
        Performance(learner.title, outcome, own)
        for learner, own in zip(learners, predicted, strict=True)
    )
    error = np.nan
    # A step that read the labels has seen the rows that are out of the bag.
    if final.out_of_bag is not None and outcome.classes and not refitter.readers:
        error = float(np.mean(final.out_of_bag.argmax(1) != outcome.codes))
    distance = distance_to_model(x, train, outcome, last)
    importance = pd.Series(final.importance, whole.features)
    return Classifier(
        _over_folds(np.array(importances), whole.features),
        importance,
        final.setting,
        error,
        predictions(study, cohort, validated, final.predicted, distance, importance),
        final.rule(replace(whole, values=x[train])) if final.rule else None,
    )


def permutation_test(
    refitter: Refitter,
    learner: Learner,
    observed: Floats,
    scheme: Scheme,
    count: int,
    context: Context,
) -> PermutationTest:
    """`observed` holds one repeat's predictions. Each shuffle has folds stratified on itself."""
    outcome, rng = refitter.cohort.outcome(), context.rng().spawn(1)[0]
    merits = np.empty(count)
    for number in range(count):
        shuffled = outcome.relabelled(donors := outcome.permutation(rng))
        dealt, part = scheme.once(shuffled, rng), context.part(number, count)
        predicted = np.empty(observed.shape)
        for held_out, _, (model,) in _folds(refitter, shuffled, [learner], dealt, part, donors):
            predicted[held_out] = model.predicted[held_out]
        merits[number] = merit(predicted[None], shuffled)[0]
    statistic = "AUC" if outcome.classes else "Q²"
    return PermutationTest(statistic, float(merit(observed[None], outcome)[0]), merits)


def _folds(
    refitter: Refitter,
    outcome: Outcome,
    learners: Sequence[Learner],
    folds: list[Mask],
    context: Context,
    donors: Ints | None = None,
) -> Iterator[tuple[Mask, pd.Index[str], list[Trained]]]:
    for number, held_out in enumerate(folds):
        part, learning = context.part(number, len(folds)), outcome.take(~held_out)
        part.progress(0.0)
        if (learning.members.sum(0) < 2).any():
            raise NotApplicable(
                "A group has so few subjects that a fold is left with nothing to learn it from. "
                "Use more folds, or leave that group out."
            )
        matrix = refitter.fold(held_out, part, donors)
        trainer = Trainer(Task(matrix.values, ~held_out, learning, part))
        yield held_out, matrix.features, [trainer.train(learner) for learner in learners]


def _over_folds(importances: Floats, features: pd.Index[str]) -> pd.DataFrame:
    leading = min(LEADING, max(len(features) // 4, 1))
    cut = np.partition(importances, -leading, axis=1)[:, -leading, None]
    low, high = np.quantile(importances, [0.025, 0.975], axis=0)
    columns = {
        "importance": importances.mean(0),
        "importance_low": low,
        "importance_high": high,
        "stability": ((importances >= cut) & (importances > 0)).mean(0),
    }
    return pd.DataFrame(columns, features)
