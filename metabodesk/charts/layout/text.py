"""Measures and shortens text, whichever library draws it."""

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Font:
    width: Callable[[str], float]
    height: float  # of a line; spacings are multiples of it


def elided(text: str, room: float, width: Callable[[str], float] = len) -> str:
    """One line that fits the room. It is cut in the middle, since isomers differ at the end."""
    if width(text := text.replace("\n", " ")) <= room:
        return text

    def cut(letters: int) -> str:
        tail = letters // 3
        return f"{text[: letters - tail]}…{text[len(text) - tail :]}"

    fitting = bisect_right(range(1, len(text)), room, key=lambda letters: width(cut(letters)))
    return cut(fitting) if fitting else ""
