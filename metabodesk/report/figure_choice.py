"""Chooses the views that a report shows, and lays their pictures out."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from metabodesk.charts.chart import Chart, Image
from metabodesk.charts.notes import Notes
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import View
from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.progress import Progress
from metabodesk.report.document import Block, Figures, Picture, Remarks, sentence
from metabodesk.report.figure import Size, quick_png

PAGE_WIDTH = 180.0  # millimetres
_DPI = 180


@dataclass(frozen=True, eq=False)
class ReportFigure:
    """A chart that waits to be drawn."""

    title: str
    chart: Chart


Draft = Block | ReportFigure


def shown(views: Iterable[View], scene: Scene) -> Iterator[Draft]:
    """What these views have to show of the scene: their notes, then their charts."""
    charts = []
    for view in views:
        try:
            content = view.build(scene)
        except MetaboDeskError:
            continue
        if isinstance(content, Notes):
            yield Remarks(content.notes)
        elif isinstance(content, Chart):
            charts.append(ReportFigure(view.title, content))
        else:
            page = content.page()
            part = f", {len(page.facets)} of {len(content.ids):,}" * (
                len(page.facets) < len(content.ids)
            )
            charts.append(ReportFigure(view.title + part, page))
    yield from charts


def natural_size(chart: Chart) -> Size:
    """Half the page for a simple plot; all of it for injections and for many names."""
    rows = -(-len(chart.facets) // max(chart.columns, 1))
    layers = [layer for facet in chart.facets for layer in facet.layers]
    across, down = (max(len(getattr(f, axis).ticks or ()) for f in chart.facets) for axis in "xy")
    is_map = any(isinstance(layer, Image) and layer.values.size > 100 for layer in layers)
    is_run = any(facet.x.per_injection for facet in chart.facets)
    if is_map and (max(across, down) > 12 or len(chart.facets) > 1):
        return PAGE_WIDTH, max(90, 3.0 * down + 40) if down <= 50 else 130
    is_wordy = any(facet.y.name_room > 1 for facet in chart.facets)
    if is_run or is_wordy or chart.columns > 1 or across > 10 or down > 20:
        return PAGE_WIDTH, min(max(24 + 30 * rows, 2.9 * down + 16, 0 if is_run else 72), 200)
    return PAGE_WIDTH / 2, 72


def laid_out(drafts: list[Draft], progress: Progress) -> Iterator[Block]:
    """Draws and numbers the figures. Among consecutive ones, narrow ones are paired."""
    number, waiting = 0, list[tuple[ReportFigure, Size]]()
    total = sum(isinstance(draft, ReportFigure) for draft in drafts)

    def row(charts: list[tuple[ReportFigure, Size]]) -> Figures:
        nonlocal number
        pictures = []
        for drafted, size in charts:
            progress(number / total)
            number += 1
            png = quick_png(drafted.chart, size, _DPI)
            texts = sentence(drafted.title), sentence(drafted.chart.caption)
            pictures.append(Picture(png, size, number, *texts))
        charts.clear()
        return Figures(tuple(pictures))

    for draft in drafts:
        if not isinstance(draft, ReportFigure):
            if waiting:
                yield row(waiting)
            yield draft
        elif (size := natural_size(draft.chart))[0] == PAGE_WIDTH:
            yield row([(draft, size)])
        else:
            waiting.append((draft, size))
            if len(waiting) == 2:
                yield row(waiting)
    if waiting:
        yield row(waiting)
