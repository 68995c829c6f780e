"""A single decision tree, small enough to be read."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from metabodesk.core.analyses.models.learners import Learner, Scores, Task
from metabodesk.core.analyses.models.refit import Matrix
from metabodesk.core.numerics.arrays import Mask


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
        from sklearn.tree import DecisionTreeClassifier

        # scikit-learn takes values within 1e-7 for equal, which in a wide table they would be.
        x = task.x * np.sqrt(task.x.shape[1])
        for depth in settings:
            # Otherwise the last class of many could have no leaf.
            depth += int(np.ceil(np.log2(task.outcome.classes))) - 1
            model = DecisionTreeClassifier(
                max_depth=depth,
                min_weight_fraction_leaf=self._SMALLEST_LEAF / (task.outcome.classes - 1),
                random_state=task.context.seed,
            )
            task.fitted(model, x)
            rule = partial(_branches, model.tree_, model.decision_path(x[task.train]))
            yield Scores(model.predict_proba(x), model.feature_importances_, rule=rule)


def _branches(tree: Any, paths: Any, training: Matrix) -> Branch:
    passing = paths.toarray().T > 0  # (nodes, rows)

    def branch(node: int) -> Branch:
        if tree.children_left[node] < 0:
            return Branch(passing[node])
        low, high = branch(tree.children_left[node]), branch(tree.children_right[node])
        column = tree.feature[node]
        values = training.values[:, column] * training.divisor[column] + training.centre[column]
        cut = (values[low.rows].max() + values[high.rows].min()) / 2
        return Branch(passing[node], training.features[column], cut, (low, high))

    return branch(0)
