"""Shimadzu GCMSsolution and LabSolutions: a report for each injection, or for each compound."""

from dataclasses import replace

from metabodesk.core.errors import MetaboDeskError
from metabodesk.io.importing.cells.feature_table import FeatureTable
from metabodesk.io.importing.cells.numbers import NUMBER
from metabodesk.io.importing.layouts.base import Request
from metabodesk.io.importing.layouts.long import LongForm
from metabodesk.io.importing.layouts.stacking import Part, titled_blocks
from metabodesk.io.importing.layouts.targeted.panel import COMPOUND_TYPE, EXPORTED_TYPE, as_panel
from metabodesk.io.name_matching import base_name, without_extension

_form = LongForm(
    samples="Data File Name",
    features="Name",
    values="Area|Conc.|Height",
    measures={
        "rt": "Ret.Time|R.Time",
        "nominal": "Std. Conc.",
        "standard_area": "ISTD Area",
        "qualifier": "Ref.Ion1 Area",
        **{f"qualifier_{n}": f"Ref.Ion{n} Area" for n in range(2, 6)},
    },
    sample_columns={EXPORTED_TYPE: "Sample Type"},
    feature_columns={COMPOUND_TYPE: "Type", "unit": "Unit"},
    rt_unit="minutes",
)


def read(request: Request) -> FeatureTable | None:
    grid, left = request.grid, int(request.grid.used_columns[0])
    if grid.text(grid.used_rows[0], left) == "ID#" and grid.find_row("Data Filename") is not None:
        return _read_by_compound(request)
    if grid.text(grid.used_rows[0], left) != "[Header]" or grid.find_row("Data File Name") is None:
        return None
    parts, name = [], ""
    for title, row, end in titled_blocks(grid, r"\[.*\]|Data File Name"):
        if not title[0].startswith("["):
            name = without_extension(base_name(grid.text(row, left + 1)))
        elif title[0].startswith(("[MS Quantitative Results", "[Compound Results")):
            header = next((r for r in range(row, end) if grid.text(r, left) == "ID#"), None)
            if header is not None:
                parts.append(Part.below(grid, header, end, {"Data File Name": name}))
    if not parts:
        raise MetaboDeskError(
            f"{grid.name} is a Shimadzu report without a table of compounds. Export the "
            "quantitative results of all injections into one file."
        )
    return as_panel(_form.stacked(request, parts, "sample"))


def _read_by_compound(request: Request) -> FeatureTable:
    grid, left = request.grid, int(request.grid.used_columns[0])
    parts = []
    for _, row, end in titled_blocks(grid, "Name$"):
        part = Part.below(grid, row + 1, end, {"Name": grid.text(row, left + 1)})
        # Injections are numbered, and the averages under them are not.
        parts.append(replace(part, rows=part.rows[grid.kinds[part.rows, left] == NUMBER]))
    return as_panel(_form.stacked(request, parts, "feature"))
