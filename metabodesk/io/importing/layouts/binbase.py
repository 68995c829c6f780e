"""BinBase's GC-MS reports, which name the samples in label rows above the header."""

import re
from dataclasses import replace

from metabodesk.io.importing.cells.feature_table import Block, FeatureTable
from metabodesk.io.importing.layouts.base import Request
from metabodesk.io.importing.vocabulary import key


def read(request: Request) -> FeatureTable | None:
    grid = request.grid
    if (header := grid.find_row("BinBase name")) is None:
        return None
    keys, above = grid.keys(header), grid.used_rows[grid.used_rows < header]
    naming = ((r, grid.keys(r).get(word)) for word in ("fileid", "label") for r in above.tolist())
    row, corner = next(((r, c) for r, c in naming if c is not None), (0, None))
    if corner is None:
        return None
    labels = dict(zip(above.tolist(), grid.column(corner, above), strict=True))
    names, headers = grid.row(row), grid.row(header)
    # The statistics that follow the samples have a header, and no name above it.
    samples = {
        c: names[c]
        for c in grid.used_columns.tolist()
        if c > corner and (names[c] or not headers[c])
    }
    annotations = [c for word, c in keys.items() if c not in samples and word != "massspec"]
    labels = {r: name for r, name in labels.items() if name and r != row}
    block = Block.below(grid, header, samples, annotations, ids=keys["binbasename"], labels=labels)
    table = request.cut(replace(block, rows=replace(block.rows, ids=row)))
    table = replace(table, meanings={"mxclass": "metadata"})  # a group's number, and no subject
    labelled = next((cells for h, cells in table.samples.items() if key(h) == "label"), [])
    pools = [
        re.sub(r"[\W\d_]", "", c).lower() * bool(re.match(r"(?i)(\w+ )?pools?\b", c))
        for c in labelled
    ]
    if len(set(pools) - {""}) < 2:
        return table
    types = ["reference" * bool(pool) for pool in pools]
    notice = "The pools are of several materials, and so were read as references, not as QCs."
    samples_with_types = {**table.samples, "Injection type": types}
    return replace(table, samples=samples_with_types, notices=(*table.notices, notice))
