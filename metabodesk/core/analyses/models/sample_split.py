"""Which samples a model learns from, is tested on, and only predicts."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics.arrays import Floats, Ints, Mask
from metabodesk.core.numerics.inference.association import adjusted_r2, is_quantity
from metabodesk.core.numerics.inference.resampling import Outcome
from metabodesk.core.study.levels import compared_levels
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count, listing

CLUSTER_PREFIX = "cluster_"  # starts the name of a sample column that was made from the data
MOST_CLASSES = 30
_FEWEST_FOR_A_QUANTITY = 5
_CONFOUNDED = 0.1  # the share of the outcome that batch or order accounts for


@dataclass(frozen=True, eq=False)
class SampleSplit:
    """Rows are in run order, so that no result depends on how the table was sorted."""

    column: str
    classes: tuple[str, ...]  # the reference first; none for a quantity
    y: Floats  # for every row of the study: a class's number or the quantity, else NaN
    subjects: Ints  # likewise
    rows: Ints  # those that are learnt from
    test_rows: Ints
    unlabelled_rows: Ints
    warnings: dict[str, str]

    def outcome(self, rows: Ints | None = None) -> Outcome:
        """Of these rows; by default, of those that are learnt from."""
        rows = self.rows if rows is None else rows
        return Outcome(self.y[rows], pd.factorize(self.subjects[rows])[0], len(self.classes))

    @property
    def predicted_rows(self) -> Ints:
        return np.concatenate([self.rows, self.test_rows, self.unlabelled_rows])

    @property
    def positive(self) -> dict[str, str]:
        """For tables: the class that sensitivity refers to. Empty unless there are two."""
        return {"positive_class": self.classes[1]} if len(self.classes) == 2 else {}

    @property
    def positive_phrase(self) -> str:
        return "".join(f"; positive class {name}" for name in self.positive.values())

    @property
    def has_repeats(self) -> bool:
        return self.outcome().subject_count < len(self.rows)


def chosen_levels(study: Study, column: str, groups: tuple[str, ...]) -> tuple[str, ...]:
    """Two or more, the reference first."""
    if len(levels := compared_levels(study, column, groups)) < 2:
        raise NotApplicable(f"This needs two or more groups in the column '{column}'.")
    return tuple(levels)


def subject_codes(study: Study) -> Ints:
    """A number for each row's subject. A sample without one is its own."""
    subjects, names = pd.factorize(study.labels("subject"))
    nameless = (names == "")[subjects]
    subjects[nameless] = len(names) + np.arange(nameless.sum())
    return subjects


def class_cohort(
    study: Study,
    column: str,
    groups: tuple[str, ...],
    positive: str | None,
    held_out: Mask,
    fewest: int,
) -> SampleSplit:
    """Each class must have `fewest` independent subjects to learn from."""
    classes = chosen_levels(study, column, groups)
    if positive is not None:
        if len(classes) > 2 or positive not in classes:
            raise NotApplicable(
                f"The positive class '{positive}' must be one of two groups, but the model has "
                f"{listing(classes)}. Choose two under Groups, or set Positive class to auto."
            )
        classes = classes if positive == classes[1] else classes[::-1]
    numeric = is_quantity(study.column(column))
    remedy = "For a quantity, use a regression." if numeric else "Choose the groups to model."
    if len(classes) > MOST_CLASSES:
        raise NotApplicable(f"The column '{column}' has {len(classes)} groups: too many. {remedy}")
    labels = study.labels(column)
    codes = pd.Index(classes).get_indexer(pd.Index(labels))
    y = np.where(codes < 0, np.nan, codes)
    cohort = _cohort(study, column, classes, y, labels == "", held_out)
    sizes = cohort.outcome().class_subjects
    if small := [f"'{name}' has {n}" for name, n in zip(classes, sizes, strict=True) if n < fewest]:
        noun = "independent subjects" if cohort.has_repeats else "samples"
        raise NotApplicable(
            f"To be validated, this model needs {fewest} {noun} a group to learn from, but "
            f"{listing(small, 3)}. {remedy if len(classes) > 2 else 'Check the labels.'}"
        )
    return cohort


def quantity_cohort(study: Study, column: str, held_out: Mask) -> SampleSplit:
    y = study.numbers(column)
    y = np.where(np.isfinite(y), y, np.nan)
    cohort = _cohort(study, column, (), y, np.isnan(y), held_out)
    outcome = cohort.outcome()
    if outcome.subject_count < _FEWEST_FOR_A_QUANTITY or not np.ptp(outcome.y):
        raise NotApplicable(
            f"The column '{column}' needs numbers that differ, in at least "
            f"{_FEWEST_FOR_A_QUANTITY} independent study samples."
        )
    return cohort


def _cohort(
    study: Study, column: str, classes: tuple[str, ...], y: Floats, unlabelled: Mask, held_out: Mask
) -> SampleSplit:
    subjects = subject_codes(study)
    labelled, warnings = study.study_rows & ~np.isnan(y), {}
    test = labelled & np.isin(subjects, subjects[held_out & study.study_rows])
    if moved := (test & ~held_out).sum():
        warnings["test_subjects"] = (
            f"{count(moved, 'more sample')} went into the test set, so that no subject is "
            "both learnt from and tested on."
        )
    rows, test_rows, unlabelled_rows = (
        study.in_run_order(chosen)
        for chosen in (labelled & ~test, test, study.study_rows & unlabelled)
    )
    cohort = SampleSplit(column, classes, y, subjects, rows, test_rows, unlabelled_rows, warnings)
    warnings |= _doubts(study, cohort)
    return cohort


def _doubts(study: Study, cohort: SampleSplit) -> dict[str, str]:
    """Ways in which a well-validated model can still mislead."""
    doubts, outcome, column = {}, cohort.outcome(), cohort.column
    if column.startswith(CLUSTER_PREFIX):
        doubts["circular"] = (
            f"If '{column}' was made by clustering these data, its groups will always separate, "
            "and no validation here shows that they are real."
        )
    run = study.run_columns.iloc[cohort.rows]
    # In a small study, chance alone accounts for more.
    limit = max(_CONFOUNDED, 5 / max(len(outcome), 1))
    causes = [name for name in run.columns if name != column]
    if tied := [name for name in causes if (adjusted_r2(outcome.coded, run[name]) > limit).any()]:
        doubts["confounded"] = (
            f"'{column}' is confounded with {listing(tied)}, so the model may be learning the "
            "run and not the biology."
        )
    return doubts
