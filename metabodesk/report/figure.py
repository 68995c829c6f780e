"""Draws a page of charts with Matplotlib, for publication."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, lru_cache, partial
from io import BytesIO
from threading import Lock
from typing import Any

import matplotlib
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, get_font_names
from matplotlib.textpath import text_to_path
from PIL import Image as Picture

from metabodesk.charts.chart import Chart
from metabodesk.charts.layout.facets import Fonts
from metabodesk.charts.layout.page import POINTS_PER_MM, Page, Part, lay_out
from metabodesk.charts.layout.text import Font
from metabodesk.core.errors import MetaboDeskError
from metabodesk.report.layers import draw_page
from metabodesk.report.typefaces import families_for, lacks_letters

FORMATS = ("png", "svg", "pdf", "tiff")
Size = tuple[float, float]  # width and height in millimetres
_MOST_PIXELS = 150_000_000
# Each with those of the same widths that stand in for it on other systems.
_FAMILIES = {
    "arial": ("Arial", "Liberation Sans", "Helvetica"),
    "helvetica": ("Helvetica", "Arial", "Liberation Sans"),
    "times": ("Times New Roman", "Liberation Serif", "Times", "STIXGeneral"),
    "dejavu": (),
}
_OTHER_LETTERS = (
    *("DejaVu Sans", "Microsoft YaHei", "Yu Gothic", "Malgun Gothic", "PingFang SC"),
    *("Hiragino Sans", "Noto Sans CJK JP"),
)
_drawing = Lock()  # Matplotlib's settings and fonts are shared by all threads


def render(chart: Chart, size: Size, format: str, dpi: int = 300, caption: bool = False) -> bytes:
    """The content of a file of exactly this size, with one chart."""
    return page_file([_alone(chart, size, caption)], format, dpi)


def page_file(pages: Iterable[Page], format: str, dpi: int) -> bytes:
    """Only a PDF holds more than the first page. Text stays editable in it, and in an SVG."""
    check_format(format)
    file = BytesIO()
    if format == "pdf":
        document: Any = PdfPages(file, metadata={"CreationDate": None})
        for page in pages:
            with _style():  # a page at a time, so that a preview need not wait for all
                document.savefig(_figure(page, dpi))
        with _style():
            document.close()
    elif format == "svg":
        page = next(iter(pages))
        with _style():
            _figure(page, dpi).savefig(file, format="svg", metadata={"Date": None})
    else:
        packing = {"compression": "tiff_lzw"} if format == "tiff" else {}
        picture(next(iter(pages)), dpi).save(file, format, dpi=(dpi, dpi), **packing)
    return file.getvalue()


def check_format(format: str) -> None:
    if format not in FORMATS:
        raise MetaboDeskError(f"A figure cannot be saved as '{format}'. Use PNG, SVG, PDF or TIFF.")


def picture(page: Page, dpi: float) -> Picture.Image:
    """In RGB, since journals refuse transparency."""
    with _style():
        canvas: Any = FigureCanvasAgg(_figure(page, dpi))
        canvas.draw()
        return Picture.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")


@cache
def fonts(family: str = "arial", size: float = 7) -> Fonts:
    """Measured without hinting, so that a preview has the very layout of the file."""
    installed = get_font_names()
    names = tuple(name for name in (*_FAMILIES[family], *_OTHER_LETTERS) if name in installed)

    def font(points: float, bold: bool = False) -> Font:
        width = partial(_width, names, points, bold)
        return Font(width, 1.3 * points, points, bold, names, partial(_lacks, names))

    return Fonts(font(size), font(size + 1), font(size + 1, True), font(size + 3, True))


@lru_cache(maxsize=20_000)
def _width(names: tuple[str, ...], size: float, bold: bool, text: str) -> float:
    with _drawing, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        family = list(families_for(text, names))
        face = FontProperties(family=family, weight="bold" if bold else "normal", size=size)
        return float(text_to_path.get_text_width_height_descent(text, face, False)[0])


def _lacks(names: tuple[str, ...], text: str) -> bool:
    with _drawing:
        return lacks_letters(names, text)


def _alone(chart: Chart, size: Size, caption: bool) -> Page:
    part = Part(chart if caption else replace(chart, caption=""))
    return lay_out([part], size[0] * POINTS_PER_MM, size[1] * POINTS_PER_MM, fonts())


def _figure(page: Page, dpi: float) -> Figure:
    if page.width * page.height * (dpi / 72) ** 2 > _MOST_PIXELS:
        raise MetaboDeskError("That picture is too large. Lower its size or its resolution.")
    # Rounded, or 399.99999 pixels would become 399.
    figure = Figure((round(page.width / 72, 9), round(page.height / 72, 9)), dpi)
    draw_page(figure, page)
    return figure


@contextmanager
def _style() -> Iterator[None]:
    with _drawing, matplotlib.rc_context(_settings()), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        yield


@cache
def _settings() -> Any:
    """From Matplotlib's own defaults, so that a user's matplotlibrc changes nothing."""
    return {k: v for k, v in matplotlib.rcParamsDefault.items() if k != "backend"} | {
        "text.parse_math": False,  # a $ in a name is a dollar
        "text.hinting": "no_hinting",
        "svg.fonttype": "none",
        "svg.hashsalt": "metabodesk",
        "pdf.fonttype": 42,
        "agg.path.chunksize": 10_000,
    }
