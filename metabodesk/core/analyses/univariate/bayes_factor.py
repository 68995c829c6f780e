"""The default (JZS) Bayes factor for a t statistic (Rouder et al. 2009)."""

import numpy as np

from metabodesk.core.numerics.arrays import Floats

_STEP = 0.25
_LOG_G = np.arange(-6, 36, _STEP)


def log10_bayes_factor(t: Floats, df: Floats, size: Floats, width: float) -> Floats:
    """For an effect against none, under a Cauchy prior of this `width` on Cohen's d.

    `size` is the effective number of samples: n for one group, n1 n2 / (n1 + n2) for two.
    """
    # The prior is normal with variance g width², where 1 / g is chi-squared on one df.
    log_prior = -0.5 * (np.log(2 * np.pi) + _LOG_G + np.exp(-_LOG_G))
    spread = 1 + np.outer(size * width**2, np.exp(_LOG_G))
    signal, power = (t**2 / df)[:, None], (df[:, None] + 1) / 2
    logs = log_prior - 0.5 * np.log(spread) + power * (np.log1p(signal) - np.log1p(signal / spread))
    peak = logs.max(1)
    factor: Floats = (peak + np.log(_STEP * np.exp(logs - peak[:, None]).sum(1))) / np.log(10)
    return factor
