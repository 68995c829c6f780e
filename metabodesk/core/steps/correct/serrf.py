"""SERRF: each feature's error, predicted from the features that err with it."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import pandas as pd

from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints, Mask
from metabodesk.core.numerics.inference.ranks import ranks
from metabodesk.core.numerics.parallel.blocks import map_blocks
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.parameters import param
from metabodesk.core.recipe.step import StepResult
from metabodesk.core.steps.correct.drift import Drift
from metabodesk.core.steps.correct.qc_correction import Batch, QcCorrection
from metabodesk.core.steps.correct.removed_terms import RemovedTerms
from metabodesk.core.study.design_check import check_groups
from metabodesk.core.study.levels import time_column
from metabodesk.core.study.qc_metrics import measured_log2
from metabodesk.core.study.study import Study

_FEWEST = 6  # QCs for a forest, since five draws make a leaf; and samples for a scale of their own
_FOR_MEAN = 3  # QCs; their mean is what trees of a single leaf predict
_FOLDS = 5


@dataclass(frozen=True, kw_only=True)
class Serrf(QcCorrection):
    """Removes errors that features share, with random forests trained on each batch's QCs.

    A real difference that several correlated features share is weakened too.
    """

    kind: ClassVar = "serrf"
    title: ClassVar = "SERRF"
    citations: ClassVar = ("Fan S et al. (2019) Analytical Chemistry 91:3590",)
    reads_samples: ClassVar = True
    fallbacks: ClassVar = (
        ("median_fallback", _FOR_MEAN, "their median"),
        ("mean_fallback", _FEWEST, "their mean"),
    )

    predictors: int = param(10, "Predictors", "How many features predict each one.", low=1, high=50)
    trees: int = param(500, "Trees", "For each feature and batch.", low=50, high=5000)
    centre: bool = param(False, "Centre samples", "In each batch, as published. Needs even groups.")

    def predict(self, study: Study, batch: Batch, context: Context) -> Floats:
        if len(study.features) < 2:
            raise NotApplicable("SERRF needs two or more features: choose another correction.")
        values, usable = np.exp2(measured_log2(study, batch.rows)), nanstats.count(batch.qcs)
        samples = values[study.study_rows[batch.rows] & ~batch.is_qc]
        own_scale, targets = nanstats.count(samples) >= _FEWEST, np.flatnonzero(usable >= _FEWEST)
        expected, trainings = np.empty(values.shape), []
        # Out-of-bag predictions would flatter a QC, which has helped to choose the predictors.
        fold = np.where(batch.is_qc, np.cumsum(batch.is_qc) % _FOLDS, -1)
        for number in np.unique(fold):
            rows, y = fold == number, np.exp2(batch.qcs[fold[batch.is_qc] != number])
            expected[rows] = np.where(usable >= _FOR_MEAN, nanstats.mean(y), np.nan)
            qcs = np.where(np.isnan(y), np.nan, values[batch.is_qc & ~rows])
            # A left-out QC is scaled as a study sample, or it would fare better than they do.
            # A surrogate's level says nothing among theirs, so it keeps its own centre.
            among_samples = own_scale & (number < 0 or self.material == "pool")
            mean = np.where(among_samples, nanstats.mean(samples), nanstats.mean(qcs))
            sd = np.where(own_scale, nanstats.sd(samples), nanstats.sd(qcs))
            x, at = _scaled(y, nanstats.mean(y), nanstats.sd(y)), _scaled(values[rows], mean, sd)
            trees = self.trees if number < 0 else self.trees // _FOLDS
            if len(targets):
                trainings.append((rows, _unit_ranks(y), x, y.T, at, trees))
        in_samples = _unit_ranks(samples) if len(samples) >= _FEWEST else None

        def fit_block(block: slice) -> None:
            own = targets[block]
            listed = None if in_samples is None else _closest(in_samples, own, len(usable))
            for rows, in_qcs, x, y, at, size in trainings:
                chosen = np.sort(_closest(in_qcs, own, self.predictors, listed))
                expected[np.ix_(rows, own)] = _forests(x[chosen], y[own], at[chosen], size, context)

        work = self.trees * (len(batch.qcs) ** 2 + 4 * len(batch.rows)) + 100 * len(usable)
        map_blocks(fit_block, len(targets), 30_000_000 // work, context.progress)
        return np.log2(expected)

    def apply(self, study: Study, fit: Drift, context: Context) -> StepResult:
        if not self.centre:
            return super().apply(study, fit, context)
        samples = study.study_rows & ~self.qc_rows(study)
        result = super().apply(study, _centred(study, fit, samples), context)
        batch = pd.Series(study.labels("batch"), study.samples.index)[samples]
        removed = RemovedTerms(pd.get_dummies(batch, "batch", " ", drop_first=True, dtype=float))
        warnings = result.warnings | {
            name: f"{found.sentence} Centring removes differences in '{column}': switch it off."
            for name, column in (("groups_uneven", "group"), ("time_uneven", time_column(study)))
            for found in (check_groups(study, column) if column else ())
            if found.name in ("groups_nested", "groups_uneven_batches")
        }
        sentence = f"{result.sentence} Each batch's study samples were then centred on one median."
        diagnostics = (*result.diagnostics, removed)
        return replace(result, warnings=warnings, diagnostics=diagnostics, sentence=sentence)

    def sentence(self) -> str:
        return (
            "Systematic error was corrected per feature and batch with a random forest of "
            f"{self.trees} trees, trained on the QCs' intensities with up to {self.predictors} "
            f"correlated features as predictors (SERRF{'' if self.centre else ', without centring'}"
            f"); QCs were corrected by {_FOLDS}-fold cross-validation.{self.qc_sentence()}"
        )


def _centred(study: Study, drift: Drift, samples: Mask) -> Drift:
    """The predicted error laid around each batch's samples, which get the median of all samples."""
    logs, curve = measured_log2(study), drift.curve.copy()
    above_qcs = nanstats.median(logs[samples]) - drift.level
    for rows in study.batches.values():
        own, expected = samples[rows], np.exp2(curve[rows])
        values, typical = np.exp2(logs[rows[own]]), nanstats.mean(expected[own])
        share = expected / typical  # limits an error that would exceed the samples' whole level
        error = np.clip(1 + (expected - typical) / nanstats.mean(values), share / 2, share * 2)
        centred = np.log2(error * nanstats.median(values / error[own])) - above_qcs
        curve[rows] = np.where(nanstats.count(values) > 1, centred, curve[rows])
    return replace(drift, curve=curve)


def _scaled(values: Floats, mean: Floats, sd: Floats) -> Floats:
    """(features, injections); a gap counts as average."""
    return np.ascontiguousarray(np.nan_to_num(nanstats.ratio(values - mean, sd)).T)


def _unit_ranks(values: Floats) -> Floats:
    """Rows whose products are rank correlations, which gaps weaken."""
    ranked, root = ranks(values), np.sqrt(len(values))
    return _scaled(ranked, nanstats.mean(ranked), nanstats.sd(ranked) * root).astype(np.float32)


def _closest(unit: Floats, features: Ints, most: int, listed: Ints | None = None) -> Ints:
    """Each feature's most correlated others; with another such list, by the worse of two places."""
    weakness = (np.abs(unit[features] @ unit.T) * -30_000).astype(np.int16)  # which sorts fastest
    weakness[np.arange(len(features)), features] = 1
    if listed is None:
        return weakness.argsort(kind="stable")[:, : min(most, len(unit) - 1)]
    places = np.take_along_axis(weakness, listed, 1).argsort(kind="stable")
    worse = np.maximum(places, np.arange(len(unit) - 1)).astype(np.min_scalar_type(len(unit)))
    best = np.take_along_axis(places, worse.argsort(kind="stable")[:, :most], 1)
    return np.take_along_axis(listed, best, 1)


def _forests(x: Floats, y: Floats, at: Floats, trees: int, context: Context) -> Floats:
    """Predictions, (rows, features), each from the QCs in which the feature was seen."""
    from metabodesk.core.numerics.multivariate.forests import Predictors, bootstrap

    predicted = np.full((len(y), at.shape[2]), np.nan)
    usable, chance = nanstats.count(y, 1), context.rng().random(10_007)
    for size in np.unique(usable[usable > 0]).tolist():
        alike = usable == size
        seen = np.nonzero(~np.isnan(y[alike]))[1].reshape(-1, size)
        known = Predictors.of(np.take_along_axis(x[alike], seen[:, None], 2))
        targets, draws = np.take_along_axis(y[alike], seen, 1), bootstrap(size, trees, context.seed)
        predicted[alike] = known.regress(targets, draws, at[alike], chance)
    return predicted.T
