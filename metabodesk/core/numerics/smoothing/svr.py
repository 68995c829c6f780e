"""Support vector regression on one predictor, for many gappy features.

The dual is solved a pair at a time, with the second-order choice of Fan, Chen and Lin (2005).
"""

import numpy as np

from metabodesk.core.numerics.arrays import Floats, Ints
from metabodesk.core.numerics.parallel.compiled import kernel

_TOLERANCE = 1e-3
_MOST_STEPS = 200  # for each point


@kernel
def _solve(gram: Floats, y: Floats, cost: float, epsilon: float, beta: Floats) -> float:
    """Minimise ½ β'Kβ - y'β + ε|β| with Σβ = 0 and |β| ≤ cost. Returns the intercept."""
    n = len(y)
    residual = y.copy()
    beta[:] = 0
    highest = lowest = 0.0
    for _ in range(_MOST_STEPS * n):
        i, highest = 0, -np.inf
        for k in range(n):
            pull = residual[k] - (epsilon if beta[k] >= 0 else -epsilon)
            if beta[k] < cost and pull > highest:
                i, highest = k, pull
        j, lowest, gain, step = 0, np.inf, 0.0, 0.0
        for k in range(n):
            if beta[k] > -cost:
                pull = residual[k] - (epsilon if beta[k] > 0 else -epsilon)
                lowest = min(lowest, pull)
                move = max(highest - pull, 0.0) / max(2 - 2 * gram[i, k], 1e-12)
                if move * (highest - pull) > gain:
                    j, gain, step = k, move * (highest - pull), move
        if highest - lowest < _TOLERANCE:
            break
        # The objective has a kink at zero, so a step ends there too.
        top, bottom = (0.0 if beta[i] < 0 else cost), (0.0 if beta[j] > 0 else -cost)
        step = min(step, top - beta[i], beta[j] - bottom)
        beta[i] = top if step == top - beta[i] else beta[i] + step
        beta[j] = bottom if step == beta[j] - bottom else beta[j] - step
        for k in range(n):
            residual[k] -= step * (gram[i, k] - gram[j, k])
    return (highest + lowest) / 2


@kernel
def fit(
    grams: Floats, setting: Ints, values: Floats, cost: Floats, epsilon: float
) -> tuple[Floats, Floats]:
    """Coefficients (features, points), zero at gaps, and intercepts (features,).

    values is (features, points); feature f has the kernel matrix grams[setting[f]].
    """
    features, points = values.shape
    coefficients, intercept = np.zeros((features, points)), np.zeros(features)
    gram, y, beta = np.empty((points, points)), np.empty(points), np.empty(points)
    seen = np.empty(points, np.int64)
    for f in range(features):
        n = 0
        for k in range(points):
            if not np.isnan(values[f, k]):
                seen[n], y[n] = k, values[f, k]
                n += 1
        for row in range(n):
            for column in range(n):
                gram[row, column] = grams[setting[f], seen[row], seen[column]]
        intercept[f] = _solve(gram, y[:n], max(cost[f], 1e-9), epsilon, beta[:n])
        for k in range(n):
            coefficients[f, seen[k]] = beta[k]
    return coefficients, intercept
