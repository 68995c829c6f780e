"""Writes a result's tables into a folder."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from metabodesk.core.arrays import Floats
from metabodesk.core.context import Progress, no_progress
from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.figures import described_features, described_samples
from metabodesk.core.result import Result
from metabodesk.core.study import Origin, Study
from metabodesk.io.output import FilePath, input_paths, refuse_inputs, write_text
from metabodesk.io.table_writer import write_table

RECIPE_FILE = "recipe.toml"


def matrix_table(study: Study, values: Floats) -> pd.DataFrame:
    """A table over the study's matrix, or one of its shape, without a copy."""
    return pd.DataFrame(values, study.samples.index, study.features.index, copy=False)


def result_files(result: Result) -> list[str]:
    """The names that `write_results` writes."""
    return [*(f"{name}.csv" for name in _tables(result)), RECIPE_FILE]


def write_results(
    result: Result,
    folder: FilePath,
    *,
    inputs: Iterable[FilePath] = (),
    progress: Progress = no_progress,
) -> None:
    """The CSV files and the recipe. Nothing is written if one would replace an input."""
    folder = Path(folder)
    protected = [*inputs, *input_paths(result.processed.source)]
    refuse_inputs([folder / name for name in result_files(result)], protected)
    for name, table in _tables(result).items():
        write_table(table(), folder / f"{name}.csv", progress=progress)
    write_text(result.recipe.to_toml(), folder / RECIPE_FILE)


def _tables(result: Result) -> dict[str, Callable[[], pd.DataFrame]]:
    """Each is made only when it is written, since two are as large as the study."""
    study = result.study
    tables: dict[str, Callable[[], pd.DataFrame]] = {
        "processed": lambda: matrix_table(study, study.values),
        "normalized": lambda: matrix_table(study, study.linear()),
        "samples": lambda: described_samples(study),
        "features": lambda: described_features(study),
        "removed": lambda: result.removed,
    }
    if study.origin.max(initial=0) >= Origin.IMPUTED:
        tables["imputed"] = lambda: _imputed_cells(study)
    for done in result.analyses:
        for name, table in done.tables.items():
            if name.lower() in map(str.lower, tables):
                raise MetaboDeskError(
                    f"Two tables would both be {name}.csv. Give the analysis another 'name'."
                )
            tables[name] = table.copy
    return tables


def _imputed_cells(study: Study) -> pd.DataFrame:
    rows, columns = np.nonzero(study.origin >= Origin.IMPUTED)
    is_low = study.origin[rows, columns] == Origin.BELOW_LIMIT
    words = {
        "sample": (rows, study.samples.index),
        "feature": (columns, study.features.index),
        "how": (is_low.astype(np.int8), pd.Index(["imputed", "below limit"])),
    }
    return pd.DataFrame({name: pd.Categorical.from_codes(*coded) for name, coded in words.items()})
