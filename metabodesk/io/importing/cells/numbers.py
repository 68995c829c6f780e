"""Which cells are numbers, under the decimal mark that their file uses."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from metabodesk.core.numerics.arrays import Floats

if TYPE_CHECKING:
    from metabodesk.io.polars_loader import pl

# The kinds of cell. One is ABSENT where its row ends before it, and FOREIGN where it would be a
# number under the other decimal mark.
ABSENT, EMPTY, MISSING, NUMBER, FOREIGN, TEXT = range(6)
Kinds = NDArray[np.uint8]

MISSING_WORDS = (
    *("na", "n/a", "n.a.", "n.a", "#n/a", "#na", "#nv", "nan", "null", "none", "missing"),
    *("nd", "n.d.", "n.d", "n. d.", "n/d", "not detected", "nf", "n/f", "n.f.", "not found"),
    *("lod", "loq", "bdl", "blq", "bloq", "blod", "bql", "below lod", "below loq", "no peak"),
    *("-", "--", "---", "----", "-----", "–", "—", "."),
)
_SPACES = " '’\u00a0\u2009\u202f"
# Patterns for a decimal point. A file with decimal commas has its two marks swapped first.
_SPACED = rf"^[-+]?[0-9]{{1,3}}([{_SPACES}][0-9]{{3}})+(\.[0-9]*)?$"
_GROUPED = r"^[-+]?[1-9][0-9]{0,2}(,[0-9]{2,3})*,[0-9]{3}(\.[0-9]*)?$"
_DECIMAL = rf"^[-+]?[0-9{_SPACES}]*\.[0-9]+([eE][-+]?[0-9]+)?$"
_AMBIGUOUS = r"^[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
_FOREIGN = rf"^[-+]?[0-9{_SPACES}]*(\.[0-9]{{3}})*(,[0-9]+)?([eE][-+]?[0-9]+)?$"
_LONG = r"^[-+]?[0-9]{4,}(\.[0-9]*)?$"
_LEADING_ZERO = re.compile(rb"\t *-?0(?=[.,])")
_HEADER = b"cell\t"
_SWAP_MARKS = bytes.maketrans(b".,", b",.")
_SHAPES = bytes.maketrans(b"023456789", b"111111111")


@dataclass(frozen=True)
class Notation:
    comma: bool = False  # as the decimal mark
    thousands: bool = True  # the other mark may stand in a number such as 1,234
    guessed: bool = False  # few cells or none show which mark is which
    missing: tuple[str, ...] = ()

    def plain(self, text: str) -> str:
        """A cell that is a number, written with a point and nothing between its digits."""
        if self.comma:
            text = text.replace(".", "").replace(",", ".")
        return re.sub(f"[,{_SPACES}]", "", text).replace("−", "-")


def is_ambiguous(text: str) -> bool:
    """Whether a cell reads as a number under either decimal mark, as 1,234 does."""
    return bool(re.match(_AMBIGUOUS, text))


def find_notation(lines: Sequence[bytes], separator: str) -> Notation:
    """By a vote among cells from all over the file; failing that, by its separator, if any."""
    shapes = _shapes(lines)
    ambiguous = Counter({shape: n for shape, n in shapes.items() if is_ambiguous(shape)})
    point = shapes - ambiguous
    comma = Counter({s.encode().translate(_SWAP_MARKS).decode(): n for s, n in point.items()})
    for_point, for_comma = (_count(c, f"{_DECIMAL}|{_GROUPED}") for c in (point, comma))
    if for_point == for_comma:
        is_comma = separator == ";"
        # Only a comma-separated file rules out the other reading well enough.
        thousands = separator == "," and not _count(point, _LONG)
        return Notation(comma=is_comma, thousands=thousands, guessed=True)
    is_comma = for_comma > for_point
    clear = comma if is_comma else point
    lone_groups = _count(ambiguous, r".*\." if is_comma else ".*,")
    thousands = _count(clear, _GROUPED) > 0 or lone_groups >= max(_count(clear, _LONG), 2)
    # A few annotations such as `1,2` can outvote intensities that show nothing either way.
    is_unusual = lone_groups > 0 or not separator or (separator == ";" and not is_comma)
    guessed = is_unusual and ambiguous.total() > max(for_point, for_comma)
    return Notation(comma=is_comma, thousands=thousands, guessed=guessed)


def _shapes(lines: Sequence[bytes]) -> Counter[str]:
    """Counts cells with each digit replaced by 1. The first row and column hold names: skipped."""
    marked = [line for line in lines[1 :: len(lines) // 50_000 + 1] if b"." in line or b"," in line]
    cells: list[bytes] = []
    for line in marked[:: len(marked) // 60 + 1]:
        if len(line) > 2000:
            line = line[:1000].rpartition(b"\t")[0] + b"\t" + line[-1000:].partition(b"\t")[2]
        # A leading zero rules out a group of thousands, so it must not be replaced by a 1.
        cells += _LEADING_ZERO.sub(b"\t", line).translate(_SHAPES).strip().split(b"\t")[1:]
    shapes: Counter[str] = Counter()
    for cell, times in Counter(cells).items():
        shapes[cell.decode().strip()] += times
    return shapes


def _count(shapes: Counter[str], pattern: str) -> int:
    matches = re.compile(pattern).match
    return sum(times for shape, times in shapes.items() if matches(shape))


def parse_cells(parts: Sequence[bytes], notation: Notation, numbers: Floats) -> Kinds:
    """The kind of each cell in `parts`, where a tab ends each cell. The flat array `numbers` is
    filled with each cell's number, or NaN."""
    swap = _SWAP_MARKS if notation.comma else None
    text = b"".join([_HEADER, *parts])
    text = text.translate(swap) if swap else text
    chunks = _as_column(text, float).fill_null(np.nan).collect().to_series().get_chunks()
    np.concatenate([chunk.to_numpy() for chunk in chunks], out=numbers)
    kinds = np.full(len(numbers), NUMBER, np.uint8)
    others = np.flatnonzero(~np.isfinite(numbers))
    kinds[others] = EMPTY
    characters = np.frombuffer(text, np.uint8)
    tabs = np.flatnonzero(characters == ord("\t"))
    others = others[tabs[others + 1] - tabs[others] > 1]
    if len(others):
        starts, lengths = tabs[others] + 1, tabs[others + 1] - tabs[others]
        places = np.arange(lengths.sum()) + np.repeat(starts + lengths - lengths.cumsum(), lengths)
        words = _HEADER + characters[places].tobytes()
        numbers[others], kinds[others] = _parse_words(words, notation, swap)
    return kinds


def _as_column(text: bytes, kind: type) -> pl.LazyFrame:
    """All cells as one long column, since parsers are slow with many columns."""
    from metabodesk.io.polars_loader import pl

    return pl.scan_csv(
        text,
        schema={"cell": pl.Float64 if kind is float else pl.String},
        separator="\0",
        eol_char="\t",
        quote_char=None,
        ignore_errors=True,
    )


@cache
def _word_queries(missing: tuple[str, ...], swap: bytes | None) -> dict[str, pl.Expr]:
    from metabodesk.io.polars_loader import pl

    spellings = [word.lower().encode() for word in (*MISSING_WORDS, *missing)]
    word = pl.col("cell").str.strip_chars()
    is_listed = word.str.to_lowercase().is_in([w.translate(swap).decode() for w in spellings])
    return {
        "word": word,
        "missing": is_listed | word.str.starts_with("<"),
        "empty": word == "",
        "numeric": word.str.contains(r"^[-+−.,]*[0-9]"),
    }


def _parse_words(text: bytes, notation: Notation, swap: bytes | None) -> tuple[Floats, Kinds]:
    """The cells that are not plain numbers: padded or grouped ones, gaps, and text."""
    # In one, since each query waits for Polars's threads.
    query = _as_column(text, str).select(**_word_queries(notation.missing, swap))
    words, is_missing, is_empty, is_numeric = query.collect()
    kinds = np.select([is_missing.to_numpy(), is_empty.to_numpy()], [MISSING, EMPTY], TEXT)
    numbers = np.full(len(words), np.nan)
    if not is_numeric.any():
        return numbers, kinds.astype(np.uint8)

    digits = words.filter(is_numeric).str.replace("−", "-", literal=True)
    grouped = digits.str.contains(f"{_SPACED}|{_GROUPED}")
    if not notation.thousands:
        grouped &= ~digits.str.contains(_AMBIGUOUS)
    if grouped.any():
        digits = digits.str.replace_many(list("," + _SPACES), [""]).zip_with(grouped, digits)
    found, places = digits.cast(float, strict=False).to_numpy(), np.flatnonzero(is_numeric)
    is_number = np.isfinite(found)
    is_foreign = digits.str.contains(_FOREIGN) & digits.str.contains("[.,][0-9]")
    kinds[places[is_foreign.to_numpy() & (kinds[places] == TEXT)]] = FOREIGN
    kinds[places[is_number]], numbers[places[is_number]] = NUMBER, found[is_number]
    return numbers, kinds.astype(np.uint8)
