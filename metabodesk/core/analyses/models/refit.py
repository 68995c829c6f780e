"""The values that a model gets in one fold: nothing in them was learnt from held-out labels."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from metabodesk.core.analyses.models.sample_split import SampleSplit
from metabodesk.core.errors import MetaboDeskError, NotApplicable
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints, Mask
from metabodesk.core.numerics.parallel.blocks import BLOCK_CELLS, map_blocks
from metabodesk.core.recipe.assays import run_step
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.processed import Processed
from metabodesk.core.recipe.step import Phase, Step
from metabodesk.core.steps.correct.batch_model import BatchModel
from metabodesk.core.steps.correct.removed_terms import RemovedTerms
from metabodesk.core.steps.transform.scaling import Scaling, block_size
from metabodesk.core.study.assay import ASSAY
from metabodesk.core.study.study import Study
from metabodesk.core.wording import listing

_TELLING = 0.02  # the share of the outcome that batches may account for, beyond chance


@dataclass(frozen=True, eq=False)
class Matrix:
    values: Floats  # centred on the training rows, whose mean also fills any gap
    features: pd.Index[str]  # a fold's own, where a filter read the labels
    centre: Floats  # by feature: values × divisor + centre are on the study's scale
    divisor: Floats


@dataclass(frozen=True, eq=False)
class Folds:
    """Folds that share a matrix. A fold's own is `values` times its `factors`, but for a shift
    of each column."""

    held_out: Mask  # (folds, rows)
    values: Floats
    features: pd.Index[str]
    factors: Floats | None  # (folds, features); none for a single fold that is scaled already


class Refitter:
    """Repeats scaling, and every step that read an outcome, on a fold's training rows."""

    def __init__(
        self,
        processed: Processed,
        cohort: SampleSplit,
        context: Context,
        scaling: Scaling | None = None,
        only: Sequence[str] = (),
    ) -> None:
        """`scaling` stands in where the recipe has none. With `only`, other features are left
        out."""
        self._only = list(only)
        self.cohort, self._ids = cohort, processed.study.samples.index
        # Thousands of refits would push everything else out of the pipeline's cache.
        self._context = Context(
            seed=context.seed,
            kept_samples=context.kept_samples,
            kept_features=context.kept_features,
        )
        stages = [(stage.step, stage) for stage in processed.done if stage.step]
        refuse_if_labels_are_needed(processed)
        _refuse_if_batches_would_tell(processed, cohort)
        self._start = processed.study
        if stages and isinstance(last := stages[-1][0], Scaling):
            scaling, self._start = last, processed.before(stages.pop()[1])
        self._scaling = scaling
        first = next((i for i, (step, _) in enumerate(stages) if step.refit_in_folds), len(stages))
        self._steps = [step for step, _ in stages[first:]]
        self.readers = [step for step in self._steps if step.outcome_columns]
        self._filters: list[tuple[Step[Any], Study]] = []
        if self._steps:
            self._start = processed.before(stages[first][1])
            if all(step.phase is Phase.FILTER for step in self._steps if step.refit_in_folds):
                self._run_blind_steps_once(context)
        self._learning = self._values(self._start, cohort.rows)

    def _run_blind_steps_once(self, context: Context) -> None:
        """A filter only picks columns, so the steps after it need not be repeated: they run on
        all features, and each fold picks its own."""
        for step in self._steps:
            if step.refit_in_folds:
                self._filters.append((step, self._start))
            else:
                self._start = run_step(step, self._start, context.part(0, 1000))
        self._steps = []

    def fold(self, held_out: Mask, context: Context, donors: Ints | None = None) -> Matrix:
        """The cohort's rows. With `donors`, steps see the labels of that permutation."""
        return self._matrix(self.cohort.rows, ~held_out, context, donors)

    def together(
        self, folds: list[Mask], most: int, context: Context, donors: Ints | None = None
    ) -> Iterator[tuple[Folds, Context]]:
        """The folds in their order, up to `most` at a time where they differ only in their
        scaling. Each lot comes with its part of the progress."""
        scaling = self._scaling or Scaling(method="center")
        if self._steps or self._filters or self._only or self.has_gaps or scaling.equal_assays:
            most = 1
        for start in range(0, len(folds), most):
            held_out = np.array(folds[start : start + most])
            ends = start / len(folds), (start + len(held_out)) / len(folds)
            part = replace(context, progress=context.progress.between(*ends))
            if most > 1:
                factors = self._factors(scaling, ~held_out)
                yield Folds(held_out, self._centred, self._start.features.index, factors), part
            else:
                matrix = self.fold(held_out[0], part, donors)
                yield Folds(held_out, matrix.values, matrix.features, None), part

    @cached_property
    def _centred(self) -> Floats:
        centred: Floats = self._learning - self._learning.mean(0)
        return centred

    def _factors(self, scaling: Scaling, train: Mask) -> Floats:
        """One over each fold's divisors, and 0 for what is constant in its training rows."""
        x, size = self._centred, train.sum(1, keepdims=True)
        shift, squares = train / size @ x, train / size @ x**2
        variance = np.where((left := squares - shift**2) > 1e-12 * squares, left, 0)
        sd = np.sqrt(variance * size / (size - 1).clip(1))
        mean = shift + self._learning[0] - x[0]
        divisor = scaling.divisor(mean, sd, lambda: np.array([np.ptp(x[t], axis=0) for t in train]))
        factors: Floats = (sd > 0) / divisor
        return factors

    def whole(self, context: Context) -> tuple[Matrix, Mask]:
        """The cohort's rows followed by the study's other rows, and which are the cohort's."""
        train = np.arange(len(self._ids)) < len(self.cohort.rows)
        matrix = self._matrix(self.all_rows, train, context, None)
        if not np.ptp(matrix.values[train], axis=0).any():
            raise NotApplicable("A model needs features that vary between study samples.")
        return matrix, train

    @property
    def all_rows(self) -> Ints:
        others = np.setdiff1d(np.arange(len(self._ids)), self.cohort.predicted_rows)
        return np.concatenate([self.cohort.predicted_rows, others])

    @property
    def feature_count(self) -> int:
        return len(self._start.features)

    @property
    def has_gaps(self) -> bool:
        return not self._steps and bool(np.isnan(self._learning.sum()))

    def _matrix(self, rows: Ints, train: Mask, context: Context, donors: Ints | None) -> Matrix:
        study, learning = self._start, self.cohort.rows
        hidden = np.concatenate([learning[~train[: len(learning)]], self.cohort.test_rows])
        for step in self._steps:
            study = self._refitted(step, study, hidden, context, donors)
        reusable = not self._steps and len(rows) == len(learning)
        values = self._learning if reusable else self._values(study, rows)
        features = study.features.index
        for step, before in self._filters:
            passed = self._refitted(step, before, hidden, context, donors).features.index
            kept = ~features.isin(before.features.index.difference(passed, sort=False))
            values, features = values.compress(kept, 1), features[kept]
        if self._only:
            picked = features.isin(self._only)
            values, features = values.compress(picked, 1), features[picked]
        scaling, scaled = self._scaling or Scaling(method="center"), np.empty(values.shape)
        centre, divisor = np.empty((2, len(features)))

        def scale(block: slice) -> None:
            centre[block], divisor[block] = scaling.factors(training := values[train, block])
            own = np.subtract(values[:, block], centre[block], out=scaled[:, block])
            own /= divisor[block]
            if (gaps := np.isnan(own)).any():
                own[gaps | (nanstats.count(training) == 0)] = 0

        map_blocks(scale, len(features), BLOCK_CELLS // len(values), context.progress.at(0.0))
        if scaling.equal_assays:
            assays = study.features.reindex(features, columns=[ASSAY])[ASSAY].fillna("")
            for columns in assays.groupby(assays).indices.values():
                scaled[:, columns] /= (size := block_size(scaled[:, columns][train]))
                divisor[columns] *= size
        return Matrix(scaled, features, centre, divisor)

    def _refitted(
        self, step: Step[Any], study: Study, hidden: Ints, context: Context, donors: Ints | None
    ) -> Study:
        watched = replace(self._context, progress=context.progress.at(0.0))
        if not step.refit_in_folds:
            return run_step(step, study, watched)
        fitted_on = study.excluding(study.samples.index.isin(self._ids[hidden]))
        if donors is not None:
            source = np.arange(len(study.samples))
            places = study.samples.index.get_indexer(self._ids[self.cohort.rows])
            source[places] = places[donors]
            columns = {name: study.samples[name].array[source] for name in step.outcome_columns}
            fitted_on = replace(fitted_on, samples=study.samples.assign(**columns))
        try:
            done = run_step(step, fitted_on, watched)
        except MetaboDeskError as error:
            raise NotApplicable(
                f"{step.title} reads the labels, so it is refitted in each fold, and in one it "
                f"cannot run: {error} Switch it off for this model."
            ) from error
        return replace(done, excluded=study.excluded, samples=study.samples)

    def _values(self, study: Study, rows: Ints) -> Floats:
        return study.values[study.samples.index.get_indexer(self._ids[rows])]


def refuse_if_labels_are_needed(processed: Processed) -> None:
    if blocking := [s.step for s in processed.done if s.step and s.step.needs_labels_to_apply]:
        columns = listing(f"'{name}'" for name in blocking[0].outcome_columns)
        raise NotApplicable(
            f"{blocking[0].title} uses each sample's own {columns} to process it, so a model "
            "would see what it must predict. Switch that step off, or replace it with one that "
            "can process an unlabelled sample: a QC correction, ComBat or SVA."
        )


def _refuse_if_batches_would_tell(processed: Processed, cohort: SampleSplit) -> None:
    """Batch levels estimated beside the groups err in step with the group difference (Nygaard,
    Rødland and Hovig 2016). Subtracting them stamps each sample with its batch, so that even
    refitted in folds they let a model guess the group from the batch, on pure noise."""
    for stage in (stage for part in processed.each.values() for stage in part.done):
        removed = stage.result.diagnostic(RemovedTerms)
        if not (isinstance(stage.step, BatchModel) and stage.step.protect and removed):
            continue
        terms = removed.covariates.reindex(processed.study.samples.index[cohort.rows]).fillna(0)
        coded = cohort.outcome().coded
        design = np.column_stack([np.ones(len(coded)), terms])
        slopes, _, rank, _ = np.linalg.lstsq(design, coded)
        left = ((coded - design @ slopes) ** 2).sum(0) / max(len(coded) - rank, 1)
        if (left < (1 - _TELLING) * coded.var(0, ddof=1)).any():
            raise NotApplicable(
                f"'{cohort.column}' is spread unevenly over the run, so {stage.title} with a "
                "protected column leaves a mark from which a model could guess it. Clear Protect "
                "in that step, or correct from the QCs."
            )
