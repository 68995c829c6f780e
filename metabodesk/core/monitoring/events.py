"""What was done to an instrument, and when."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Self

from metabodesk.core.errors import MetaboDeskError

Day = str | date


def moment(day: Day) -> datetime:
    """Only with the year first, which no country reads in another way."""
    try:
        found = datetime.fromisoformat(str(day).strip()).replace(tzinfo=None, microsecond=0)
        if 1900 < found.year < 2200:
            return found
    except ValueError:
        pass
    raise MetaboDeskError(
        f"'{day}' is not a date. Write it with the year first, such as 2025-03-01."
    )


def when_in_words(when: datetime) -> str:
    return f"{when:%Y-%m-%d %H:%M}".removesuffix(" 00:00")


@dataclass(frozen=True)
class Event:
    time: datetime
    note: str
    new_baseline: bool = False
    until: datetime | None = None  # the new baseline takes all injections before this
    number: int = 0  # in the history's file

    @classmethod
    def of(cls, day: Day, note: str, new_baseline: bool, last_day: Day | None) -> Self:
        """From what a user has typed."""
        if not (note := " ".join(note.split())):
            raise MetaboDeskError("Say what happened.")
        start = moment(day)
        end = datetime.combine(moment(last_day), time()) + timedelta(1) if last_day else None
        if end and end <= start:
            raise MetaboDeskError(f"The baseline cannot end on {last_day}, before it starts.")
        return cls(start, note, new_baseline or bool(end), end)

    def __str__(self) -> str:
        end = f" until {self.until - timedelta(1):%Y-%m-%d}" if self.until else ""
        return (
            f"{when_in_words(self.time)}, {self.note}" + f" (new baseline{end})" * self.new_baseline
        )
