"""`metabodesk simulate`."""

from argparse import ArgumentParser
from pathlib import Path

from metabodesk.cli import COMMANDS
from metabodesk.cli.import_options import add_import_arguments
from metabodesk.cli.settings import add_settings, project_from, settings_from
from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.planning.raw_signal import Instrument, simulate_signal
from metabodesk.core.planning.scenario import Scenario
from metabodesk.core.planning.simulation import simulate
from metabodesk.core.recipe.assays import one_assay
from metabodesk.core.recipe.edits import apply_edits
from metabodesk.core.wording import count, listing
from metabodesk.io.exporting.mzml import write_raw_files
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
    add("--raw", action="store_true", help="also write an mzML file for each injection, in DIR/raw")
    add_settings(parser, Scenario, "the study")
    add_settings(parser, Instrument, "the raw files, with --raw")
    add_import_arguments(parser)
    options = parser.parse_args(arguments)
    scenario = settings_from(options, Scenario, copy="peaks" if options.like else "nothing")
    if bool(options.like) == (scenario.copy == "nothing"):
        raise MetaboDeskError(
            "--like names the study that --copy copies from. Give both or neither."
        )
    instrument = settings_from(options, Instrument)
    if instrument != Instrument() and not options.raw:
        raise MetaboDeskError("The options of the raw files have no effect without --raw.")
    pilot, inputs = None, [*options.like]
    if options.like:
        project = project_from(options.like, options)
        inputs += input_paths(project.study)
        study, recipe = one_assay(project.study, project.recipe)
        pilot = apply_edits(study, recipe.edits, recipe.exclusions).study
    made = simulate(scenario, pilot)
    write_simulation(made, options.out, inputs)
    print(made.summary)
    print(f"Wrote {listing(path.name for path in simulation_files(options.out))} to {options.out}")
    if options.raw:
        signal = simulate_signal(made.study, instrument, scenario.seed)
        paths = write_raw_files(signal, options.out / "raw")
        print(f"Wrote {count(len(paths), 'raw file')} to {options.out / 'raw'}")
    return 0
