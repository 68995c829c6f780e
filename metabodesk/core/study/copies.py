"""Features that are exact copies of each other, as when one peak is reported under two names."""

import numpy as np
import pandas as pd

from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Ints
from metabodesk.core.study.qc_metrics import measured_log2
from metabodesk.core.study.study import Study

_ALIKE = 0.05  # in log2: a correction treats copies alike, but not to the last digit


def first_copies(study: Study) -> Ints:
    """For each feature, the first one with the same values. Columns of one repeated value, or of
    under three, are alike by chance."""
    values = study.unscaled[study.active_rows]
    varied = (nanstats.maximum(values) > nanstats.minimum(values)) & (nanstats.count(values) >= 3)
    suspects = varied & pd.Series(nanstats.maximum(values)).duplicated(keep=False).to_numpy()
    first, seen = np.arange(len(varied)), dict[bytes, int]()
    for feature in np.flatnonzero(suspects).tolist():
        column = np.nan_to_num(values[:, feature], nan=np.inf)  # NaN has several bit patterns
        first[feature] = seen.setdefault(column.tobytes(), feature)
    return first


def copies_in(raw: Study, final: Study) -> Ints:
    """Likewise in a processed study, for raw copies that the steps have not set apart."""
    own = np.arange(len(final.features))
    in_raw = raw.features.index.get_indexer(final.features.index)
    family = np.where(in_raw < 0, -1 - own, first_copies(raw)[in_raw])
    _, first, member = np.unique(family, return_index=True, return_inverse=True)
    first, rows = first[member], np.flatnonzero(final.study_rows)
    copies = np.flatnonzero(first != own)
    of_copies = measured_log2(final, np.ix_(rows, copies))
    apart = of_copies - measured_log2(final, np.ix_(rows, first[copies]))
    parted = copies[(np.abs(apart) > _ALIKE).any(0)]
    first[parted] = parted
    return first
