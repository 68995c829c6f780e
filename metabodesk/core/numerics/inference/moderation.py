"""Empirical Bayes moderation of variances across features (Smyth 2004), as in limma."""

import numpy as np

from metabodesk.core.numerics.arrays import Floats


def moderate(variance: Floats, df: Floats) -> tuple[Floats, Floats]:
    """Each feature's posterior variance and its degrees of freedom."""
    usable = (df > 0) & ~np.isnan(variance)
    if usable.sum() < 2 or not (typical := np.median(variance[usable])):
        return variance, df
    prior, prior_df = variance_prior(np.maximum(variance[usable], 1e-5 * typical), df[usable])
    own = df / (df + prior_df)
    posterior = own * np.where(usable, variance, 0) + (1 - own) * prior
    return posterior, np.minimum(df + prior_df, df.sum())


def variance_prior(variance: Floats, df: Floats) -> tuple[float, float]:
    """The scale and degrees of freedom that match the first two moments of the log variances."""
    from scipy.special import digamma, polygamma

    halves, place = np.unique(df / 2, return_inverse=True)
    logs = np.log(variance) - (digamma(halves) - np.log(halves))[place]
    excess = logs.var(ddof=1) - polygamma(1, halves)[place].mean()
    if excess <= 0:
        return float(variance.mean()), np.inf
    half = 0.5 + 1 / excess
    for _ in range(50):  # Newton's method on 1 / trigamma, which is nearly linear
        trigamma = polygamma(1, half)
        half += (step := trigamma * (1 - trigamma / excess) / polygamma(2, half))
        if abs(step) < 1e-10 * half:
            break
    return float(np.exp(logs.mean() + digamma(half)) / half), float(2 * half)
