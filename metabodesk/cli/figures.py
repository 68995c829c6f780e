"""`metabodesk figures`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from metabodesk.charts.figures.settings import Figure, Panel, restored
from metabodesk.charts.view import views
from metabodesk.cli import COMMANDS
from metabodesk.cli.import_options import add_import_arguments
from metabodesk.cli.settings import project_from
from metabodesk.core.errors import MetaboDeskError
from metabodesk.io.output import input_paths, together
from metabodesk.io.project.project_file import Project
from metabodesk.report.publishing import file_name, kept_figure, sources_of, write_to

_OF_A_VIEW = {
    "analysis": "the name of the view's analysis, if several fit",
    "feature": "the id of its feature, for a view of one",
    "assay": "its assay, if there are several",
    "step": "the kind of step after which to show the data, or raw (default: the last)",
}


def main(arguments: list[str]) -> int:
    options = (parser := _parser()).parse_args(arguments)
    if options.views:
        for view in sorted(views().values(), key=lambda view: view.id):
            print(f"{view.id:<26}{view.title}")
        return 0
    if not options.files or not options.out:
        parser.error("name a project or a table, and give --out a folder")
    if options.out.exists() and not options.out.is_dir():
        raise MetaboDeskError(f"{options.out}: is a file. Give --out the name of a folder.")
    project = project_from(options.files, options)
    figures, sources = _wanted(project, options), sources_of(project)
    if len({file_name(figure).casefold() for figure in figures}) < len(figures):
        raise MetaboDeskError("Two figures would have the same file. Choose one with --name.")
    inputs, lines = [*options.files, *input_paths(project.study)], []
    with together():
        for figure in figures:
            for format in dict.fromkeys(options.format or ["pdf"]):
                path = options.out / f"{file_name(figure)}.{format}"
                remarks = write_to(path, figure, sources, inputs)
                lines += [f"Wrote {path}", *(f"  warning: {remark}" for remark in remarks)]
    print(*lines, sep="\n")
    return 0


def _wanted(project: Project, options: Namespace) -> list[Figure]:
    given: dict[str, Any] = {n: value for n in _OF_A_VIEW if (value := getattr(options, n))}
    if not options.view and (given or options.choice):
        raise MetaboDeskError(f"--{next(iter(given), 'choice')} has no effect without --view.")
    if options.view:
        if not all("=" in choice for choice in options.choice):
            raise MetaboDeskError('Write a choice as LIST=OPTION, such as "Top=Top 25".')
        choices = dict(choice.split("=", 1) for choice in options.choice)
        panel = Panel(view=options.view, choices=choices, **given)
        return [Figure(name=options.view, panels=(panel,))]
    if options.name:
        return [kept_figure(project, name) for name in dict.fromkeys(options.name)]
    if not project.figures:
        raise MetaboDeskError("No figure is kept there. Make one in the window, or give --view.")
    return [restored(stored) for stored in project.figures]


def _parser() -> ArgumentParser:
    parser = ArgumentParser("metabodesk figures", description=COMMANDS["figures"])
    add = parser.add_argument
    add("files", nargs="*", type=Path, metavar="FILE", help="a project, or a table and its sheets")
    add("--recipe", metavar="PRESET_OR_FILE", help="its recipe, as for run")
    add("--out", type=Path, metavar="DIR", help="the folder for the figures")
    formats = "pdf", "svg", "png", "tiff"
    add("--format", action="append", choices=formats, help="may be repeated (default: pdf)")
    which = parser.add_mutually_exclusive_group().add_argument
    which("--name", action="append", help="a kept figure; may be repeated (default: all)")
    which("--view", metavar="ID", help="draw this view instead, such as hit_plots")
    which("--views", action="store_true", help="list the views")
    for name, help in _OF_A_VIEW.items():
        add(f"--{name}", metavar="NAME", help=help)
    help = "an option of one of its drop-down lists; may be repeated"
    add("--choice", action="append", default=[], metavar="LIST=OPTION", help=help)
    add_import_arguments(parser)
    return parser
