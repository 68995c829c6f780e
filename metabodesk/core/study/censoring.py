"""Values outside the limits of quantification. They keep their numbers, and tests use the limit."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from metabodesk.core.numerics.arrays import Floats, Ints
from metabodesk.core.study.amounts import QUANTIFIED_BY
from metabodesk.core.study.feature_columns import feature_texts
from metabodesk.core.study.study import Origin, Study

OUTSIDE = {
    Origin.BELOW_LOD: "below the LOD",
    Origin.BELOW_LLOQ: "below the LLOQ",
    Origin.ABOVE_ULOQ: "above the ULOQ",
}
_PASSED = "passed_limit"  # a measure, as it was before all divisors, so that it moves with them


def marked(study: Study, values: Floats, lod: Floats, lloq: Floats, uloq: Floats) -> Study:
    """With these linear `values`, of which those outside the limits are marked.

    The limits broadcast. What has no number that could be reported, being infinite or not
    positive, is left empty. A calibrant is judged by its accuracy instead.
    """
    judged = (study.types != "calibrant")[:, None] & (study.origin != Origin.MASKED.value)
    judged &= ~study.imputed()
    lower = np.fmax(lod, lloq)
    low, high = judged & (values < lower), judged & (values > uloq)
    origin = study.origin.copy()
    origin[low], origin[high] = Origin.BELOW_LLOQ, Origin.ABOVE_ULOQ
    origin[low & ((values < lod) | (values <= 0))] = Origin.BELOW_LOD
    limits = np.select([low, high], [lower, uloq], np.nan)
    limits *= np.exp2(study.log2_divisor(np.arange(len(values))), dtype=float)
    passed = pd.DataFrame(limits, study.samples.index, study.features.index)
    passed = passed.fillna(study.measure(_PASSED))
    unreportable = np.isinf(values) | (low & (values <= 0) & (study.types != "blank")[:, None])
    return study.with_values(
        np.where(unreportable, np.nan, values),
        origin=origin,
        measures={**study.measures, _PASSED: passed},
    )


def as_reported(study: Study) -> Study:
    """Without the numbers that imputation lent the analyses for compounds quantified here."""
    if QUANTIFIED_BY not in study.features:
        return study
    lent = study.imputed() & (feature_texts(study, QUANTIFIED_BY) != "")
    origin = study.origin.copy()
    origin[lent] = np.where(study.measure(_PASSED).notna(), Origin.BELOW_LOD, Origin.MEASURED)[lent]
    values = np.where(lent, np.nan, study.unscaled)
    return study.with_values(values, origin=origin, before_scaling=None)


@dataclass(frozen=True, eq=False)
class Censored:
    """Of some rows of a study."""

    side: Floats  # -1 below the limit, 1 above it, else 0
    limit: Floats  # the one that was passed, on the linear scale; missing elsewhere

    @classmethod
    def of(cls, study: Study, rows: Ints) -> Censored | None:
        """None if all values are within their limits."""
        if _PASSED not in study.measures:
            return None
        side = np.where(study.origin[rows] == Origin.ABOVE_ULOQ.value, 1.0, -1.0)
        limit = study.measure(_PASSED).to_numpy()[rows] / np.exp2(study.log2_divisor(rows))
        side *= study.outside_limits(rows) | (study.imputed(rows) & ~np.isnan(limit))
        if not side.any():
            return None
        # A sum of features has no limit but its own value.
        limit = np.where(np.isnan(limit), study.linear(rows), limit)
        return cls(side, np.where(side == 0, np.nan, limit))

    @property
    def stand_ins(self) -> Floats:
        """For a method that needs a number: half the lower limit, or the upper one."""
        return np.where(self.side < 0, self.limit / 2, self.limit)
