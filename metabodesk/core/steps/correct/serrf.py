"""SERRF: each feature's error, predicted from the features that err with it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints, Mask
from metabodesk.core.numerics.inference.ranks import ranks
from metabodesk.core.numerics.parallel.blocks import map_blocks
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.parameters import param
from metabodesk.core.steps.correct.qc_correction import Batch, QcCorrection
from metabodesk.core.study.qc_metrics import measured_log2
from metabodesk.core.study.study import Study

_FEWEST = 6  # QCs for a forest, since five draws make a leaf; and samples for a scale of their own
_FOLDS = 5
_PREDICTOR_SEEN = 2 / 3


@dataclass(frozen=True, eq=False)
class _Training:
    """Some of a batch's QCs, and the injections that they are to predict."""

    qcs: Floats  # (QCs, features)
    ranks: Floats  # (features, QCs), whose products are rank correlations
    can_predict: Mask  # (features,)
    x: Floats  # (features, QCs), autoscaled
    rows: Mask  # within the batch
    at: Floats  # (features, rows), autoscaled
    trees: int


@dataclass(frozen=True, kw_only=True)
class Serrf(QcCorrection):
    """Removes errors that features share, with random forests trained on each batch's QCs.

    A real difference that several correlated features share is weakened too.
    """

    kind: ClassVar = "serrf"
    title: ClassVar = "SERRF"
    citations: ClassVar = ("Fan S et al. (2019) Analytical Chemistry 91:3590",)
    reads_samples: ClassVar = True
    fallbacks: ClassVar = (("median_fallback", _FEWEST, "their median"),)

    predictors: int = param(
        10, "Predictors", "How many correlated features predict each one.", low=1, high=50
    )
    trees: int = param(500, "Trees", "For each feature and batch.", low=50, high=5000)

    def predict(self, study: Study, batch: Batch, context: Context) -> Floats:
        departure = np.full((len(batch.rows), batch.qcs.shape[1]), np.nan)
        targets = np.flatnonzero(nanstats.count(batch.qcs) >= _FEWEST)
        if not len(targets):
            return departure
        logs = measured_log2(study, batch.rows)
        samples = logs[study.study_rows[batch.rows] & ~batch.is_qc]
        trainings = self._trainings(batch, logs, samples)
        sample_ranks = _unit_ranks(samples) if len(samples) >= _FEWEST else None

        def fit_block(block: slice) -> None:
            features = targets[block]
            in_samples = None if sample_ranks is None else sample_ranks[features] @ sample_ranks.T
            for training in trainings:
                chosen = self._most_correlated(training, features, in_samples)
                if chosen.shape[1]:
                    predicted = _forests(training, features, chosen, context)
                    departure[np.ix_(training.rows, features)] = predicted.T

        work = self.trees * (len(batch.qcs) ** 2 + 4 * len(batch.rows)) + 100 * logs.shape[1]
        map_blocks(fit_block, len(targets), 30_000_000 // work, context.progress)
        return departure

    def _trainings(self, batch: Batch, logs: Floats, samples: Floats) -> list[_Training]:
        """All QCs for the other injections, then folds for the QCs themselves.

        Out-of-bag predictions would flatter a QC, which has helped to choose the predictors.
        """
        fold = np.where(batch.is_qc, np.cumsum(batch.is_qc) % _FOLDS, -1)
        own_scale = nanstats.count(samples) >= _FEWEST
        centre, spread = nanstats.mean(samples), nanstats.sd(samples)
        trainings = []
        for number in np.unique(fold):
            rows, qcs = fold == number, batch.qcs[fold[batch.is_qc] != number]
            qc_logs = np.where(np.isnan(qcs), np.nan, logs[batch.is_qc & ~rows])
            qc_centre, qc_spread = nanstats.mean(qc_logs), nanstats.sd(qc_logs)
            # A left-out QC is scaled as a study sample, or it would fare better than they do.
            # A surrogate's level says nothing among theirs, so it keeps its own centre.
            among_samples = own_scale & (number < 0 or self.material == "pool")
            at = _autoscaled(
                logs[rows],
                np.where(among_samples, centre, qc_centre),
                np.where(own_scale, spread, qc_spread),
            )
            can_predict = (nanstats.count(qcs) >= _PREDICTOR_SEEN * len(qcs)) & (qc_spread > 1e-9)
            x = _autoscaled(qc_logs, qc_centre, qc_spread)
            trees = self.trees if number < 0 else self.trees // _FOLDS
            trainings.append(_Training(qcs, _unit_ranks(qcs), can_predict, x, rows, at, trees))
        return trainings

    def _most_correlated(
        self, training: _Training, features: Ints, in_samples: Floats | None
    ) -> Ints:
        """For each feature, the others whose weaker correlation, in QCs or samples, is best."""
        strength = np.abs(training.ranks[features] @ training.ranks.T)
        if in_samples is not None:
            # Rank correlations of a few QCs often tie; the sum then decides.
            other = np.abs(in_samples)
            strength = np.minimum(strength, other) + 1e-3 * (strength + other)
        strength[:, ~training.can_predict] = -1
        strength[np.arange(len(features)), features] = -2
        wanted = min(self.predictors, int(training.can_predict.sum()) - 1)
        if wanted < 1:
            return np.empty((len(features), 0), int)
        return np.sort(np.argpartition(strength, -wanted, axis=1)[:, -wanted:], axis=1)

    def sentence(self) -> str:
        return (
            "Systematic error was corrected per feature and batch with a random forest of "
            f"{self.trees} trees, trained on the QCs' log intensities with the {self.predictors} "
            "most correlated features as predictors (SERRF), without centring the study samples "
            f"of each batch; QCs were corrected by {_FOLDS}-fold cross-validation that included "
            "the choice of predictors." + self.qc_sentence()
        )


def _autoscaled(logs: Floats, centre: Floats, spread: Floats) -> Floats:
    """(features, injections); a gap counts as average."""
    return np.ascontiguousarray(np.nan_to_num(nanstats.ratio(logs - centre, spread)).T)


def _unit_ranks(values: Floats) -> Floats:
    """Each column's centred ranks at unit length, as a row; a gap has the middle rank."""
    ranked = ranks(values)
    ranked = np.nan_to_num(ranked - nanstats.mean(ranked))
    unit = np.nan_to_num(nanstats.ratio(ranked, np.linalg.norm(ranked, axis=0)))
    return np.ascontiguousarray(unit.T, np.float32)


def _forests(training: _Training, features: Ints, chosen: Ints, context: Context) -> Floats:
    """Predictions, (features, rows), each from the QCs in which the feature was seen."""
    from metabodesk.core.numerics.multivariate.forests import Predictors, bootstrap

    predicted = np.full((len(features), training.at.shape[1]), np.nan)
    targets = training.qcs[:, features].T
    usable, chance = nanstats.count(targets, 1), context.rng().random(10_007)
    for size in np.unique(usable[usable > 0]).tolist():
        alike = usable == size
        seen = np.nonzero(~np.isnan(targets[alike]))[1].reshape(-1, size)
        x = Predictors.of(training.x[chosen[alike][:, :, None], seen[:, None]])
        y = np.take_along_axis(targets[alike], seen, 1)
        draws = bootstrap(size, training.trees, context.seed)
        predicted[alike] = x.regress(y, draws, training.at[chosen[alike]], chance)
    return predicted
