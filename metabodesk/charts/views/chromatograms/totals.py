"""The total ion and base peak chromatograms of all injections."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from metabodesk.charts.chart import Axis, Chart, Facet, Image, Line
from metabodesk.charts.layout.ticks import round_numbers
from metabodesk.charts.marks import named_axis
from metabodesk.charts.palette import SEQUENTIAL
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import Workspace, view
from metabodesk.charts.views.chromatograms.lines import MINUTES, pens, short_names
from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.raw.run import Run
from metabodesk.core.recipe.processed import Processed
from metabodesk.core.wording import count

_MOST_POINTS, _FEWEST_POINTS = 80_000, 400  # in all traces together; in one
_HEAT_COLUMNS = 1000
_MOST_STACKED = 12
_STACK_OVERLAP = 2.5  # rows that the tallest peak takes

Curves = dict[str, tuple[Floats, Floats]]  # minutes and intensities by sample, in run order


@view("Chromatograms", places={Workspace.CHROMATOGRAMS: 0}, in_report=True)
def chromatograms(scene: Scene, processed: Processed) -> Chart:
    runs = scene.raw_files.of(processed.raw).runs
    (total, title), kind = scene.choose(
        "Chromatogram", {"BPC": (Run.bpc, "Base peak"), "TIC": (Run.tic, "Total ion")}
    )
    draw, layout = scene.choose(
        "Traces", {"Overlaid": _overlaid, "Stacked": _stacked, "Heat map": _heat_map}
    )
    switches = any(len(run.polarities) > 1 for run in runs.values())
    sign, polarity = scene.choose(
        "Polarity", {"Positive": 1, "Negative": -1} if switches else {"": 0}
    )
    if is_thinned := draw is _stacked and len(runs) > _MOST_STACKED:
        places = np.linspace(0, len(runs) - 1, _MOST_STACKED).round()
        runs = {name: run for n, (name, run) in enumerate(runs.items()) if n in places}
    most = max(_MOST_POINTS // len(runs), _FEWEST_POINTS)
    series = {name: total(run, sign) for name, run in runs.items()}
    if not (curves := {name: _thinned(s, most) for name, s in series.items() if len(s) > 1}):
        raise NotApplicable("The raw files hold no MS1 scans and no transitions.")
    injections = len(processed.raw.samples)
    which = f"{len(curves):,} of " * (len(curves) < injections) + count(injections, "injection")
    which += ", evenly through the run" * is_thinned
    facet = draw(scene, curves)
    return Chart((facet,), f"{title} chromatograms of {which}", choices=kind + layout + polarity)


def _thinned(series: pd.Series[float], most: int) -> tuple[Floats, Floats]:
    """The highest of each few neighbouring scans, so that no peak is lost."""
    x, y = series.index.to_numpy(float), series.to_numpy(float)
    few = -(-len(y) // most)
    blocks = np.pad(y, (0, -len(y) % few), constant_values=-np.inf).reshape(-1, few)
    kept = few * np.arange(len(blocks)) + blocks.argmax(1)
    return x[kept], y[kept]


def _lines(scene: Scene, curves: Curves) -> tuple[Line, ...]:
    drawn = ((name, pen) for name, pen in pens(scene).items() if name in curves)
    return tuple(pen.trace(name, *curves[name], len(curves)) for name, pen in drawn)


def _overlaid(scene: Scene, curves: Curves) -> Facet:
    return Facet(replace(MINUTES, per_injection=True), Axis("Intensity"), _lines(scene, curves))


def _stacked(scene: Scene, curves: Curves) -> Facet:
    top = max(y.max() for _, y in curves.values()) or 1
    rows = {
        name: (x, n - _STACK_OVERLAP * y / top) for n, (name, (x, y)) in enumerate(curves.items())
    }
    down = Axis("", tuple(enumerate(short_names(curves))), inverted=True)
    return Facet(MINUTES, down, _lines(scene, rows))


def _heat_map(scene: Scene, curves: Curves) -> Facet:
    if not (curves := {name: c for name, c in curves.items() if name not in scene.hidden}):
        raise NotApplicable("Every injection is hidden.")
    start = min(x[0] for x, _ in curves.values())
    end = max(x[-1] for x, _ in curves.values())
    grid = np.linspace(start, end, _HEAT_COLUMNS)
    cells = np.array([np.interp(grid, x, y, np.nan, np.nan) for x, y in curves.values()])
    logs = np.log10(cells.clip(1))
    low, high = np.nanquantile(logs, [0.1, 0.999]).round(1)
    ids = np.array(list(curves), object)
    image = Image(logs, low, high, SEQUENTIAL, ids, "sample", name="log10 intensity")
    minutes = round_numbers(start, end, 8)
    places = np.interp(minutes, grid, np.arange(len(grid))).tolist()
    across = replace(MINUTES, ticks=tuple(zip(places, map("{:g}".format, minutes), strict=True)))
    return Facet(across, named_axis(short_names(curves), inverted=True), (image,))
