"""What the workbook and the report tabulate of a targeted panel."""

from collections.abc import Iterator, Mapping

import pandas as pd

from metabodesk.core.analyses.quality.quantification import PanelQuality
from metabodesk.core.engine.pipeline import Pipeline
from metabodesk.core.engine.result import Result
from metabodesk.core.headings import heading
from metabodesk.core.study.study import Study
from metabodesk.report.document import Block, Paragraph, frame_table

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


def headed(table: pd.DataFrame) -> pd.DataFrame:
    """With headings for a reader."""
    return table.rename(columns=heading).rename_axis(heading(str(table.index.name)))


def panel_blocks(tables: Mapping[str, pd.DataFrame], study: Study) -> Iterator[Block]:
    """Of a long table, those that fail come first."""
    for name, columns in _IN_THE_REPORT.items():
        if (table := tables.get(name)) is None:
            continue
        lead, shown = PANEL_TABLES[name][0], table[list(columns)]
        if len(table) > _MOST_ROWS:
            shown = shown.sort_values("status", kind="stable").head(_MOST_ROWS)
            lead += f", {_MOST_ROWS} of {len(table):,}. The workbook has them all"
        if "r2" in shown:
            shown = shown.assign(r2=shown["r2"].map("{:.4f}".format))
        shown.insert(0, "compound", [study.features["label"].get(f, f) for f in shown.index])
        yield Paragraph(f"{lead}:", "lead")
        yield frame_table(headed(shown))
