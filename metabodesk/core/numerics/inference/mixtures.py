"""Priors that are learnt from all features together (empirical Bayes)."""

import numpy as np

from metabodesk.core.numerics.arrays import Floats


def mixture_weights(likelihood: Floats, rounds: int = 50) -> Floats:
    """The weights of the settings (rows) under which all features (columns) are most likely.

    By expectation-maximisation, with one imagined feature spread over all settings. Each round
    starts from further along the last step (Nesterov's momentum), so 50 do as much as 300 without.
    """
    settings = len(likelihood)
    shares = previous = np.ones(settings, likelihood.dtype)  # in features
    for done in range(rounds):
        ahead, previous = shares * (shares / previous) ** (done / (done + 3)), shares
        shares = ahead * (likelihood @ (1 / (ahead @ likelihood))) + 1 / settings
    prior: Floats = shares / shares.sum()
    return prior


def relative(log_likelihood: Floats) -> Floats:
    """Each column's likelihoods, over its highest."""
    found: Floats = np.exp(np.maximum(log_likelihood - log_likelihood.max(0), -200))
    return found
