"""The final PLS model, and how much it moves when a fold is left out."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from metabodesk.core.analyses.models.pls_fit import FeatureSpace, PlsFit, fit_pls
from metabodesk.core.analyses.models.pls_validation import (
    Coding,
    PlsCandidates,
    cross_validate,
    folds_at_a_time,
)
from metabodesk.core.analyses.models.predictions import (
    Performance,
    Predictions,
    distance_to_model,
    predictions,
)
from metabodesk.core.analyses.models.refit import Refitter
from metabodesk.core.analyses.models.sample_split import SampleSplit
from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Mask
from metabodesk.core.numerics.multivariate.principal_components import Projection
from metabodesk.core.recipe.context import Context
from metabodesk.core.study.study import Study


@dataclass(frozen=True, eq=False)
class PlsModel:
    cohort: SampleSplit
    orthogonal: bool
    keep: int | None
    scores: Floats  # (injections, components), for every row of the study
    unseen_scores: Floats  # likewise, from the fold that held a row out; NaN if none did
    features: pd.DataFrame  # VIP and coefficients, with intervals
    direction: Floats  # by feature: whether it alone rises (1) or falls with the outcome
    loadings: pd.DataFrame
    components: pd.DataFrame  # R²X, R²Y and Q², cumulative, also beyond the chosen number
    keeps: pd.DataFrame  # Q² by the number of features kept, where that was chosen
    q2: Floats  # nested, by repeat
    r2x: Floats  # of each component
    r2y: float
    residuals: Projection
    predictions: Predictions

    @property
    def names(self) -> list[str]:
        return _names("t", len(self.r2x), self.orthogonal)


def validated_pls(
    study: Study,
    refitter: Refitter,
    grid: PlsCandidates,
    repeats: list[list[Mask]],
    orthogonal: bool,
    context: Context,
) -> PlsModel:
    cohort, outcome = refitter.cohort, refitter.cohort.outcome()
    coding, parts = Coding(outcome), len(repeats) + 1
    whole, train = refitter.whole(context.part(0, 100))
    validating = replace(context, progress=context.progress.between(0, 1 - 1 / parts))
    validation = cross_validate(refitter, outcome, grid, repeats, validating)
    context = context.part(parts - 1, parts)
    setting = int(grid.choose(validation.q2.mean(1)))
    count, keep = grid.setting(setting)
    x, y = whole.values, coding.responses(np.where(train, cohort.y[refitter.all_rows], 0))
    space = FeatureSpace(x, keep)
    (longest,) = fit_pls(space, y, train[None], grid.most)
    if not (count := min(count, int((longest.r2x > 0).sum()))):
        raise NotApplicable(f"No feature varies with '{cohort.column}' at all.")

    (fit,) = fit_pls(space, y, train[None], count, orthogonal)
    back = np.argsort(refitter.all_rows)
    unseen_scores, replicas = np.full(fit.scores.shape, np.nan), []
    most = folds_at_a_time(max(count, len(y)), x.shape[1])
    for folds, part in refitter.together(repeats[0], most, context.part(0, 2)):
        part.progress(0.0)
        space = FeatureSpace(folds.values, keep, folds.factors)
        fits = fit_pls(space, y[:, train], ~folds.held_out, count, orthogonal)
        for held_out, replica in zip(folds.held_out, fits, strict=True):
            sign = np.sign((replica.scores * fit.scores[train])[~held_out].sum(0))
            unseen_scores[np.flatnonzero(held_out)] = replica.scores[held_out] * sign
            estimates = _estimates(replica, coding, cohort, folds.features)
            replicas.append(estimates.reindex(whole.features, fill_value=0.0).to_numpy())

    estimates = _estimates(fit, coding, cohort, whole.features)
    features = _with_intervals(estimates, np.array(replicas), float(np.mean(repeats[0])))
    if keep:
        features["stability"] = (np.array(replicas)[..., 0] > 0).mean(0)
    loadings = pd.DataFrame(
        np.hstack([fit.weights, fit.loadings]),
        whole.features,
        [*_names("w", count, orthogonal), *_names("p", count, orthogonal)],
    )
    if orthogonal:
        features[["s_covariance", "s_correlation"]] = _s_plot(x[train], fit.scores[train, 0])
    predicted = slice(len(cohort.predicted_rows))
    final = coding.predictions(
        (x[predicted] @ fit.coefficients).T, validation.fitted[setting], outcome
    )
    distance = distance_to_model(x[predicted], train[predicted], outcome, context.part(1, 2))
    validated = (Performance("Cross-validated", outcome, validation.predicted),)
    q2 = validation.q2.reshape(grid.most, len(grid.keeps), -1)
    by_component = {"r2x": longest.r2x.cumsum(), "r2y": longest.r2y.cumsum()}
    return PlsModel(
        cohort=cohort,
        orthogonal=orthogonal,
        keep=keep,
        scores=fit.scores[back],
        unseen_scores=unseen_scores[back],
        features=features,
        direction=np.sign(y[-1, train] @ x[train]),
        loadings=loadings,
        components=pd.DataFrame(
            by_component | _spread(q2[:, grid.keeps.index(keep)]),
            pd.RangeIndex(1, grid.most + 1, name="components"),
        ),
        keeps=pd.DataFrame(_spread(q2[count - 1]), pd.Index(grid.keeps, name="keep")),
        q2=validation.nested_q2,
        r2x=fit.r2x,
        r2y=float(fit.r2y.sum()),
        residuals=_projection(x[back], fit.scores[back], fit.loadings, train[back]),
        predictions=predictions(study, cohort, validated, final, distance, features["vip"] ** 2),
    )


def _projection(x: Floats, scores: Floats, loadings: Floats, train: Mask) -> Projection:
    learnt, count = int(train.sum()), scores.shape[1]
    total = np.vecdot(x, x)
    left = total - np.vecdot(2 * x @ loadings - scores @ (loadings.T @ loadings), scores)
    left[left < 1e-10 * total[train].mean()] = 0
    left[train] *= learnt / max(learnt - count - 1, 1)  # as in PCA: they drew the model their way
    variance = scores[train].var(0, ddof=1).clip(1e-300)
    return Projection(scores, variance, train, np.sqrt(left / x.shape[1]))


def _names(letter: str, count: int, orthogonal: bool) -> list[str]:
    if orthogonal:
        return [f"{letter}1", *(f"{letter}o{number}" for number in range(1, count))]
    return [f"{letter}{number + 1}" for number in range(count)]


def _spread(q2: Floats) -> dict[str, Floats]:
    return {"q2": q2.mean(1), "q2_sd": nanstats.sd(q2, 1)}


def _estimates(
    fit: PlsFit, coding: Coding, cohort: SampleSplit, features: pd.Index[str]
) -> pd.DataFrame:
    """Coefficients are in the outcome's unit (0 to 1 for a class) per scaled unit."""
    several = len(cohort.classes) > 2
    names = [f"coefficient_{name}" for name in cohort.classes] if several else ["coefficient"]
    values = np.column_stack([fit.vip, fit.coefficients * coding.sd.T])
    return pd.DataFrame(values, features, ["vip", *names])


def _with_intervals(estimates: pd.DataFrame, replicas: Floats, left_out: float) -> pd.DataFrame:
    """95% intervals by the jackknife over the folds (Martens and Martens 2000), each of which
    lacked this share of the rows."""
    from scipy.special import stdtrit

    folds = len(replicas)
    reach = stdtrit(folds - 1, 0.975) * np.sqrt((1 / left_out - 1) * replicas.var(0))
    columns: dict[str, Any] = {}
    for name, half in zip(estimates, reach.T, strict=True):
        columns[str(name)] = value = estimates[name].to_numpy()
        columns[f"{name}_low"] = (value - half).clip(0 if name == "vip" else -np.inf)
        columns[f"{name}_high"] = value + half
    return pd.DataFrame(columns, estimates.index)


def _s_plot(x: Floats, scores: Floats) -> Floats:
    """Each feature's covariance and correlation with the predictive score (Wiklund 2008)."""
    covariance = scores @ x / (len(x) - 1)
    sd = x.std(0, ddof=1)
    correlation = nanstats.ratio(covariance, sd * (sd > 1e-12 * sd.max()) * scores.std(ddof=1))
    return np.column_stack([covariance, correlation])
