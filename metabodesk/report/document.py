"""A report as plain blocks, from which its HTML and its PDF are both set."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from metabodesk.charts.notes import Note
from metabodesk.core.headings import heading
from metabodesk.core.study.metadata import as_text

_NUMBERS_AS_TEXT = ("95% interval", *map(heading, ("mz", "rt", "r2")))
_VERBS = "add|adjust|ask|check|choose|correct|give|leave|name|pick|see|set|switch|try|use"
_ADVICE = re.compile(rf"^((If|For|To) [^,]+, )?({_VERBS}) ", re.IGNORECASE)


@dataclass(frozen=True)
class Masthead:
    title: str
    byline: str = ""
    names: tuple[tuple[str, str], ...] = ()  # each with its role
    logo: bytes = b""  # a PNG
    logo_size: tuple[float, float] = (0, 0)  # millimetres


@dataclass(frozen=True)
class SignOff:
    names: tuple[tuple[str, str], ...]  # each with its role


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 2


@dataclass(frozen=True)
class Paragraph:
    text: str
    style: str = ""  # a class in the style sheet


@dataclass(frozen=True)
class Headlines:
    """A row of large figures, each over what it counts."""

    items: tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Remarks:
    notes: tuple[Note, ...]


@dataclass(frozen=True)
class ReportTable:
    header: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    numeric: tuple[int, ...] = ()  # the columns to align right
    widths: tuple[int, ...] = ()  # in percent
    first: int = 0  # if given, the rows that are printed; a browser sorts and searches them all

    @property
    def extent(self) -> str:
        return f"{len(self.rows[: self.first]):,} of {len(self.rows):,} rows"


class Spots(NamedTuple):
    """A layer's named marks, in the units of its picture."""

    names: list[str]
    places: list[list[float]]  # x and y of points; left, top, right and bottom of boxes


@dataclass(frozen=True)
class Picture:
    svg: str
    spots: tuple[Spots, ...]
    size: tuple[float, float]  # millimetres
    number: int
    title: str
    caption: str


@dataclass(frozen=True)
class Figures:
    """One wide picture, or up to two side by side."""

    pictures: tuple[Picture, ...]


@dataclass(frozen=True)
class Listing:
    """Folded away in HTML, and left out of the PDF."""

    title: str
    text: str


Block = (
    Masthead | SignOff | Heading | Paragraph | Headlines | Remarks | ReportTable | Figures | Listing
)


@dataclass(frozen=True)
class Report:
    masthead: Masthead
    blocks: tuple[Block, ...]

    @property
    def title(self) -> str:
        return self.masthead.title


def text_table(
    header: Sequence[str],
    rows: Iterable[Sequence[object]],
    numeric: Sequence[int] = (),
    widths: Sequence[int] = (),
) -> ReportTable:
    cells = tuple(tuple(map(cell_text, row)) for row in rows)
    return ReportTable(tuple(header), cells, tuple(numeric), tuple(widths))


def frame_table(frame: pd.DataFrame) -> ReportTable:
    """The columns alone, without the index."""
    is_number = [
        dtype.kind in "if" or name in _NUMBERS_AS_TEXT for name, dtype in frame.dtypes.items()
    ]
    rows = frame.to_numpy(object).tolist()
    return text_table(list(map(str, frame.columns)), rows, np.flatnonzero(is_number).tolist())


def cell_text(value: Any) -> str:
    """Three significant digits, which is all that a reader takes in."""
    if isinstance(value, str):
        return value
    if isinstance(value, (bool, np.bool_)):
        return "yes" if value else "no"
    if isinstance(value, (float, int, np.number)) and not math.isnan(value):
        value = float(value)
        size = abs(value)
        if 99.95 <= size < 1e9 or (size < 100 and value.is_integer()):
            form = ",.0f"
        else:
            form = "#.3g" if size >= 0.01 else "#.2g" if size >= 1e-3 else ".1e"
        return format(value, form).replace("-", "−")
    return as_text(value)


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1].rstrip() + "…"


def sentence(text: str) -> str:
    """With its full stop."""
    return text if not text or text.endswith((".", "?", "!")) else text + "."


def without_advice(text: str) -> str:
    """A warning as a client reads it: without the sentences that tell the analyst what to do."""
    first, *rest = re.split(r"(?<=\.) (?=[A-Z])", text)
    return " ".join([first, *(part for part in rest if not _ADVICE.search(part))])
