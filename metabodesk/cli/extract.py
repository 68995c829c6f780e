"""`metabodesk extract`."""

import sys
from argparse import ArgumentParser
from pathlib import Path

import numpy as np
import pandas as pd

from metabodesk.cli import COMMANDS
from metabodesk.core.recipe.recipe import Recipe
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count, listing
from metabodesk.io.exporting.table_writer import write_table
from metabodesk.io.output import refuse_inputs, together
from metabodesk.io.project.project_file import Project, is_project, save_project
from metabodesk.io.raw.extraction import extract
from metabodesk.io.raw.index import RawIndex

_BESIDE = ("", "_samples", "_features", "_peaks")


def main(arguments: list[str]) -> int:
    parser = ArgumentParser("metabodesk extract", description=COMMANDS["extract"])
    add = parser.add_argument
    add("folder", type=Path, help="the mzML, mzXML or netCDF files")
    add("compounds", type=Path, help="a table of name, mz (or formula and adduct) and rt")
    add("sheets", nargs="*", type=Path, help="sample sheets or sequences")
    add(
        "--out", required=True, type=Path, metavar="FILE", help="a .csv, .tsv, .xlsx or .mdesk file"
    )
    add("--ppm", type=float, help="the tolerance to each side of an m/z (default: 15)")
    add("--da", type=float, help="that tolerance in Da (default at unit resolution: 0.3)")
    add(
        "--rt-window", type=float, metavar="MINUTES", help="how far a peak is sought (default: 0.5)"
    )
    add(
        "--index-size",
        type=float,
        metavar="GB",
        help="let the raw index take this much from now on",
    )
    options = parser.parse_args(arguments)
    out, inputs = options.out, [options.compounds, *options.sheets]
    paths = [out] if is_project(out) else [out.with_stem(out.stem + part) for part in _BESIDE]
    refuse_inputs(paths, inputs)
    if options.index_size is not None:
        RawIndex().set_budget(options.index_size * 1e9)
    study = extract(
        options.folder, *inputs, ppm=options.ppm, da=options.da, rt_window=options.rt_window
    )
    if is_project(out):
        save_project(Project(study, Recipe()), out)
    else:
        with together():
            for table, path in zip(_tables(study), paths, strict=True):
                write_table(table, path, inputs=inputs)
    for notice in study.notices:
        print(notice, file=sys.stderr)
    found = count(np.isfinite(study.values).sum(), "peak")
    print(
        f"Found {found} of {count(len(study.features), 'compound')} "
        f"in {count(len(study.samples), 'file')}."
    )
    print(f"Wrote {listing(paths)}")
    return 0


def _tables(study: Study) -> list[pd.DataFrame]:
    """The areas, the samples, the features, and a row for each peak."""
    areas = study.to_frame()
    each = {"area": areas} | {name: study.measure(name) for name in study.measures}
    index = pd.MultiIndex.from_product([areas.index, areas.columns])
    peaks = pd.DataFrame({name: table.to_numpy().ravel() for name, table in each.items()}, index)
    return [areas, study.samples, study.features.drop(columns="label"), peaks.reset_index()]
