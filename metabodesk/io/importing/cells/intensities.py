"""Takes the numbers out of a grid, and refuses whatever might be misread."""

import numpy as np

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.numerics.arrays import Floats, Ints
from metabodesk.core.numerics.parallel.blocks import map_blocks
from metabodesk.core.progress import Progress
from metabodesk.core.wording import count
from metabodesk.io.importing.cells.grid import CellGrid
from metabodesk.io.importing.cells.numbers import ABSENT, EMPTY, FOREIGN, NUMBER, is_ambiguous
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
    is_run = columns[-1] - columns[0] + 1 == len(columns)
    across = slice(columns[0], columns[-1] + 1) if is_run else columns

    def copy(part: slice) -> Ints:
        in_file_order[part] = grid.numbers[rows[part]][:, across]
        kinds = grid.kinds[rows[part]][:, across]
        return np.column_stack([kinds.max(axis=1), kinds.min(axis=1)])

    size = _BLOCK_CELLS // grid.kinds.shape[1]
    highest, lowest = np.vstack(map_blocks(copy, len(rows), size, progress)).T
    if len(text_rows := rows[highest > NUMBER]):
        raise _text_error(grid, text_rows, columns)
    notices = _check_notation(grid, rows, columns)
    if not ragged and ABSENT in lowest:
        notices += _check_short_rows(grid, rows, columns, lowest)
    return values, notices


def _text_error(grid: CellGrid, rows: Ints, columns: Ints) -> MetaboDeskError:
    is_text = grid.kinds[np.ix_(rows, columns)] > NUMBER
    column = columns[is_text[0].argmax()]
    text = grid.text(rows[0], column)
    shown = text if len(text) <= 40 else text[:37] + "..."
    others = f" ({count(is_text.sum() - 1, 'more cell')} too)" if is_text.sum() > 1 else ""
    if is_ambiguous(text):
        return _ambiguous_error(grid, rows[0], column)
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


def _ambiguous_error(grid: CellGrid, row: int, column: int) -> MetaboDeskError:
    text = grid.text(row, column)
    decimal = text.replace(",", ".")
    return grid.error(
        row,
        column,
        f"'{text}' is ambiguous: it could be {decimal} or {decimal.replace('.', '')}. "
        f"Choose the decimal mark, point or comma {remedy('decimal')}.",
    )


def _check_notation(grid: CellGrid, rows: Ints, columns: Ints) -> tuple[str, ...]:
    """Where every point or comma has three digits after it, the decimal mark is only a guess."""
    if not grid.notation.guessed or grid.notation.native:
        return ()
    rows, columns = rows[:: len(rows) // 60 + 1], columns[:200]
    cells = [
        (row, column, text)
        for column, texts in zip(columns, grid.columns(columns, rows), strict=True)
        for row, text in zip(rows, texts, strict=True)
        if grid.kinds[row, column] == NUMBER
    ]
    marked = [cell for cell in cells if is_ambiguous(cell[2])]
    if not marked:
        return ()
    row, column, text = marked[0]
    # Three decimals in all marked cells, and none in the rest: that is how thousands look.
    whole = [t for _, _, t in cells if t.isdigit() and t != "0"]
    if len(marked) > 2 and whole and max(map(len, whole)) <= 3 and not grid.notation.thousands:
        raise _ambiguous_error(grid, row, column)
    if grid.notation.thousands and "." in text:
        return ()
    return (
        f"{grid.name} does not show its decimal mark: '{text}' was read as "
        f"{grid.numbers[row, column]:g}. If that is wrong, choose the mark {remedy('decimal')}.",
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
