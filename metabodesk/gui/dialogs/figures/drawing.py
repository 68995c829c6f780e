"""What a worker prepares for the editor."""

from contextlib import suppress
from dataclasses import dataclass

from PySide6.QtGui import QImage

from metabodesk.charts.figures.composing import Composed, composed, first_chart
from metabodesk.charts.figures.content import Shown, Sources, pinned, shown
from metabodesk.charts.figures.settings import Figure, Panel
from metabodesk.charts.figures.styling import colours_in
from metabodesk.charts.layout.page import POINTS_PER_MM, Page
from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.progress import Progress

_LARGEST_SCALE = 3  # pixels for each point; a small figure would look nothing like its print


@dataclass(frozen=True, eq=False)
class Drawing:
    whole: Composed
    page: Page
    image: QImage
    offers: tuple[Shown | None, ...]  # also for a panel whose choice is no longer offered
    colours: dict[str, str]

    @property
    def facts(self) -> str:
        width, height = (length / POINTS_PER_MM for length in (self.page.width, self.page.height))
        pages = self.whole.page_count
        return f"{width:.0f} × {height:.0f} mm" + f", page 1 of {pages:,}" * (pages > 1)

    @property
    def remarks(self) -> list[str]:
        problems = (self.whole.about(n, text) for n, text in enumerate(self.whole.problems) if text)
        return [*problems, *self.whole.shortcomings(self.page)]


def draw(
    figure: Figure, sources: Sources, room: tuple[float, float], ratio: float, progress: Progress
) -> Drawing:
    """To fit a width and a height in pixels."""
    from metabodesk.report.figure import fonts, picture

    whole = composed(figure, sources, progress)
    page = whole.page(fonts(figure.font, figure.font_size))
    progress(1.0)
    scale = min(room[0] / page.width, room[1] / page.height, _LARGEST_SCALE)
    # Below about a pixel, FreeType refuses a font.
    pixels = picture(page, max(72 * scale * ratio, 20))
    image = QImage(pixels.tobytes(), *pixels.size, 3 * pixels.width, QImage.Format.Format_RGB888)
    offers, named = [], dict[str, str]()
    for panel, found, problem in zip(figure.panels, whole.found, whole.problems, strict=True):
        offers.append(found or _offered(panel, sources, progress))
        for colour, name in (
            colours_in(first_chart(panel, found)).items() if found and not problem else ()
        ):
            named[colour] = named.get(colour) or name
    colours = {colour: name or "Other marks" for colour, name in named.items()}
    return Drawing(whole, page, image.copy(), tuple(offers), colours)


def settled(panel: Panel, sources: Sources, progress: Progress) -> Panel:
    """After the user has changed what it shows: with the options that the view offers for that."""
    found = _offered(panel, sources, progress)
    return pinned(panel, found) if found else panel


def _offered(panel: Panel, sources: Sources, progress: Progress) -> Shown | None:
    with suppress(MetaboDeskError):
        return shown(panel, sources, progress, strict=False)
    return None
