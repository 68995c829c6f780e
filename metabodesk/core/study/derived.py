"""Which features were computed from others."""

import numpy as np

from metabodesk.core.numerics.arrays import Mask
from metabodesk.core.study.study import Study

COLUMN = "derived_as"  # in the feature table: `sum` or `ratio`


def derived_features(study: Study, kinds: tuple[str, ...] = ("sum", "ratio")) -> Mask:
    if COLUMN not in study.features:
        return np.zeros(len(study.features), bool)
    return study.features[COLUMN].isin(kinds).to_numpy()
