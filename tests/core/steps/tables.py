"""Tiny studies for the tests of preprocessing steps."""

import numpy as np
import pandas as pd

import metabodesk as md
from tests.support import run


def study_of(values, features=None, keep_zeros=False, log_base=None, **columns):
    """From an array or a dict of features; keywords become sample columns."""
    frame = pd.DataFrame(values, dtype=float)
    frame.index = [f"s{row}" for row in range(len(frame))]
    described = None if features is None else pd.DataFrame(features, frame.columns)
    sheet = pd.DataFrame(columns, frame.index)
    return md.Study.from_frames(frame, sheet, described, keep_zeros=keep_zeros, log_base=log_base)


def after(study, *steps, **recipe):
    """The last step's result, blanks and excluded injections included."""
    return run(study, *steps, **recipe).processed.stages[-1].result


def kept(study, *steps, **recipe):
    return after(study, *steps, **recipe).study.features.index.tolist()


def correlated_logs(rng, n, p, factors=3, loading=0.5, noise=0.25):
    shared = rng.normal(size=(n, factors)) @ rng.normal(0, loading, (factors, p))
    return rng.uniform(12, 20, p) + shared + rng.normal(0, noise, (n, p))


def with_gaps(values, rng, share):
    return np.where(rng.random(values.shape) < share, np.nan, values)
