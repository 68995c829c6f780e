"""In every view, no text lies on another, across a bar's edge, or over the frame, and no
name could be taken for another point's.

The outlines of the letters come from Matplotlib and from Qt, not from the layout that placed them.
"""

import re
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import PolyCollection
from matplotlib.path import Path
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D, Bbox
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QFontMetrics, QFontMetricsF, QPainter, QPicture
from PySide6.QtWidgets import QApplication

import metabodesk as md
from metabodesk.charts.chart import Axis, Bars, Chart, Guide, Labels, Points, Span
from metabodesk.charts.gallery import Gallery
from metabodesk.charts.layout.page import POINTS_PER_MM, Part, lay_out
from metabodesk.charts.marks import named_axis
from metabodesk.charts.notes import Notes
from metabodesk.core.recipe.catalogue import analysis_kinds, step_kinds
from metabodesk.gui.plot.painting import text_box
from metabodesk.gui.plot.widget import ChartWidget
from metabodesk.gui.state.selection import Selection
from metabodesk.gui.widgets.basic import cut_to_fit
from metabodesk.gui.widgets.theme import apply_theme
from metabodesk.report.figure import _figure, _style, fonts
from tests.charts.examples import every_view, shown_in
from tests.charts.support import layers
from tests.support import run, small_frames


class Drawn(NamedTuple):
    page: Bbox
    frames: list[Bbox]
    bars: list[Bbox]
    around: list[tuple[str, Path]]  # the texts around the plots
    within: list[tuple[str, Path]]
    led: list[bool]  # whether each of those has a leader line
    places: list  # for each facet, a function from its data to (points, 2) on the page
    clipped: list[str]  # the texts that reach beyond what their painter may cover


def with_long_names():
    values, sheet = small_frames(gaps=0)
    sheet["group"] += " for twelve weeks"
    names = [f"Dehydroepiandrosterone 3-glucuronide isomer {n}" for n in range(values.shape[1])]
    study = md.Study.from_frames(values, sheet, pd.DataFrame({"name": names}, values.columns))
    kinds = (analysis_kinds()[kind]() for kind in ("pca", "compare", "roc", "cluster"))
    return run(study, step_kinds()["log"](), *kinds), None


@pytest.fixture(scope="module")
def charts(tmp_path_factory):
    found = every_view(tmp_path_factory.mktemp("raw"))
    found |= {f"{name} with long names": x for name, x in shown_in([with_long_names()]).items()}
    return {
        name: content.page(tiles=4, columns=2) if isinstance(content, Gallery) else content
        for name, (content, _) in found.items()
        if not isinstance(content, Notes)
    }


def outline(box):
    return Path([*box.corners()[[0, 1, 3, 2, 0]]], closed=True)


def extent(path):
    return Bbox([path.vertices.min(0), path.vertices.max(0)])


def holds(outer, inner):
    return outer.contains(*inner.min) and outer.contains(*inner.max)


def faults(chart, drawn):
    texts = [(text, path, extent(path)) for text, path in drawn.around + drawn.within]
    for (one, path, box), (other, other_path, other_box) in combinations(texts, 2):
        if box.fully_overlaps(other_box) and path.intersects_path(other_path):
            yield f"'{one}' lies on '{other}'"
    for text, path in drawn.around:
        if not holds(drawn.page, extent(path)):
            yield f"'{text}' is cut off"
        if any(path.intersects_bbox(frame) for frame in drawn.frames):
            yield f"'{text}' reaches into a plot"
    centred = {text for a in layers(chart, Labels) if a.side == "centre" for text in a.texts}
    for text, path in drawn.within:
        box = extent(path)
        if not any(holds(frame, box) for frame in drawn.frames):
            yield f"'{text}' crosses the frame"
        beneath = (bar for bar in drawn.bars if box.fully_overlaps(bar))
        if any(not (text in centred and holds(bar, box)) for bar in beneath):
            yield f"'{text}' lies on a bar"
    # Leaving all labels out would pass the above.
    needed = [text for a in layers(chart, Labels) if a.side == "beside" for text in a.texts]
    needed += [guide.label for guide in layers(chart, Guide)]
    for text in set(needed) - {"", *(text for text, _ in drawn.within)}:
        yield f"'{text}' is left out"
    yield from (f"'{text}' is clipped" for text in drawn.clipped)
    for facet, frame, place in zip(chart.facets, drawn.frames, drawn.places, strict=False):
        yield from misreadings(facet, frame, place, drawn)


def misreadings(facet, frame, place, drawn):
    """A reader takes the point that is nearest to a name, or to its middle."""
    marks = [place(a.x, a.y) for a in facet.layers if isinstance(a, Points)]
    marks = np.vstack([np.empty((0, 2)), *marks])
    marks = marks[((marks >= frame.min) & (marks <= frame.max)).all(1)]
    named = [
        pair
        for a in facet.layers
        if isinstance(a, Labels) and a.side == "any"
        for pair in zip(a.texts, place(a.x, a.y), strict=True)
    ]
    bands = {a.label for a in facet.layers if isinstance(a, Span)}
    for (text, path), has_leader in zip(drawn.within, drawn.led, strict=True):
        if has_leader or not holds(frame, box := extent(path)):
            continue
        if text in bands and box.count_contains(marks):
            yield f"'{text}' lies on a point"
        pattern = ".+".join(map(re.escape, text.split("…")))
        own = np.array([at for name, at in named if re.fullmatch(pattern, name)])
        if not len(own) or not len(marks):
            continue
        middle = (box.min + box.max) / 2
        for low, high in ((box.min, box.max), (middle, middle)):
            to_own, to_any = (np.hypot(*(a - a.clip(low, high)).T).min() for a in (own, marks))
            if to_any < to_own - 0.01:
                yield f"'{text}' is nearer to another point"


def on_paper(chart, title, millimetres):
    page = lay_out([Part(chart, title, "A")], millimetres * POINTS_PER_MM, None, fonts())
    with _style():
        figure, texts = _figure(page, 72), []
        for text in filter(lambda text: text.get_text().strip(), figure.texts):
            ink = extent(TextPath((0, 0), text.get_text(), prop=text.get_fontproperties()))
            shift = {"left": 0, "center": 0.5, "right": 1}[text.get_ha()] * (ink.x0 + ink.x1)
            place = Affine2D().translate(-shift, 0).rotate_deg(text.get_rotation())
            place.translate(*text.get_transform().transform(text.get_position()))
            texts.append((text.get_text(), outline(ink).transformed(place)))
    bars = [
        Bbox.intersection(extent(axes.transData.transform_path(bar)), axes.bbox)
        for axes in figure.axes
        for drawn in axes.collections
        if isinstance(drawn, PolyCollection)
        for bar in drawn.get_paths()
    ]
    bars = [bar for bar in bars if bar and bar.width and bar.height]
    around = len(texts) - sum(bool(label.text.strip()) for label in page.parts[0].labels)
    frames = [axes.bbox for axes in figure.axes]
    led = [bool(label.leader) for label in page.parts[0].labels if label.text.strip()]
    places = [lambda x, y, a=a: a.transData.transform(np.c_[x, y]) for a in figure.axes]
    return Drawn(figure.bbox, frames, bars, texts[:around], texts[around:], led, places, [])


def on_screen(widget, chart):
    def box_of(rect):
        return Bbox.from_bounds(*rect.normalized().getRect())

    def ink(text, rect, flags=Qt.AlignCenter):
        line, tight = metrics.boundingRect(rect, flags, text), metrics.tightBoundingRect(text)
        return text, outline(box_of(tight.translated(line.left(), line.top() + metrics.ascent())))

    def place(box, x, y):
        found = [box.mapViewToScene(QPointF(*at)).toTuple() for at in zip(x, y, strict=True)]
        return np.reshape(found, (-1, 2))

    widget.present(chart)
    for _ in range(2):  # the axes take their widths in the first round
        QApplication.processEvents()
        widget.grab()
    metrics, bars, around, within = QFontMetricsF(widget.canvas.font()), [], [], []
    led, clipped = [], []
    frames = [box_of(box.mapRectToScene(box.rect())) for box in widget.boxes]
    for cell, facet, frame in zip(widget._cells, chart.facets, frames, strict=True):
        for layer in (a for a in facet.layers if isinstance(a, Bars) and a.opacity):
            for x0, x1, y0, y1 in np.broadcast(layer.x0, layer.x1, layer.y0, layer.y1):
                if np.isfinite(x0 + x1 + y0 + y1) and x0 != x1 and y0 != y1:
                    ends = (cell.box.mapViewToScene(QPointF(*at)) for at in ((x0, y0), (x1, y1)))
                    bars.append(Bbox.intersection(box_of(QRectF(*ends)), frame))
        if facet.layers:
            within += [ink(a.text, text_box(a.box)) for a in cell.box._labels._placed if a.text]
            led += [bool(a.leader) for a in cell.box._labels._placed if a.text]
        for axis in (cell.left, cell.bottom):
            with QPainter(picture := QPicture()) as painter:
                specs = axis.generateDrawSpecs(painter)[2]
            del picture
            ticks = [ink(text, axis.mapRectToScene(r), flags) for r, flags, text in specs if text]
            own = box_of(axis.sceneBoundingRect())
            clipped += [text for text, path in ticks if not holds(own, extent(path))]
            around += ticks
        for title in (cell.heading, cell.x_title):
            if text := cut_to_fit(title._text, widget.canvas.fontMetrics(), title.rect().width()):
                side = Qt.AlignLeft | Qt.AlignTop if title is cell.heading else Qt.AlignCenter
                around.append(ink(text, title.mapRectToScene(title.rect()), side))
    page = box_of(QRectF(widget.canvas.viewport().rect()))
    places = [partial(place, box) for box in widget.boxes]
    return Drawn(page, frames, list(filter(None, bars)), around, within, led, places, clipped)


def test_in_a_figure_of_one_or_two_journal_columns(charts):
    found = [
        f"{name}: {fault}"
        for name, chart in charts.items()
        for fault in faults(chart, on_paper(chart, name, 183 if chart.columns > 2 else 89))
    ]
    assert not found, "\n".join(found)


def test_in_a_panel_of_a_small_window(charts, qtbot):
    apply_theme(dark=False)
    qtbot.addWidget(widget := ChartWidget(Selection(None), lambda *_: ""))
    widget.resize(540, 215)
    widget.show()
    found = [
        f"{name}: {fault}"
        for name, chart in charts.items()
        for fault in faults(chart, on_screen(widget, chart))
    ]
    assert not found, "\n".join(found)


def test_an_underscore_shows_below_the_axis(qtbot):
    apply_theme(dark=False)
    qtbot.addWidget(widget := ChartWidget(Selection(None), lambda *_: ""))
    widget.show()
    pictures = []
    for name in ("____", "    "):
        widget.present(Chart.single(named_axis([name]), Axis(), []))
        QApplication.processEvents()
        pictures.append(widget.grab().toImage())
    assert pictures[0] != pictures[1]


def test_a_text_is_never_cut_within_a_figure(qapp):
    metrics, text = QFontMetrics(qapp.font()), "sheep / cow: 1,083 hits among 2,382 features"
    widths = range(metrics.horizontalAdvance(text) + 9)
    cuts = {cut_to_fit(text, metrics, width) for width in widths}
    assert {word for cut in cuts for word in re.findall(r"\d[\d,]*", cut)} == {"1,083", "2,382"}
