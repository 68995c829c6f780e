"""A report as plain blocks, from which its HTML and its PDF are both set."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from metabodesk.charts.notes import Note
from metabodesk.core.study.metadata import as_text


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


@dataclass(frozen=True)
class Picture:
    png: bytes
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


Block = Heading | Paragraph | Headlines | Remarks | ReportTable | Figures | Listing


@dataclass(frozen=True)
class Report:
    title: str
    byline: str
    blocks: tuple[Block, ...]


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
        dtype.kind in "if" or "interval" in str(name) for name, dtype in frame.dtypes.items()
    ]
    rows = frame.to_numpy(object).tolist()
    return text_table(list(map(str, frame.columns)), rows, np.flatnonzero(is_number).tolist())


def cell_text(value: Any) -> str:
    """Three significant digits, which is all that a reader takes in."""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, int | float | np.number) and not np.isnan(value):
        value = float(value)
        size = abs(value)
        if 99.95 <= size < 1e9 or (size < 100 and value.is_integer()):
            form = ",.0f"
        else:
            form = "#.3g" if size >= 0.01 else ".2g" if size >= 1e-3 else ".1e"
        return format(value, form).replace("-", "−")
    return as_text(value)


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1].rstrip() + "…"


def sentence(text: str) -> str:
    """With its full stop."""
    return text if not text or text.endswith((".", "?", "!")) else text + "."
