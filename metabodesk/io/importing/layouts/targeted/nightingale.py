"""Nightingale's NMR results, on one worksheet or with their tags and annotations on others."""

from dataclasses import replace

import numpy as np

from metabodesk.core.wording import count
from metabodesk.io.importing.cells.feature_table import Block, FeatureTable, Lines
from metabodesk.io.importing.cells.numbers import EMPTY, NUMBER
from metabodesk.io.importing.layouts.base import Request, with_missing_words

_OTHER_SHEETS = (
    "Quality control tags and notes",
    "Tags per biomarker",
    "Tag annotations",
    "Biomarker annotations",
)


def read(request: Request) -> FeatureTable | None:
    grid = request.grid
    if (header := grid.find_row("Sample id")) is None:
        return None
    ids, below = grid.keys(header)["sampleid"], grid.rows_after(header)
    # The last row about the biomarkers is `success %`, or in newer files `Subgroup`.
    ends = [r for r in below[:6].tolist() if {"success %", "Subgroup"} & {*grid.row(r)[: ids + 1]}]
    if not ends or NUMBER in grid.kinds[below[below < ends[0]], ids + 1 :]:
        return None
    rows, headers, above = below[below > ends[0]], grid.row(header), grid.row(max(header - 1, 0))
    features = {c: headers[c] for c in grid.used_columns.tolist() if c > ids and headers[c]}
    flags = {c: headers[c] or above[c] for c in range(ids) if headers[c] or above[c]}
    described = below[below <= ends[0]]
    labels = dict(zip(described.tolist(), grid.column(ids, described), strict=True))
    units = [
        row for row, name in labels.items() if name == "Unit" or (row, name) == (header + 1, "")
    ]
    labels |= dict.fromkeys(units, "unit")
    if header and all(above[column] for column in features):
        labels[header - 1] = "Description"
    # TAG: not quantified because of a flag. NDEF: a ratio of something that was not found.
    grid, notices = with_missing_words(grid, rows, features, "TAG|NDEF")
    block = Block(
        grid=grid.T,
        rows=Lines(features, flags, ids),
        columns=Lines(
            dict(zip(rows.tolist(), grid.column(ids, rows), strict=True)),
            {row: name for row, name in labels.items() if name},
            header,
        ),
        notices=notices,
    )
    table = request.cut(block)
    if flagged := int(np.any(grid.kinds[rows, :ids] > EMPTY, axis=1).sum()):
        notice = f"Nightingale flags {count(flagged, 'sample')}. The sample columns say why."
        table = replace(table, notices=(*table.notices, notice))
    if request.book.find_sheet(_OTHER_SHEETS[0]):
        notice = f"Nightingale's remarks in the sheet '{_OTHER_SHEETS[0]}' were not imported."
        table = replace(table, notices=(*table.notices, notice))
    return replace(table, worksheets=_OTHER_SHEETS)
