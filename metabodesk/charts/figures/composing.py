"""From a figure's settings and today's data to its pages."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from string import ascii_uppercase

from metabodesk.charts.chart import Axis, Chart, Facet
from metabodesk.charts.figures.content import Shown, Sources, shown
from metabodesk.charts.figures.settings import Figure, Panel
from metabodesk.charts.figures.styling import styled
from metabodesk.charts.gallery import Gallery
from metabodesk.charts.layout.facets import Fonts
from metabodesk.charts.layout.page import POINTS_PER_MM, Page, Part, lay_out
from metabodesk.charts.layout.text import LACKING_LETTERS
from metabodesk.core.errors import MetaboDeskError, NotEnoughMemory
from metabodesk.core.progress import UNWATCHED, Progress
from metabodesk.core.wording import listing


@dataclass(frozen=True, eq=False)
class Composed:
    """A figure with what each of its panels shows, or the reason why that cannot be drawn."""

    figure: Figure
    found: tuple[Shown | None, ...]
    problems: tuple[str, ...]  # empty for a panel that has none

    @property
    def page_count(self) -> int:
        """Only a figure of one gallery goes on."""
        if len(self.found) != 1 or not (found := self.found[0]):
            return 1
        tiles = self.figure.panels[0].tiles
        if not (isinstance(found.content, Gallery) and tiles.every_page):
            return 1
        return max(-(-(len(found.content.ids) - tiles.first + 1) // (tiles.across * tiles.down)), 1)

    def check(self) -> None:
        if not self.figure.panels:
            raise MetaboDeskError(f"{self.figure.name} has no panels. Add one.")
        if told := [self.about(n, problem) for n, problem in enumerate(self.problems) if problem]:
            raise MetaboDeskError(f"{self.figure.name} cannot be drawn. {' '.join(told)}")

    def about(self, index: int, text: str) -> str:
        return f"Panel {letter(self.figure, index)}: {text}" if len(self.found) > 1 else text

    def page(self, fonts: Fonts, number: int = 0) -> Page:
        """A panel with a problem has that in the place of its plot."""
        figure, parts = self.figure, []
        for index, (panel, found) in enumerate(zip(figure.panels, self.found, strict=True)):
            part = Part(Chart((), self.problems[index]), "Cannot be drawn")
            if found and not self.problems[index]:
                part = _part(figure, panel, found, number)
            is_lettered = len(figure.panels) > 1 and figure.letters != "none"
            parts.append(replace(part, letter=letter(figure, index) * is_lettered, span=panel.span))
        height = figure.height and figure.height * POINTS_PER_MM
        parts = parts or [Part(Chart((), "Add a panel."))]
        return lay_out(parts, figure.width * POINTS_PER_MM, height, fonts, figure.columns)

    def shortcomings(self, page: Page) -> Iterator[str]:
        for index, (part, found) in enumerate(zip(page.parts, self.found, strict=False)):
            yield from (self.about(index, text) for text in part.shortcomings())
            if found and not self.problems[index]:
                drawn = found.points() if (wanted := self.figure.panels[index].labelled) else {}
                if absent := [name for name in wanted if name not in drawn]:
                    yield self.about(index, f"Not in the plot, so not labelled: {listing(absent)}.")
        if page.lacks_letters():
            yield LACKING_LETTERS


def letter(figure: Figure, index: int) -> str:
    return ascii_uppercase[index].lower() if figure.letters == "lower" else ascii_uppercase[index]


def composed(figure: Figure, sources: Sources, progress: Progress = UNWATCHED) -> Composed:
    found: list[Shown | None] = []
    problems = []
    for panel in figure.panels:
        one, problem = None, ""
        try:
            one = shown(panel, sources, progress)
            _part(figure, panel, one, 0)
        except NotEnoughMemory:
            raise
        except MetaboDeskError as error:
            problem = str(error)
        found.append(one)
        problems.append(problem)
    return Composed(figure, tuple(found), tuple(problems))


def first_chart(panel: Panel, found: Shown, page: int = 0) -> Chart:
    """As the view gives it."""
    if isinstance(content := found.content, Chart):
        return content
    across, each = panel.tiles.across, panel.tiles.across * panel.tiles.down
    first, total = panel.tiles.first + page * each, len(content.ids)
    if first > total:
        raise MetaboDeskError(f"It starts at plot {first:,}, but there are only {total:,}.")
    if len((chart := content.page(first - 1, each, across)).facets) == total:
        return chart
    caption = chart.caption.rstrip(".")
    extent = f"Plots {first:,} to {first + len(chart.facets) - 1:,} of {total:,}"
    # Empty places keep the last page's plots at the size of the others.
    empty = (Facet(Axis(ticks=()), Axis(ticks=()), ()) for _ in range(each - len(chart.facets)))
    caption = ". ".join(filter(None, [caption, extent]))
    return replace(chart, facets=(*chart.facets, *empty), columns=across, caption=caption)


def _part(figure: Figure, panel: Panel, found: Shown, page: int) -> Part:
    chart = styled(first_chart(panel, found, page), panel, found.scene, figure.colours)
    title = (panel.title or found.title) * ("title" in panel.heading)
    caption = chart.caption
    if found.subject and found.subject in title:
        caption = _without_name(caption, found.subject)
    caption = (panel.caption or caption) * ("caption" in panel.heading)
    return Part(replace(chart, caption=caption), title, legend=panel.legend)


def _without_name(caption: str, name: str) -> str:
    """A caption starts with the name, which may be shortened in the middle."""
    for separator in (" · ", ": "):
        first, _, rest = caption.partition(separator)
        start, shortened, end = first.partition("…")
        if first == name or (shortened and name.startswith(start) and name.endswith(end)):
            return rest
    return caption
