"""Thermo TraceFinder and Xcalibur's Quan Browser."""

import re
from dataclasses import replace

from metabodesk.io.importing.cells.feature_table import FeatureTable
from metabodesk.io.importing.cells.grid import CellGrid
from metabodesk.io.importing.layouts.base import Request
from metabodesk.io.importing.layouts.long import LongForm
from metabodesk.io.importing.layouts.stacking import Part, by_header, titled_blocks, worksheet_parts
from metabodesk.io.importing.layouts.targeted.panel import (
    COMPOUND_TYPE,
    EXPORTED_TYPE,
    LEVEL,
    as_panel,
)

_tracefinder = LongForm(
    marks="Batch Order|Response Ratio|ISTD Response|Flag Details|Actual RT|Calculated Amt|"
    "Peak Label|RT Delta|m/z (Delta)|m/z (Expected)|m/z (Apex)",
    samples="Filename",
    features="Compound",
    values="Area|Total Area|Calculated Amt|Response Ratio|Height",
    feature_namesakes="Peak Label|RT|m/z (Expected)",
    measures={
        "rt": "Actual RT",
        "nominal": "Theoretical Amt",
        "standard_area": "ISTD Response",
        "qualifier_ratio": "Ion Ratio",
    },
    sample_columns={EXPORTED_TYPE: "Sample Type", LEVEL: "Level", "Injection order": "Batch Order"},
    feature_columns={COMPOUND_TYPE: "Type", "Peak Label": "Peak Label", "unit": "Final Units"},
    cautions={"Excluded": "(?i)true", "Active": "(?i)false"},
    rt_unit="minutes",
)
_xcalibur = LongForm(
    samples="Filename",
    features="Component Name",
    values="Area|Calc Amt|Calculated Amount|Response|Area Ratio|Height",
    measures={"rt": "RT", "nominal": "Exp Amt|Specified Amount", "standard_area": "ISTD Area"},
    sample_columns={EXPORTED_TYPE: "Sample Type", LEVEL: "Level"},
    feature_columns={"unit": "Units"},
    cautions={"Peak Status": "Excluded"},
    rt_unit="minutes",
)


def read_tracefinder(request: Request) -> FeatureTable | None:
    """One long table, or a worksheet for each compound, or one for each sample."""
    if request.grid.find_row("Compound", "Filename") is None or not (
        table := _tracefinder(request)
    ):
        return None
    has_one_compound = len(set(table.features.get("name", table.feature_ids))) == 1
    if len(request.book.sheets) > 1 and (has_one_compound or len(table.sample_ids) == 1):
        parts = worksheet_parts(request.book, _tracefinder_part)
        each = "feature" if has_one_compound else "sample"
        table = _tracefinder.stacked(request, list(parts.values()), each)
        table = replace(table, worksheets=tuple(parts))
    # A confirming ion or fragment of the peak T1 is labelled T1C1 or T1F1.
    names = table.features.get("name", table.feature_ids)
    peaks = list(zip(names, table.features.get("Peak Label", []), strict=False))
    places = {peak: place for place, peak in enumerate(peaks)}
    targets = [places.get((name, re.sub("[CF][0-9]+$", "", label))) for name, label in peaks]
    owners = {
        p: target
        for p, target in enumerate(targets)
        if target is not None and peaks[target] != peaks[p]
    }
    table = as_panel(table, owners)
    names = table.features.get("name", [])
    return (
        replace(table, feature_ids=names)
        if owners and len(set(names)) == len(table.feature_ids)
        else table
    )


def _tracefinder_part(grid: CellGrid) -> Part | None:
    header = grid.find_row("Compound", "Filename")
    return None if header is None else Part.below(grid, header, len(grid.kinds), {})


def read_xcalibur(request: Request) -> FeatureTable | None:
    if not _xcalibur_part(request.grid):
        return None
    parts = worksheet_parts(request.book, _xcalibur_part)
    table = _xcalibur.stacked(request, list(parts.values()), "feature")
    return as_panel(replace(table, worksheets=(*parts, "Component", "mdlCalcs")))


def _xcalibur_part(grid: CellGrid) -> Part | None:
    """The compound is named above its table, since a worksheet's own name is cut short."""
    top, header = grid.find_row("Component Name"), grid.find_row("Filename")
    if top is None or header is None or header < top + 2:
        return None
    name = grid.text(top + 1, grid.keys(top)["componentname"])
    end = next((row for _, row, _ in titled_blocks(grid, "Created By:")), len(grid.kinds))
    part = Part.below(grid, header, end, {"Component Name": name})
    if header > top + 2:  # the short report breaks `Specified Amount` over two rows
        pairs = enumerate(zip(grid.row(header - 1), grid.row(header), strict=True))
        part = replace(part, columns=by_header({c: " ".join(pair).strip() for c, pair in pairs}))
    return part
