"""The groupings of study samples that may veto a stage of `auto_correct`."""

from __future__ import annotations

import numpy as np
import pandas as pd

from metabodesk.core.numerics.arrays import Ints
from metabodesk.core.numerics.inference.association import is_quantity
from metabodesk.core.steps.correct.auto.effect_leakage import BlockedFactor
from metabodesk.core.study.levels import time_column
from metabodesk.core.study.study import Study

_OF_THE_RUN = ("type", "batch", "order", "subject")
_ALONG = 0.8  # a rank correlation
_MOST_COLUMNS, _MOST_LEVELS = 6, 4  # an undeclared column with more is hardly a designed factor


def groupings(study: Study, rows: Ints, samples: Ints) -> dict[str, BlockedFactor]:
    """By column: the groups, the time points, and other labels and amounts that a user may test.

    `samples` picks the study samples from `rows`, and the groupings pick from `rows` likewise.
    """
    declared = [name for name in ("group", time_column(study)) if name]
    others = [name for name in study.samples.columns if name not in _OF_THE_RUN]
    found: dict[str, BlockedFactor] = {}
    for column in dict.fromkeys([*declared, *others]):
        labelled = samples[study.labels(column)[rows[samples]] != ""]
        group, levels = pd.factorize(study.labels(column)[rows[labelled]], sort=True)
        if 1 < len(levels) <= (len(group) // 2 if column in declared else _MOST_LEVELS):
            members = group[:, None] == np.argsort(-np.bincount(group), kind="stable")
            found[column] = BlockedFactor(
                labelled, 1.0 * members, _blocks(study, rows[labelled], group)
            )
        if len(found) == _MOST_COLUMNS:
            break
    amounts = [name for name in others if name not in found and _is_of_samples(study, name)]
    for column in amounts[:_MOST_COLUMNS]:
        numbers = study.numbers(column)[rows]
        known = samples[np.isfinite(numbers[samples])]
        # Ranks, so that one extreme amount does not decide.
        ranked = pd.Series(numbers[known]).rank().to_numpy()[:, None]
        rivals = min(len(amounts), _MOST_COLUMNS)
        if len(np.unique(ranked)) > _MOST_LEVELS and not _counts_along(study, column):
            found[column] = BlockedFactor(known, ranked, np.zeros(len(known), int), rivals)
    return found


def _is_of_samples(study: Study, column: str) -> bool:
    """An amount such as age. One that differs between QCs, as a well does, describes the run."""
    cells = study.samples[column]
    varies = cells[study.rows("sample")].nunique() > _MOST_LEVELS
    return varies and is_quantity(cells) and cells[study.rows("qc")].nunique() < 2


def _counts_along(study: Study, column: str) -> bool:
    """A running number follows the order, over the whole run or within each batch."""
    table = pd.DataFrame({"number": study.numbers(column), "position": study.position})
    table = table.assign(batch=study.labels("batch"))[study.rows("sample")].dropna()
    overall, within = table[["number", "position"]].rank(), table.groupby("batch").rank(pct=True)
    return any(abs(ranks.corr().to_numpy()[0, 1]) > _ALONG for ranks in (overall, within))


def _blocks(study: Study, rows: Ints, group: Ints) -> Ints:
    """Subjects, where most are seen in several groups: a paired test notices smaller shifts."""
    subjects = study.labels("subject")[rows]
    crossed = (pd.Series(group).groupby(subjects).transform("nunique") > 1) & (subjects != "")
    return pd.factorize(subjects)[0] if crossed.mean() > 0.5 else np.zeros(len(rows), int)
