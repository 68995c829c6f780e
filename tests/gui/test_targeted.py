import numpy as np
import pandas as pd
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

import metabodesk as md
from metabodesk.gui.commands.editing import restore
from metabodesk.gui.commands.standards import assign_standard
from metabodesk.gui.widgets.basic import Picker
from tests.core.steps.quantify.panels import panel, steroid_files
from tests.gui.driver import click, marks, open_dialog, open_files, pixel, settle, show


def open_curves(window):
    kinds = [step.kind for step in window.document.recipe.steps]
    window.workbench.sidebar.open_card("steps", kinds.index("calibrate"))
    settle(window)


def click_calibrant(window, feature, name):
    window.selection.select(features=[feature])
    curve = show(window, "calibration_curve")
    click(curve, pixel(curve, *marks(curve)[name][:2]))
    return curve


def test_delete_drops_a_calibrant_for_one_compound_and_restore_brings_it_back(window):
    open_files(window, steroid_files())
    open_curves(window)
    before = window.document.shown.study.to_frame().loc["SPL1.d"]
    assert show(window, "curve_gallery").content.ids[:2] == ("Cortisol", "Aldosterone")
    for feature in ("Cortisol", "Aldosterone"):
        window.activateWindow()
        curve = click_calibrant(window, feature, "CalC.d")
        QTest.keyClick(curve.plot.canvas.viewport(), Qt.Key_Delete)
        QTest.keyClick(open_dialog(window), Qt.Key_Return)
        settle(window)
        assert marks(curve)["CalC.d"][2] == "Dropped"

    def changed():
        now = window.document.shown.study.to_frame().loc["SPL1.d"]
        return set(now.index[~np.isclose(now, before)])

    assert changed() == {"Cortisol", "Aldosterone"}
    click_calibrant(window, "Cortisol", "CalC.d")
    restore(window)
    settle(window)
    assert changed() == {"Aldosterone"}


def test_a_standard_is_assigned_by_hand_and_the_axes_have_the_unit(window):
    study = panel([0.5, 7, 8, 80])
    window.open_study(study, md.Recipe.default_for(study), "Panel")
    window.selection.select(features=["Drug"])
    assert show(window, "box_plot").content.facets[0].y.label == "log2 ng/mL"
    assign_standard(window)
    dialog = open_dialog(window)
    QTest.keyClick(dialog.findChild(Picker), Qt.Key_End)
    QTest.keyClick(dialog, Qt.Key_Return)
    settle(window)
    assert pd.isna(window.document.processed.study.features.loc["Drug", "normalized_by"])
