"""Measures and shortens text, whichever library draws it."""

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

LACKING_LETTERS = (
    "Some letters are drawn as boxes, since no installed font has them. Install a font for their "
    "language and start MetaboDesk again, or change the names."
)


@dataclass(frozen=True)
class Font:
    width: Callable[[str], float]
    height: float  # of a line; spacings are multiples of it
    # For a page, whose renderer is told which font each text has.
    size: float = 0
    bold: bool = False
    families: tuple[str, ...] = ()
    lacks: Callable[[str], bool] = lambda _: False  # some letter of a text, as do all other fonts


def elided(text: str, room: float, width: Callable[[str], float] = len) -> str:
    """One line that fits the room. It is cut in the middle, since isomers differ at the end."""
    if width(text := text.replace("\n", " ")) <= room:
        return text

    def cut(letters: int) -> str:
        tail = letters // 3
        return f"{text[: letters - tail]}…{text[len(text) - tail :]}"

    fitting = bisect_right(range(1, len(text)), room, key=lambda letters: width(cut(letters)))
    return cut(fitting) if fitting else ""


def wrapped(text: str, room: float, width: Callable[[str], float], most: int) -> list[str]:
    """At most so many lines that fit the room. What is left over shortens the last, but not
    its last word, which may be a number."""
    lines: list[str] = []
    for word in filter(None, text.replace("\n", " ").split(" ")):  # not at a no-break space
        if lines and (len(lines) == most or width(f"{lines[-1]} {word}") <= room):
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    if lines and width(lines[-1]) > room:
        start, _, end = lines[-1].rpartition(" ")
        if start and width(f"… {end}") <= room:
            lines[-1] = f"{elided(start, room - width(f' {end}'), width) or '…'} {end}"
    return [elided(line, room, width) for line in lines]


class Text(NamedTuple):
    """One line on a page. `y` is its middle, and `x` its start, middle or end."""

    text: str
    x: float
    y: float
    font: Font
    align: Literal["left", "center", "right"] = "left"
    angle: float = 0  # in degrees, anticlockwise
