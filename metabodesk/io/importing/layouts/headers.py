"""The header row and id column of a plain table, before its orientation is known."""

import re
from dataclasses import dataclass

import numpy as np

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.numerics.arrays import Ints
from metabodesk.io.importing import vocabulary as words
from metabodesk.io.importing.cells.feature_table import no_intensities
from metabodesk.io.importing.cells.grid import HEAD, CellGrid
from metabodesk.io.importing.cells.numbers import EMPTY, NUMBER, TEXT
from metabodesk.io.importing.cells.table_bounds import body_rows, header_row
from metabodesk.io.importing.choices import Choices, remedy
from metabodesk.io.importing.layouts.other_figures import in_series
from metabodesk.io.importing.vocabulary import key

_ID_WORDS = frozenset(
    (*words.SAMPLE_IDS, *words.FEATURE_IDS, *words.ANY_IDS, *words.FEATURE_SPELLINGS["name"])
)
_KNOWN = _ID_WORDS.union(words.SAMPLE_WORDS, words.FEATURE_WORDS, words.ROW_NUMBERS)


@dataclass(frozen=True)
class Headers:
    header: int  # the row that names the columns
    corner: int  # the column that names the rows
    rows: Ints  # all but the header
    columns: Ints  # all but the corner's, unless that holds intensities
    has_margins: bool  # there are label rows above the header, and annotations left of the corner
    tiers: tuple[int, ...] = ()  # rows of unnamed labels above the header
    notices: tuple[str, ...] = ()


def find_headers(grid: CellGrid, choices: Choices) -> Headers:
    if len(grid.used_rows) < 2 or len(grid.used_columns) < 2:
        raise no_intensities(grid.name)
    top = _top(grid, choices)
    left = int((grid.kinds[top : top + HEAD] > EMPTY).any(axis=0).argmax())
    header, corner, above, tiers = top, left, [], []
    if not choices.header_row and (found := _below_labels(grid, top, left)):
        header, start = found
        above = grid.used_rows[(grid.used_rows >= top) & (grid.used_rows < header)].tolist()
        if _names_rows(grid, above, header, start):
            corner = start
        else:
            above, tiers = [], above
    elif not choices.header_row and (tier := _sparse_tier(grid, top, left)) is not None:
        tiers = [tier]
    body, notices = body_rows(grid, header, left)
    if not len(body):
        raise no_intensities(grid.name)
    if not above:
        corner = _find_corner(grid, header, body, left, choices)
    if not above and not choices.header_row:
        _check_has_header(grid, header, int(body[0]), left)
    in_use = grid.kinds[header : body[-1] + 1].max(axis=0) > EMPTY
    in_use[corner] = choices.role(grid.text(header, corner)) == "intensity"
    rows = np.concatenate([np.array(above, int), body])
    return Headers(header, corner, rows, np.flatnonzero(in_use), bool(above), tuple(tiers), notices)


def _top(grid: CellGrid, choices: Choices) -> int:
    if not choices.header_row:
        top = header_row(grid)
        # Label rows can be much shorter than a header that has many annotations.
        for row in grid.used_rows[grid.used_rows < top][::-1].tolist():
            filled = np.flatnonzero(grid.kinds[row] > EMPTY)
            if (
                filled[0] == grid.used_columns[0]
                or len(filled) < 3
                or not _is_label(grid.text(row, filled[0]))
            ):
                break
            top = row
        return top
    if choices.header_row - 1 not in grid.used_rows[:-1]:
        raise MetaboDeskError(
            f"{grid.name} has no header in row {choices.header_row}. "
            f"Choose another {remedy('header_row')}."
        )
    return choices.header_row - 1


def _is_label(text: str) -> bool:
    return key(text) in _KNOWN or "_" in text


def _below_labels(grid: CellGrid, top: int, left: int) -> tuple[int, int] | None:
    """The header, and the column where the rows above it start, if the top left is empty."""
    rows = grid.used_rows[grid.used_rows >= top][:HEAD]
    starts = (grid.kinds[rows] > EMPTY).argmax(axis=1)
    depth = int((starts != starts[0]).argmax())
    if starts[0] == left or not depth or starts[depth] > starts[0]:
        return None
    header, start = int(rows[depth]), int(starts[0])
    kinds = grid.kinds[header]
    if NUMBER in kinds[left:start] or depth + 1 == len(rows):
        return None
    # R leaves the corner of a plain header empty too; what follows that is data, or labels.
    if depth == 1 and (kinds[:start] > EMPTY).sum() == 1:
        names = [text for text in grid.row(header)[start:] if text]
        is_data = (kinds == NUMBER).sum() >= (kinds[start + 1 :] == TEXT).sum()
        is_label = key(grid.text(header, left)) in words.SAMPLE_WORDS
        if is_data or is_label or len(set(names)) < 0.7 * len(names):
            return None
    return header, start


def _names_rows(grid: CellGrid, above: list[int], header: int, start: int) -> bool:
    """Whether the rows above the header begin with their own names, or with a sample's label."""
    body = grid.kinds[grid.rows_after(header), start]
    if (body == TEXT).sum() >= (body == NUMBER).sum():
        return True
    rows = [grid.row(row)[start:] for row in above]
    if any(row[0] in row[1:] for row in rows):
        return False
    known = (key(row[0]) in words.SAMPLE_WORDS or key(row[0]) in words.SAMPLE_IDS for row in rows)
    return any(known) or key(grid.text(header, start)) in words.FEATURE_WORDS


def _sparse_tier(grid: CellGrid, header: int, left: int) -> int | None:
    """A row of merged cells right above the header, each over the columns of one group."""
    filled = np.flatnonzero(grid.kinds[header - 1] > EMPTY)
    return header - 1 if header and len(filled) > 1 and filled[0] > left else None


def _find_corner(grid: CellGrid, header: int, body: Ints, left: int, choices: Choices) -> int:
    """The first column names the rows, unless it holds numbers and another one holds names."""
    headers, numbers = grid.row(header), grid.numbers[body, left]
    first = headers[left]
    is_known = not first or key(first) in _KNOWN or choices.role(first) in ("sample", "feature")
    if is_known or (np.diff(numbers) == 1).all() or 2 * np.isfinite(numbers).sum() <= len(body):
        return left
    is_data = np.nansum(numbers % 1) or in_series(headers[left : left + 2])[0]
    for column in np.flatnonzero(grid.kinds[body[-1]] == TEXT)[:50].tolist():
        word = key(headers[column])
        if (is_data or word in _ID_WORDS) and word not in words.SAMPLE_WORDS:
            return int(column)
    return left


def _check_has_header(grid: CellGrid, header: int, first: int, left: int) -> None:
    """Names may be numbers; but a header that looks just like the row below it is data."""
    kinds, texts = grid.kinds[header], [grid.text(row, left) for row in (header, first)]
    if TEXT in kinds[left + 1 :] or not texts[0]:
        return
    stems = {re.sub(r"[0-9.,]", "", text) for text in texts}
    above, below = grid.numbers[[header, first], left + 1 :]
    is_counted = np.all(np.isnan(above) | (above == above.round())) and np.nansum(below % 1) > 0
    if len(stems) == 1 and not is_counted:
        raise grid.error(
            header,
            left,
            "the table starts with numbers, where a header is expected. Add a row of names, or "
            f"confirm that this is one {remedy('header_row')}.",
        )
