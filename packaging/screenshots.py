"""Walks through the tutorial and takes its pictures: `python packaging/screenshots.py`."""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))
os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

from PIL import Image, ImageQt  # noqa: E402
from PySide6.QtCore import QSettings  # noqa: E402
from PySide6.QtWidgets import QComboBox  # noqa: E402

from metabodesk.charts.view import Workspace, views  # noqa: E402
from metabodesk.gui.app import start  # noqa: E402
from metabodesk.gui.dialogs.figures.taking import panel_of  # noqa: E402
from metabodesk.gui.widgets.theme import apply_theme  # noqa: E402
from tests.gui.driver import open_dialog, settle  # noqa: E402
from tests.io.importing.files import save  # noqa: E402
from tests.io.importing.test_questions import LONG  # noqa: E402


def shoot(window, name, widget=None):
    settle(window)
    while window.workbench.verdict.timer.isActive():  # the verdict waits until all else is done
        settle(window)
    settle(window)  # and its line then takes a few events to get its width
    picture = ImageQt.fromqpixmap((widget or window).grab()).convert("RGB")
    small = picture.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1, dither=Image.Dither.NONE)
    small.save(ROOT / "docs" / "images" / f"{name}.png", optimize=True)


def walk(window):
    window.run("example")
    shoot(window, "overview")
    window.workbench.show_workspace(Workspace.QUALITY)
    shoot(window, "quality")

    samples = window.document.study.samples
    window.selection.select(samples.index[samples["planted"] == "outlier"])
    window.run("exclude")
    open_dialog(window).findChild(QComboBox).setCurrentText("outlier in PCA")
    open_dialog(window).accept()
    settle(window)

    kinds = [step.kind for step in window.document.recipe.steps]
    window.workbench.sidebar.open_card("steps", kinds.index("auto_correct"))
    shoot(window, "correction")

    window.workbench.sidebar.close_cards()
    window.workbench.show_workspace(Workspace.STATISTICS)
    window.workbench.grid.show_tab("Results")
    compare = next(a for a in window.document.recipe.analyses if a.kind == "compare")
    window.document.activate(compare)
    settle(window)
    best = window.document.analysed(compare).tables["compare"]["p"].idxmin()
    window.selection.select(features=[best])
    shoot(window, "statistics")
    window.run("figures")
    editor = open_dialog(window)
    for view in ("pca_scores", "volcano", "box_plot", "top_hits_heat_map"):
        editor.add(panel_of(window, views()[view]))
        settle(window)
    editor.tabs.setCurrentIndex(1)
    shoot(window, "figures", editor)
    editor.close()
    window.workbench.show_workspace(Workspace.CHROMATOGRAMS)
    window.selection.select(["S002"])
    shoot(window, "chromatograms")

    with TemporaryDirectory() as folder:
        window.open_files([save(Path(folder, "report.csv"), LONG)])
        settle(window)
        shoot(window, "question", open_dialog(window))


if __name__ == "__main__":
    with TemporaryDirectory() as settings:
        QSettings.setPath(QSettings.IniFormat, QSettings.UserScope, settings)
        os.environ["METABODESK_RAW_INDEX"] = str(Path(settings, "raw"))  # as at a first start
        window = start()
        sys.excepthook = sys.__excepthook__
        apply_theme(dark=False)
        window.resize(1366, 740)
        try:
            walk(window)
        finally:
            window.guards.clear()
            window.close()
