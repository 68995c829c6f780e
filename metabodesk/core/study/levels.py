"""The order of groups and of time points: which is the reference, and which comes first."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics.arrays import Mask
from metabodesk.core.study.metadata import TEXT_COLUMNS
from metabodesk.core.study.study import Study
from metabodesk.core.wording import natural_key, suggestion

# The likeliest first. The first set counts within a longer name too, as in "healthy_control_2".
_CONTROL_WORDS = (
    *("control", "controls", "ctrl", "ctl", "placebo", "vehicle", "veh", "dmso", "sham", "mock"),
    *("untreated", "wt", "wildtype", "healthy", "baseline"),
)
_CONTROL_NAMES = (
    *("con", "cont", "ctr", "hc", "normal", "naive", "reference", "ref", "pre", "before"),
    *("pretreatment", "negative", "no", "false", "none"),
)
_TIME_COLUMN = re.compile(
    r"(time[ _.-]?(point)?|visit|hour|day|week|month)s?([ _.(]+(min|h|hr|d|hours|days|weeks)\)?)?"
)
_AMOUNT_OF_TIME = re.compile("(hour|day|week|month)s")
_MOST_TIME_POINTS = 12
MOST_CODES = 6  # a column of more distinct numbers is a quantity, not a set of codes
_DURATION = re.compile(r"([a-z]*)[ _]?(-?[0-9]+(?:\.[0-9]+)?) ?([a-z]*)")
_HOURS = {
    **dict.fromkeys(("min", "mins", "minute", "minutes"), 1 / 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 1.0),
    **dict.fromkeys(("d", "day", "days"), 24.0),
    **dict.fromkeys(("w", "wk", "week", "weeks"), 168.0),
    **dict.fromkeys(("mo", "month", "months"), 730.0),
}


def reference_first(levels: Iterable[str]) -> list[str]:
    """The level with the most control-like name, if there is one, then the rest in order."""
    ordered = _by_amount(sorted(levels, key=natural_key))
    reference = min(ordered, key=_unlike_a_control, default="")
    return sorted(ordered, key=lambda level: level != reference)


def require_levels(chosen: Iterable[str], present: list[str], column: str) -> None:
    for name in chosen:
        if name not in present:
            raise NotApplicable(
                f"No study sample has '{name}' in the column '{column}'. "
                + suggestion(name, present)
            )


def compared_levels(
    study: Study, column: str, chosen: Sequence[str], rows: Mask | None = None
) -> list[str]:
    """The reference first. One chosen level is the reference for all the others."""
    study.column(column)
    require_levels(chosen, present := reference_first(study.levels(column, rows)), column)
    return list(dict.fromkeys(chosen if len(set(chosen)) > 1 else [*chosen, *present]))


def is_amount(study: Study, column: str, most_codes: int) -> bool:
    """Whether a model takes the column as numbers: it has more than `most_codes` different ones.

    That holds despite a few cells such as ">89", which `Study.numbers` then refuses. As groups,
    each age would get a term of its own.
    """
    if pd.api.types.is_numeric_dtype(cells := study.column(column)):
        return len(study.levels(column)) > most_codes
    numbers = pd.to_numeric(cells := cells.dropna(), errors="coerce")
    if column in (*TEXT_COLUMNS, time_column(study)) or numbers.notna().all():  # or codes, as 007
        return False
    return bool(numbers.notna().mean() > 0.5 and numbers.nunique() > MOST_CODES)


def time_column(study: Study, besides: str = "") -> str | None:
    """`time`, else a column with a name such as `timepoint` or `Visit`."""
    names = [name for name in map(str, study.samples) if _TIME_COLUMN.fullmatch(name.casefold())]
    names = [name for name in names if name != besides and not _is_follow_up(study, name)]
    return min(names, key=lambda name: name != "time") if names else None


def _is_follow_up(study: Study, column: str) -> bool:
    """A column such as `months` may say how long each subject was followed. Time points change
    within a subject, or else are few and shared."""
    if not _AMOUNT_OF_TIME.search(column.casefold()):
        return False
    subjects, times = study.labels("subject"), study.labels(column)
    subjects = np.where(subjects == "", study.samples.index.to_numpy(object), subjects)
    rows = study.study_rows & (times != "")
    visits = set(zip(subjects[rows], times[rows], strict=True))
    most = min(_MOST_TIME_POINTS, len(visits) / 2)
    return len(visits) == len(set(subjects[rows])) and len(set(times[rows])) > most


def _unlike_a_control(level: str) -> tuple[int, int]:
    words = re.findall(r"[a-z]+", level.casefold())
    known = (*_CONTROL_WORDS, *_CONTROL_NAMES)
    if (whole := re.sub(r"[\W_]", "", level.casefold())) in known:
        return 0, known.index(whole)
    within = [known.index(word) for word in words if word in _CONTROL_WORDS]
    return (1, min(within)) if within and not {"non", "not"} & set(words) else (2, 0)


def _by_amount(levels: list[str]) -> list[str]:
    """Natural order misplaces 0.25 after 0.5, -1 after 0, and 30 min after 2 h."""
    amounts = amounts_of(levels)
    return [*sorted(amounts, key=amounts.__getitem__), *(x for x in levels if x not in amounts)]


def amounts_of(levels: Iterable[str]) -> dict[str, float]:
    """Of the levels that name an amount, such as a time; of none if their units do not convert."""
    amounts, units = {}, set()
    for level in levels:
        if found := _DURATION.fullmatch(level.casefold()):
            before, number, after = found.groups()
            if before and number.startswith("-"):  # a hyphen, as in day-3
                number = number[1:]
            amounts[level] = float(number) * _HOURS.get(before + after, 1)
            if float(number):
                units.add("h" if before + after in _HOURS else f"{before} {after}")
    return {} if len(units) > 1 else amounts
