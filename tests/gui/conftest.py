import gc
import threading

import pytest
from PySide6.QtCore import QEvent, QSettings

import metabodesk as md
from metabodesk.gui.main_window import MainWindow
from metabodesk.gui.widgets.theme import apply_theme
from tests.gui.driver import settle
from tests.gui.outside import Outside
from tests.support import small_study


@pytest.fixture
def window(qapp, qtbot, tmp_path):
    """An empty window with settings of its own. Unexpected errors and leaked threads fail."""
    QSettings.setPath(QSettings.IniFormat, QSettings.UserScope, str(tmp_path / "settings"))
    apply_theme(dark=False)
    gc.disable()  # as in the program: a collection in a worker would destroy Qt objects there
    made = MainWindow()
    made.assemble()
    made.show()
    made.activateWindow()
    qtbot.waitUntil(made.isActiveWindow)
    made.errors = []
    made.worker.failed.connect(made.errors.append)
    yield made
    made.guards.clear()
    made.close()
    errors = [error for error in made.errors if not isinstance(error, md.MetaboDeskError)]
    made.deleteLater()
    qapp.sendPostedEvents(None, QEvent.DeferredDelete)
    gc.enable()
    gc.collect(1)
    if errors:
        raise errors[0]
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("metabodesk")]


@pytest.fixture
def desk(window):
    """The window on a small study, with the standard recipe computed."""
    window.open_study(small_study(), md.Recipe.preset("standard"), "Small")
    settle(window)
    return window


@pytest.fixture
def outside(window, tmp_path, monkeypatch):
    return Outside(window, tmp_path, monkeypatch)
