"""A single decision tree, small enough to be read."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from metabodesk.core.analyses.models.learners import Learner, Scores, Task
from metabodesk.core.analyses.models.refit import Matrix
from metabodesk.core.analyses.models.tree_learners import for_trees
from metabodesk.core.numerics.arrays import Mask

_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class Branch:
    rows: Mask  # which of the training rows come this way
    feature: str = ""  # none in a leaf
    cut: float = np.nan  # on the study's scale
    children: tuple[Branch, ...] = ()  # up to the cut, and above it

    def leaves(self) -> list[Branch]:
        return [leaf for child in self.children for leaf in child.leaves()] or [self]


class DecisionTree(Learner):
    title, sees_only_distances = "Decision tree", False
    settings = (1, 2, 3)  # questions on the way to a leaf
    _SMALLEST_LEAF = 0.03  # of the samples' weight

    def fits(self, task: Task, settings: Sequence[Any]) -> Iterator[Scores]:
        """A deeper tree only adds to a shallower one, so one tree serves every setting."""
        (x, at), rng, classes = for_trees(task), task.rng(), task.outcome.classes
        weights, members = task.weights, task.target
        lightest = self._SMALLEST_LEAF / (classes - 1) * weights.sum() * (1 - _ROUNDING)
        scores, importance = np.full((len(task.x), classes), 1 / classes), np.zeros(at.shape[1])
        # Nodes are numbered as in a heap. Each has its rows, and if it is split its feature.
        rows, asks, leaves = {1: np.ones(len(task.x), bool)}, dict[int, int](), [1]
        spare = int(np.ceil(np.log2(classes))) - 1  # or the last class of many could have no leaf
        for depth in range(1 - spare, max(settings) + 1):
            parents, leaves = leaves, []
            for node in parents:
                task.context.progress(0.0)
                own, chance = weights * rows[node][task.train], rng.random(at.shape[1] + 1)
                feature, gain, is_low = x.best_cut(members, own, at, chance, lightest)
                if gain <= _ROUNDING:
                    continue
                asks[node] = feature
                importance[feature] += gain
                for child, side in enumerate((is_low, ~is_low), 2 * node):
                    rows[child], held = rows[node] & side, own * side[task.train]
                    scores[rows[child]] = held @ members / held.sum()
                    leaves.append(child)
            if depth in settings:
                passing = {node: mask[task.train] for node, mask in rows.items()}
                rule = partial(_branch, 1, passing, dict(asks))
                yield Scores(scores.copy(), importance.copy(), rule=rule)


def _branch(node: int, passing: dict[int, Mask], asks: dict[int, int], training: Matrix) -> Branch:
    if (column := asks.get(node)) is None:
        return Branch(passing[node])
    low, high = (_branch(child, passing, asks, training) for child in (2 * node, 2 * node + 1))
    values = training.values[:, column] * training.divisor[column] + training.centre[column]
    cut = (values[low.rows].max() + values[high.rows].min()) / 2
    return Branch(passing[node], training.features[column], cut, (low, high))
