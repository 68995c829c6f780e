"""MetaboLights: the metabolite assignment file, whose samples the s_ and a_ files name."""

from dataclasses import replace

from metabodesk.core.wording import listing
from metabodesk.io.importing.cells.feature_table import FeatureTable
from metabodesk.io.importing.layouts.base import Request, trailing_samples
from metabodesk.io.importing.sheets.joining import match_sheet
from metabodesk.io.importing.vocabulary import FEATURE_WORDS, SUMMARIES, key


def read(request: Request) -> FeatureTable | None:
    grid = request.grid
    if (header := grid.find_row("smallmolecule_abundance_sub")) is None:
        return None
    keys = grid.keys(header)
    start = 1 + max(c for word, c in keys.items() if word.startswith("smallmoleculeabundance"))
    headers = grid.row(header)
    names = [name for name in headers[start:] if name]
    matches = [match_sheet(sheet, "sample", names, request.choices) for sheet in request.sheets]
    listed = {name for match in matches if match for name in match.pairs}

    def is_annotation(name: str) -> bool:
        if listed:
            return name not in listed
        return key(name) in FEATURE_WORDS or key(name) in SUMMARIES

    block = trailing_samples(grid, header, start, is_annotation, None)
    if (named := keys.get("metaboliteidentification")) is not None:
        ids = zip(block.rows.data, grid.column(named, block.rows.places), strict=True)
        known = {row: "" if key(name) == "unknown" else name for row, name in ids}
        block = replace(block, rows=replace(block.rows, data=known))
    table = request.cut(block)
    if extra := [name for name in names if name not in table.sample_ids]:
        notice = f"Read as annotations, since no sheet lists them as samples: {listing(extra)}."
        table = replace(table, notices=(*table.notices, notice))
    return table
