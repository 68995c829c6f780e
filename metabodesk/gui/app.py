"""Starts the program's window."""

import ctypes
import gc
import sys
from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QEvent, QTimer
from PySide6.QtWidgets import QApplication

from metabodesk.gui.main_window import MainWindow
from metabodesk.gui.widgets.theme import apply_theme

# Loading Numba makes ten times as many in a second, and to visit them at once would be a stall.
_MOST_NEW_OBJECTS = 15_000


def application() -> QApplication:
    existing = QApplication.instance()
    app = existing if isinstance(existing, QApplication) else QApplication(sys.argv[:1])
    app.setApplicationName("MetaboDesk")
    apply_theme()
    _switch_threads_often()
    return app


def _switch_threads_often() -> None:
    """Each call into Qt gives up the interpreter; by default a busy worker then keeps it 5 ms."""
    if sys.platform == "win32":
        # Windows waits in whole milliseconds, and for none at all a thread would spin. Its clock
        # ticks only every 16 ms, unless a program asks for more.
        ctypes.windll.winmm.timeBeginPeriod(1)
        sys.setswitchinterval(0.001)
    else:
        sys.setswitchinterval(0.0002)


def collect_garbage_from(window: MainWindow) -> None:
    """Only on this thread: a collection in a worker would destroy Qt objects there.

    A full one visits every library that was loaded late, so it waits for a quiet second.
    """
    gc.freeze()  # the modules never become garbage, and are most of what a collection visits
    busy_seconds = 0  # since the last full one

    def collect() -> None:
        nonlocal busy_seconds
        if gc.get_count()[0] > 700:
            gc.collect(1)
            busy_seconds += 1
        elif busy_seconds >= 10 and not window.worker.jobs:
            gc.collect(2)
            busy_seconds = 0

    def keep_up() -> None:
        if gc.get_count()[0] > _MOST_NEW_OBJECTS:
            gc.collect(1)

    for interval, task in ((1000, collect), (50, keep_up)):
        timer = QTimer(window, interval=interval)
        timer.timeout.connect(task)
        timer.start()


def start(files: Sequence[Path] = (), *, example: bool = False) -> MainWindow:
    gc.disable()  # from here on, only `collect_garbage_from` collects
    app = application()
    window = MainWindow()
    window.show()
    app.processEvents()
    window.assemble()
    sys.excepthook = lambda kind, error, trace: window.report(error)
    collect_garbage_from(window)
    if files:
        window.open_files(files)
    elif example:
        window.run("example")
    return window


def launch(files: Sequence[Path], *, example: bool) -> int:
    window = start(files, example=example)
    status = QApplication.exec()
    window.worker.close()
    # Left to the interpreter's exit, widgets and the application would die in any order.
    sys.excepthook = sys.__excepthook__
    window.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    return status
