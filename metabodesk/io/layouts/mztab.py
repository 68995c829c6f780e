"""mzTab-M 2: small molecules (SML) or their features (SMF), with the assays named in MTD."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import replace
from urllib.parse import unquote

import numpy as np

from metabodesk.core.errors import MetaboDeskError
from metabodesk.io.layouts.base import Layout, Request, named
from metabodesk.io.reading.cells import Grid
from metabodesk.io.reading.matching import base_name
from metabodesk.io.reading.table import Block, Columns, Table, chosen_block
from metabodesk.io.reading.vocabulary import key

_HEADER_TAGS = {"SML": "SMH", "SMF": "SFH"}


def _read(request: Request) -> Table | None:
    grid = request.grid
    if grid.find_row("MTD", "mzTab-version") is None:
        return None
    first = int(grid.used_columns[0])
    tags, fields, values = grid.columns(range(first, first + 3), grid.used_rows)
    sections = defaultdict(list)
    for row, tag in zip(grid.used_rows.tolist(), tags, strict=True):
        sections[tag.upper()].append(row)
    blocks = [name for name, tag in _HEADER_TAGS.items() if sections[name] and sections[tag]]
    if not blocks:
        raise MetaboDeskError(f"{grid.name} has no small-molecule table. Export it as mzTab-M 2.")
    chosen = chosen_block(blocks, request.choices, grid.name)
    metadata = {f.lower(): v for t, f, v in zip(tags, fields, values, strict=True) if t == "MTD"}
    header = sections[_HEADER_TAGS[chosen]][0]
    headers = grid.row(header)
    assays = {c: name.lower() for c, name in named(headers, r"abundance_(assay\[[0-9]+\])").items()}
    annotations = [c for c, h in enumerate(headers) if c > first and not key(h).startswith("abund")]
    samples = {column: _assay_name(assay, metadata) for column, assay in assays.items()}
    rows = np.array(sections[chosen])
    block = Block.below(grid, header, samples, annotations, ids=first + 1, rows=rows)
    table = request.cut(block)
    kept = [assays.get(c, "") for c in block.with_roles(request.choices).columns.places.tolist()]
    features = table.features
    if chosen == "SML" and "SMF" in blocks:
        features = features | _of_first_feature(grid, sections["SFH"][0], sections["SMF"], features)
    return replace(
        table,
        samples=_design(kept, metadata),
        features=features,
        block=chosen,
        blocks=tuple(blocks),
    )


def _assay_name(assay: str, metadata: dict[str, str]) -> str:
    location = metadata.get(metadata.get(f"{assay}-ms_run_ref", "") + "-location", "")
    return metadata.get(assay) or unquote(base_name(location)) or assay


def _design(assays: list[str], metadata: dict[str, str]) -> Columns:
    groups = defaultdict(list)
    for field, references in metadata.items():
        variable = re.fullmatch(r"(study_variable\[[0-9]+\])-assay_refs", field)
        if variable and (name := metadata.get(variable[1], variable[1])) != "undefined":
            for assay in re.findall(r"assay\[[0-9]+\]", references.lower()):
                groups[assay].append(name)
    materials = [metadata.get(metadata.get(f"{assay}-sample_ref", ""), "") for assay in assays]
    return {"group": [" | ".join(groups[assay]) for assay in assays], "Source sample": materials}


def _of_first_feature(grid: Grid, header: int, rows: list[int], molecules: Columns) -> Columns:
    """A molecule has no m/z or time of its own; the first feature that it refers to has."""
    keys = grid.keys(header)
    references = next((cells for h, cells in molecules.items() if key(h) == "smfidrefs"), [])
    if "smfid" not in keys:
        return {}
    ids = grid.column(keys["smfid"], np.array(rows))
    found = {}
    for name in ("exp_mass_to_charge", "retention_time_in_seconds"):
        if key(name) in keys:
            by_id = dict(
                zip(ids, grid.described([keys[key(name)]], np.array(rows))[0], strict=True)
            )
            found[name] = [by_id.get(cell.split("|")[0].strip(), "") for cell in references]
    return found


MZTAB = Layout("mztab", "mzTab-M", _read)
