"""Measures and writes text. Lengths are in points."""

import re
from functools import lru_cache
from html import escape
from unicodedata import east_asian_width

from metabodesk.charts.layout.text import Font, elided
from metabodesk.charts.palette import resolve

FAMILY = "Arial"  # or what stands in for it with the same widths; Qt takes no list of fonts
_LETTERS_BY_WIDTH = {
    0.19: "'",
    0.22: "ijl",
    0.26: "|",
    0.28: " !,./:;I[\\]ft·",
    0.33: "()-`r{}²³",
    0.35: '"',
    0.39: "*",
    0.4: "°",
    0.47: "^",
    0.5: "Jcksvxyz",
    0.55: "≤≥±",
    0.56: "#$0123456789?L_abdeghnopqu–",
    0.58: "+<=>~×−µ",
    0.61: "FTZ",
    0.67: "&ABEKPSVXY",
    0.72: "CDHNRUw",
    0.78: "GOQ",
    0.83: "Mm",
    0.89: "%",
    0.94: "W",
    1.0: "…→",
    1.02: "@",
}
_WIDTHS = {letter: width for width, letters in _LETTERS_BY_WIDTH.items() for letter in letters}
_NOT_IN_XML = re.compile(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]")
SMALL, NORMAL = 7, 8
_BOLDER = 1.08


@lru_cache(maxsize=4096)
def _ems(text: str) -> float:
    return sum(_WIDTHS.get(c) or (1.0 if east_asian_width(c) in "WF" else 0.65) for c in text)


def font(size: float, bold: bool = False) -> Font:
    return Font(lambda text: size * _ems(text) * (_BOLDER if bold else 1), 1.25 * size)


def wrapped(text: str, room: float, font: Font, most_lines: int) -> list[str]:
    lines: list[str] = []
    for word in text.split():
        if lines and (len(lines) == most_lines or font.width(f"{lines[-1]} {word}") <= room):
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return [elided(line, room, font.width) for line in lines]


def paint(colour: str) -> str:
    return escape(resolve(colour))


def written(
    text: str,
    x: float,
    y: float,
    anchor: str = "middle",
    *,
    size: float = SMALL,
    colour: str = "ink",
    turn: int = 0,
    bold: bool = False,
) -> str:
    """`y` is the middle of the line, which is turned about (x, y) by so many degrees."""
    place = f"translate({x:.1f} {y:.1f})" + f" rotate({turn})" * bool(turn)
    weight = ' font-weight="bold"' * bold
    return (
        f'<text transform="{place}" y="{0.35 * size:.1f}" text-anchor="{anchor}" font-size="{size}"'
        f' fill="{paint(colour)}"{weight}>{escape(_NOT_IN_XML.sub(" ", text))}</text>'
    )
