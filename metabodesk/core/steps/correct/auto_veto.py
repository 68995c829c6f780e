"""The groupings of study samples that may veto a stage of `auto_correct`."""

from __future__ import annotations

import numpy as np
import pandas as pd

from metabodesk.core.arrays import Ints
from metabodesk.core.levels import time_column
from metabodesk.core.numerics.carry_over import Grouping
from metabodesk.core.study import Study

_OF_THE_RUN = ("type", "batch", "order", "subject")
_MOST_COLUMNS, _MOST_LEVELS = 6, 4  # an undeclared column with more is hardly a designed factor


def groupings(study: Study, rows: Ints, samples: Ints) -> dict[str, Grouping]:
    """By column: the groups, the time points, and other labels that a user may well compare.

    `samples` picks the study samples from `rows`, and the groupings pick from `rows` likewise.
    """
    declared = [name for name in ("group", time_column(study)) if name]
    others = [name for name in study.samples.columns if name not in _OF_THE_RUN]
    found: dict[str, Grouping] = {}
    for column in dict.fromkeys([*declared, *others]):
        labelled = samples[study.labels(column)[rows[samples]] != ""]
        group, levels = pd.factorize(study.labels(column)[rows[labelled]], sort=True)
        if 1 < len(levels) <= (len(group) // 2 if column in declared else _MOST_LEVELS):
            found[column] = Grouping(labelled, group, _blocks(study, rows[labelled], group))
        if len(found) == _MOST_COLUMNS:
            break
    return found


def _blocks(study: Study, rows: Ints, group: Ints) -> Ints:
    """Subjects, where most are seen in several groups: a paired test notices smaller shifts."""
    subjects = study.labels("subject")[rows]
    crossed = (pd.Series(group).groupby(subjects).transform("nunique") > 1) & (subjects != "")
    return pd.factorize(subjects)[0] if crossed.mean() > 0.5 else np.zeros(len(rows), int)
