"""The learners that are made of many trees, for classes and quantities alike."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from metabodesk.core.analyses.models.learners import Learner, Scores, Task
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.numerics.parallel.blocks import by_rows, map_blocks

if TYPE_CHECKING:
    from metabodesk.core.numerics.multivariate.forests import Predictors


def for_trees(task: Task) -> tuple[Predictors, Floats]:
    """The training rows, and all rows as queries."""
    from metabodesk.core.numerics.multivariate.forests import Predictors

    turned = by_rows(lambda features: task.x[:, features].T, task.x.T.shape)[None]
    return Predictors.of(turned.compress(task.train, 2), task.context.progress), turned


class Forest(Learner):
    """Each tree draws equally from every class (Chen, Liaw and Breiman 2004), and draws whole
    subjects: otherwise a subject's other samples would make its out-of-bag vote too good."""

    title, sees_only_distances, has_out_of_bag = "Random forest", False, True

    def __init__(self, trees: int) -> None:
        self.trees = trees

    def fits(self, task: Task, settings: Sequence[Any]) -> Iterator[Scores]:
        from metabodesk.core.numerics.multivariate.forests import LARGEST_LEAF

        outcome, rng, (x, at) = task.outcome, task.rng(), for_trees(task)
        draws = np.array([outcome.bootstrap(rng, balanced=True) for _ in range(self.trees)])
        weights, leaf, target = draws, LARGEST_LEAF, task.target
        if outcome.classes:
            weights, leaf = draws / (draws @ outcome.members).clip(1)[:, outcome.codes], 0
        seed = int(rng.integers(2**32))

        def grow(block: slice) -> tuple[Floats, Floats, Floats]:
            chance = np.random.default_rng([seed, block.start]).random(100_003)
            votes, importance = x.vote(target, weights[block], at, chance, leaf)
            unseen = votes[:, task.train] * (draws[block] == 0)[..., None]
            return votes.sum(0), importance, unseen.sum(0)

        size = int(np.clip(3e6 / len(outcome) / np.sqrt(task.x.shape[1]), 1, 50))
        parts = map_blocks(grow, self.trees, size, task.context.progress)
        votes, importance, unseen = (np.sum(part, 0) for part in zip(*parts, strict=True))
        unseen = nanstats.ratio(unseen, (draws == 0).sum(0)[:, None])
        out_of_bag = np.nan_to_num(unseen, nan=1 / outcome.classes if outcome.classes else 0)
        yield Scores(votes / self.trees, importance, out_of_bag)


class Boosting(Learner):
    """Each round adds a shallow tree to each class's log odds or to the quantity, by a short
    Newton step."""

    title, sees_only_distances = "Gradient boosting", False
    settings = (25, 50, 100)  # rounds
    _DEPTH, _RATE = 3, 0.1
    _LEAST_CURVATURE = 1e-3  # or a confident mistake would ask for an enormous step

    def fits(self, task: Task, settings: Sequence[Any]) -> Iterator[Scores]:
        (x, at), rng, target = for_trees(task), task.rng(), task.target
        weights, classes = task.weights[:, None], target.shape[1]
        scores, importance = np.zeros((len(task.x), classes)), np.zeros(task.x.shape[1])
        tries = 2**self._DEPTH * int(np.sqrt(task.x.shape[1]))
        for done in range(1, max(settings) + 1):
            task.context.progress(0.0)
            slopes, curvatures = weights * self._derivatives(scores[task.train], target)
            for code in range(classes == 2, classes):  # of two, one's odds say it all
                step, gains = x.newton_step(
                    slopes[:, code], curvatures[:, code], at, rng.random(tries), self._DEPTH
                )
                scores[:, code] += self._RATE * step
                importance += gains
            if done in settings:
                centre = scores.mean(1, keepdims=True) * (classes > 1)
                yield Scores(scores - centre, importance.copy())

    def _derivatives(self, scores: Floats, target: Floats) -> Floats:
        """The first and the second, of the squared error or the log loss."""
        if target.shape[1] == 1:
            return np.stack([scores - target, np.ones(scores.shape)])
        odds = np.exp(scores - scores.max(1, keepdims=True))
        chances = odds / odds.sum(1, keepdims=True)
        curvatures = np.maximum(chances * (1 - chances), self._LEAST_CURVATURE)
        return np.stack([chances - target, curvatures])
