"""ComBat's empirical Bayes estimates for one batch (Johnson, Li and Rabinovic 2007).

Each feature brings its number of values n, their standardised mean, and the sum of squares
around that mean. Each gets back a shift (gamma) and a variance (delta).
"""

import numpy as np

from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.numerics.parallel.blocks import map_blocks
from metabodesk.core.progress import Progress

_CONVERGED = 1e-4
_MOST_ROUNDS = 1000


def parametric(n: Floats, mean: Floats, squares: Floats, mean_only: bool) -> tuple[Floats, Floats]:
    """Under a normal prior for the shifts and an inverse gamma prior for the variances."""
    centre, tau2 = mean.mean(), mean.var(ddof=1)
    delta = nanstats.ratio(squares, n - 1)
    typical, spread = nanstats.mean(delta), nanstats.variance(delta)
    if mean_only or not spread > 0:
        # R's sva weighs the batch as one observation here, whatever its size.
        return (tau2 * mean + centre) / (tau2 + 1), np.ones(len(n))
    a, b = 2 + typical**2 / spread, typical + typical**3 / spread
    gamma, delta = mean, np.where(np.isnan(delta), typical, delta)
    for _ in range(_MOST_ROUNDS):
        new_gamma = (tau2 * n * mean + delta * centre) / np.maximum(tau2 * n + delta, 1e-300)
        new_delta = ((squares + n * (mean - new_gamma) ** 2) / 2 + b) / (n / 2 + a - 1)
        # The stopping rule is sva's, in which a negative shift has no say, so that digits agree.
        with np.errstate(divide="ignore", invalid="ignore"):
            change = np.fmax(np.abs(new_gamma - gamma) / gamma, np.abs(new_delta - delta) / delta)
        gamma, delta = new_gamma, new_delta
        if not (change > _CONVERGED).any():
            break
    return gamma, delta


def nonparametric(
    n: Floats, mean: Floats, squares: Floats, mean_only: bool, progress: Progress
) -> tuple[Floats, Floats]:
    """The other features' own estimates, averaged by how well they explain this one's values."""
    delta = np.ones(len(n)) if mean_only else nanstats.ratio(squares, n - 1)
    donors = np.flatnonzero(delta > 1e-12)
    if len(donors) < 2:
        return parametric(n, mean, squares, mean_only=True)
    g, d = mean[donors], delta[donors]
    # The log likelihood is linear in three sums of the values, so all pairs are one product.
    sums = np.column_stack([n, n * mean, squares + n * mean**2])
    weights = np.array([-(np.log(d) + g**2 / d) / 2, g / d, -0.5 / d])
    averaged = np.column_stack([g, d, np.ones(len(g))])

    def average(block: slice) -> Floats:
        likelihood = sums[block] @ weights
        own = np.flatnonzero((donors >= block.start) & (donors < block.stop))
        likelihood[donors[own] - block.start, own] = -np.inf
        likelihood -= likelihood.max(1, keepdims=True)
        np.exp(np.maximum(likelihood, -100, out=likelihood), out=likelihood)
        found: Floats = likelihood @ averaged
        return found[:, :2] / found[:, 2:]

    gamma, delta = np.vstack(map_blocks(average, len(n), 200_000 // len(donors), progress)).T
    return gamma, delta
