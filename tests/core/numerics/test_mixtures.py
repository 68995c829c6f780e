import numpy as np
from scipy import optimize, special, stats

from metabodesk.core.numerics.inference.mixtures import mixture_weights


def test_the_weights_are_those_that_a_general_optimiser_finds():
    rng = np.random.default_rng(0)
    drawn = rng.normal(rng.choice([0, 2, 6], 1000, p=[0.6, 0.3, 0.1]))
    likelihood = stats.norm.pdf(drawn, np.arange(0, 8, 1.0)[:, None])

    def misfit(logs):
        weights = special.softmax(logs)
        return -np.log(weights @ likelihood).sum() - np.log(weights).mean()

    best = special.softmax(optimize.minimize(misfit, np.zeros(8)).x)
    np.testing.assert_allclose(mixture_weights(likelihood), best, atol=0.01)
