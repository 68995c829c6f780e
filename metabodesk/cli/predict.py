"""`metabodesk predict`."""

from argparse import ArgumentParser
from dataclasses import asdict
from pathlib import Path

from metabodesk.cli import COMMANDS
from metabodesk.cli.import_options import add_import_arguments
from metabodesk.cli.settings import add_settings, project_from, settings_from
from metabodesk.core.errors import MetaboDeskError
from metabodesk.io.exporting.table_writer import write_table
from metabodesk.io.output import input_paths, refuse_inputs
from metabodesk.io.project.predicting import predict
from metabodesk.io.project.project_file import is_project, load_project
from metabodesk.io.project.update.feature_matching import Tolerances


def main(arguments: list[str]) -> int:
    parser = ArgumentParser("metabodesk predict", description=COMMANDS["predict"])
    add = parser.add_argument
    add("project", type=Path, help="the .mdesk file with the model")
    add("files", nargs="+", type=Path, metavar="FILE", help="the new table and its sheets")
    add("--out", required=True, type=Path, metavar="FILE", help="a .csv, .tsv or .xlsx file")
    add_settings(parser, Tolerances, "finding the project's features")
    add_import_arguments(parser)
    options = parser.parse_args(arguments)
    if not is_project(options.project):
        raise MetaboDeskError(
            f"{options.project}: is not a project. Name the .mdesk file first, then the new table."
        )
    if options.out.suffix.lower() not in (".csv", ".tsv", ".xlsx"):
        raise MetaboDeskError(f"{options.out}: give --out a name ending in .csv, .tsv or .xlsx.")
    project, new = load_project(options.project), project_from(options.files, options).study
    inputs = [*options.files, *input_paths(new), *input_paths(project.study)]
    refuse_inputs([options.out], inputs)
    found = predict(project, new, **asdict(settings_from(options, Tolerances)))
    write_table(found.table(), options.out, inputs=inputs)
    print(found.summary())
    print(f"Wrote {options.out}")
    return 0
