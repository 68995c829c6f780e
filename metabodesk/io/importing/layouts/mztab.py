"""mzTab-M 2: small molecules (SML) or their features (SMF), with the assays named in MTD."""

import re
from collections import defaultdict
from dataclasses import replace
from urllib.parse import unquote

import numpy as np
import pandas as pd

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.numerics.arrays import Ints
from metabodesk.io.importing.cells.feature_table import Block, Columns, FeatureTable, chosen_block
from metabodesk.io.importing.cells.grid import CellGrid
from metabodesk.io.importing.cells.numbers import NUMBER
from metabodesk.io.importing.choices import remedy
from metabodesk.io.importing.layouts.base import Request, named
from metabodesk.io.importing.vocabulary import key
from metabodesk.io.name_matching import base_name

_HEADER_TAGS = {"SML": "SMH", "SMF": "SFH"}
_SECONDS = "retention_time_in_seconds"
_ASSAY_TERMS = {"MS:4000088": "batch", "MS:4000089": "order"}


def read(request: Request) -> FeatureTable | None:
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
    # XCMS fills only SMF, and gives SML one row of nulls.
    blocks = [b for b in blocks if NUMBER in grid.kinds[sections[b], first + 3 :]] or blocks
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
    features = dict(table.features)
    if chosen == "SML" and "SMF" in blocks:
        features |= _of_first_feature(grid, sections["SFH"][0], np.array(sections["SMF"]), features)
    table = replace(
        table,
        samples=_design(kept, metadata),
        features=features,
        block=chosen,
        blocks=tuple(blocks),
    )
    return table if request.choices.rt_unit else _with_msdial_minutes(table, metadata)


def _with_msdial_minutes(table: FeatureTable, metadata: dict[str, str]) -> FeatureTable:
    """Until December 2025, MS-DIAL wrote minutes under the header that says seconds."""
    software = " ".join(value for field, value in metadata.items() if field.startswith("software"))
    version = re.search(r"MS-?DIAL(?:[^\]]*\.([0-9]{6}))?", software, re.IGNORECASE)
    if not version or (version[1] or "") >= "251208" or _SECONDS not in table.features:
        return table
    times = pd.to_numeric(pd.Series(table.features[_SECONDS]), errors="coerce")
    is_minutes = times.max() < 120  # since some versions may have written seconds
    notice = (
        f"Older versions of MS-DIAL write minutes under '{_SECONDS}'. These times run up to "
        f"{times.max():.4g}, and were taken as {'minutes' if is_minutes else 'seconds'} "
        f"{remedy('rt_unit')}."
    )
    renamed = {_SECONDS: "RT (min)"} if is_minutes else {}
    features = {renamed.get(header, header): cells for header, cells in table.features.items()}
    return replace(table, features=features, notices=(*table.notices, notice))


def _assay_name(assay: str, metadata: dict[str, str]) -> str:
    return metadata.get(assay) or _file_name(assay, metadata) or assay


def _file_name(assay: str, metadata: dict[str, str]) -> str:
    location = metadata.get(metadata.get(f"{assay}-ms_run_ref", "") + "-location", "")
    return unquote(base_name(location))


def _design(assays: list[str], metadata: dict[str, str]) -> Columns:
    levels: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    factors = _factors(metadata)
    for field, references in metadata.items():
        variable = re.fullmatch(r"(study_variable\[[0-9]+\])-assay_refs", field)
        if variable and (name := metadata.get(variable[1], variable[1])) != "undefined":
            factor = factors.get(variable[1], "")
            if not factor and (pair := re.fullmatch(r"([A-Za-z_.]+):(.+)", name)):  # as XCMS writes
                factor, name = pair.groups()
            for assay in re.findall(r"assay\[[0-9]+\]", references.lower()):
                levels[f"Factor Value[{factor}]" if factor else "group"][assay].append(name)
        assay, _, detail = field.partition("-")
        term = [part.strip() for part in references.strip("[]").split(",", 3)]
        if detail.startswith("custom") and len(term) == 4 and term[1] in _ASSAY_TERMS:
            levels[_ASSAY_TERMS[term[1]]][assay].append(term[3])
    design = {h: [" | ".join(of[assay]) for assay in assays] for h, of in levels.items()}
    materials = [metadata.get(metadata.get(f"{assay}-sample_ref", ""), "") for assay in assays]
    files = [_file_name(assay, metadata) for assay in assays]
    return {**design, "Source sample": materials, "File name": files}


def _factors(metadata: dict[str, str]) -> dict[str, str]:
    """From version 2.1 on, each study variable is a level of a factor such as `[,,sex,]`."""
    factors: dict[str, str] = {}
    for field, references in metadata.items():
        if group := re.fullmatch(r"(study_variable_group\[[0-9]+\])-study_variable_refs", field):
            term = metadata.get(group[1], group[1])
            name = parts[2].strip() if len(parts := term.split(",")) > 3 else term
            factors |= dict.fromkeys(re.findall(r"study_variable\[[0-9]+\]", references), name)
    return factors


def _of_first_feature(grid: CellGrid, header: int, rows: Ints, molecules: Columns) -> Columns:
    """A molecule has no m/z or time of its own; the first feature that it refers to has."""
    keys = grid.keys(header)
    references = next((cells for h, cells in molecules.items() if key(h) == "smfidrefs"), [])
    if "smfid" not in keys:
        return {}
    ids = grid.column(keys["smfid"], rows)
    found = {}
    for name in ("exp_mass_to_charge", _SECONDS):
        if key(name) in keys:
            by_id = dict(zip(ids, grid.described([keys[key(name)]], rows)[0], strict=True))
            found[name] = [by_id.get(cell.split("|")[0].strip(), "") for cell in references]
    return found
