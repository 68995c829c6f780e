"""Asks about a column that looks like repeats of a subject, which tests would count as many."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from metabodesk.core.numerics.arrays import Texts
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count
from metabodesk.io.importing.cells.feature_table import Columns
from metabodesk.io.importing.choices import Choices
from metabodesk.io.importing.questions import Answer, Question
from metabodesk.io.importing.sheets.columns import Column, Description
from metabodesk.io.importing.vocabulary import ANIMALS, REMARKS, SAMPLE_WORDS, key

_MOST_FEATURES = 200  # that are compared
_ALIKE = 0.2  # the intraclass correlation from which repeats give false hits
_NUMBERED_IN_EACH_GROUP = ("replicate", "rep", "biorep", "bioreplicate", "biologicalreplicate")
_NEVER = SAMPLE_WORDS.union(REMARKS) - {"pair", "vial", "position", *_NUMBERED_IN_EACH_GROUP}


def subject_question(study: Study, columns: Collection[Column]) -> Question | None:
    """`columns` are those that have no role yet."""
    rows = study.rows("sample") & (study.labels("group") != "")
    if "subject" in study.samples or not rows.any():
        return None
    groups = study.labels("group")[rows]
    found = []
    for column in columns:
        subjects = np.array(column.cells, object)[rows]
        if column.key in _NUMBERED_IN_EACH_GROUP:
            subjects = subjects + "\t" + groups
        if column.key not in _NEVER and all(subjects) and _fits_a_design(subjects, groups):
            logs = pd.DataFrame(
                study.log2(np.s_[rows, :: len(study.features) // _MOST_FEATURES + 1])
            )
            if (alike := _intraclass_correlation(logs, subjects, groups)) > _ALIKE:
                found.append((len(set(subjects)), alike, column))
    if not found:
        return None
    subjects_found, _, column = max(found, key=lambda entry: entry[:2])
    restarts = {"subjects": "per_group"} if column.key in _NUMBERED_IN_EACH_GROUP else {}
    return Question(
        f"{column.source}: injections with the same '{column.name}' are much alike. If they are "
        "repeats of one animal, person or sample, tests must not count them as independent.",
        [
            Answer(
                f"They are {count(subjects_found, 'subject')}",
                {"columns": {column.header: "subject"}, **restarts},
            ),
            Answer(
                f"They are {rows.sum():,} independent samples",
                {"columns": {column.header: "metadata"}},
            ),
        ],
    )


def numbering_question(study: Study, known: Description, choices: Choices) -> Question | None:
    """Animals are often counted from 1 in each group, and would then pass for pairs."""
    header, rows = known.origins.get("subject", ""), study.rows("sample")
    if choices.subjects or not key(header).startswith((*ANIMALS, "animal")):
        return None
    subjects, groups = (study.labels(column)[rows] for column in ("subject", "group"))
    shared, apart = len(set(subjects)), len(set(zip(subjects, groups, strict=True)))
    if shared == apart:
        return None
    return Question(
        f"The same '{header}' occurs in several groups. Is that one animal, or several?",
        [
            Answer(f"{count(apart, 'animal')}, numbered in each group", {"subjects": "per_group"}),
            Answer(f"{count(shared, 'animal')}, each in several groups", {"subjects": "as_named"}),
        ],
    )


def with_subjects(columns: Columns, names: list[str], choices: Choices) -> Columns:
    """`names` are the samples' own, before any repeats were numbered."""
    if choices.subjects == "names":
        is_study = [kind == "sample" for kind in columns["type"]]
        return columns | {"subject": [name * ok for name, ok in zip(names, is_study, strict=True)]}
    if choices.subjects == "per_group" and {"group", "subject"} <= columns.keys():
        pairs = zip(columns["group"], columns["subject"], strict=True)
        return columns | {"subject": [own and f"{group} {own}".strip() for group, own in pairs]}
    return columns


def _fits_a_design(subjects: Texts, groups: Texts) -> bool:
    """Many small sets, each within one group, or each once in a group. A factor is neither."""
    levels, cells = len(set(subjects)), len(set(zip(subjects, groups, strict=True)))
    is_many = max(3, len(set(groups))) < levels <= 0.75 * len(subjects) <= 1.5 * levels**2
    return is_many and cells in (levels, len(subjects))


def _intraclass_correlation(logs: pd.DataFrame, subjects: Texts, groups: Texts) -> float:
    """The median over the features, of what the groups leave unexplained."""
    residuals = logs - logs.groupby(groups).transform("mean")
    within = residuals - residuals.groupby(subjects).transform("mean")
    cells = len(set(zip(subjects, groups, strict=True)))
    crossed = (len(set(groups)) - 1) * (cells > len(set(subjects)))
    within_df = logs.count() - logs.groupby(subjects).count().gt(0).sum() - crossed
    total_df = logs.count() - len(set(groups))
    share = ((within**2).sum() / within_df) / ((residuals**2).sum() / total_df)
    return float(1 - share[within_df > 0].dropna().median())
