"""How quickly the real window answers. Run it under a display, such as Xvfb."""

import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import QEventLoop, QPoint, QSettings, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

import metabodesk as md
from metabodesk.core.recipe.edits import Exclusion
from metabodesk.gui.app import start
from metabodesk.gui.state.worker import Lane
from tests.benchmarks.peers import seconds
from tests.gui.driver import drag, open_files, save_as, settle

APPEAR = """
import os
from metabodesk.cli import main
from metabodesk.gui.main_window import MainWindow
MainWindow.assemble = lambda self: os._exit(0)  # reached once the window has been painted
main()
"""
IMPORT_QT = "import os, PySide6.QtWidgets, pyqtgraph; os._exit(0)"


def start_up():
    """Seconds until the window appears, and those that importing its toolkits takes."""
    return [
        seconds(lambda code=code: subprocess.run([sys.executable, "-c", code], check=True), 5)
        for code in (APPEAR, IMPORT_QT)
    ]


@contextmanager
def new_window(folder):
    QSettings.setPath(QSettings.IniFormat, QSettings.UserScope, str(folder))
    window = start()
    sys.excepthook = sys.__excepthook__
    window.resize(1366, 740)
    try:
        yield window
    finally:
        window.guards.clear()
        window.close()


def finish(window):
    while window.worker.jobs:
        QApplication.processEvents(QEventLoop.WaitForMoreEvents)  # idles as the program does
    QApplication.processEvents()


def until_drawn(window, action, repeats=7):
    return seconds(lambda: (action(), finish(window)), repeats, enough=20)


def longest_stall(window, action):
    """The seconds that an action took, and the longest that the event loop stood still in it."""
    ticks, timer = [time.perf_counter()], QTimer(interval=1, timerType=Qt.PreciseTimer)
    timer.timeout.connect(lambda: ticks.append(time.perf_counter()))
    timer.start()
    action()
    finish(window)
    timer.stop()
    ticks.append(time.perf_counter())
    return ticks[-1] - ticks[0], float(np.diff(ticks).max())


def exclude_one(window, kind="sample"):
    document = window.document
    raw = document.processed.raw
    name = raw.samples.index[raw.rows(kind)][7]
    document.edit("Exclude", document.recipe.excluding([Exclusion(sample=name)]))


def after_an_exclusion(study, folder):
    with new_window(folder) as window:
        window.open_study(study, md.Recipe.preset("standard"), "Benchmark")
        settle(window)
        return until_drawn(window, lambda: exclude_one(window), 3)


def interactions(window):
    """Each gesture's seconds until it is repainted."""
    volcano, grid = window.workbench.show_view("volcano"), window.workbench.grid
    surface, rng = volcano.plot.canvas.viewport(), np.random.default_rng(0)
    centre = surface.rect().center()

    def somewhere():
        return centre + QPoint(*rng.integers(-40, 40, 2).tolist())

    def lasso():
        corners = [(-90, -30), (-10, -40), (60, -30), (60, 45), (-90, 45)]
        drag(volcano, [centre + QPoint(*corner) for corner in corners])

    def scroll():
        for bar in (grid.table.verticalScrollBar(), grid.table.horizontalScrollBar()):
            bar.setValue(int(rng.integers(bar.maximum() + 1)))

    found = {
        "hover": until_drawn(window, lambda: QTest.mouseMove(surface, somewhere())),
        "lasso": until_drawn(window, lambda: (window.selection.select(), lasso())),
        "next feature": until_drawn(window, lambda: window.run("next")),
    }
    for tab in ("Data", "Features"):
        grid.show_tab(tab)
        settle(window)
        found[f"scroll {tab}"] = until_drawn(window, scroll)
        found[f"sort {tab}"] = until_drawn(window, lambda: grid.table.sort_by(int(rng.integers(5))))
        found[f"select all {tab}"] = until_drawn(
            window, lambda: (grid.table.clearSelection(), grid.table.selectAll())
        )
    window.selection.select()
    grid.show_tab("Data")
    return found


def watched(window, action, patience):
    """As `longest_stall`, but work that outlasts `patience` seconds is cancelled. Also gives the
    seconds until it really stopped, and NaN for what is unknown."""
    cancelled, limit = [], QTimer(singleShot=True, interval=int(1000 * patience))

    def cancel():
        jobs = [job for job in window.worker.jobs if job.lane is not Lane.DRAW]
        start = time.perf_counter()
        window.document.cancel()
        while not all(job.ended.is_set() for job in jobs):
            QApplication.processEvents(QEventLoop.WaitForMoreEvents)
        cancelled.append(time.perf_counter() - start)

    limit.timeout.connect(cancel)
    limit.start()
    taken, stall = longest_stall(window, action)
    limit.stop()
    return (np.nan, stall, cancelled[0]) if cancelled else (taken, stall, np.nan)


def responsiveness(files, folder):
    """Name, seconds and limit of each measurement."""
    ours, toolkits = start_up()
    yield "window appears (limit: 1.5 x importing Qt)", ours, 1.5 * toolkits
    with new_window(folder) as window:
        yield (
            "stall: import and standard",
            longest_stall(window, lambda: open_files(window, files))[1],
            0.1,
        )
        for name, taken in interactions(window).items():
            yield name, taken, 0.05
        yield (
            "stall: exclude a QC",
            longest_stall(window, lambda: exclude_one(window, "qc"))[1],
            0.1,
        )
        project = folder / "window.mdesk"
        yield "stall: save", longest_stall(window, lambda: save_as(window, project))[1], 0.1
        again = partial(window.document.edit, "Seed", replace(window.document.recipe, seed=1))
        yield "cancel", watched(window, again, 0.7)[2], 1.0
