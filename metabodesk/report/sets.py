"""The tables whose rows are sets of features, for the report and the workbook."""

import textwrap
from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from metabodesk.core.analyses.sets.contrasts import FeatureSets
from metabodesk.core.analyses.sets.enrich import Enrichment
from metabodesk.core.engine.result import Result
from metabodesk.core.recipe.analysis import Analysed
from metabodesk.core.wording import numbered
from metabodesk.report.document import Block, Paragraph, frame_table

_TOP_ROWS = 10
_LONGEST_SHEET_NAME = 31  # Excel's limit
_TITLES = {"size": "Measured", "hits": "Hits", "direction": "Direction", "p": "p", "q": "q"}


def top_sets(done: Analysed) -> Iterator[Block]:
    if found := done.result.diagnostic(Enrichment):
        table = found.main.table
        shown = table.filter(list(_TITLES)).rename(columns=_TITLES).reset_index(names="Set")
        yield Paragraph("The sets, with the strongest evidence first.", "lead")
        yield replace(frame_table(shown), first=_TOP_ROWS)


def set_sheets(result: Result) -> dict[str, tuple[Analysed, pd.DataFrame]]:
    """By the name of their worksheet."""
    found = [
        (f"{done.analysis.shown_name}{', ' * bool(part)}{part}", done, table)
        for done in result.analyses
        if done.result.diagnostic(FeatureSets)
        for part, table in done.result.tables.items()
        if table.index.name != "feature"
    ]
    names = numbered([_sheet_name(name) for name, *_ in found])
    return {name: (done, table) for name, (_, done, table) in zip(names, found, strict=True)}


def _sheet_name(title: str) -> str:
    """Cut at a word, with room for a number."""
    return textwrap.wrap(title, _LONGEST_SHEET_NAME - 3)[0].rstrip(",")
