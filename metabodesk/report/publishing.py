"""Writes a project's figures as files. Matplotlib is loaded when the first is drawn."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from metabodesk.charts.figures.composing import composed
from metabodesk.charts.figures.content import Sources
from metabodesk.charts.figures.settings import Figure, restored
from metabodesk.charts.layout.page import Page
from metabodesk.charts.look import Look
from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.progress import UNWATCHED, Progress
from metabodesk.core.raw.linked import RawFiles, raw_paths
from metabodesk.core.recipe.assays import with_shared_ids
from metabodesk.core.recipe.processed import Processed
from metabodesk.core.wording import suggestion
from metabodesk.io.output import FilePath, input_paths, replacing
from metabodesk.io.project.project_file import Project


def write_figure(
    project: Project, figure: Figure | str, path: FilePath, progress: Progress = UNWATCHED
) -> list[str]:
    """Draw a figure from a project's data, and return what it could not show, as sentences.

    project: The Project, whose recipe is run as far as the figure needs.
    figure: A Figure, or the name of one that the project keeps.
    path: The file to write. It ends in `.pdf`, `.svg`, `.png` or `.tiff`.
    progress: A `metabodesk.core.progress.Progress`, to follow or cancel the work.

    >>> project = md.Project(md.read("table.csv", "samples.csv"), md.Recipe.preset("standard"))
    >>> md.write_figure(project, md.Figure(panels=[md.Panel(view="volcano")]), "volcano.pdf")
    []
    """
    figure = kept_figure(project, figure) if isinstance(figure, str) else figure
    return write_to(path, figure, sources_of(project), input_paths(project.study), progress)


def kept_figure(project: Project, name: str) -> Figure:
    kept = {str(stored.get("name")): stored for stored in project.figures}
    if name not in kept:
        advice = suggestion(name, kept) if kept else "It has none."
        raise MetaboDeskError(f"The project has no figure '{name}'. {advice}")
    return restored(kept[name])


def sources_of(project: Project) -> Sources:
    look = Look.stored(project.look) or Look.of(project.study)
    recipe = with_shared_ids(project.recipe, project.study)
    return Sources(project.study, recipe, look, raw_files=linked_files)


def linked_files(processed: Processed) -> RawFiles:
    from metabodesk.io.raw.linking import open_files

    paths = {path for part in processed.each.values() for path in raw_paths(part.raw).values()}
    return open_files(paths) if paths else RawFiles()


def file_name(figure: Figure) -> str:
    """Without its ending, and without what a file system would refuse or take for a folder."""
    return re.sub(r'[\\/:*?"<>|\s\x00-\x1f]+', " ", figure.name).strip(" .")[:120] or "Figure"


def write_to(
    path: FilePath,
    figure: Figure,
    sources: Sources,
    inputs: Iterable[FilePath] = (),
    progress: Progress = UNWATCHED,
) -> list[str]:
    format = Path(path).suffix[1:].lower()
    content, remarks = drawn(figure, sources, "tiff" if format == "tif" else format, progress)
    with replacing(path, inputs) as file:
        file.write(content)
    return remarks


def drawn(
    figure: Figure, sources: Sources, format: str, progress: Progress = UNWATCHED
) -> tuple[bytes, list[str]]:
    """Raises if a panel cannot be drawn, since a file with a gap could pass for the figure."""
    from metabodesk.report.figure import check_format, fonts, page_file

    check_format(format)
    (whole := composed(figure, sources, progress)).check()
    remarks: list[str] = []

    def pages() -> Iterator[Page]:
        for number in range(whole.page_count):
            progress.doing("Drawing the pages")(number / whole.page_count)
            page = whole.page(fonts(figure.font, figure.font_size), number)
            remarks.extend(whole.shortcomings(page))
            yield page

    content = page_file(pages(), format, figure.dpi)
    if whole.page_count > 1 and format != "pdf":
        remarks.append(f"This is the first of {whole.page_count:,} pages. A PDF has them all.")
    return content, list(dict.fromkeys(remarks))
