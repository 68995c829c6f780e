"""What a step regressed out of the data, so that later tests can allow for it."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True, eq=False)
class RemovedTerms:
    """A diagnostic of steps that subtract fitted terms: batch indicators, surrogate variables.

    A test that ignored them would claim degrees of freedom, and a precision, that are gone.
    """

    covariates: pd.DataFrame  # by sample id, one numeric column for each term
