"""`metabodesk simulate`."""

from argparse import ArgumentParser
from pathlib import Path

from metabodesk.cli import COMMANDS
from metabodesk.cli.import_options import add_import_arguments
from metabodesk.cli.settings import add_settings, project_from, settings_from
from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.planning.scenario import Scenario
from metabodesk.core.planning.simulation import simulate
from metabodesk.core.recipe.edits import apply_edits
from metabodesk.core.wording import listing
from metabodesk.io.exporting.plans import simulation_files, write_simulation
from metabodesk.io.output import input_paths


def main(arguments: list[str]) -> int:
    parser = ArgumentParser("metabodesk simulate", description=COMMANDS["simulate"])
    add = parser.add_argument
    add("--out", required=True, type=Path, metavar="DIR", help="the folder for the files")
    add(
        "--like",
        nargs="+",
        type=Path,
        default=[],
        metavar="FILE",
        help="a project, or a table and its sheets, whose peaks to copy; see --copy",
    )
    add_settings(parser, Scenario, "the study")
    add_import_arguments(parser)
    options = parser.parse_args(arguments)
    scenario = settings_from(options, Scenario, copy="peaks" if options.like else "nothing")
    if bool(options.like) == (scenario.copy == "nothing"):
        raise MetaboDeskError(
            "--like names the study that --copy copies from. Give both or neither."
        )
    pilot, inputs = None, [*options.like]
    if options.like:
        project = project_from(options.like, options)
        inputs += input_paths(project.study)
        pilot = apply_edits(project.study, project.recipe.edits, project.recipe.exclusions).study
    made = simulate(scenario, pilot)
    write_simulation(made, options.out, inputs)
    print(made.summary)
    print(f"Wrote {listing(path.name for path in simulation_files(options.out))} to {options.out}")
    return 0
