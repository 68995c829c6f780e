"""Chooses the views that a report shows, and lays their pictures out."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from metabodesk.charts.chart import Chart, Image, Noun
from metabodesk.charts.notes import Notes
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import View
from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.progress import Progress
from metabodesk.core.study.study import Study
from metabodesk.report.document import Block, Figures, Picture, Remarks, sentence
from metabodesk.report.svg.plot import Namer, draw

PAGE_WIDTH = 180.0  # millimetres
Size = tuple[float, float]  # width and height in millimetres
# Views that help the analyst to judge a method, and that a client's report leaves out.
FOR_THE_ANALYST = frozenset(
    {
        *("p_histogram", "proportional_hazards", "result_pairs", "exclusion_changes"),
        *("pca_loadings", "pca_scree", "pca_distances", "pca_associations"),
        *("pls_fit", "pls_permutations", "permutations", "s_plot", "models_compared"),
        *("curve_summary", "imputation_errors", "outlier_evidence", "corrections_compared"),
    }
)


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


def namer(studies: Iterable[Study]) -> Namer:
    """What the pointer shows of a sample or a feature. A later study's word counts."""
    names: dict[tuple[Noun, str], str] = {}
    for study in studies:
        for feature, label in zip(
            study.features.index.tolist(), study.features["label"].tolist(), strict=True
        ):
            names["feature", feature] = feature if label == feature else f"{label}\n{feature}"
        for sample, group in zip(study.samples.index, study.labels("group"), strict=True):
            names["sample", sample] = f"{sample}\nGroup: {group}" if group else sample
    return lambda noun, name: names.get((noun, name), name)


def laid_out(drafts: list[Draft], name: Namer, progress: Progress) -> Iterator[Block]:
    """Draws and numbers the figures. Among consecutive ones, narrow ones are paired."""
    number, waiting = 0, list[tuple[ReportFigure, Size]]()
    total = sum(isinstance(draft, ReportFigure) for draft in drafts)

    def row(charts: list[tuple[ReportFigure, Size]]) -> Figures:
        nonlocal number
        pictures = []
        for drafted, size in charts:
            progress(number / total)
            number += 1
            texts = sentence(drafted.title), sentence(drafted.chart.caption)
            pictures.append(Picture(*draw(drafted.chart, size, name), size, number, *texts))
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
