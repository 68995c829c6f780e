"""Skyline's reports: long, or pivoted by replicate or by isotope label."""

import re
from collections import defaultdict
from dataclasses import replace

from metabodesk.io.importing.cells.feature_table import FeatureTable
from metabodesk.io.importing.cells.table_bounds import body_rows, header_row
from metabodesk.io.importing.layouts.base import Request
from metabodesk.io.importing.layouts.long import LongForm
from metabodesk.io.importing.layouts.stacking import Part, by_header
from metabodesk.io.importing.layouts.targeted.panel import COMPOUND_TYPE, EXPORTED_TYPE, as_panel
from metabodesk.io.importing.vocabulary import key

_form = LongForm(
    samples="Replicate|Replicate Name",
    features="Molecule|Molecule Name|Peptide Modified Sequence|Peptide|Peptide Sequence|"
    "Precursor Ion Name",
    values="Area|Total Area|Total Area Fragment|Total Area MS1|Sum Total Area|"
    "Normalized Area|Height|Max Height",
    variants="Precursor Mz|Product Mz|Isotope Label Type|Fragment Ion|Precursor Adduct|Protein|"
    "Protein Name|Molecule List|Molecule List Name",
    feature_namesakes="Precursor Charge|Product Charge|Precursor|Transition",
    measures={
        "rt": "Retention Time|Best Retention Time|Molecule Retention Time|Peptide Retention Time",
        "width": "Fwhm|Max Fwhm",
        "nominal": "Analyte Concentration",
    },
    sample_columns={EXPORTED_TYPE: "Sample Type"},
    feature_columns={COMPOUND_TYPE: "Standard Type", "RT": "Mean Best Retention Time"},
    rt_unit="minutes",
)
_PIVOTED = re.compile(rf"(.+?) ({_form.values})")
_LABELLED = re.compile(r"(?:(light|heavy)(?: |$))?(.*?)(?: (light|heavy))?")
_STATISTIC = re.compile(
    r"(Cv|Mean|Stdev|Min|Max|Median|Range|Sum|Total|Normalized|Library)( Total)?"
)


def read(request: Request) -> FeatureTable | None:
    table = _form(request) or _read_pivoted(request)
    return table and as_panel(table)


def _read_pivoted(request: Request) -> FeatureTable | None:
    grid = request.grid
    header = header_row(grid)
    keys, headers = grid.keys(header).keys(), grid.row(header)
    if keys.isdisjoint(map(key, _form.features.split("|"))):
        return None
    found = [match for match in map(_PIVOTED.fullmatch, headers) if match]
    found = [match for match in found if not _STATISTIC.fullmatch(match[1])]
    # `S1 Area` alone could be any lab's header.
    is_marked = any("Total" in match[2] for match in found)
    if not found or (not is_marked and keys.isdisjoint(map(key, _form.variants.split("|")))):
        return None
    measure = min((match[2] for match in found), key=_form.values.split("|").index)
    prefixes = sorted({match[1] for match in found if match[2] == measure}, key=len, reverse=True)
    owner = re.compile(f"(?:({'|'.join(map(re.escape, prefixes))}) )?(.*)")
    groups: dict[str, dict[int, str]] = defaultdict(dict)
    for column, match in enumerate(map(owner.fullmatch, headers)):
        if match:
            groups[match[1] or ""][column] = match[2]
    shared, parts = by_header(groups.pop("", {})), []
    rows, notices = body_rows(grid, header, int(grid.used_columns[0]))
    for columns, constants in zip(groups.values(), _constants(list(groups)), strict=True):
        parts.append(Part(grid, header, rows, shared | by_header(columns), constants))
    table = _form.stacked(request, parts, "sample")
    return replace(table, notices=notices + table.notices)


def _constants(prefixes: list[str]) -> list[dict[str, str]]:
    """What starts each header: a replicate's name, or an isotope label, or both."""
    matches = [match for match in map(_LABELLED.fullmatch, prefixes) if match]
    labels = [match[1] or match[3] for match in matches]
    if set(labels) != {"light", "heavy"}:
        return [{"Replicate": prefix} for prefix in prefixes]
    return [
        {"Isotope Label Type": label} | ({"Replicate": match[2]} if match[2] else {})
        for label, match in zip(labels, matches, strict=True)
    ]
