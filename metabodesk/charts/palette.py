"""Colours, chosen for colour-blind readers too, on white and on dark grey."""

from collections.abc import Sequence

import numpy as np

# role: (light, dark)
ROLES = {
    "paper": ("#ffffff", "#1c2026"),
    "ink": ("#1f2933", "#e4e8ee"),
    "muted": ("#66717f", "#98a3b1"),
    "faint": ("#b9c2cc", "#56606d"),
    "shade": ("#f0f3f7", "#262c34"),
    "ground": ("#eceff4", "#121519"),
    "line": ("#d5dbe3", "#39414c"),
    "tint": ("#e1eefb", "#223a52"),
    "accent": ("#1669b5", "#58a6ea"),
    "up": ("#d55e00", "#f08a3c"),
    "down": ("#0072b2", "#56b4e9"),
    "good": ("#0a7d5a", "#3fc59a"),
    "warn": ("#a86400", "#e9b04a"),
    "bad": ("#c2321f", "#ff8070"),
    "highlight": ("#e0147a", "#ff6fb5"),
}
# Okabe and Ito's set. Each further colour is the one most unlike all before it.
CATEGORIES = (
    *("#2b86c5", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9"),
    *("#8833aa", "#55dd88", "#226633", "#9977ff", "#bb0022", "#4455dd"),
)
SEQUENTIAL = ("#5b3794", "#3b62a0", "#26869a", "#22a884", "#7ac74f", "#e3c51b")
DIVERGING = ("#2166ac", "#7fb4d6", "#f4f4f4", "#f0a07c", "#b2182b")
MISSING = "#858585"  # a cell of a heat map, where white would pass for the middle of the scale
_HUES = ("#8833aa", "#4455dd", "#56b4e9", "#009e73", "#7ac74f", "#e3c51b", "#d55e00", "#bb0022")


def resolve(colour: str, dark: bool = False) -> str:
    return ROLES[colour][dark] if colour in ROLES else colour


def ramp(colours: Sequence[str], size: int) -> list[str]:
    """So many even steps from the first colour, through the others, to the last."""
    stops = np.array([list(bytes.fromhex(colour[1:])) for colour in colours])
    places = np.linspace(0, len(stops) - 1, size)
    channels = [np.interp(places, np.arange(len(stops)), channel) for channel in stops.T]
    return ["#" + bytes(rgb).hex() for rgb in np.transpose(channels).astype(np.uint8)]


def category_colours(size: int) -> list[str]:
    """None is used twice. Too many to tell apart run through the hues, so only neighbours are
    alike."""
    return list(CATEGORIES[:size]) if size <= len(CATEGORIES) else ramp(_HUES, size)
