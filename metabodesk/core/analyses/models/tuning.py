"""Tunes, fits and calibrates a learner, on its training rows alone."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from metabodesk.core.analyses.models.learners import Learner, Task
from metabodesk.core.analyses.models.probabilities import calibration
from metabodesk.core.analyses.models.refit import Matrix
from metabodesk.core.analyses.models.roc_curves import class_area
from metabodesk.core.numerics.arrays import Floats, Mask
from metabodesk.core.numerics.inference.resampling import Outcome, simplest_of_the_best
from metabodesk.core.numerics.multivariate.principal_components import compact
from metabodesk.core.numerics.parallel.blocks import by_rows

_INNER_FOLDS = 3
_WORTHWHILE_AUC, WORTHWHILE_Q2 = 0.005, 0.01  # what a more complex setting must add


@dataclass(frozen=True, eq=False)
class Trained:
    predicted: Floats  # (rows, classes) of probabilities, or one column of the quantity
    importance: Floats  # by feature, adding up to 1
    setting: Any
    out_of_bag: Floats | None
    rule: Callable[[Matrix], object] | None


def merit(scores: Floats, outcome: Outcome) -> Floats:
    """The AUC, or for a quantity Q², of each set of predictions: (sets, rows, classes or 1)."""
    if outcome.classes:
        return class_area(scores, outcome)[0]
    q2: Floats = 1 - ((scores[..., 0] - outcome.y) ** 2).mean(1) / max(outcome.y.var(), 1e-300)
    return q2


class Trainer:
    """Several learners on one training set share its compact form and its inner folds.

    The task's values are centred on its training rows.
    """

    def __init__(self, task: Task) -> None:
        from sklearn.exceptions import ConvergenceWarning

        # Iteration limits are deliberate, and catch_warnings is not safe in threads.
        warnings.filterwarnings("ignore", category=ConvergenceWarning)
        self.variances = np.einsum("ij,ij,i->j", task.x, task.x, task.train / task.train.sum())
        size = np.sqrt(self.variances.sum() or 1)
        self.task = replace(task, x=by_rows(lambda rows: task.x[rows] / size, task.x.shape))
        self._inner_tasks: dict[Task, list[Task]] = {}
        self.inner: list[Mask] = []
        if min([task.outcome.subject_count, *task.outcome.class_subjects]) >= 3:
            inner = task.outcome.folds(_INNER_FOLDS, task.context.rng())
            if all((task.outcome.members[~part].sum(0) >= 2).all() for part in inner):
                self.inner = inner

    @cached_property
    def _compact(self) -> Task:
        return replace(self.task, x=compact(self.task.x, self.task.context.progress))

    def train(self, learner: Learner) -> Trained:
        from sklearn import config_context

        # On a small study, checking the same arguments again takes longer than fitting.
        with config_context(skip_parameter_validation=True, assume_finite=True):
            return self._tuned(learner)

    def _tuned(self, learner: Learner) -> Trained:
        from scipy.special import softmax

        task = self._compact if learner.sees_only_distances else self.task
        setting, unseen = learner.settings[len(learner.settings) // 2], None
        if self.inner and not (learner.has_out_of_bag or learner.gives_log_odds):
            candidates = self._unseen_scores(learner, task)
            worthwhile = _WORTHWHILE_AUC if task.outcome.classes else WORTHWHILE_Q2
            best = int(simplest_of_the_best(merit(candidates, task.outcome), worthwhile))
            setting, unseen = learner.settings[best], candidates[best]
        (fit,) = learner.fits(task, [setting])
        known = next(s for s in (fit.out_of_bag, unseen, fit.scores[task.train]) if s is not None)
        predicted = task.in_own_unit(fit.scores)
        if learner.gives_log_odds:
            predicted = softmax(predicted, axis=1)
        elif task.outcome.classes:
            predicted = calibration(known, task.outcome.members)(predicted)
        importance = fit.importance
        if importance is None:
            importance = self._linear_importance(task, fit.scores[task.train])
        importance = importance / (importance.sum() or 1)
        return Trained(predicted, importance, setting, fit.out_of_bag, fit.rule)

    def _unseen_scores(self, learner: Learner, task: Task) -> Floats:
        """(settings, training rows, classes)"""
        if task not in self._inner_tasks:
            x = task.x[task.train]
            self._inner_tasks[task] = [
                Task(x, ~part, task.outcome.take(~part), task.context) for part in self.inner
            ]
        scores = np.empty((len(learner.settings), len(task.outcome), task.outcome.classes or 1))
        for part, inner in zip(self.inner, self._inner_tasks[task], strict=True):
            fits = learner.fits(inner, learner.settings)
            # Rounded, so that rounding error breaks no tie.
            scores[:, part] = [inner.in_own_unit(fit.scores[part].round(9)) for fit in fits]
        return scores

    def _linear_importance(self, task: Task, scores: Floats) -> Floats:
        """Standardised slopes of the linear model that best gives these scores. For a linear
        model they are its own."""
        x, points = self.task.x[task.train], task.x[task.train]
        scores = scores - scores.mean(1, keepdims=True) * bool(task.outcome.classes)
        scores -= scores.mean(0)
        if len(x) <= x.shape[1]:
            slopes = x.T @ np.linalg.solve(points @ points.T + 1e-6 * np.eye(len(x)), scores)
        else:
            slopes = np.linalg.solve(x.T @ x + 1e-6 * np.eye(x.shape[1]), x.T @ scores)
        importance: Floats = np.linalg.norm(slopes, axis=1) * np.sqrt(self.variances)
        return importance
