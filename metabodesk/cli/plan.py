"""`metabodesk plan`."""

from argparse import ArgumentParser
from pathlib import Path

from metabodesk.cli import COMMANDS
from metabodesk.cli.import_options import add_import_arguments, import_choices
from metabodesk.cli.settings import add_settings, settings_from
from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.planning.sequence import RunOrder, plan_run
from metabodesk.io.exporting.plans import Xcalibur
from metabodesk.io.exporting.table_writer import write_table
from metabodesk.io.importing.reader import read_sheet
from metabodesk.io.output import refuse_inputs


def main(arguments: list[str]) -> int:
    parser = ArgumentParser("metabodesk plan", description=COMMANDS["plan"])
    add = parser.add_argument
    add("file", type=Path, metavar="SHEET", help="a row for each sample, with its group")
    add("--out", required=True, type=Path, metavar="FILE", help="the planned sheet: CSV or xlsx")
    add("--xcalibur", type=Path, metavar="FILE", help="also write a sequence for Xcalibur")
    add_settings(parser, RunOrder, "the run")
    add_settings(parser, Xcalibur, "the Xcalibur sequence")
    add_import_arguments(parser)
    options = parser.parse_args(arguments)
    paths = [path for path in (options.out, options.xcalibur) if path]
    if len({path.resolve() for path in paths}) < len(paths):
        raise MetaboDeskError("--out and --xcalibur name the same file. Give each its own.")
    refuse_inputs(paths, [options.file])
    sheet = read_sheet(options.file, **import_choices(options))
    xcalibur = settings_from(options, Xcalibur)
    try:
        plan = plan_run(sheet, settings_from(options, RunOrder))
        if options.xcalibur:
            xcalibur.sequence(plan.sheet)  # so that a refusal leaves no file
    except MetaboDeskError as error:
        raise MetaboDeskError(f"{options.file}: {error}") from error
    write_table(plan.sheet, options.out)
    if options.xcalibur:
        xcalibur.write(plan.sheet, options.xcalibur)
    print(plan.summary)
    for finding in plan.findings:
        print(f"  {'warning: ' * (finding.level in ('warn', 'bad'))}{finding.sentence}")
    print("Wrote", " and ".join(map(str, paths)))
    return 0
