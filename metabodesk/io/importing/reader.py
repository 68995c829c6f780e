"""Reads a feature table and its sheets."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.progress import UNWATCHED, Progress
from metabodesk.core.study.assay import Source
from metabodesk.core.study.metadata import feature_table, sample_table
from metabodesk.core.study.study import Study
from metabodesk.core.wording import numbered
from metabodesk.io.importing.importer import Importer
from metabodesk.io.importing.saved_choices import with_template
from metabodesk.io.importing.sheets.columns import Description
from metabodesk.io.importing.sheets.samples import describe_samples
from metabodesk.io.importing.sheets.sheet import id_column, sheets_of
from metabodesk.io.output import FilePath
from metabodesk.io.project.project_file import is_project, load_project


def read(
    table: FilePath, *sheets: FilePath, progress: Progress = UNWATCHED, **choices: Any
) -> Study:
    """Read a feature table and its sheets, and return a Study. Its `notices` say what was assumed.

    table: The feature table. A project gives its raw data, and a sequence only its injections.
    sheets: Sample sheets, feature sheets and sequences. They are joined by name.
    progress: A `metabodesk.core.progress.Progress`, to follow or cancel the work.
    choices: Import options, such as `keep_zeros=True`. docs/importing.md lists them.

    A file that can be read in several ways raises a `Question`, which names the options to add.

    >>> md.read("table.csv", "samples.csv", columns={"age": "ignore"})
    <Study of 52 injections x 24 features>
    """
    if is_project(table):
        if sheets or choices:
            raise MetaboDeskError(f"{table} is a project, which takes no sheets or import options.")
        return load_project(table, progress).study
    importer, chosen = Importer(), with_template(choices)
    try:
        return importer.read([table, *sheets], chosen, progress).study
    except MetaboDeskError:
        with suppress(MetaboDeskError):
            if not sheets and sheets_of(book := importer.book(table, chosen))[0].is_sequence:
                return _injections_alone(read_sheet(table, **choices), book.contents.source)
        raise


def _injections_alone(samples: pd.DataFrame, source: Source) -> Study:
    """A sequence as a study without features, which can be looked at but not processed."""
    shape, features = (len(samples), 0), feature_table(pd.DataFrame())
    origin, excluded = np.zeros(shape, np.uint8), np.zeros(len(samples), bool)
    return Study(np.empty(shape), samples, features, origin, excluded, sources=(source,))


def read_sheet(path: FilePath, **choices: Any) -> pd.DataFrame:
    """A sample sheet or a sequence by itself, indexed by sample, as `Study.samples` is."""
    chosen = with_template(choices)
    book = Importer().book(path, chosen)
    found = sheets_of(book)
    if chosen.sheet is not None:
        found = [sheet for sheet in found if sheet.grid is book.grid(chosen.sheet)] or found
    sheet = max(found, key=lambda sheet: sheet.about == "sample")
    columns = dict(sheet.columns)
    ids = numbered(columns.pop(id_column(sheet, chosen)))
    known = Description([(sheet.name, columns)], {}, chosen, "sample")
    return sample_table(pd.DataFrame(describe_samples(known, ids, chosen), ids, dtype=object))
