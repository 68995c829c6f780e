"""`metabodesk watch`."""

import sys
from argparse import SUPPRESS, ArgumentParser
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from metabodesk.cli import COMMANDS, LIMIT_FAILED
from metabodesk.cli.import_options import add_import_arguments, import_choices
from metabodesk.cli.settings import recipe_named
from metabodesk.core.analyses.quality.acceptance import FAIL, STATUSES
from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.recipe.recipe import Recipe
from metabodesk.io.output import same_file
from metabodesk.io.project.log import LogEntry
from metabodesk.io.project.project_file import (
    SUFFIX,
    Project,
    is_project,
    load_project,
    save_project,
)
from metabodesk.io.project.update.retarget import with_methods_of
from metabodesk.io.watching.folder import TOLERANCES
from metabodesk.io.watching.start import watch
from metabodesk.io.watching.watch import News


def main(arguments: list[str]) -> int:
    options = _parser().parse_args(arguments)
    first, *sheets = options.files
    project = load_project(first) if is_project(first) else None
    recipe = recipe_named(options.recipe) if options.recipe else None
    if recipe and (project or is_project(options.recipe)):
        recipe = with_methods_of(recipe, project.recipe if project else Recipe())
    if options.until and not (project or sheets):
        raise MetaboDeskError("--until needs a sheet or sequence, which says where the run ends.")
    save = _saver(options.save, first, project) if options.save else None
    tolerances = {name: value for name, value in vars(options).items() if name in TOLERANCES}
    choices = import_choices(options) | tolerances
    run = watch(first, *sheets, compounds=options.compounds, recipe=recipe, **choices)
    _say(f"Watching {first}. Press Ctrl+C to stop.")
    failing: set[str] = set()
    problem = ""
    for news in run:
        for verdict in news.verdicts:
            _say(str(verdict), ring=verdict.is_alarm)
            is_failed = verdict.status == STATUSES[FAIL] and not verdict.excluded
            (failing.add if is_failed else failing.discard)(verdict.injection)
        if news.is_stalled or (news.problem and news.problem != problem):
            _say(
                f"{'Still waiting' if news.is_stalled else 'Waiting'}: {news.problem}",
                ring=news.is_stalled,
            )
        problem = news.problem
        if save and news.growth:
            save(news)
        if (options.until and news.is_complete) or (options.until == "fail" and failing):
            break
    return LIMIT_FAILED if failing else 0


def _parser() -> ArgumentParser:
    parser = ArgumentParser("metabodesk watch", description=COMMANDS["watch"])
    add = parser.add_argument
    add(
        "files",
        nargs="+",
        type=Path,
        metavar="FILE",
        help="a table that grows or a folder of raw files, and its sheets; or a project",
    )
    add("--compounds", type=Path, metavar="FILE", help="what to extract from a folder's files")
    add("--recipe", metavar="PRESET_OR_FILE", help="whose acceptance limits to use")
    add("--save", type=Path, metavar="PROJECT", help="keep this project file up to date")
    add(
        "--until",
        choices=("complete", "fail"),
        help="end when all that the sheet lists has come, or also at the first failure; "
        f"the exit status is {LIMIT_FAILED} if an injection failed",
    )
    for name in TOLERANCES:
        option, help = f"--{name.replace('_', '-')}", "for raw files, as for extract"
        add(option, type=float, metavar="X", default=SUPPRESS, help=help)
    add_import_arguments(parser)
    return parser


def _saver(path: Path, watched: Path, project: Project | None) -> Callable[[News], None]:
    if not is_project(path):
        raise MetaboDeskError(f"{path}: give --save a name that ends in {SUFFIX}.")
    if path.exists() and not (project and same_file(path, watched)):
        raise MetaboDeskError(
            f"{path}: exists already. Watch that project itself, or choose another name."
        )
    revision, log = (project.revision, project.log) if project else ("", ())

    def save(news: News) -> None:
        nonlocal revision, log
        assert news.study and news.growth
        log += (LogEntry(news.growth.sentence),)
        kept = replace(
            project or Project(news.study, news.recipe),
            study=news.study,
            recipe=news.recipe,
            log=log,
        )
        try:
            revision = save_project(kept, path, over=revision)
        except MetaboDeskError as error:  # the verdicts matter more
            _say(f"Not saved: {error}")

    return save


def _say(text: str, *, ring: bool = False) -> None:
    bell = "\a" * (ring and sys.stdout.isatty())
    print(f"{datetime.now():%H:%M:%S} {text}{bell}", flush=True)
