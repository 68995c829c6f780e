"""Injection order from a column of numbers or of acquisition times."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from metabodesk.core.errors import MetaboDeskError
from metabodesk.io.importing.choices import OPTIONS, Choices
from metabodesk.io.importing.questions import Answer, Question
from metabodesk.io.importing.sheets.columns import Column

_YEAR_LAST = re.compile(r"([0-9]{1,2})([./-])([0-9]{1,2})\2([0-9]{4}|[0-9]{2})\b")
_YEAR_FIRST = re.compile(r"[0-9]{4}[./-][0-9]{1,2}[./-][0-9]{1,2}|[0-9]{8}T")
_MONTH_NAME = re.compile(r"\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)", re.IGNORECASE)
_ZONE_NAME = re.compile(r" (?![AP]M)[A-Z]{3,4}\b(?=$| [0-9]{4}$)")


def has_dates(column: Column) -> bool:
    return all(map(_is_date, column.levels))


def is_clock(column: Column) -> bool:
    """Times of day that differ from one injection to the next."""
    is_like = all(re.fullmatch(r"[0-9]{1,2}:[0-9:.]+( ?[AaPp][Mm])?", c) for c in column.levels)
    return is_like and len(column.levels) > 0.9 * sum(map(bool, column.cells))


def is_serial(column: Column) -> bool:
    """Times as Excel stores them: days since 1900, with a fraction."""
    is_like = all(re.fullmatch(r"[3-6][0-9]{4}(\.[0-9]+)?", cell) for cell in column.levels)
    return is_like and any("." in cell for cell in column.levels)


def _is_date(cell: str) -> bool:
    named = _MONTH_NAME.search(cell) and re.search("[0-9]", cell)
    return bool(_YEAR_LAST.match(cell) or _YEAR_FIRST.match(cell) or named)


def order_from_numbers(column: Column, ids: Sequence[str]) -> list[str]:
    cells = ["" if cell == "-" else cell for cell in column.cells]
    numbers = pd.to_numeric(pd.Series(cells, dtype=object), errors="coerce").to_numpy(float)
    for name, cell, is_number in zip(ids, cells, np.isfinite(numbers), strict=True):
        if cell and not is_number:
            raise UnreadableOrder(column, name, cell)
    return cells


def order_from_times(column: Column, ids: Sequence[str], choices: Choices) -> list[str]:
    readings = [t.rank(method="min").to_numpy(float) for t in clock_times(column, ids, choices)]
    if not np.array_equal(readings[0], readings[-1], equal_nan=True):
        example = next(cell for cell in column.cells if _YEAR_LAST.match(cell))
        raise Question(
            f"{column.source}, column '{column.header}': a date such as '{example}' is ambiguous, "
            "and the injection order depends on it.",
            [Answer(f"The {way[:-6]} comes first", {"dates": way}) for way in OPTIONS["dates"]],
        )
    return ["" if np.isnan(rank) else str(int(rank)) for rank in readings[0]]


def _readings(column: Column, choices: Choices) -> list[bool]:
    """Whether the day comes first; both answers, where the dates do not tell."""
    if choices.dates:
        return [choices.dates == "day_first"]
    dates = [match for match in map(_YEAR_LAST.match, column.levels) if match]
    if any(int(date[1]) > 12 or date[2] == "." for date in dates):
        return [True]
    return [False] if not dates or any(int(date[3]) > 12 for date in dates) else [True, False]


def clock_times(column: Column, ids: Sequence[str], choices: Choices) -> list[pd.Series[Any]]:
    """A column of dates as times, in UTC where a zone is given. Two readings where it is not
    clear whether the day comes first."""
    if is_serial(column):
        days = pd.Series([float(cell or "nan") for cell in column.cells])
        return [pd.to_datetime(days, unit="D", origin="1899-12-30", utc=True)]
    return [_times(column, ids, day_first) for day_first in _readings(column, choices)]


def _times(column: Column, ids: Sequence[str], day_first: bool) -> pd.Series[Any]:
    def year_first(date: re.Match[str]) -> str:
        day, month = (date[1], date[3]) if day_first else (date[3], date[1])
        return f"{'20' * (len(date[4]) == 2)}{date[4]}-{month:0>2}-{day:0>2}"

    cells = column.cells
    texts = [_YEAR_LAST.sub(year_first, c, 1) if _YEAR_LAST.match(c) else c for c in cells]
    times = pd.to_datetime(
        pd.Series([_ZONE_NAME.sub("", text) for text in texts]),
        format="mixed",
        utc=True,
        errors="coerce",
    )
    for name, cell, text, is_lost in zip(ids, cells, texts, times.isna(), strict=True):
        if cell and (is_lost or re.match(r"[0-9]{4}-(1[3-9]|[2-9][0-9])-", text)):
            raise UnreadableOrder(column, name, cell)
    return times


class UnreadableOrder(MetaboDeskError):
    def __init__(self, column: Column, sample: str, cell: str) -> None:
        super().__init__(
            f"{column.source}, column '{column.header}': the injection order of {sample} is "
            f"'{cell}'. Use one number, or one date and time, throughout."
        )
