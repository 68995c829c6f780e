"""`metabodesk trial`."""

from argparse import ArgumentParser
from pathlib import Path

from metabodesk.cli import COMMANDS
from metabodesk.cli.import_options import add_import_arguments
from metabodesk.cli.settings import (
    add_pilot_arguments,
    add_settings,
    project_from,
    recipe_named,
    settings_from,
)
from metabodesk.core.planning.example import example_study
from metabodesk.core.planning.trial import Trial, try_recipes
from metabodesk.core.recipe.assays import one_assay
from metabodesk.io.exporting.table_writer import write_table
from metabodesk.io.output import input_paths, refuse_inputs
from metabodesk.io.project.project_file import Project

_COLUMNS = {
    "auc": ("AUC", "{:.3f}"),
    "true_positive_rate": ("found", "{:.0%}"),
    "false_discovery_rate": ("false", "{:.1%}"),
    "hits": ("hits", "{:.0f}"),
}


def main(arguments: list[str]) -> int:
    parser = ArgumentParser("metabodesk trial", description=COMMANDS["trial"])
    add_pilot_arguments(parser, "the example")
    add = parser.add_argument
    add(
        "--against",
        action="append",
        default=[],
        metavar="PRESET_OR_FILE",
        help="another recipe whose steps to try; may be repeated",
    )
    add("--out", type=Path, metavar="DIR", help="write trial.csv and roc.csv")
    add_settings(parser, Trial, "the trial")
    add_import_arguments(parser)
    options = parser.parse_args(arguments)
    paths = [options.out / name for name in ("trial.csv", "roc.csv")] if options.out else []
    others = {name: recipe_named(name) for name in options.against}
    if options.files:
        pilot = project_from(options.files, options)
    else:
        pilot = Project(example_study(), recipe_named(options.recipe or "standard"))
    refuse_inputs(paths, [*options.files, *input_paths(pilot.study)])
    tried = try_recipes(
        *one_assay(pilot.study, pilot.recipe), settings_from(options, Trial), others
    )
    shown = tried.table[list(_COLUMNS)].rename_axis(None)
    headers, formats = zip(*_COLUMNS.values(), strict=True)
    print(
        shown.to_string(header=list(headers), formatters=[f.format for f in formats], col_space=7)
    )
    print(f"{tried.summary}.")
    for finding in tried.findings:
        print(f"  {'warning: ' * (finding.level == 'warn')}{finding.sentence}")
    if paths:
        write_table(tried.table, paths[0])
        write_table(tried.roc, paths[1])
        print(f"Wrote trial.csv and roc.csv to {options.out}")
    return 0
