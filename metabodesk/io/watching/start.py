"""Starts to watch, from the names of files."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.recipe.recipe import Recipe
from metabodesk.core.study.study import Study
from metabodesk.io.importing.saved_choices import options_of, with_template
from metabodesk.io.output import FilePath
from metabodesk.io.project.project_file import is_project, load_project
from metabodesk.io.raw.extraction import FOLDER
from metabodesk.io.watching.feed import Feed, refuse_assays
from metabodesk.io.watching.folder import FolderFeed
from metabodesk.io.watching.table import TableFeed
from metabodesk.io.watching.watch import News, Watch


def watch(
    source: FilePath,
    *sheets: FilePath,
    compounds: FilePath | None = None,
    recipe: Recipe | None = None,
    **choices: Any,
) -> Iterator[News]:
    """Follow a run while it is measured. Yields News at each change, until you leave the loop.

    source: A table that grows, a folder of raw files, or a project that was made from either.
    sheets: Sample sheets and sequences. They may list injections that are still to come.
    compounds: For a folder, the list of compounds to extract.
    recipe: Its edits, exclusions and acceptance limits apply. A project brings its own.
    choices: Import options as for `read` or, for a folder, the tolerances of `extract`.

    News has `verdicts` (each with `injection`, `status` and `reasons`), the new `failures` among
    them, the `study` so far, its `recipe`, `is_complete`, and any `problem` with the files.

    >>> news = next(md.watch("table.csv", "samples.csv"))
    >>> print(news.verdicts[1])
    qc02: pass
    """
    path = Path(source)
    if is_project(path):
        if sheets or choices or compounds:
            raise MetaboDeskError(f"{path} is a project, which takes no sheets or import options.")
        project = load_project(path)
        return Watch(feed_of(project.study), project.study).follow(recipe or project.recipe)
    listed = list(map(Path, sheets))
    if path.exists() and path.is_dir() != bool(compounds):
        raise MetaboDeskError(
            "A folder of raw files needs a compound list, and a table takes none."
        )
    feed: Feed
    if compounds:
        feed = FolderFeed(path, Path(compounds), listed, **choices)
    else:
        feed = TableFeed(path, listed, with_template(choices))
    feed.check()
    return Watch(feed).follow(recipe)


def feed_of(study: Study) -> Feed:
    """Where a study came from."""
    refuse_assays(study)
    if not study.sources:
        raise MetaboDeskError("This study was not read from a file, so there is nothing to watch.")
    return FolderFeed.of(study) if FOLDER in options_of(study) else TableFeed.of(study)
