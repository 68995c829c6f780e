"""A Chart as a Matplotlib figure, for the report and for publication."""

import math
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from io import BytesIO
from threading import Lock
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, get_font_names
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.patches import Patch
from PIL import Image as Picture

from metabodesk.charts.chart import Chart, Facet, Image
from metabodesk.charts.layout.axes import fitted_facets
from metabodesk.charts.layout.text import Font
from metabodesk.charts.layout.ticks import x_ticks, y_ticks
from metabodesk.charts.palette import resolve
from metabodesk.core.errors import MetaboDeskError
from metabodesk.report.document import shortened
from metabodesk.report.layers import (
    SMALL,
    colour_scale,
    draw_labels,
    draw_layer,
    legend_key,
    size_in_points,
)

FORMATS = ("png", "svg", "pdf")
Size = tuple[float, float]  # width and height in millimetres
_MM_PER_INCH = 25.4
_MOST_PIXELS = 150_000_000
_MOST_KEYS = 24
_MOST_LAYOUTS = 4
_LONGEST_NAME, _NAME_SHARE = 130, 0.42  # beside an axis: in points, and as a share of the figure
_SLANTED = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
_LEVEL = {"rotation": 0, "ha": "center"}
# Journals ask for Arial or Helvetica. The rest supply the letters that those lack.
_FONTS = (
    *("Arial", "Liberation Sans", "Helvetica", "DejaVu Sans", "Microsoft YaHei", "Yu Gothic"),
    *("Malgun Gothic", "PingFang SC", "Hiragino Sans", "Noto Sans CJK JP"),
)
_drawing = Lock()  # Matplotlib's settings and fonts are shared by all threads


def render(chart: Chart, size: Size, format: str, dpi: int = 300, caption: bool = False) -> bytes:
    """The content of a PNG, SVG or PDF file of exactly this size. Its text stays editable."""
    if format not in FORMATS:
        raise MetaboDeskError(f"A figure cannot be saved as '{format}'. Use PNG, SVG or PDF.")
    if size[0] * size[1] * (dpi / _MM_PER_INCH) ** 2 > _MOST_PIXELS:
        raise MetaboDeskError("That picture is too large. Lower its size or its resolution.")
    with _style():
        file = BytesIO()
        _figure(chart, size, dpi, caption).savefig(file, format=format)
        return file.getvalue()


def quick_png(chart: Chart, size: Size, dpi: int) -> bytes:
    """For the report's many figures: without transparency, and compressed less hard."""
    with _style():
        canvas: Any = _figure(chart, size, dpi, caption=False).canvas
        canvas.draw()
        pixels = Picture.fromarray(np.asarray(canvas.buffer_rgba()))
    file = BytesIO()
    pixels.convert("RGB").save(file, "png", compress_level=4)
    return file.getvalue()


@contextmanager
def _style() -> Iterator[None]:
    with _drawing, matplotlib.rc_context(_settings()), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|constrained_layout")
        yield


@cache
def _settings() -> Any:
    """From Matplotlib's own defaults, so that a user's matplotlibrc changes nothing."""
    ink, muted, installed = resolve("ink"), resolve("muted"), get_font_names()
    settings: dict[str, Any] = {
        k: v for k, v in matplotlib.rcParamsDefault.items() if k != "backend"
    }
    for axis in ("xtick", "ytick"):
        settings |= {f"{axis}.labelsize": SMALL, f"{axis}.color": muted, f"{axis}.labelcolor": ink}
        settings |= {f"{axis}.major.size": 2.5, f"{axis}.major.width": 0.6, f"{axis}.major.pad": 2}
    return settings | {
        "text.parse_math": False,  # a $ in a name is a dollar
        "text.color": ink,
        "font.family": [name for name in _FONTS if name in installed],
        "font.size": 8,
        "axes.titlesize": 8,
        "axes.titleweight": "bold",
        "axes.titlelocation": "left",
        "axes.titlepad": 4,
        "axes.titley": 1.0,
        "axes.labelcolor": ink,
        "axes.edgecolor": muted,
        "axes.linewidth": 0.6,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "svg.fonttype": "none",
        "pdf.fonttype": 42,
        "agg.path.chunksize": 10_000,
    }


def _figure(chart: Chart, size: Size, dpi: int, caption: bool) -> Figure:
    figure = Figure((size[0] / _MM_PER_INCH, size[1] / _MM_PER_INCH), dpi)
    font = _measured_font(FigureCanvasAgg(figure))
    figure.set_layout_engine(engine := ConstrainedLayoutEngine(hspace=0.01, wspace=0.01))
    width, facets = 72 * figure.get_figwidth(), fitted_facets(chart)
    columns = max(min(chart.columns, len(facets)), 1)
    widths = [facet.weight for facet in facets[:columns]]
    heights = [facet.weight for facet in facets[::columns]]
    grid = figure.add_gridspec(len(heights), columns, width_ratios=widths, height_ratios=heights)
    plots = {facet: figure.add_subplot(grid[place]) for place, facet in enumerate(facets)}
    for facet, axes in plots.items():
        for depth, layer in enumerate(facet.back_to_front()):
            draw_layer(axes, layer, 1 + depth / len(facet.layers))
        axes.set(xlim=facet.x.ends, ylim=facet.y.ends)
    _add_legend(figure, chart, list(plots.values()), width)
    if caption and chart.caption:
        lines = textwrap.fill(chart.caption, int(width / 4.3))
        figure.suptitle(lines, x=0.01, ha="left", size=8)
    # The text decides the size of the axes, and their size decides the text.
    laid_out_for = None
    for _ in range(_MOST_LAYOUTS):
        texts = [_name_axes(axes, facet, font, size) for facet, axes in plots.items()]
        if texts == laid_out_for:
            break
        engine.execute(figure)
        laid_out_for = texts
    figure.set_layout_engine("none")
    for facet, axes in plots.items():
        draw_labels(axes, facet, font)
    return figure


def _measured_font(canvas: Any) -> Font:
    """The small font, in points."""
    measure, style = canvas.get_renderer().get_text_width_height_descent, FontProperties(size=SMALL)
    per_pixel = 72 / canvas.figure.dpi
    return Font(cache(lambda text: per_pixel * measure(text, style, False)[0]), 1.3 * SMALL)


def _name_axes(axes: Axes, facet: Facet, font: Font, size: Size) -> list[object]:
    """Writes the titles and ticks that fit the axes' present size, and returns their texts."""
    width, height = size_in_points(axes)
    longest_y, longest_x = (min(_NAME_SHARE * 72 * mm / _MM_PER_INCH, _LONGEST_NAME) for mm in size)
    longest_y = min(facet.y.name_room * longest_y, 0.6 * 72 * size[0] / _MM_PER_INCH)
    axes.set_title(title := textwrap.fill(facet.title, max(int(width / 4.8), 12), max_lines=2))
    written: list[object] = [title]
    for drawn, spine, axis, length, ticks in (
        (axes.xaxis, "bottom", facet.x, width, x_ticks(facet.x, width, font, longest_x)),
        (axes.yaxis, "left", facet.y, height, y_ticks(facet.y, height, font, longest_y)),
    ):
        label = textwrap.fill(axis.label, max(int(length / 4), 16), max_lines=3)
        drawn.set_label_text(label)
        drawn.set_ticks(ticks.values, ticks.texts)
        if drawn is axes.xaxis:
            for text in drawn.get_ticklabels():
                text.set(**_SLANTED if ticks.slanted else _LEVEL)
        axes.spines[spine].set_visible(bool(ticks.values or label))
        written += [label, ticks]
    return written


def _add_legend(figure: Figure, chart: Chart, plots: list[Axes], width: float) -> None:
    keyed = [layer for layer in chart.legend() if not isinstance(layer, Image)]
    rest = []
    if (total := len(keyed)) > _MOST_KEYS:  # the last ones are QCs, exclusions and guides
        keyed = keyed[: _MOST_KEYS - 5] + keyed[-4:]
        rest = [f"and {total - len(keyed)} more"]
    if keyed:
        names = [shortened(layer.name, 36) for layer in keyed] + rest
        keys = [legend_key(layer) for layer in keyed] + [Patch(visible=False) for _ in rest]
        figure.legend(
            keys,
            names,
            loc="outside lower center",
            ncols=_legend_columns(names, width),
            fontsize=SMALL,
            frameon=False,
            borderpad=0,
            borderaxespad=0.4,
            handlelength=1.3,
            handletextpad=0.4,
            columnspacing=1.1,
            labelspacing=0.25,
        )
    for layer in chart.legend():
        if isinstance(layer, Image):
            bar = figure.colorbar(colour_scale(layer), ax=plots, shrink=0.5, aspect=16, pad=0.015)
            bar.set_label(shortened(layer.name, 40), size=SMALL)
            bar.ax.spines["outline"].set_visible(False)


def _legend_columns(names: list[str], width: float) -> int:
    """As many as fit; Matplotlib fills them from top to bottom."""
    lengths = [20 + 0.53 * SMALL * len(name) for name in names]
    for rows in range(1, len(names)):
        columns = math.ceil(len(names) / rows)
        if sum(part.max() for part in np.array_split(lengths, columns)) <= width:
            return columns
    return 1
