"""Draws the small pictures of All Plots: `python packaging/thumbnails.py`."""

import os
import sys
from dataclasses import replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

from PIL import ImageQt
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPixmap

from metabodesk.charts.chart import Guide, Line
from metabodesk.charts.gallery import Gallery
from metabodesk.charts.layout.area import PlotArea
from metabodesk.charts.layout.axes import fitted_facets
from metabodesk.charts.notes import Notes
from metabodesk.gui.app import application
from metabodesk.gui.commands.plot_picker import THUMBNAIL_SIZE, THUMBNAILS
from metabodesk.gui.plot.painting import as_box, paint_layer, pen
from metabodesk.gui.widgets.theme import apply_theme, colour
from tests.charts.examples import examples


def paint_chart(painter, chart, room):
    """Without any text, which nobody could read at this size."""
    facets = fitted_facets(chart)
    weights = [facet.weight for facet in facets[:: chart.columns]]
    width = room.width() / chart.columns
    for index, facet in enumerate(facets):
        line, place = divmod(index, chart.columns)
        top, height = (
            room.height() * w / sum(weights) for w in (sum(weights[:line]), weights[line])
        )
        box = QRectF(room.left() + place * width, room.top() + top, width - 4, height - 4)
        painter.setClipRect(box)
        for layer in facet.back_to_front():
            if isinstance(layer, Guide):
                along, at = getattr(facet, "xy"[layer.axis == "x"]).limits, [layer.value] * 2
                layer = Line(*((at, along) if layer.axis == "x" else (along, at)), "muted", 2, True)
            elif isinstance(layer, Line):
                layer = replace(layer, width=1.5 * layer.width)
            paint_layer(painter, layer, PlotArea(as_box(box), facet.x.ends, facet.y.ends))
        painter.setClipping(False)
        painter.setPen(pen("faint", 2))
        painter.drawPolyline([box.topLeft(), box.bottomLeft(), box.bottomRight()])


def paint_notes(painter, notes, room):
    painter.setPen(colour("muted"))
    painter.setClipRect(room)
    font = painter.font()
    font.setPixelSize(15)
    painter.setFont(font)
    painter.drawText(room, Qt.TextWordWrap, "\n".join(f"• {note.text}" for note in notes.notes))


def thumbnail(content):
    """At twice the size, for dense screens."""
    picture = QPixmap(THUMBNAIL_SIZE * 2)
    picture.fill(colour("paper"))
    room = QRectF(picture.rect()).adjusted(10, 10, -6, -6)
    with QPainter(picture) as painter:
        painter.setRenderHint(QPainter.Antialiasing)
        painter.setPen(pen("line", 3))
        painter.drawRect(picture.rect())
        if isinstance(content, Notes):
            paint_notes(painter, content, room)
        else:
            paint_chart(
                painter, content.page(0, 6) if isinstance(content, Gallery) else content, room
            )
    return ImageQt.fromqpixmap(picture).convert("RGB").quantize(32)


if __name__ == "__main__":
    app = application()
    apply_theme(dark=False)
    THUMBNAILS.mkdir(exist_ok=True)
    for old in THUMBNAILS.glob("*.png"):
        old.unlink()
    for name, content in examples().items():
        thumbnail(content).save(THUMBNAILS / f"{name}.png", optimize=True)
