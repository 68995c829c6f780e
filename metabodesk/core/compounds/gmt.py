"""Sets in the GMT format: on each line a name, a description and the members, split by tabs."""

import csv
from collections.abc import Iterable
from pathlib import Path

from metabodesk.core.errors import MetaboDeskError

_LARGEST = 5_000_000


def read_gmt(path: Path) -> tuple[str, ...]:
    """Its lines as a recipe stores them: each set once, without quotes or empty cells."""
    try:
        if path.stat().st_size > _LARGEST:
            raise MetaboDeskError(f"{path}: is over {_LARGEST // 10**6} MB. Keep fewer sets in it.")
        lines = path.read_text("utf-8-sig").split("\n")
    except OSError as error:
        raise MetaboDeskError(f"{path}: cannot be read ({error.strerror}).") from error
    except UnicodeDecodeError as error:
        raise MetaboDeskError(f"{path}: is not UTF-8 text. Save it as UTF-8.") from error
    found: dict[str, list[str]] = {}
    for number, line in enumerate(lines, 1):
        try:
            cells = [" ".join(cell.split()) for cell in next(csv.reader([line], "excel-tab"), [])]
        except csv.Error:
            cells = ["unreadable"]
        if not any(cells) or cells[0].startswith("#"):
            continue
        members = list(dict.fromkeys(filter(None, cells[2:])))
        if not cells[0] or not members:
            raise MetaboDeskError(
                f"{path}, line {number}: needs a set's name, a description and at least one "
                "member, with tabs between them."
            )
        if found.setdefault(cells[0], [cells[1], *members])[1:] != members:
            raise MetaboDeskError(
                f"{path}, line {number}: the name '{cells[0]}' is taken. Give each set its own."
            )
    if not found:
        raise MetaboDeskError(f"{path}: holds no sets.")
    return tuple("\t".join([name, *cells]) for name, cells in found.items())


def gmt_sets(lines: Iterable[str]) -> dict[str, list[str]]:
    return {cells[0]: cells[2:] for cells in (line.split("\t") for line in lines)}
