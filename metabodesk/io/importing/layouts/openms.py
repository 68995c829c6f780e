"""OpenMS TextExporter: a MAP line for each sample and a CONSENSUS line for each feature."""

from dataclasses import replace

import numpy as np

from metabodesk.io.importing.cells.feature_table import Block, FeatureTable
from metabodesk.io.importing.cells.numbers import NUMBER
from metabodesk.io.importing.layouts.base import Request, named
from metabodesk.io.importing.vocabulary import keys_of
from metabodesk.io.name_matching import base_name

_TAGS = ("", "map", "consensus", "run", "protein", "peptide", "unassignedpeptide")


def read(request: Request) -> FeatureTable | None:
    grid = request.grid
    if (header := grid.find_row("#CONSENSUS", "rt_cf", "mz_cf")) is None:
        return None
    keys, headers, used = grid.keys(header), grid.row(header), grid.used_rows
    tags = np.array(keys_of(grid.column(keys["consensus"], used)))
    tags[used <= header] = ""
    if not (is_known := np.isin(tags, _TAGS) | (grid.kinds[used] != NUMBER).all(axis=1)).all():
        raise grid.error(used[~is_known][0], keys["consensus"], "this is no line of OpenMS.")
    numbers, paths, labels = grid.columns(keys["consensus"] + np.arange(1, 4), used[tags == "map"])
    # The shortest names that tell the maps apart: the channels of one file differ by label.
    options = (
        list(map(base_name, paths)),
        paths,
        list(map(" ".join, zip(paths, labels, strict=True))),
    )
    names = next((names for names in options if len(set(names)) == len(names)), paths)
    maps = {number.removesuffix(".0"): name for number, name in zip(numbers, names, strict=True)}
    columns = named(headers, "intensity_([0-9]+)")
    if unnamed := [column for column, number in columns.items() if not maps.get(number)]:
        raise grid.error(header, unnamed[0], "no MAP line names this sample. Export it again.")
    samples = {column: maps[number] for column, number in columns.items()}
    annotations = named(headers, "((?!intensity).+)_cf")
    block = Block.below(grid, header, samples, annotations, rows=used[tags == "consensus"])
    renamed = {
        c: {"rt_cf": "rt", "mz_cf": "mz"}.get(headers[c].lower(), headers[c]) for c in annotations
    }
    block = replace(block, columns=replace(block.columns, metadata=renamed))
    table, kept = request.cut(block), block.with_roles(request.choices)
    times = [keys.get(f"rt{columns.get(column)}", -1) for column in kept.columns.places.tolist()]
    if -1 not in times:
        table = replace(
            table, measures={"rt": grid.numbers[np.ix_(kept.rows.places, np.array(times))].T / 60}
        )
    return replace(table, rt_unit="seconds")
