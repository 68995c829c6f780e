"""Metabolomics Workbench: mwTab, with its data and its metabolites between marker lines."""

import re
from dataclasses import replace

import numpy as np

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.numerics.arrays import Ints
from metabodesk.io.importing.cells.feature_table import Block, Columns, FeatureTable
from metabodesk.io.importing.cells.grid import CellGrid
from metabodesk.io.importing.cells.numbers import EMPTY
from metabodesk.io.importing.layouts.base import Request
from metabodesk.io.importing.sheets.sheet import workbench_samples
from metabodesk.io.importing.vocabulary import key


def read(request: Request) -> FeatureTable | None:
    grid, first = request.grid, int(request.grid.used_columns[0])
    if not key(grid.text(grid.used_rows[0], first)).startswith("metabolomicsworkbench"):
        return None
    rows = _section(grid, r"(MS|NMR)_(METABOLITE|BINNED)_DATA")
    if len(rows) < 2:
        raise MetaboDeskError(
            f"{grid.name} has no block of intensities. Open the study's Results.txt file first, "
            "and this file after it as its sample sheet."
        )
    header, headers = int(rows[0]), grid.row(rows[0])
    labels = {int(rows[1]): "Factors"} if key(grid.text(rows[1], first)) == "factors" else {}
    rows = rows[1 + len(labels) :]
    in_use = np.flatnonzero((grid.kinds[[header, *rows]] > EMPTY).any(axis=0))
    samples = {column: headers[column] for column in in_use.tolist() if column > first}
    block = Block.below(grid, header, samples, (), ids=first, rows=rows, labels=labels)
    table = request.cut(replace(block, ragged=True))
    return replace(
        table,
        samples=_factors(grid, table.sample_ids) or _factor_row(table.samples.get("Factors", [])),
        features=_metabolites(grid, table.feature_ids),
    )


def _section(grid: CellGrid, name: str) -> Ints:
    """The rows between NAME_START and NAME_END."""
    tags = grid.column(grid.used_columns[0], grid.used_rows)
    start, end = (
        next((n for n, tag in enumerate(tags) if re.fullmatch(f"{name}_{mark}", tag, re.I)), None)
        for mark in ("START", "END")
    )
    if start is None:
        return grid.used_rows[:0]
    if end is None:
        sentence = "this block has no end, so the file is cut short. Download it again."
        raise grid.error(grid.used_rows[start], 0, sentence)
    return grid.used_rows[start + 1 : end]


def _factors(grid: CellGrid, ids: list[str]) -> Columns:
    columns = dict(sheet.columns) if (sheet := workbench_samples(grid)) else {"Sample": []}
    return _looked_up(columns.pop("Sample"), columns, ids)


def _factor_row(cells: list[str]) -> Columns:
    """The data block repeats each sample's factors, as `Name:value | Name:value`."""
    pairs = [re.findall(r"([^|:]+):([^|]*)", cell) for cell in cells]
    records = [{name.strip(): value.strip() for name, value in own} for own in pairs]
    names = dict.fromkeys(name for record in records for name in record)
    return {f"Factor Value[{name}]": [r.get(name, "") for r in records] for name in names}


def _metabolites(grid: CellGrid, ids: list[str]) -> Columns:
    if len(rows := _section(grid, "METABOLITES")) < 2:
        return {"name": ids}
    headers = {column: text for column, text in enumerate(grid.row(rows[0])) if text}
    names, *others = grid.described(list(headers), rows[1:])
    columns = dict(zip(["name", *list(headers.values())[1:]], [names, *others], strict=True))
    # The data block has underscores where this one has commas.
    spelt = [[name.replace(",", "_") for name in side] for side in (names, ids)]
    found = _looked_up(spelt[0], columns, spelt[1])
    return found | {"name": [name or own for name, own in zip(found["name"], ids, strict=True)]}


def _looked_up(names: list[str], columns: Columns, wanted: list[str]) -> Columns:
    """A name that is listed twice could be either, and so gets nothing."""
    rows: dict[str, int] = {}
    for row, name in enumerate(names):
        rows[name] = -1 if name in rows else row
    places = [rows.get(name, -1) for name in wanted]
    return {h: [cells[p] if p >= 0 else "" for p in places] for h, cells in columns.items()}
