"""Measures and writes text. Lengths are in points."""

import re
from functools import lru_cache
from html import escape
from unicodedata import east_asian_width

from metabodesk.charts.layout.facets import Fonts
from metabodesk.charts.layout.text import Font, Text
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
_ANCHORS = {"left": "start", "center": "middle", "right": "end"}
_BOLDER = 1.08


@lru_cache(maxsize=4096)
def _ems(text: str) -> float:
    return sum(_WIDTHS.get(c) or (1.0 if east_asian_width(c) in "WF" else 0.65) for c in text)


def _font(size: float, bold: bool = False) -> Font:
    return Font(lambda text: size * _ems(text) * (_BOLDER if bold else 1), 1.3 * size, size, bold)


FONTS = Fonts(_font(7), _font(8), _font(8, bold=True), _font(10, bold=True))


def paint(colour: str) -> str:
    return escape(resolve(colour))


def written(text: Text, colour: str = "ink") -> str:
    size, weight = text.font.size, ' font-weight="bold"' * text.font.bold
    turn = f" rotate({-text.angle:g})" * bool(text.angle)
    return (
        f'<text transform="translate({text.x:.1f} {text.y:.1f}){turn}" '
        f'y="{0.35 * size:.1f}" font-size="{size:.3g}" text-anchor="{_ANCHORS[text.align]}" '
        f'fill="{paint(colour)}"'
        f"{weight}>{escape(_NOT_IN_XML.sub(' ', text.text))}</text>"
    )
