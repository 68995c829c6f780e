"""Asks about the decimal mark where a wrong guess would be wrong by a factor of a thousand."""

import numpy as np

from metabodesk.core.numerics.arrays import Ints, Mask
from metabodesk.io.importing.cells.grid import CellGrid
from metabodesk.io.importing.cells.numbers import NUMBER, is_ambiguous
from metabodesk.io.importing.choices import remedy
from metabodesk.io.importing.questions import Answer, Question

_CELLS_LOOKED_AT = 6000


def mark_question(grid: CellGrid, row: int, column: int) -> Question:
    text = grid.text(row, column)
    small, large = text.replace(",", "."), text.replace(",", "").replace(".", "")
    fault = grid.error(row, column, f"'{text}' is ambiguous: it could be {small} or {large}.")
    answers = [
        Answer(f"Decimal {name} ({text} is {small if mark in text else large})", {"decimal": name})
        for name, mark in (("point", "."), ("comma", ","))
    ]
    return Question(str(fault), answers, fault.cell)


def check_mark(grid: CellGrid, rows: Ints, columns: Ints) -> tuple[str, ...]:
    """Where every point or comma has three digits after it, the decimal mark is only a guess."""
    if not grid.notation.guessed:
        return ()
    cells = _written_numbers(grid, rows, columns)
    marked = [cell for cell in cells if "." in cell[2] or "," in cell[2]]
    if not marked or not all(is_ambiguous(text) for _, _, text in marked):
        return ()
    row, column, text = max(marked, key=lambda cell: abs(grid.numbers[cell[:2]]) >= 1000)
    is_grouped = abs(grid.numbers[row, column]) >= 1000
    is_usual = grid.notation.thousands and not grid.notation.comma and not is_grouped
    # Thousands look like this: whole numbers of up to three digits, and a mark in all the others.
    digits = max((len(t) for _, _, t in cells if t.isdigit() and t != "0"), default=0)
    if grid.stored is not None:  # a workbook has no separator to go by
        is_doubtful = True
    elif is_grouped:
        is_doubtful = not 0 < digits <= 3
    elif is_usual:  # points in a comma-separated file
        is_doubtful = digits == 3 and len(marked) > 2
    else:
        is_doubtful = 0 < digits <= 3
    if is_doubtful:
        raise mark_question(grid, row, column)
    if digits > 3 or is_usual:
        return ()
    return (
        f"{grid.name} does not show its decimal mark: '{text}' was read as "
        f"{grid.numbers[row, column]:g}. If that is wrong, choose the mark {remedy('decimal')}.",
    )


def _written_numbers(grid: CellGrid, rows: Ints, columns: Ints) -> list[tuple[int, int, str]]:
    """Some of the numbers that are given as text, with their places. None if none has a mark."""

    def are_written(part: Ints) -> Mask:
        found: Mask = grid.kinds[part][:, columns] == NUMBER
        return found if grid.stored is None else found & ~grid.stored[part][:, columns]

    def has_mark(line: bytes) -> bool:
        last = max(line.rfind(b"."), line.rfind(b","))
        return last >= 0 and line.count(b"\t", 0, last) >= first

    first, most = int(columns[0]), _CELLS_LOOKED_AT // len(columns) + 1
    if grid.stored is not None:
        rows = rows[are_written(rows).any(axis=1)]
    if not (marked := [row for row in rows.tolist() if has_mark(grid.lines[row])]):
        return []
    rows = np.union1d(marked[:: len(marked) // most + 1], rows[:: len(rows) // most + 1])
    cells = []
    for row, is_written in zip(rows.tolist(), are_written(rows), strict=True):
        texts = grid.row(row)
        cells += [(row, column, texts[column]) for column in columns[is_written].tolist()]
    return cells
