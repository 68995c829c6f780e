"""From a model's raw class scores to probabilities that favour no class for being large."""

from collections.abc import Callable

import numpy as np

from metabodesk.core.numerics.arrays import Floats, Mask

_LEAST_SEPARATION, _MOST_SEPARATION = 0.3, 6.0  # between classes, in SDs within them


def calibration(scores: Floats, members: Mask) -> Callable[[Floats], Floats]:
    """Learns where each class's scores fall, from rows that their model did not see.

    With more features than samples a model fits any training set, so class weights do nothing,
    and its own boundary then gives new samples to the large class. Both arguments are
    (rows, classes).
    """
    from scipy.special import softmax

    rows, classes = scores.shape
    scores = scores - scores.mean(1, keepdims=True)
    centroids = members.T @ scores / members.sum(0).clip(1)[:, None]
    within = ((scores - members @ centroids) ** 2).sum() / (max(rows - classes, 1) * (classes - 1))
    advantage = np.trace(centroids) / (classes - 1)
    spread = max(np.sqrt(within), abs(advantage) * np.sqrt(2) / _MOST_SEPARATION, 1e-9)
    # On noise the classes fall the wrong way round half the time; the model is never inverted.
    shortfall = max(_LEAST_SEPARATION * spread / np.sqrt(2) - advantage, 0)
    centroids += shortfall * (np.eye(classes) - 1 / classes)

    def probabilities(new: Floats) -> Floats:
        nearness = new @ centroids.T - (centroids**2).sum(1) / 2
        found: Floats = softmax(nearness / spread**2, axis=1).round(12)
        return found

    return probabilities
