"""Waters TargetLynx and QuanLynx: the summary report, with a block for each compound or sample."""

import re
from dataclasses import replace

from metabodesk.io.importing.cells.feature_table import FeatureTable
from metabodesk.io.importing.cells.numbers import EMPTY
from metabodesk.io.importing.layouts.base import Request
from metabodesk.io.importing.layouts.long import LongForm
from metabodesk.io.importing.layouts.stacking import Part, titled_blocks
from metabodesk.io.importing.layouts.targeted.panel import EXPORTED_TYPE, STANDARD, as_panel

_TITLE = r"Compound ([0-9]+): *(.*)|Sample Name: *(.*?)(?: +Sample ID:.*)?$"
_form = LongForm(
    samples="Sample|Name|Sample Text|ID",
    features="Compound|Name",
    values="Area|Response|Conc.|Height",
    measures={
        "rt": "RT",
        "nominal": "Std. Conc",
        "standard_area": "IS Area",
        "qualifier": "1º Area|1° Area",
        **{f"qualifier_{n}": f"{n}º Area|{n}° Area" for n in range(2, 5)},
        "qualifier_ratio": "1º Ratio (Actual)|1° Ratio (Actual)",
    },
    sample_columns={EXPORTED_TYPE: "Type"},
    feature_columns={"Compound number": "Compound number", STANDARD: "IS#"},
    cautions={"Primary Flags|Detection Flags": ".*[XI].*"},
    rt_unit="minutes",
)


def read(request: Request) -> FeatureTable | None:
    grid = request.grid
    starts = grid.column(grid.used_columns[0], grid.used_rows[:8])
    is_titled = any(re.match("Quantify (Compound|Sample) Summary Report", s) for s in starts)
    if not (is_titled or any(re.match("Compound [0-9]+:  ", start) for start in starts)):
        return None
    parts, each = [], "feature"
    for title, row, end in titled_blocks(grid, _TITLE):
        if title[1]:
            constants = {"Compound": title[2], "Compound number": title[1]}
        else:
            constants, each = {"Sample": title[3]}, "sample"
        if len(below := grid.rows_after(row)) and below[0] < end:
            part = Part.below(grid, int(below[0]), end, constants)
            # Lines such as `Printed ...` have nothing under the headers.
            is_data = (grid.kinds[part.rows, grid.used_columns[0] + 1 :] > EMPTY).any(axis=1)
            parts.append(replace(part, rows=part.rows[is_data]))
    table = _form.stacked(request, parts, each)
    by_number = dict(
        zip(table.features.pop("Compound number", []), table.feature_ids, strict=False)
    )
    if numbers := table.features.get(STANDARD):
        table.features[STANDARD] = [by_number.get(number, "") for number in numbers]
    return as_panel(table)
