"""tidyMass: expression_data has no ids, and its rows are in the order of variable_info's."""

from dataclasses import replace

import numpy as np

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.wording import count
from metabodesk.io.importing.cells.feature_table import Block, FeatureTable, no_intensities
from metabodesk.io.importing.cells.numbers import TEXT
from metabodesk.io.importing.layouts.base import Request
from metabodesk.io.importing.vocabulary import key


def read(request: Request) -> FeatureTable | None:
    grid, header = request.grid, int(request.grid.used_rows[0])
    if key(request.book.name).startswith("variableinfo") and "variableid" in grid.keys(header):
        raise no_intensities(grid.name)
    variables = next((sheet for sheet in request.sheets if "variable_id" in sheet.columns), None)
    is_named = key(request.book.name).startswith("expressiondata")
    if not variables or TEXT in grid.kinds[header + 1 :]:
        return None
    samples = {column: grid.row(header)[column] for column in grid.used_columns.tolist()}
    listed = {name for sheet in request.sheets for name in sheet.columns.get("sample_id", [])}
    first = next(iter(samples.values()))
    if not (first in listed if listed else is_named and first not in ("", "variable_id")):
        return None
    ids = variables.columns["variable_id"]
    rows = np.arange(header + 1, len(grid.kinds))  # a feature without any value is an empty row
    if len(rows) != len(ids):
        raise MetaboDeskError(
            f"{grid.name} has {count(len(rows), 'row')} and {variables.name} has {len(ids):,}, so "
            "the features cannot be named. Export both from the same data set."
        )
    block = Block.below(grid, header, samples, (), rows=rows)
    lines = replace(block.rows, data=dict(zip(rows.tolist(), ids, strict=True)))
    notice = f"{grid.name} has no feature ids. They were taken from {variables.name}, row by row."
    table = request.cut(replace(block, rows=lines, notices=(notice,)))
    return replace(table, meanings={"rt": "rt"}, rt_unit="seconds")
