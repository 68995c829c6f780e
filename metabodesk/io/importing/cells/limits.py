"""Size limits, which are checked before memory is allocated."""

from metabodesk.core.engine.memory import require_memory
from metabodesk.core.errors import MetaboDeskError

MOST_CELLS = 1_000_000_000
_MOST_COLUMNS = 1_000_000
_LONGEST_LINE = 32 << 20
_BYTES_PER_CELL = 18  # as a number and its kind in the grid, then as a value and its origin
_HARMLESS_BYTES = 32 << 20
_MOST_PACKING = 200  # real tables shrink 2 to 20 times


def check_cells(name: str, rows: int, columns: int, bytes_per_cell: int = _BYTES_PER_CELL) -> None:
    if rows * columns > MOST_CELLS:
        raise MetaboDeskError(
            f"{name} spans {rows:,} rows and {columns:,} columns, over the limit of "
            f"{MOST_CELLS:,} cells. Remove stray cells far from the table, or split it."
        )
    check_memory(name, rows * columns * bytes_per_cell)


def check_line(name: str, length: int = 0, cells: int = 0) -> None:
    if length > _LONGEST_LINE or cells > _MOST_COLUMNS:
        raise MetaboDeskError(
            f"{name} has a line of over {_LONGEST_LINE >> 20} MB or {_MOST_COLUMNS:,} cells, which "
            "no real table has. Its line breaks may be lost. Export the table again."
        )


def check_memory(name: str, needed: int) -> None:
    require_memory(needed, name, "export fewer features")


def check_unpacking(name: str, packed: int, unpacked: int) -> None:
    if unpacked > max(_HARMLESS_BYTES, _MOST_PACKING * packed):
        raise MetaboDeskError(
            f"{name} unpacks to over {_MOST_PACKING} times its size, which no real table does. "
            "Export the table again."
        )
