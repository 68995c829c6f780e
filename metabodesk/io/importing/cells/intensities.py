"""Takes the numbers out of a grid, and refuses whatever might be misread."""

import numpy as np

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.numerics.arrays import Floats, Ints
from metabodesk.core.numerics.parallel.blocks import map_blocks
from metabodesk.core.progress import Progress
from metabodesk.core.wording import count
from metabodesk.io.importing.cells.decimal_mark import check_mark, mark_question
from metabodesk.io.importing.cells.grid import CellGrid, column_letters
from metabodesk.io.importing.cells.numbers import ABSENT, EMPTY, FOREIGN, NUMBER, is_ambiguous
from metabodesk.io.importing.cells.shifted_rows import check_shifts
from metabodesk.io.importing.choices import remedy

_BLOCK_CELLS = 400_000


def gather(
    grid: CellGrid, rows: Ints, columns: Ints, progress: Progress, ragged: bool = False
) -> tuple[Floats, tuple[str, ...]]:
    """These rows (features) and columns as a samples x features matrix, with any notices."""
    values = np.empty((len(columns), len(rows)))
    in_file_order = values if grid.flipped else values.T
    if grid.flipped:
        grid, rows, columns = grid.T, columns, rows
    if not ragged:
        check_shifts(grid, rows)
    across = _as_slice(columns)

    def copy(part: slice) -> Ints:
        down = _as_slice(rows[part])
        in_file_order[part] = grid.numbers[down][:, across]
        kinds = grid.kinds[down][:, across]
        return np.column_stack([kinds.max(axis=1), kinds.min(axis=1)])

    size = _BLOCK_CELLS // grid.kinds.shape[1]
    highest, lowest = np.vstack(map_blocks(copy, len(rows), size, progress)).T
    if len(text_rows := rows[highest > NUMBER]):
        raise _text_error(grid, text_rows, columns)
    notices = check_mark(grid, rows, columns) + _merged_notice(grid, rows, columns)
    if not ragged and ABSENT in lowest:
        notices += _check_short_rows(grid, rows, columns, lowest)
    return values, notices


def _as_slice(places: Ints) -> Ints | slice:
    """Neighbours are taken without a copy."""
    return slice(places[0], places[-1] + 1) if (np.diff(places) == 1).all() else places


def _text_error(grid: CellGrid, rows: Ints, columns: Ints) -> MetaboDeskError:
    is_text = grid.kinds[np.ix_(rows, columns)] > NUMBER
    column = columns[is_text[0].argmax()]
    text = grid.text(rows[0], column)
    shown = text if len(text) <= 40 else text[:37] + "..."
    others = f" ({count(is_text.sum() - 1, 'more cell')} too)" if is_text.sum() > 1 else ""
    if is_ambiguous(text):
        return mark_question(grid, rows[0], column)
    if grid.kinds[rows[0], column] == FOREIGN:
        mark = "comma" if grid.notation.comma else "point"
        sentence = (
            f"'{shown}' is not a number with the file's decimal {mark}{others}. "
            f"Correct it, or choose the decimal mark {remedy('decimal')}."
        )
    else:
        sentence = (
            f"'{shown}' stands among the intensities but is not a finite number{others}. Correct "
            f"it, leave it empty, or name it as a word for a missing value {remedy('missing')}."
        )
    return grid.error(rows[0], column, sentence)


def _merged_notice(grid: CellGrid, rows: Ints, columns: Ints) -> tuple[str, ...]:
    starts = np.array([start for start, _ in grid.merged], int).reshape(-1, 2)
    inside = starts[np.isin(starts[:, 0], rows) & np.isin(starts[:, 1], columns)]
    if not len(inside):
        return ()
    row, column = min(inside.tolist())
    return (
        f"{grid.name} has merged cells among the intensities, first {column_letters(column)}"
        f"{row + 1}. Such a value was read for the first of its cells only.",
    )


def _check_short_rows(grid: CellGrid, rows: Ints, columns: Ints, lowest: Ints) -> tuple[str, ...]:
    """Some programs leave out a row's last cells if they are empty. Any other short row has lost
    a cell, so that its values may stand under the wrong names, or the file was cut off."""
    short = rows[lowest == ABSENT]
    ends = (grid.kinds[rows] > ABSENT).sum(axis=1) - 1
    writes_empty_ends = (grid.kinds[rows, ends] == EMPTY).any()
    has_gaps = len(short) > 1 or EMPTY in lowest
    if writes_empty_ends or not has_gaps or short.tolist() == [rows[-1]]:
        cells = int((grid.kinds[short[0]] > ABSENT).sum())
        raise MetaboDeskError(
            f"{grid.name}, row {short[0] + 1}: it has {count(cells, 'cell')} where "
            f"{columns[-1] + 1:,} are expected, so a cell is lost or the file is cut short. "
            "Complete the row, or export the table again."
        )
    return (
        f"{count(len(short), 'row')} of {grid.name} ended early, first row {short[0] + 1}. "
        "The last cells were read as missing.",
    )
