"""Drives the real window as a user would."""

import time
from unittest.mock import patch

from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialog

from metabodesk.charts.chart import Points
from metabodesk.gui.shell.session import session


def settle(window, seconds=120, waits_for=lambda job: True):
    """Wait until nothing is being computed or drawn."""
    deadline, quiet = time.monotonic() + seconds, 0
    while quiet < 3:
        assert time.monotonic() < deadline, f"still busy with {window.worker.jobs}"
        QApplication.processEvents()
        time.sleep(0.002)
        quiet = 0 if any(map(waits_for, window.worker.jobs)) else quiet + 1


def show(window, view):
    """The panel with this view, up to date."""
    settle(window)
    panel = window.workbench.show_view(view)
    settle(window)
    return panel


def marks(panel, facet=0):
    """Each linked point's id, with its place and its legend entry."""
    return {
        name: (x, y, layer.name)
        for layer in panel.content.facets[facet].layers
        if isinstance(layer, Points) and layer.ids is not None
        for name, x, y in zip(layer.ids, layer.x, layer.y, strict=True)
    }


def pixel(panel, x, y, facet=0):
    in_scene = panel.plot.boxes[facet].mapViewToScene(QPointF(x, y))
    return panel.plot.canvas.mapFromScene(in_scene)


def click(panel, point, modifiers=Qt.NoModifier):
    QTest.mouseMove(panel.plot.canvas.viewport(), point)
    QTest.mouseClick(panel.plot.canvas.viewport(), Qt.LeftButton, modifiers, point)


def drag(panel, points, modifiers=Qt.NoModifier, button=Qt.LeftButton):
    surface = panel.plot.canvas.viewport()
    QTest.mouseMove(surface, points[0])
    QTest.mousePress(surface, button, modifiers, points[0])
    for point in points[1:]:
        QTest.mouseMove(surface, point)
    QTest.mouseRelease(surface, button, modifiers, points[-1])


def open_dialog(window):
    (found,) = (dialog for dialog in window.findChildren(QDialog) if dialog.isVisible())
    return found


def open_files(window, files):
    """As by dropping them, and accepting what the import dialog proposes."""
    window.open_files(list(files))
    settle(window)
    for dialog in window.findChildren(QDialog):
        if dialog.isVisible():
            QTest.keyClick(dialog, Qt.Key_Return)
    window.activateWindow()
    settle(window)
    assert window.document.study is not None, window.message.text()


def save_as(window, path):
    with patch("metabodesk.gui.shell.session.ask_where", return_value=path):
        session(window).save(ask_name=True)
