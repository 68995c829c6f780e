"""MRMkit's long table."""

from metabodesk.io.importing.cells.feature_table import FeatureTable
from metabodesk.io.importing.layouts.base import Request
from metabodesk.io.importing.layouts.long import LongForm
from metabodesk.io.importing.layouts.targeted.panel import EXPORTED_TYPE, STANDARD, as_panel

_form = LongForm(
    marks="raw_data_filename",
    samples="raw_data_filename",
    features="feature_name",
    values="area|area_normalized|concentration|height",
    measures={"rt": "rt_apex", "width": "FWHM"},
    sample_columns={EXPORTED_TYPE: "sample_type"},
    feature_columns={STANDARD: "internal_standard"},
    rt_unit="minutes",
)


def read(request: Request) -> FeatureTable | None:
    table = _form(request)
    return table and as_panel(table)
