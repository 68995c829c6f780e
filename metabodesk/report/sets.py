"""The tables whose rows are sets of features, for the report and the workbook."""

from collections.abc import Iterator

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
        top = table.head(_TOP_ROWS).filter(list(_TITLES)).rename(columns=_TITLES)
        yield Paragraph(f"The leading {len(top)} of {len(table):,} sets:", "lead")
        yield frame_table(top.reset_index(names="Set"))


def set_sheets(result: Result) -> dict[str, tuple[Analysed, pd.DataFrame]]:
    """By the name of their worksheet."""
    found = [
        (name, done, table)
        for done in result.analyses
        if done.result.diagnostic(FeatureSets)
        for name, table in done.tables.items()
        if table.index.name != "feature"
    ]
    names = numbered([f"Sets of {name.lower()}"[: _LONGEST_SHEET_NAME - 3] for name, *_ in found])
    return {name: (done, table) for name, (_, done, table) in zip(names, found, strict=True)}
