"""Sentences that a panel shows in place of a plot."""

from dataclasses import dataclass
from typing import Literal

from metabodesk.charts.chart import Choice, Offer


@dataclass(frozen=True)
class Note:
    text: str
    level: Literal["good", "info", "warn", "bad"] = "info"
    view: str = ""  # the id of the view that shows it
    samples: tuple[str, ...] = ()  # what one click selects
    features: tuple[str, ...] = ()
    offer: Offer | None = None


@dataclass(frozen=True)
class Notes:
    notes: tuple[Note, ...]
    caption: str = ""
    choices: tuple[Choice, ...] = ()
