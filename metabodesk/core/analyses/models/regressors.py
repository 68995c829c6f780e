"""The learners of a quantity, other than trees."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from metabodesk.core.analyses.models.learners import Learner, Scores, SupportVectors, Task
from metabodesk.core.numerics.arrays import Floats


class RidgeRegression(Learner):
    title = "Ridge regression"
    settings = (10, 1, 0.3, 0.1, 0.03, 0.01, 0.003, 0.001, 0.0001)  # the penalty for each sample

    def fits(self, task: Task, settings: Sequence[Any]) -> Iterator[Scores]:
        from sklearn.linear_model import Ridge

        task.context.progress(0.0)
        model = Ridge(np.multiply(settings, len(task.outcome)))
        model.fit(task.x[task.train], np.tile(task.target, len(settings)))
        for scores in model.predict(task.x).reshape(len(task.x), -1).T:
            yield Scores(scores[:, None])


class LassoRegression(Learner):
    title, sees_only_distances = "Lasso regression", False
    settings = (0.9, 0.6, 0.4, 0.25, 0.15, 0.08, 0.04)  # of the least penalty that keeps no feature

    def fits(self, task: Task, settings: Sequence[Any]) -> Iterator[Scores]:
        from sklearn.linear_model import lasso_path

        task.context.progress(0.0)
        x = task.x - task.x[task.train].mean(0)
        learning, y = x[task.train], task.target[:, 0]
        least = max(np.abs(y @ learning).max() / len(y), 1e-12)
        _, path, _ = lasso_path(learning, y, alphas=np.multiply(settings, least), precompute=False)
        spread = learning.std(0)
        for slopes in path.T:
            yield Scores(x @ slopes[:, None], np.abs(slopes) * spread)


class SupportVectorRegression(SupportVectors):
    title = "Support vector regression"

    def _scores(self, task: Task, x: Floats, cost: float, exact: bool) -> Floats:
        from sklearn.svm import SVR, LinearSVR

        model = SVR(kernel="precomputed", C=cost)
        if not exact:
            model = LinearSVR(C=cost, epsilon=0.1, loss="squared_epsilon_insensitive", dual=False)
        task.context.progress(0.0)
        scores: Floats = model.fit(x[task.train], task.target[:, 0]).predict(x)[:, None]
        return scores
