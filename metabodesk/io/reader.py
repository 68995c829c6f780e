"""Reads a feature table and its sheets."""

from __future__ import annotations

from typing import Any

import pandas as pd

from metabodesk.core.context import Progress, no_progress
from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.metadata import sample_table
from metabodesk.core.study import Study
from metabodesk.io.project import is_project, load_project
from metabodesk.io.reading.choices import Choices
from metabodesk.io.reading.choices import FilePath as FilePath
from metabodesk.io.reading.columns import Description
from metabodesk.io.reading.importing import Importer
from metabodesk.io.reading.samples import describe_samples
from metabodesk.io.reading.sheets import id_column, sheets_of
from metabodesk.io.reading.table import numbered


def read(
    table: FilePath, *sheets: FilePath, progress: Progress = no_progress, **choices: Any
) -> Study:
    """A feature table or a project, and sheets that describe the table's samples or features.

    `choices` overrule what is detected; they are the fields of `Choices`. What the import has to
    say is in the study's `notices`.
    """
    if is_project(table):
        if sheets or choices:
            raise MetaboDeskError(f"{table} is a project, which takes no sheets or import options.")
        return load_project(table, progress).study
    return Importer().read([table, *sheets], Choices.of(choices), progress).study


def read_sheet(path: FilePath, **choices: Any) -> pd.DataFrame:
    """A sample sheet or a sequence by itself, indexed by sample, as `Study.samples` is."""
    chosen = Choices.of(choices)
    book = Importer().book(path, chosen)
    found = sheets_of(book)
    if chosen.sheet is not None:
        found = [sheet for sheet in found if sheet.grid is book.grid(chosen.sheet)] or found
    sheet = max(found, key=lambda sheet: sheet.about == "sample")
    columns = dict(sheet.columns)
    ids = numbered(columns.pop(id_column(sheet, chosen)))
    known = Description([(sheet.name, columns)], {}, chosen, "sample")
    return sample_table(pd.DataFrame(describe_samples(known, ids, chosen), ids, dtype=object))
