"""How well a model predicts, and what it says of each sample."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from metabodesk.core.analyses.models.roc_curves import auc_interval, class_area
from metabodesk.core.analyses.models.sample_split import SampleSplit
from metabodesk.core.analyses.models.schemes import error_632
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Mask
from metabodesk.core.numerics.inference.resampling import INNER_FOLDS, Outcome
from metabodesk.core.numerics.multivariate.principal_components import (
    leading_loadings,
    residual_limit,
)
from metabodesk.core.recipe.context import Context
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count, listing

# In cross-validation each pair of samples meets twice, each once as the other's teacher, which
# on noise doubles the variance that independent predictions would have.
_FOLD_DEPENDENCE = 2
_DOMAIN_COMPONENTS, _DOMAIN_CONFIDENCE = 3, 0.995  # for each of two limits
MOST_IMPUTED = 0.5  # of a model's importance


@dataclass(frozen=True, eq=False)
class Performance:
    """Predictions for rows that their model did not see."""

    name: str
    outcome: Outcome
    predicted: Floats  # (repeats, rows, classes): probabilities, or one column for a quantity
    cross_validated: bool = True

    def against_the_rest(self, number: int) -> Performance:
        outcome = Outcome((self.outcome.y == number).astype(float), self.outcome.subjects, 2)
        own = self.predicted[..., number]
        return replace(self, outcome=outcome, predicted=np.stack([1 - own, own], -1))

    @cached_property
    def confusions(self) -> Floats:
        """(repeats, true, predicted). A tie is shared between the classes."""
        best = self.predicted == self.predicted.max(2, keepdims=True)
        counts: Floats = self.outcome.members.T @ (best / best.sum(2, keepdims=True))
        return counts

    @property
    def sensitivities(self) -> Floats:
        """(repeats, classes)"""
        return nanstats.ratio(self.confusions.diagonal(0, 1, 2), self.confusions.sum(2))

    @property
    def specificities(self) -> Floats:
        false = self.confusions.sum(1) - self.confusions.diagonal(0, 1, 2)
        return 1 - nanstats.ratio(false, len(self.outcome) - self.confusions.sum(2))

    @cached_property
    def figures(self) -> dict[str, float]:
        """Means over the repeats; `_sd` is the spread that the choice of folds alone causes."""
        if not self.outcome.classes:
            errors = ((self.predicted[..., 0] - self.outcome.y) ** 2).mean(1)
            q2 = 1 - nanstats.ratio(errors, float(self.outcome.y.var()))
            return _with_spread("q2", q2) | _with_spread("rmse", np.sqrt(errors))
        aucs, variances = class_area(self.predicted, self.outcome)
        variance = variances.mean() * (_FOLD_DEPENDENCE if self.cross_validated else 1)
        sizes = self.outcome.class_subjects
        sizes = sizes[sizes > 0]
        # A mean over several classes does not rest on the smallest alone.
        fewest = sizes.min() if len(sizes) < 3 else len(sizes) / (1 / sizes).sum()
        low, high = auc_interval(aucs.mean(), variance, int(fewest))
        figures = _with_spread("auc", aucs) | {"auc_low": float(low), "auc_high": float(high)}
        figures |= _with_spread("balanced_accuracy", nanstats.mean(self.sensitivities, 1))
        if self.outcome.classes == 2:
            figures["sensitivity"] = float(self.sensitivities[:, 1].mean())
            figures["specificity"] = float(self.specificities[:, 1].mean())
        return figures


@dataclass(frozen=True, eq=False)
class Predictions:
    cohort: SampleSplit
    validated: tuple[Performance, ...]  # the model, then any that it is compared with
    fitted: Performance  # of the final model, on the rows that it learnt from
    tested: Performance | None
    table: pd.DataFrame  # by sample
    importance: pd.Series[float]  # the final model's, by feature
    warnings: dict[str, str]

    @property
    def figures(self) -> dict[str, float]:
        tested = self.tested.figures.items() if self.tested else ()
        on_test = {f"test_{name}": value for name, value in tested if not name.endswith("_sd")}
        return self.validated[0].figures | on_test

    @property
    def figures_632(self) -> dict[str, float]:
        """For a bootstrap. Without information, one would guess a class, or the mean."""
        fitted, unseen = self.fitted.figures, self.validated[0].figures
        if classes := len(self.cohort.classes):
            seen, new = (1 - each["balanced_accuracy"] for each in (fitted, unseen))
            return {"balanced_accuracy_632": 1 - error_632(seen, new, 1 - 1 / classes)}
        variance = float(self.fitted.outcome.y.var())
        return {"rmse_632": error_632(fitted["rmse"] ** 2, unseen["rmse"] ** 2, variance) ** 0.5}

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        if not (classes := self.cohort.classes):
            return {"predictions": self.table}
        own = self.validated[0]
        confusion = pd.DataFrame(
            own.confusions.mean(0),
            pd.Index(classes, name="observed"),
            [f"predicted_{name}" for name in classes],
        )
        confusion["sensitivity"] = own.sensitivities.mean(0)
        confusion["specificity"] = own.specificities.mean(0)
        return {"predictions": self.table, "confusion": confusion}


def predictions(
    study: Study,
    cohort: SampleSplit,
    validated: tuple[Performance, ...],
    final: Floats,
    distance: Floats,
    importance: pd.Series[float],
) -> Predictions:
    """`final` and `distance` are the final model's, for the cohort's `predicted_rows`."""
    rows, learnt, tests = cohort.predicted_rows, len(cohort.rows), len(cohort.test_rows)
    predicted, y = final.copy(), cohort.y[rows]
    predicted[:learnt] = validated[0].predicted.mean(0)
    weights = importance.reindex(study.features.index, fill_value=0.0).to_numpy()
    imputed = ~study.measured(rows) @ weights / (weights.sum() or 1)
    empty = (imputed > MOST_IMPUTED) & (np.arange(len(rows)) >= learnt + tests)
    predicted[empty] = np.nan
    sets = np.repeat(
        ["training", "test", "unlabelled"], [learnt, tests, len(cohort.unlabelled_rows)]
    )
    table = pd.DataFrame({"set": sets}, study.samples.index[rows])
    if cohort.classes:
        names = np.array([*cohort.classes, None], object)
        table["observed"] = names[np.nan_to_num(y, nan=-1).astype(int)]
        table["predicted"] = names[np.where(empty, -1, predicted.argmax(1))]
        table[[f"probability_{name}" for name in cohort.classes]] = predicted
    else:
        table["observed"], table["predicted"] = y, predicted[:, 0]
    table["distance"] = np.where(empty, np.nan, distance)
    table["imputed"], warnings = imputed, {}
    if len(unmeasured := table.index[empty]):
        warnings["not_predicted"] = not_predicted(unmeasured)
    if len(far := table.index[(table["distance"] > 1) & (sets != "training")]):
        warnings["outside_model"] = distrust(far)
    tested = None
    if tests:
        on_test = final[None, learnt : learnt + tests]
        tested = Performance("Test set", cohort.outcome(cohort.test_rows), on_test, False)
    fitted = Performance("Fitted", cohort.outcome(), final[None, :learnt], False)
    return Predictions(cohort, validated, fitted, tested, table, importance, warnings)


def not_predicted(samples: Collection[str]) -> str:
    return (
        f"No prediction for {count(len(samples), 'sample')}, where it would rest mostly on values "
        f"that were not measured: {listing(samples)}."
    )


def distrust(samples: Collection[str]) -> str:
    return (
        f"Do not trust the prediction for {count(len(samples), 'sample')} unlike any that the "
        f"model learnt from: {listing(samples)}."
    )


def distance_to_model(x: Floats, train: Mask, outcome: Outcome, context: Context) -> Floats:
    """How far each row lies from the training rows; 1 is the 99% limit. It is the larger of the
    distance from their main components, and that along them (from Hotelling's T²).

    A training row is measured against the others, or every new sample would seem far off.
    """
    if train.all():
        return np.full(len(x), np.nan)  # nothing new to judge
    rows, (across, along) = np.flatnonzero(train), np.zeros((2, len(x)))
    folds = outcome.folds(INNER_FOLDS, context.rng(), stratified=False)
    for number, held_out in enumerate(folds):
        context.progress(number / len(folds))
        inside = np.isin(np.arange(len(x)), rows[~held_out])
        centred = x - (inside / inside.sum()) @ x
        left, size = np.einsum("ij,ij->i", centred, centred), int(inside.sum())
        share = np.where(train, ~inside, 1 / len(folds))
        if rank := min(_DOMAIN_COMPONENTS, size // 4, x.shape[1] // 2):
            loadings, squares = leading_loadings(centred, rank, inside)
            squared = (centred @ loadings) ** 2
            left -= squared.sum(1)
            along += share * (squared @ ((size - 1) / squares)) / _t2_limit(size, len(squares) or 1)
        across += share * left.clip(0)
    limit = residual_limit(np.sqrt(across[train]), _DOMAIN_CONFIDENCE)
    return np.fmax(nanstats.ratio(np.sqrt(across), limit), np.sqrt(along))


def _t2_limit(fitted: int, components: int) -> float:
    """For a row that took no part in the fit (Tracy, Young and Mason 1992)."""
    from scipy.special import fdtri

    quantile = fdtri(components, fitted - components, _DOMAIN_CONFIDENCE)
    return float(components * (fitted**2 - 1) / (fitted * (fitted - components)) * quantile)


def _with_spread(name: str, repeats: Floats) -> dict[str, float]:
    return {name: float(repeats.mean()), f"{name}_sd": float(nanstats.sd(repeats))}
