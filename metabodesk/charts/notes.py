"""Sentences that a panel shows in place of a plot."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from metabodesk.charts.chart import Choice
from metabodesk.core.recipe.recipe import Recipe


@dataclass(frozen=True)
class Offer:
    """A button that edits the recipe."""

    label: str
    change: Callable[[Recipe], Recipe]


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
