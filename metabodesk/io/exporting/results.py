"""Writes a result's tables into a folder."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from metabodesk.core.engine.result import Result
from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.numerics.arrays import Floats, Mask
from metabodesk.core.progress import UNWATCHED, Progress
from metabodesk.core.study.censoring import OUTSIDE, Censored, as_reported
from metabodesk.core.study.qc_metrics import described_features, described_samples
from metabodesk.core.study.study import Origin, Study
from metabodesk.core.study.units import units_of
from metabodesk.io.exporting.csv_writer import csv_blocks
from metabodesk.io.output import (
    FilePath,
    input_paths,
    refuse_inputs,
    replacing,
    side_by_side,
    write_text,
)

RECIPE_FILE = "recipe.toml"
_PART_CELLS = 4_000_000
Parts = Callable[[Progress], Iterable[pd.DataFrame]]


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
    progress: Progress = UNWATCHED,
) -> None:
    """Write the values and the result tables as CSV files, and the recipe as TOML.

    result, folder: What `run` returned, and the folder for the files. It is made if needed.
    inputs: Files that must not be overwritten, besides those that the study was read from.
    progress: A `metabodesk.core.progress.Progress`, to follow or cancel the work.

    >>> md.write_results(md.run(md.read("table.csv", "samples.csv")), "results")
    >>> hits = pd.read_csv("results/compare.csv").query("q <= 0.05")
    """
    folder = Path(folder)
    protected = [*inputs, *input_paths(result.processed.source)]
    refuse_inputs([folder / name for name in result_files(result)], protected)
    tables, progress = _tables(result), progress.doing("Writing the tables")
    shares = dict.fromkeys(tables, 0.0)

    def write(name: str) -> None:
        def report(task: str, share: float) -> None:
            shares[name] = share
            progress(sum(shares.values()) / len(shares))

        with replacing(folder / f"{name}.csv") as file:
            for index, part in enumerate(tables[name](Progress(report))):
                file.writelines(csv_blocks(part, header=index == 0))
        report("", 1.0)

    recipe = partial(write_text, result.recipe.to_toml(), folder / RECIPE_FILE)
    side_by_side([*(partial(write, name) for name in tables), recipe])


def _tables(result: Result) -> dict[str, Parts]:
    """Each table is built in parts as it is written: `result.study` would copy the whole study."""
    study = result.processed.study
    kept = result.processed.kept_rows

    def by_rows(table: Callable[[Study], pd.DataFrame]) -> Parts:
        return lambda progress: (
            table(study.take_samples(rows & kept))
            for rows in _chunks(len(kept), len(study.features), progress)
        )

    tables: dict[str, Parts] = {
        "processed": by_rows(lambda part: matrix_table(part, part.values)),
        "normalized": by_rows(lambda part: matrix_table(part, as_reported(part).linear())),
        "samples": by_rows(lambda part: _without_id_clash(described_samples(part))),
        "features": lambda progress: (
            _without_id_clash(described_features(study.take_features(columns)))
            for columns in _chunks(len(study.features), len(kept), progress)
        ),
        "removed": partial(_whole, result.removed),
    }
    if study.imputed().any(where=kept[:, None]):
        tables["imputed"] = by_rows(_imputed_cells)
    if as_reported(study).outside_limits().any(where=kept[:, None]):
        tables["outside_limits"] = by_rows(_cells_outside_limits)
    for done in result.analyses:
        for name, table in done.tables.items():
            if name.lower() in map(str.lower, tables):
                raise MetaboDeskError(
                    f"Two tables would both be {name}.csv. Give the analysis another 'name'."
                )
            tables[name] = partial(_whole, table)
    return tables


def _without_id_clash(table: pd.DataFrame) -> pd.DataFrame:
    """A sheet keyed by file may have a column `sample`, which must not be taken for the ids."""
    return table.rename(columns={table.index.name: f"{table.index.name} (as given)"})


def _chunks(length: int, width: int, progress: Progress) -> Iterator[Mask]:
    step = max(_PART_CELLS // width, 1)
    for start in range(0, length, step):
        progress(start / length)
        yield np.arange(length) // step == start // step


def _whole(table: pd.DataFrame, progress: Progress) -> list[pd.DataFrame]:
    progress(0.0)
    return [table]


def _cells_outside_limits(study: Study) -> pd.DataFrame:
    study = as_reported(study)
    rows, columns = np.nonzero(study.outside_limits())
    censored = Censored.of(study, np.arange(len(study.samples)))
    return pd.DataFrame(
        {
            "sample": study.samples.index[rows],
            "feature": study.features.index[columns],
            "where": [OUTSIDE[origin] for origin in study.origin[rows, columns].tolist()],
            "value": study.linear((rows, columns)),
            "limit": censored.limit[rows, columns] if censored else np.nan,
            "unit": units_of(study)[columns],
        }
    )


def _imputed_cells(study: Study) -> pd.DataFrame:
    rows, columns = np.nonzero(study.imputed())
    is_low = study.origin[rows, columns] == Origin.BELOW_LIMIT
    words = {
        "sample": (rows, study.samples.index),
        "feature": (columns, study.features.index),
        "how": (is_low.astype(np.int8), pd.Index(["imputed", "below limit"])),
    }
    return pd.DataFrame({name: pd.Categorical.from_codes(*coded) for name, coded in words.items()})
