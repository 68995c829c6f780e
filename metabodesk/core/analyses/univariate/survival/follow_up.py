"""Reads each subject's follow-up from the sample table."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from metabodesk.core.analyses.univariate.observations import Observations, Units
from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics.arrays import Floats, Mask
from metabodesk.core.study.levels import require_levels
from metabodesk.core.study.study import Study
from metabodesk.core.wording import listing

_EVENTS = {
    *("event", "dead", "died", "death", "deceased"),
    *("relapse", "relapsed", "recurrence", "progression", "progressed"),
}
_FILLERS = {"is", "has", "had", "status", "flag", "indicator", "observed", "os", "pfs", "dfs"}
_YES = {"1", "yes", "y", "true"}
_DID_NOT = {"0", "no", "n", "false", "none", "no event", "alive", "living", "censored"}


@dataclass(frozen=True, eq=False)
class FollowUp:
    """A diagnostic. Its rows are the units of the analysis's contrast, one for each subject."""

    duration: Floats
    event: Mask
    covariates: Floats  # (subjects, terms)
    column: str  # of the durations
    ending: str  # what marks an event, as in "status = dead"
    per: str  # what a hazard ratio is for


def event_level(study: Study, column: str, chosen: str | None) -> str:
    """The value that marks an event. A wrong guess would turn every hazard ratio upside down, so
    the value or the column's name must say so."""
    study.column(column)
    levels = study.levels(column)
    if chosen:
        require_levels(marks := [chosen], levels, column)
    else:
        marks = [level for level in levels if level.casefold() not in _DID_NOT]
        if not marks:
            raise NotApplicable(f"No study sample has an event in '{column}'.")
        if marks[1:] or not _names_an_event(column, marks[0].casefold()):
            raise NotApplicable(
                f"'{column}' holds {listing(levels)}. Choose the one that means an event under "
                "Event value; the others count as censored."
            )
    # Or "dead" beside a chosen "Dead" would count as censored.
    if alike := [x for x in levels if x != marks[0] and x.casefold() == marks[0].casefold()]:
        raise NotApplicable(f"'{column}' has both '{marks[0]}' and '{alike[0]}'. Spell them alike.")
    return marks[0]


def _names_an_event(column: str, value: str) -> bool:
    """Any unknown word in the name may turn it round, as in `event_free`."""
    words = {word.casefold() for word in re.findall("[A-Z]+(?![a-z])|[^\\W_][a-z]*", column)}
    words -= _FILLERS
    return value in _EVENTS or (value in _YES and bool(words) and words <= _EVENTS)


def one_visit(cohort: Observations, at: str) -> tuple[Observations, str]:
    """Where subjects were sampled repeatedly, one time point and its name: by default the first,
    since a later sample shows that its subject lived until then."""
    timed = cohort.only(cohort.times != "")
    if not at and len(timed.units()) == timed.subjects_in(timed.rows):
        return replace(cohort, time_column=None), ""
    if not cohort.time_column:
        raise NotApplicable(f"The time point '{at}' needs a time column. Choose it under Time.")
    at = cohort.levels(cohort.time_column, [at] * bool(at))[0]
    return cohort.only(cohort.times == at), at


def require_one_value(cohort: Observations, units: Units, column: str) -> None:
    labels = cohort.study.labels(column)
    if len(odd := units.rows[labels[units.rows] != labels[units.first].repeat(units.sizes)]):
        subjects = dict.fromkeys(cohort.study.labels(cohort.subject_column or "")[odd])
        raise NotApplicable(
            f"A subject has one follow-up, but '{column}' differs between the samples of "
            f"{listing(subjects, 3)}. Correct the sample table."
        )
