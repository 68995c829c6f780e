"""The injections that sheets list and that have no data yet."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import reduce

import pandas as pd

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.study.metadata import sample_table
from metabodesk.io.importing.choices import Choices
from metabodesk.io.importing.sheets.columns import Description
from metabodesk.io.importing.sheets.joining import Match
from metabodesk.io.importing.sheets.samples import describe_samples
from metabodesk.io.importing.sheets.subjects import with_subjects


def not_acquired(matches: Sequence[Match]) -> tuple[str, ...]:
    """Samples that the sheets list without data, unless later injections have data."""
    ahead = [m for m in matches if m.noun == "sample" and not m.through and m.sheet_only]
    passed = {name for match in ahead for name in match.passed}
    return tuple({name: None for m in ahead for name in m.sheet_only if name not in passed})


def awaited_rows(matches: Sequence[Match], choices: Choices) -> pd.DataFrame | None:
    """Each sheet is read whole, so that its times give an order that continues the table's."""
    names, tables = not_acquired(matches), []
    for match in matches:
        columns = dict(match.sheet.columns)
        if match.noun == "sample" and not set(ids := columns.pop(match.column)).isdisjoint(names):
            known = Description([(match.sheet.name, columns)], {}, choices, "sample")
            with suppress(MetaboDeskError):  # rows without data must not block an import
                described = describe_samples(known, ids, replace(choices, row_order=False))
                described = with_subjects(described, ids, choices)
                table = pd.DataFrame(described | {"type": known.declared_types}, ids, dtype=object)
                tables.append(table[table.index.isin(names) & ~table.index.duplicated()])
    filled = [table.where(table != "") for table in reversed(tables)]  # a later sheet overrules
    return sample_table(reduce(pd.DataFrame.combine_first, filled)) if tables else None
