"""What the workbook and the report tabulate of a targeted panel."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import pandas as pd

from metabodesk.core.analyses.quality.quantification import PanelQuality
from metabodesk.core.engine.pipeline import Pipeline
from metabodesk.core.engine.result import Result
from metabodesk.core.study.censoring import as_reported
from metabodesk.core.study.qc_metrics import measured_linear
from metabodesk.core.study.study import Study
from metabodesk.core.study.units import units_of
from metabodesk.core.wording import count
from metabodesk.report.columns import headed
from metabodesk.report.document import Block, Heading, Paragraph, frame_table
from metabodesk.report.results_table import identities

# Each table's title, and what the workbook's read-me says of it.
PANEL_TABLES = {
    "curves": (
        "Curves",
        "Each calibration curve, with how many of its calibrants pass and its limits. LOD and LOQ "
        "come from the noise, LLOQ and ULOQ from the calibrants. All are as injected, before any "
        "dilution factor or sample amount. An LOD above the LLOQ marks no value.",
    ),
    "calibrants": ("Calibrants", "Each calibrant, read back from its curve."),
    "controls": ("Controls", "The accuracy and the precision at each level of the controls."),
    "control_values": (
        "Control values",
        "Each injection of a control, as reported but before sample amounts.",
    ),
    "peaks": ("Peaks to check", "Peaks whose qualifier ratio or retention time is off."),
}
_IN_THE_REPORT = {
    "curves": ("batch", "status", "passed", "calibrants", "r2", "lod", "lloq", "uloq", "unit"),
    "controls": ("level", "status", "injections", "nominal", "mean", "unit", "accuracy", "rsd"),
}
_MOST_ROWS = 40


def panel_tables(result: Result) -> dict[str, pd.DataFrame]:
    """Those of the recipe's own analysis, or else of one with the usual limits."""
    own = (done for done in result.analyses if isinstance(done.analysis, PanelQuality))
    return (next(own, None) or Pipeline().analyse(result.processed, PanelQuality())).result.tables


def panel_blocks(tables: Mapping[str, pd.DataFrame], study: Study) -> Iterator[Block]:
    """Of a long table, those that fail come first."""
    for name, columns in _IN_THE_REPORT.items():
        if (table := tables.get(name)) is None:
            continue
        shown = table[list(columns)]
        if len(table) > _MOST_ROWS:
            shown = shown.sort_values("status", kind="stable")
        if "r2" in shown:
            shown = shown.assign(r2=shown["r2"].map("{:.4f}".format))
        shown.insert(0, "compound", [study.features["label"].get(f, f) for f in shown.index])
        yield Paragraph(f"{PANEL_TABLES[name][0]}:", "lead")
        yield replace(frame_table(headed(shown)), first=_MOST_ROWS)


def concentrations(study: Study) -> Iterator[Block]:
    """Of the study samples, for the compounds that have a unit."""
    study = as_reported(study)
    rows, units = study.study_rows, units_of(study)
    if not (units.any() and rows.any()):
        return
    values = pd.DataFrame(measured_linear(study, rows)).mask(study.outside_limits(rows))
    table = identities(study, study.features.index).assign(
        Unit=units,
        Samples=values.count(),
        Lowest=values.min(),
        Median=values.median(),
        Highest=values.max(),
    )
    if "curve" in study.features:
        table["Curve"] = study.features["curve"].to_numpy()
    yield Heading("Amounts", 3)
    yield Paragraph(
        f"Of the {count(rows.sum(), 'study sample')}, each row counts only those with a measured "
        "value within the limits of quantification. The workbook has every value.",
        "lead",
    )
    yield replace(frame_table(table[units != ""]), first=_MOST_ROWS)
