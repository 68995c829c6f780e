"""The loop that the window exists for, with real mouse and key events."""

import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QPushButton, QRadioButton

import metabodesk as md
from metabodesk.charts.chart import Guide
from metabodesk.cli import main
from metabodesk.core.recipe.edits import Exclusion
from tests.gui.driver import click, drag, marks, open_dialog, open_files, pixel, settle, show
from tests.support import REAL_STUDIES, small_frames, study_files


def lasso(panel, name, facet=0, modifiers=Qt.NoModifier):
    centre = pixel(panel, *marks(panel, facet)[name][:2], facet)
    corners = [(-9, -4), (0, -7), (9, -4), (9, 4), (0, 7), (-9, 4)]
    drag(panel, [centre + QPoint(*corner) for corner in corners], modifiers)


def ringed(panel):
    rings = panel.plot.boxes[0].highlights.layers
    return [xy for r in rings if r.colour == "highlight" for xy in zip(r.x, r.y, strict=True)]


def press_delete(window, panel, reason, *, only_the_value=False):
    QTest.keyClick(panel.plot.canvas, Qt.Key_Delete)
    dialog = open_dialog(window)
    if only_the_value:
        dialog.findChildren(QRadioButton)[1].click()
    QTest.keyClicks(dialog.focusWidget(), reason)
    QTest.keyClick(dialog.focusWidget(), Qt.Key_Return)
    window.activateWindow()


def test_open_lasso_exclude_and_undo(window, tmp_path):
    values, sheet = small_frames(gaps=0)
    values.loc["sample08"] *= np.resize([40, 1 / 40], values.shape[1])
    files = [tmp_path / "table.csv", tmp_path / "samples.csv"]
    values.to_csv(files[0], index_label="sample")
    sheet.to_csv(files[1], index_label="sample")
    open_files(window, files)
    scores, volcano, drift = (show(window, view) for view in ("pca_scores", "volcano", "drift"))
    first_scores, first_volcano = marks(scores), marks(volcano)

    lasso(scores, "sample08")
    assert window.selection.samples == {"sample08"}
    assert ringed(drift) == [marks(drift)["sample08"][:2]]

    press_delete(window, scores, "clotted")
    assert scores.veil.isVisible() and volcano.veil.isVisible()
    settle(window)
    assert not scores.veil.isVisible()
    assert window.document.recipe.exclusions == (Exclusion(sample="sample08", reason="clotted"),)
    assert marks(scores)["sample08"][2] == "Excluded"
    without = md.run(md.Study.from_frames(values.drop("sample08"), sheet)).tables
    assert marks(scores)["sample03"][0] == pytest.approx(without["pca"].at["sample03", "PC1"])
    assert marks(scores)["sample03"][0] != pytest.approx(first_scores["sample03"][0], rel=0.05)
    assert marks(volcano)["f00"][0] == pytest.approx(without["compare"].at["f00", "log2_fc"])
    assert marks(volcano)["f00"][1] > first_volcano["f00"][1]

    QTest.keyClick(window, Qt.Key_Z, Qt.ControlModifier)
    settle(window)
    assert (marks(scores), marks(volcano)) == (first_scores, first_volcano)


def test_a_feature_is_picked_in_the_volcano_stepped_from_and_excluded(desk):
    volcano, drift = show(desk, "volcano"), show(desk, "drift")
    click(volcano, pixel(volcano, *marks(volcano)["f01"][:2]))
    QTest.keyClick(volcano.plot.canvas, Qt.Key_Right)
    settle(desk)
    assert desk.selection.features == {"f02"}
    assert drift.content.caption.startswith(
        "f02"
    ) and desk.workbench.inspector.content.caption.startswith("f02")
    press_delete(desk, volcano, "split peak")
    settle(desk)
    assert "f02" not in marks(volcano)
    (restore,) = (
        b for b in desk.workbench.sidebar.findChildren(QPushButton) if b.text() == "Restore"
    )
    QTest.mouseClick(restore, Qt.LeftButton)
    settle(desk)
    assert "f02" in marks(volcano)


def test_one_qc_value_is_masked_for_one_feature(desk):
    drift = show(desk, "drift")
    click(drift, pixel(drift, *marks(drift)["qc10"][:2]))
    press_delete(desk, drift, "spike", only_the_value=True)
    settle(desk)
    assert desk.document.recipe.exclusions == (
        Exclusion(sample="qc10", feature="f00", reason="spike"),
    )
    assert marks(drift)["qc10"][2] == "Excluded"
    assert marks(show(desk, "pca_scores"))["qc10"][2] == "QC"


def test_shift_adds_ctrl_toggles_and_escape_clears(desk):
    drift = show(desk, "drift")
    first, second = (pixel(drift, *marks(drift)[name][:2]) for name in ("qc02", "qc52"))
    click(drift, first)
    click(drift, second, Qt.ShiftModifier)
    assert desk.selection.samples == {"qc02", "qc52"}
    click(drift, first, Qt.ControlModifier)
    assert desk.selection.samples == {"qc52"}
    QTest.keyClick(drift.plot.canvas, Qt.Key_Escape)
    assert not desk.selection.samples


def test_dragging_the_volcanos_threshold_edits_the_recipe(desk):
    volcano = show(desk, "volcano")
    (line,) = (
        g for g in volcano.content.facets[0].layers if isinstance(g, Guide) and g.axis == "y"
    )
    drag(volcano, [pixel(volcano, 1, y) for y in np.linspace(line.value, 4, 5)])
    settle(desk)
    compare = desk.document.recipe.analyses[1]
    table = desk.document.analysed(compare).result.tables[""]
    assert compare.q_limit < 0.01
    assert list(table.index[table["q"] <= compare.q_limit]) == list(table.index[table["p"] <= 1e-4])
    assert not desk.selection.features


@pytest.mark.parametrize("name", REAL_STUDIES)
def test_the_window_and_the_command_line_give_the_same_numbers(window, tmp_path, name):
    files = study_files(name)
    assert main(["run", *map(str, files), "--out", str(tmp_path), "--no-report"]) == 0
    open_files(window, files)
    document = window.document
    shown = {"processed": document.processed.study.to_frame()[document.processed.study.active_rows]}
    for analysis in document.recipe.analyses:
        shown |= document.analysed(analysis).tables
    for table in {"processed", "pca", "compare"} & set(shown):
        numbers = shown[table].select_dtypes("number")
        written = pd.read_csv(tmp_path / f"{table}.csv", index_col=0)
        if table == "compare":
            written = written[numbers.columns]
        np.testing.assert_array_equal(written.to_numpy(float), numbers.to_numpy(float))
