"""`metabodesk history`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path

from metabodesk.charts.history import levey_jennings
from metabodesk.cli import COMMANDS
from metabodesk.cli.import_options import add_import_arguments
from metabodesk.cli.settings import project_from
from metabodesk.core.analyses.quality.acceptance import FAIL
from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.wording import listing
from metabodesk.io.exporting.table_writer import write_table
from metabodesk.io.history.entries import DateNeeded
from metabodesk.io.history.history import History, series_in
from metabodesk.io.output import replacing

_CHART_MM, _FACET_MM = 183.0, 40.0


def main(arguments: list[str]) -> int:
    options = _parser().parse_args(arguments)
    options.act(options)
    return 0


def _parser() -> ArgumentParser:
    parser = ArgumentParser("metabodesk history", description=COMMANDS["history"])
    actions = parser.add_subparsers(required=True, metavar="ACTION")

    def action(name: str, act: Callable[[Namespace], None], help: str) -> ArgumentParser:
        own = actions.add_parser(name, help=help, description=help)
        own.set_defaults(act=act)
        own.add_argument("file", type=Path, metavar="HISTORY", help="the SQLite file")
        for part in ("instrument", "method"):
            needed = name in ("add", "note")
            help = f"your name for the {part}" + " (needed where the file has several)" * (
                not needed
            )
            own.add_argument(f"--{part}", required=needed, metavar="NAME", help=help)
        return own

    adding = action("add", _add, "add a study's QCs and standards")
    add = adding.add_argument
    add("files", nargs="+", type=Path, metavar="FILE", help="a project, or a table and its sheets")
    add("--name", default="", help="of the study (default: the first file's name)")
    add("--assay", default="", metavar="NAME", help="the one to add, of a study with several")
    add("--date", metavar="YYYY-MM-DD", help="of the run, if the study has no acquisition times")
    add("--recipe", metavar="PRESET_OR_FILE", help="whose exclusions and acceptance limits to use")
    add_import_arguments(adding)

    add = action("note", _note, "note an event, such as a new column").add_argument
    add("date", metavar="YYYY-MM-DD")
    add("text", metavar="TEXT")
    add("--new-baseline", action="store_true", help="judge later injections by a new baseline")
    add("--until", metavar="YYYY-MM-DD", help="start a new baseline that lasts to this day")

    add = action("show", _show, "list the studies, notes and failures").add_argument
    add("--out", type=Path, metavar="FILE", help="write all values, as CSV or xlsx")
    add("--chart", type=Path, metavar="FILE", help="draw one feature, as PNG, SVG or PDF")
    add("--material", metavar="NAME", help="of the chart (default: the first that is listed)")
    add("--feature", metavar="NAME", help="of the chart (default: the worst)")

    add = (
        action("remove", _remove, "take out a study or a note")
        .add_mutually_exclusive_group(required=True)
        .add_argument
    )
    add("--study", metavar="NAME", help="as `show` lists it")
    add("--note", type=int, metavar="NUMBER", help="as `show` lists it")
    return parser


def _add(options: Namespace) -> None:
    history, project = (
        History(options.file, options.instrument, options.method),
        project_from(options.files, options),
    )
    name = options.name or options.files[0].name
    try:
        print(
            history.add(
                project.study, project.recipe, name=name, date=options.date, assay=options.assay
            )
        )
    except DateNeeded as error:
        raise MetaboDeskError(f"{error} Add an option such as --date 2025-03-01.") from error
    _print_failures(history)


def _note(options: Namespace) -> None:
    history = History(options.file, options.instrument, options.method)
    history.note(options.date, options.text, new_baseline=options.new_baseline, until=options.until)
    print(f"Noted in {history}.")


def _show(options: Namespace) -> None:
    for history in _matching(options, only_one=bool(options.out or options.chart)):
        print(history)
        for study in history.studies():
            print(f"  Study {study}")
        for event in history.events():
            print(f"  Note {event.number}: {event}")
        _print_failures(history)
    if options.out:
        write_table(history.table(), options.out, inputs=[options.file])
        print(f"Wrote {options.out}")
    if options.chart:
        from metabodesk.report.figure import render

        record = history.record(options.material or next(iter(history.materials()), "QC"))
        chart = levey_jennings(record, options.feature or record.summary.index[0])
        size = _CHART_MM, _FACET_MM * (1 + len(chart.facets))
        picture = render(chart, size, options.chart.suffix[1:].lower(), caption=True)
        with replacing(options.chart, [options.file]) as file:
            file.write(picture)
        print(f"Wrote {options.chart}")


def _remove(options: Namespace) -> None:
    (history,) = _matching(options, only_one=True)
    if options.note is None:
        history.remove(options.study)
    else:
        history.remove_note(options.note)
    print(f"Removed from {history}.")


def _matching(options: Namespace, *, only_one: bool) -> list[History]:
    def fits(history: History, part: str) -> bool:
        wanted = getattr(options, part)
        return not wanted or wanted.casefold() == getattr(history, part).casefold()

    every = series_in(options.file)
    found = [each for each in every if fits(each, "instrument") and fits(each, "method")]
    if not found or (only_one and len(found) > 1):
        known = "; ".join(map(str, every)) or "nothing yet"
        raise MetaboDeskError(f"{options.file} has {known}. Choose with --instrument and --method.")
    return found


def _print_failures(history: History) -> None:
    for record in map(history.record, history.materials()):
        failed = record.summary.index[record.summary["grade"] == FAIL]
        print(
            f"  {record.material}: {record.headline}" + f" {listing(failed)}." * bool(len(failed))
        )
