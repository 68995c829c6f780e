"""A Chart as a Matplotlib figure, for the report and for publication."""

from __future__ import annotations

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
from matplotlib.font_manager import get_font_names
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from PIL import Image as Picture

from metabodesk.charts.chart import Axis, Chart, Facet, Image
from metabodesk.charts.palette import resolve
from metabodesk.core.errors import MetaboDeskError
from metabodesk.report.document import shortened
from metabodesk.report.label_placement import fitting_ticks, place_texts, ticks_width
from metabodesk.report.layers import SMALL, colour_scale, draw_layer, legend_key

FORMATS = ("png", "svg", "pdf")
Size = tuple[float, float]  # width and height in millimetres
_MM_PER_INCH = 25.4
_MOST_PIXELS = 150_000_000
_MOST_KEYS = 24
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
        warnings.filterwarnings("ignore", "Glyph|constrained_layout|Attempting to set identical")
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
        "axes.formatter.useoffset": False,
        "axes.xmargin": 0.04,
        "axes.ymargin": 0.06,
        "svg.fonttype": "none",
        "pdf.fonttype": 42,
        "agg.path.chunksize": 10_000,
    }


def _figure(chart: Chart, size: Size, dpi: int, caption: bool) -> Figure:
    figure = Figure((size[0] / _MM_PER_INCH, size[1] / _MM_PER_INCH), dpi)
    FigureCanvasAgg(figure)
    figure.set_layout_engine(engine := ConstrainedLayoutEngine(hspace=0.01, wspace=0.01))
    width, height = 72 * figure.get_size_inches()
    columns = max(min(chart.columns, len(chart.facets)), 1)
    widths = [facet.weight for facet in chart.facets[:columns]]
    heights = [facet.weight for facet in chart.facets[::columns]]
    grid = figure.add_gridspec(len(heights), columns, width_ratios=widths, height_ratios=heights)
    plots: list[Axes] = []
    for place, facet in enumerate(chart.facets):
        row, column = divmod(place, columns)
        plots.append(axes := figure.add_subplot(grid[row, column]))
        for depth, layer in enumerate(facet.back_to_front()):
            draw_layer(axes, layer, 1 + depth / len(facet.layers))
    _set_limits(chart, plots)
    for place, (axes, facet) in enumerate(zip(plots, chart.facets, strict=True)):
        row, column = divmod(place, columns)
        share = widths[column] / sum(widths), heights[row] / sum(heights)
        beside = max(ticks_width(facet.y.ticks or ()), 15) + 25
        room = max((width - 20) * share[0] - beside, 30), (height - 45) * share[1]
        _name_axes(axes, facet, room)
    _add_legend(figure, chart, plots, width)
    if caption and chart.caption:
        lines = textwrap.fill(chart.caption, int(width / 4.3))
        figure.suptitle(lines, x=0.01, ha="left", size=8)
    engine.execute(figure)
    figure.set_layout_engine("none")
    for axes, facet in zip(plots, chart.facets, strict=True):
        place_texts(axes, facet.layers)
    return figure


def _name_axes(axes: Axes, facet: Facet, room: tuple[float, float]) -> None:
    """`room` is roughly the plot's width and height in points."""
    axes.set_title(textwrap.fill(facet.title, max(int(room[0] / 4.4), 12), max_lines=2))
    for name, axis, length in (("x", facet.x, room[0]), ("y", facet.y, room[1])):
        drawn = axes.xaxis if name == "x" else axes.yaxis
        drawn.set_label_text(textwrap.fill(axis.label, max(int(length / 4), 16), max_lines=3))
        if axis.ticks is None:
            most = min(max(int(length / (36 if name == "x" else 22)), 2), 8)
            drawn.set_major_locator(MaxNLocator(most, steps=[1, 2, 5, 10]))
            continue
        low, high = sorted(drawn.get_view_interval())
        within = [tick for tick in axis.ticks if low <= tick[0] <= high]
        ticks, angle = fitting_ticks(within, length / (high - low), name == "x")
        slant: Any = {"rotation": angle, "ha": "right", "rotation_mode": "anchor"} if angle else {}
        drawn.set_ticks([at for at, _ in ticks], [text for _, text in ticks], **slant)
        if not ticks and not axis.label:
            axes.spines["bottom" if name == "x" else "left"].set_visible(False)


def _set_limits(chart: Chart, plots: list[Axes]) -> None:
    """Shared axes take the same limits, but keep their own ticks."""
    for name, shared in (("x", chart.share_x), ("y", chart.share_y)):
        declared: list[Axis] = [getattr(facet, name) for facet in chart.facets]
        spans = [
            sorted(axis.limits if axis.limits else getattr(axes, f"get_{name}lim")())
            for axes, axis in zip(plots, declared, strict=True)
        ]
        filled = [span for span, axes in zip(spans, plots, strict=True) if axes.has_data()]
        if shared and filled:
            spans = [[min(low for low, _ in filled), max(high for _, high in filled)]] * len(spans)
        for axes, axis, span in zip(plots, declared, spans, strict=True):
            if all(map(math.isfinite, span)):
                axes.set(**{f"{name}lim": span[::-1] if axis.inverted else span})


def _add_legend(figure: Figure, chart: Chart, plots: list[Axes], width: float) -> None:
    keyed = [layer for layer in chart.legend() if not isinstance(layer, Image)]
    if len(keyed) > _MOST_KEYS:  # the last ones are QCs, exclusions and guides
        keyed = keyed[: _MOST_KEYS - 5] + keyed[-4:]
        rest = [f"and {len(chart.legend()) - len(keyed)} more"]
    else:
        rest = []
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
