"""`metabodesk power`."""

from argparse import ArgumentParser
from pathlib import Path

from metabodesk.cli import COMMANDS
from metabodesk.cli.import_options import add_import_arguments
from metabodesk.cli.settings import add_pilot_arguments, add_settings, project_from, settings_from
from metabodesk.core.engine.pipeline import Pipeline
from metabodesk.core.planning.power import PowerQuestion, comparison_of, pilot_spread, power_curves
from metabodesk.io.exporting.table_writer import write_table
from metabodesk.io.output import input_paths


def main(arguments: list[str]) -> int:
    parser = ArgumentParser("metabodesk power", description=COMMANDS["power"])
    add_pilot_arguments(parser, "use --rsd")
    add = parser.add_argument
    add("--out", type=Path, metavar="FILE", help="write the curves as CSV or xlsx")
    add_settings(parser, PowerQuestion, "the question", without="variances")
    add_import_arguments(parser)
    options = parser.parse_args(arguments)
    variances = "from_the_study" if options.files else "typed"
    question, spread = settings_from(options, PowerQuestion, variances=variances), None
    inputs = [*options.files, *filter(None, [options.recipe])]
    if options.files:
        pilot = project_from(options.files, options)
        inputs += input_paths(pilot.study)
        spread = pilot_spread(
            Pipeline().process(pilot.study, pilot.recipe), comparison_of(pilot.recipe)
        )
    curves = power_curves(question, spread)
    wide = curves.table.pivot(index="samples", columns="fold_change", values="power")
    wide = wide.rename(columns="{:g}-fold".format).rename_axis(index=None, columns=curves.unit)
    print(wide.to_string(float_format="{:.0%}".format))
    print(f"{curves.summary}.\n{curves.spread.source}")
    if options.out:
        write_table(curves.table, options.out, inputs=inputs)
        print(f"Wrote {options.out}")
    return 0
