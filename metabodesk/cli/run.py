"""`metabodesk run`. What only an option needs is imported when that option is given."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from metabodesk.cli import COMMANDS, LIMIT_FAILED
from metabodesk.cli.import_options import add_import_arguments
from metabodesk.cli.settings import project_from
from metabodesk.core.engine.pipeline import Pipeline
from metabodesk.core.engine.result import Result
from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.recipe.processed import Processed
from metabodesk.core.recipe.recipe import Recipe
from metabodesk.core.wording import count, listing
from metabodesk.io.exporting.other_tools import EXPORT_LAYOUTS, write_layout
from metabodesk.io.exporting.results import result_files, write_results
from metabodesk.io.output import input_paths, refuse_inputs, side_by_side, together
from metabodesk.io.project.log import LogEntry
from metabodesk.io.project.project_file import Project, is_project, read_manifest, save_project
from metabodesk.report.details import SECTIONS, TEMPLATES, TEXTS, ReportDetails

_PROJECT, _REPORT, _WORKBOOK = "project.mdesk", "report.html", "workbook.xlsx"
_PDF = "report.pdf"
_EXPORTS = ("workbook", "pdf", "metaboanalyst", "w4m")


def main(arguments: list[str]) -> int:
    options = _parser().parse_args(arguments)
    folder: Path = options.out
    if folder.exists() and not folder.is_dir():
        raise MetaboDeskError(f"{folder}: is a file. Give --out the name of a folder.")
    project = project_from(options.files, options)
    details = ReportDetails.of(project.report).given(**_given_details(options))
    project = replace(project, report=details.stored())
    if options.raw:
        project = _linked(project, options.raw)
    inputs = [*options.files, *input_paths(project.study), *filter(None, [options.recipe])]
    if options.compounds:
        from metabodesk.io.own_compounds import with_compounds

        project = replace(project, recipe=with_compounds(project.recipe, options.compounds))
        inputs.append(options.compounds)
    refuse_inputs([folder / _PROJECT], inputs)
    _refuse_saved_project(folder / _PROJECT)
    if (folder / _PROJECT).exists() and not is_project(options.files[0]):  # a table brings none
        project = replace(
            project, figures=tuple(read_manifest(folder / _PROJECT).get("figures", ()))
        )
    pipeline = Pipeline()
    result = pipeline.run(project.study, project.recipe)

    writers = _writers(options, replace(project, recipe=result.recipe), result, pipeline)
    paths = [path for written, _ in writers for path in written]
    refuse_inputs(paths, inputs)
    with together():
        for _, write in writers:
            write()
    if options.remember:
        details.remember_lab()
    print(result.summary())
    print(f"Wrote {count(len(paths), 'file')} to {folder}")
    _mention_leftovers(folder, [*paths, *map(Path, inputs)])
    judged = result.processed.each.items() if options.check_limits else ()
    return max((_check_limits(part, result.recipe, name) for name, part in judged), default=0)


def _check_limits(processed: Processed, recipe: Recipe, assay: str) -> int:
    """An excluded injection has been dealt with. One that a step set aside has not."""
    from metabodesk.core.analyses.quality.acceptance import FAIL
    from metabodesk.core.monitoring.arrivals import acceptance_of, panel_of

    raw, panel = processed.raw, panel_of(processed, recipe)
    acceptance = acceptance_of(raw, recipe, panel)
    print(f"Acceptance limits{' of ' * bool(assay)}{assay}: {acceptance.tally(raw)}")
    failed, reasons = (acceptance.grade == FAIL) & ~raw.excluded, acceptance.reasons()
    for row in raw.in_run_order(failed):
        print(f"  {raw.samples.index[row]} failed: {reasons[row]}")
    faults = [f.sentence for f in panel.findings if f.level == "bad"] if panel else []
    for sentence in faults:
        print(f"  {sentence}")
    return LIMIT_FAILED if failed.any() or faults else 0


def _parser() -> ArgumentParser:
    parser = ArgumentParser("metabodesk run", description=COMMANDS["run"])
    add = parser.add_argument
    add("files", nargs="+", type=Path, metavar="FILE", help="a project, or a table and its sheets")
    add(
        "--recipe",
        metavar="PRESET_OR_FILE",
        help="a preset's name, a TOML file, or a project whose steps and analyses to use "
        "(default: a project's own recipe, else standard)",
    )
    add(
        "--raw",
        action="append",
        type=Path,
        metavar="FOLDER",
        help="the raw files, named like the injections; may be repeated, once for each assay",
    )
    add(
        "--compounds",
        type=Path,
        metavar="FILE",
        help="the lab's own list of name, mz and rt, in which to look for unknown features",
    )
    add("--out", required=True, type=Path, metavar="DIR", help="the folder for the results")
    add("--no-report", action="store_true", help=f"do not write {_REPORT}")
    add(
        "--export",
        action="append",
        choices=_EXPORTS,
        default=[],
        help="also write the workbook, the report's PDF, or another program's layout; repeatable",
    )
    add(
        "--check-limits",
        action="store_true",
        help=f"end with exit status {LIMIT_FAILED} if an injection, a curve or a control fails",
    )
    _add_report_arguments(parser)
    add_import_arguments(parser)
    return parser


def _add_report_arguments(parser: ArgumentParser) -> None:
    about = "What is not given here is taken from the project, or from what was remembered."
    add = parser.add_argument_group("the report", about).add_argument
    add("--report", choices=TEMPLATES, help="the short one for the client, or (default) the full")
    add("--sections", metavar="NAME,...", help=f"choose from {', '.join(SECTIONS)}")
    for name in TEXTS:
        add("--" + name.replace("_", "-"), metavar="TEXT")
    add("--logo", metavar="FILE", help="a PNG or JPEG picture")
    add("--remember", action="store_true", help="use --lab, --analyst and --logo from now on")


def _given_details(options: Namespace) -> dict[str, object]:
    given = {name: getattr(options, name) for name in (*TEXTS, "logo")}
    given["template"] = options.report
    if options.sections is not None:
        given["sections"] = options.sections.replace(",", " ").split()
    return {name: value for name, value in given.items() if value is not None}


def _linked(project: Project, folders: list[Path]) -> Project:
    from metabodesk.io.raw.linking import link_folders

    update = link_folders(project.study, project.recipe, folders)
    print(*update.changes, sep="\n")
    log = (*project.log, LogEntry(" ".join(update.changes)))
    return replace(project, study=update.study, recipe=update.recipe, log=log)


def _refuse_saved_project(path: Path) -> None:
    """Only the window stores a layout, so a project with one holds somebody's later work."""
    try:
        layout = path.exists() and read_manifest(path).get("layout")
    except MetaboDeskError as error:
        raise MetaboDeskError(
            f"{error} It may hold somebody's work, so move it, or choose another folder."
        ) from error
    if layout:
        raise MetaboDeskError(
            f"{path}: was saved from the window since it was written, and would be overwritten. "
            "Move it, or choose another folder."
        )


def _writers(
    options: Namespace, project: Project, result: Result, pipeline: Pipeline
) -> list[tuple[list[Path], Callable[[], object]]]:
    """Each job with the files that it writes, so that all can be checked before the first."""
    folder: Path = options.out
    tables = [folder / name for name in result_files(result)]
    both = partial(write_results, result, folder), partial(save_project, project, folder / _PROJECT)
    writers: list[tuple[list[Path], Callable[[], object]]] = [
        ([*tables, folder / _PROJECT], partial(side_by_side, both))
    ]
    for name in dict.fromkeys(options.export):
        if name in EXPORT_LAYOUTS:
            write = partial(write_layout, result.study, name, folder / name)
            writers.append((EXPORT_LAYOUTS[name].paths(folder / name), write))
        elif name == "workbook":
            from metabodesk.report.workbook import write_workbook

            path = folder / _WORKBOOK
            writers.append(([path], partial(write_workbook, result, path)))
    wanted = {_REPORT: not options.no_report, _PDF: "pdf" in options.export}
    if paths := [folder / name for name, is_wanted in wanted.items() if is_wanted]:
        writers.append((paths, partial(_report, project, result, pipeline, paths)))
    return writers


def _report(project: Project, result: Result, pipeline: Pipeline, paths: list[Path]) -> None:
    from metabodesk.charts.look import Look
    from metabodesk.report.build import build_report, save_report

    details, look = ReportDetails.of(project.report), Look.stored(project.look)
    report = build_report(result, details, look=look, log=project.log, pipeline=pipeline)
    for path in paths:
        save_report(report, path)


def _mention_leftovers(folder: Path, known: list[Path]) -> None:
    """Tables left by an earlier run could be mistaken for this run's."""
    ours = {path.resolve() for path in known}
    found = (
        path for pattern in ("*.csv", _REPORT, _PDF, _WORKBOOK) for path in folder.glob(pattern)
    )
    if others := sorted(path.name for path in found if path.resolve() not in ours):
        print(f"Also there, but not from this run: {listing(others, 10)}")
