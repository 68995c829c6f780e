"""The classifiers other than trees, each with the few settings that are worth tuning.

They get centred values whose variances add up to 1, so that one grid suits every study.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any, ClassVar

import numpy as np

from metabodesk.core.analyses.models.refit import Matrix
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints, Mask
from metabodesk.core.numerics.inference.resampling import Outcome
from metabodesk.core.numerics.multivariate.principal_components import gram, leading_loadings
from metabodesk.core.recipe.context import Context


@dataclass(frozen=True, eq=False)
class Scores:
    """For every row: how like each class it is, or its quantity in the unit of `Task.target`."""

    scores: Floats  # (rows, classes or 1)
    importance: Floats | None = None  # by feature, where the learner has its own measure
    out_of_bag: Floats | None = None  # scores of the training rows, by trees that lacked them
    rule: Callable[[Matrix], object] | None = None  # the model in a form to read, from its rows


@dataclass(frozen=True, eq=False)
class Task:
    x: Floats
    train: Mask
    outcome: Outcome  # of the training rows
    context: Context

    @property
    def weights(self) -> Floats:
        """Every class weighs the same in all, and the mean weight is 1."""
        codes = self.outcome.codes if self.outcome.classes else np.zeros(len(self.outcome), int)
        sizes = np.bincount(codes)
        return len(codes) / len(sizes) / sizes[codes]

    @property
    def target(self) -> Floats:
        """The indicators of the classes, or the quantity as a column of z-scores."""
        y = self.outcome.coded
        return y if self.outcome.classes else (y - y.mean()) / (y.std() or 1)

    def in_own_unit(self, scores: Floats) -> Floats:
        y = self.outcome.y
        return scores if self.outcome.classes else scores * y.std() + y.mean()

    def fitted(self, estimator: Any, x: Floats) -> Any:
        self.context.progress(0.0)
        return estimator.fit(x[self.train], self.outcome.codes, self.weights)

    def rng(self) -> np.random.Generator:
        """Each training set has its own. Folds that tried the same features by chance would make
        those look stable."""
        return np.random.default_rng([self.context.seed, *np.flatnonzero(self.train).tolist()])

    @cached_property
    def by_f_ratio(self) -> tuple[Ints, Floats, Floats]:
        """The features from the most telling on, and their training means and SDs."""
        learning, members = self.x[self.train], self.outcome.members
        learning -= (centre := learning.mean(0))
        squares = np.einsum("ij,ij->j", learning, learning)
        between = (1 / members.sum(0)) @ (members.T @ learning) ** 2
        shares = np.nan_to_num(nanstats.ratio(between, squares)).round(12)
        ranked = np.argsort(-shares, kind="stable")
        return ranked, centre, np.sqrt(squares / len(learning) + 1e-300)

    def principal_scores(self, most: int) -> Floats:
        """On the training rows' own components, in SDs of the first."""
        centred = self.x - self.x[self.train].mean(0)
        loadings, squares = leading_loadings(centred, most, self.train)
        if not len(squares):
            return np.zeros((len(centred), 1))
        scores: Floats = centred @ loadings / np.sqrt(squares[0] / self.train.sum())
        own = scores[self.train]
        scores *= np.sign(own[np.abs(own).argmax(0)].diagonal())
        return scores


class Learner(ABC):
    title: str
    settings: Sequence[Any] = (None,)  # from simple to complex
    fewest: ClassVar[int] = 3  # subjects a class
    sees_only_distances: ClassVar[bool] = True  # so that it can work in fewer dimensions
    has_out_of_bag: ClassVar[bool] = False  # and so needs no inner folds
    gives_log_odds: ClassVar[bool] = False  # for equally common classes, so needs no calibration

    @abstractmethod
    def fits(self, task: Task, settings: Sequence[Any]) -> Iterator[Scores]: ...


def _by_class(decision: Floats) -> Floats:
    """scikit-learn gives two classes a single score."""
    decision = decision.reshape(len(decision), -1)
    return np.hstack([-decision, decision]) if decision.shape[1] == 1 else decision


class SupportVectors(Learner):
    title = "Support vector machine"
    settings = (*(("linear", c) for c in (0.1, 1, 10)), *(("radial", c) for c in (1, 10)))
    _MOST_EXACT, _LANDMARKS = 2000, 500

    def fits(self, task: Task, settings: Sequence[Any]) -> Iterator[Scores]:
        # The exact solver grows with the square of the samples, and cannot be cancelled.
        exact = len(task.outcome) <= self._MOST_EXACT
        for shape, group in groupby(settings, key=lambda setting: setting[0]):
            x = self._kernel(task, shape) if exact else self._approximation(task, shape)
            for _, cost in group:
                yield Scores(self._scores(task, x, cost, exact))

    def _scores(self, task: Task, x: Floats, cost: float, exact: bool) -> Floats:
        from sklearn.svm import SVC, LinearSVC

        model = SVC(kernel="precomputed", C=cost) if exact else LinearSVC(C=cost, dual=False)
        return _by_class(task.fitted(model, x).decision_function(x))

    def _kernel(self, task: Task, shape: str) -> Floats:
        products = gram(task.x, task.context.progress)
        kernel, lengths = products.compress(task.train, 1), products.diagonal()
        if shape == "radial":
            kernel = np.exp(2 * kernel - lengths[:, None] - lengths[task.train])
        return kernel

    def _approximation(self, task: Task, shape: str) -> Any:
        from sklearn.kernel_approximation import Nystroem

        mapping = Nystroem(gamma=1, n_components=self._LANDMARKS, random_state=task.context.seed)
        return mapping.fit(task.x[task.train]).transform(task.x) if shape == "radial" else task.x


class Ridge(Learner):
    title = "Ridge logistic regression"
    settings = (0.1, 1, 10, 100)  # the inverse of the penalty

    def fits(self, task: Task, settings: Sequence[Any]) -> Iterator[Scores]:
        from sklearn.linear_model import LogisticRegression

        model = LogisticRegression(warm_start=True)
        for model.C in settings:
            yield Scores(_by_class(task.fitted(model, task.x).decision_function(task.x)))


class Lasso(Learner):
    """Each class against the rest. Only features that could enter are handed to the solver,
    until the optimality conditions hold for all."""

    title, sees_only_distances = "Lasso logistic regression", False
    settings = (0.7, 0.35, 0.17, 0.08, 0.04)  # of the least penalty that keeps no feature
    _ENTERING = 100

    def fits(self, task: Task, settings: Sequence[Any]) -> Iterator[Scores]:
        x = task.x * np.sqrt(task.x.shape[1])
        sides = task.outcome.members.T[1 if task.outcome.classes == 2 else 0 :]
        paths = [self._path(task, x, side, settings) for side in sides]
        for solutions in zip(*paths, strict=True):
            slopes, scores = (np.column_stack(part) for part in zip(*solutions, strict=True))
            importance = np.linalg.norm(slopes, axis=1) * x[task.train].std(0)
            yield Scores(_by_class(scores), importance)

    def _path(
        self, task: Task, x: Floats, side: Mask, shares: Sequence[float]
    ) -> Iterator[tuple[Floats, Floats]]:
        from scipy.special import expit
        from sklearn.linear_model import LogisticRegression

        learning, weights = x[task.train], 0.5 / np.where(side, side.mean(), 1 - side.mean())
        slopes, scores = np.zeros(x.shape[1]), np.zeros(len(x))
        pull = np.abs((weights * (side - 0.5)) @ learning)
        for penalty in np.multiply(shares, max(pull.max(), 1e-9)):
            offered, entering = slopes != 0, pull > 0.9 * penalty
            while entering.any():
                task.context.progress(0.0)
                offered[np.argsort(-pull * entering)[: min(entering.sum(), self._ENTERING)]] = True
                model = LogisticRegression(
                    C=1 / penalty,
                    l1_ratio=1,
                    solver="liblinear",
                    intercept_scaling=10,
                    random_state=0,
                ).fit(learning[:, offered], side, weights)
                slopes[offered] = model.coef_[0]
                scores = x[:, offered] @ model.coef_[0] + model.intercept_
                pull = np.abs((weights * (side - expit(scores[task.train]))) @ learning)
                entering = ~offered & (pull > 1.01 * penalty)
            yield slopes.copy(), scores


class LinearDiscriminant(Learner):
    title, curved = "LDA", False
    settings: Sequence[int] = (2, 5, 10, 20, 50)  # principal components

    def fits(self, task: Task, settings: Sequence[Any]) -> Iterator[Scores]:
        scores = task.principal_scores(max(min(max(settings), self._room(task.outcome)), 1))
        equal = np.full(task.outcome.classes, 1 / task.outcome.classes)
        for count in settings:
            task.context.progress(0.0)
            x = scores[:, :count]
            model = self._estimator(equal).fit(x[task.train], task.outcome.codes)
            # Log odds grow without bound as a fit tightens. In these units the inner folds'
            # scores are comparable with each other and with the final model's.
            odds = _by_class(model.decision_function(x))
            odds = np.arcsinh(odds - odds.mean(1, keepdims=True)) if self.curved else odds
            unit = np.abs(odds - odds.mean(1, keepdims=True))[task.train].mean() or 1
            yield Scores(odds / unit)

    def _room(self, outcome: Outcome) -> int:
        """How many dimensions the covariance can be estimated in."""
        return (len(outcome) - outcome.classes) // 2

    def _estimator(self, priors: Floats) -> Any:
        from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

        return LinearDiscriminantAnalysis("lsqr", shrinkage=1e-3, priors=priors)


class QuadraticDiscriminant(LinearDiscriminant):
    title, curved, fewest = "QDA", True, 5
    settings = (2, 5, 10, 20)

    def _room(self, outcome: Outcome) -> int:
        return int(outcome.members.sum(0).min()) // 2

    def _estimator(self, priors: Floats) -> Any:
        from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis

        return QuadraticDiscriminantAnalysis(priors=priors, reg_param=0.01)


class NeuralNetwork(Learner):
    title = "Neural network"
    settings = (3.0, 0.3)  # weight decay

    def __init__(self, layers: tuple[int, ...]) -> None:
        self.layers = layers

    def fits(self, task: Task, settings: Sequence[Any]) -> Iterator[Scores]:
        from sklearn.neural_network import MLPClassifier

        x = task.principal_scores(100)
        for decay in settings:
            model = MLPClassifier(
                self.layers,
                "tanh",
                solver="lbfgs",
                alpha=decay,
                max_iter=60 * len(self.layers),
                random_state=task.context.seed,
            )
            yield Scores(np.log(task.fitted(model, x).predict_proba(x).clip(1e-12)))


class BestFeatures(Learner):
    """The features with the highest F ratio, combined by a lightly shrunk linear discriminant."""

    sees_only_distances = False
    _SHRINKAGE = 0.1

    def __init__(self, sizes: Sequence[int], title: str) -> None:
        self.settings, self.title = sizes, title

    def fits(self, task: Task, settings: Sequence[Any]) -> Iterator[Scores]:
        (ranked, centre, sd), members = task.by_f_ratio, task.outcome.members
        weights = task.weights / len(members)
        for size in settings:
            best = ranked[:size]
            x = (task.x[:, best] - centre[best]) / sd[best]
            x -= weights @ x[task.train]
            weighted = x[task.train].T * weights
            covariance = weighted @ x[task.train] + self._SHRINKAGE * np.eye(len(best))
            slopes = np.linalg.solve(covariance, weighted @ members)
            importance = np.zeros(task.x.shape[1])
            importance[best] = np.linalg.norm(slopes, axis=1)
            yield Scores(x @ slopes, importance)
