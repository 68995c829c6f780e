"""An unquoted separator inside a cell pushes the rest of its row under the wrong headers."""

import numpy as np

from metabodesk.core.numerics.arrays import Ints, Mask
from metabodesk.core.wording import count
from metabodesk.io.importing.cells.grid import HEAD, CellGrid
from metabodesk.io.importing.cells.numbers import ABSENT, EMPTY, NUMBER, TEXT, Kinds


def check_shifts(grid: CellGrid, rows: Ints, header: int | None = None) -> None:
    """Refuses the first of these rows that reaches past the header. The grid is not flipped.

    Without `header`, the longest line above the rows counts, since a header may have several.
    """
    above = grid.used_rows[: np.searchsorted(grid.used_rows, rows.min())]
    heads = grid.kinds[np.union1d(above[:HEAD], above[-HEAD:]) if header is None else [header]]
    if not len(heads):
        return
    top = heads.max(axis=0)
    named, width = int(np.flatnonzero(top > EMPTY)[-1]) + 1, int((top > ABSENT).sum())
    if named == len(top):
        return
    ends = grid.kinds[rows, named:]
    widths = named + (ends > ABSENT).sum(axis=1)
    # Many programs end every row with a separator, or every row but the header.
    is_long = widths > max(width, np.bincount(widths).argmax())
    is_shifted = (ends[:, width - named :] > EMPTY).any(axis=1)
    is_shifted |= is_long & (ends > EMPTY).any(axis=1)
    # A spreadsheet makes all rows equally long again, but the last number stays pushed out.
    is_odd = is_long | (ends[:, 0] == NUMBER)
    if not is_shifted.any() and is_odd.any() and not is_odd.all():
        odd, others = grid.kinds[rows[is_odd], :named], grid.kinds[rows[~is_odd], :named]
        is_shifted[is_odd] = _has_text_among_numbers(odd, others)
        is_shifted[is_odd] |= is_long[is_odd] & _may_have_lost_a_gap(odd, others)
    if is_shifted.any():
        first = (is_shifted & is_long if (is_shifted & is_long).any() else is_shifted).argmax()
        raise grid.error(
            rows[first],
            width if widths[first] > width else named,
            f"row {rows[first] + 1} has more cells than the header, which names "
            f"{count(named, 'column')}, so its cells may be shifted. Put quotes around any cell "
            "that holds the separator, delete the extra cell, or give its column a header.",
        )


def _has_text_among_numbers(rows: Kinds, others: Kinds) -> Mask:
    found: Mask = (rows[:, others.max(axis=0) == NUMBER] == TEXT).any(axis=1)
    return found


def _may_have_lost_a_gap(rows: Kinds, others: Kinds) -> Mask:
    """Whether a row ends in a column that can be empty, so that a gap may have been pushed out."""
    last = rows.shape[1] - 1 - (rows[:, ::-1] > EMPTY).argmax(axis=1)
    found: Mask = (others == EMPTY).any(axis=0)[last]
    return found
