"""The import dialog, and the commands that add metadata later."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QApplication,
    QComboBox,
    QDialog,
    QFileDialog,
    QLineEdit,
    QPlainTextEdit,
    QPushButton,
    QRadioButton,
)

from metabodesk.gui.dialogs.importing.tables import FrameView
from metabodesk.gui.shell.session import session
from metabodesk.io.importing.cells.feature_table import Region
from tests.gui.driver import open_dialog, open_files, settle
from tests.gui.gestures import click_on
from tests.io.importing.files import column, save

TABLE = """
Liver study
feature|mz|1_wt|2_ko|3_wt|4_ko|QC_1|Blank1
Urea|61.04|1|2|3|4|5|0
Ala|90.05|10|20|30|40|50|1
Gly|76.04|7|9|8|6|7|1
"""
SHEET = "id|diet|run\n1_wt|fat|1\n2_ko|fat|2\n3_wt|lean|1\n4_ko|lean|2\n5_wt|lean|2"


@pytest.fixture
def table(tmp_path):
    return save(tmp_path / "table.csv", TABLE)


def dropped(window, *files):
    window.open_files(list(files))
    settle(window)
    return open_dialog(window)


def pick(window, dialog, name, text):
    picker = dialog.options.pickers[name]
    picker.setCurrentIndex(place := picker.findText(text, Qt.MatchStartsWith))
    assert place >= 0
    picker.activated.emit(place)
    settle(window)


def accept(window, dialog):
    dialog.accept()
    settle(window)
    return window.document.processed.raw


def test_dropped_files_in_any_order_show_their_regions_and_what_did_not_match(
    window, table, tmp_path
):
    dialog = dropped(window, save(tmp_path / "sheet.csv", SHEET), table)
    assert dialog.summary.text() == "6 injections (1 QC, 1 blank), 3 features"
    assert dialog.options.pickers["layout"].currentText() == "Plain table (detected)"
    regions = [dialog.preview.cells.region(*place) for place in ((0, 0), (2, 0), (2, 1), (2, 2))]
    assert regions == [Region.IGNORED, Region.ID, Region.METADATA, Region.INTENSITY]
    assert list(dialog.unmatched.rows.frame["Name"]) == ["QC_1", "Blank1", "5_wt"]
    assert dialog.preview.cells.index(3, 3).data() == "20"
    assert window.document.study is None


def test_choices_in_the_dialog_reach_the_study(window, table, tmp_path):
    dialog = dropped(window, table, save(tmp_path / "sheet.csv", SHEET))
    pick(window, dialog, "group", "diet (candidate)")
    pick(window, dialog, "batch", "run")
    pick(window, dialog, "keep_zeros", "Real values")
    ignore = [a for a in dialog.preview.menu(Qt.Horizontal, 6).actions() if a.text() == "Ignore"]
    ignore[0].trigger()
    dialog.row_order.click()
    study = accept(window, dialog)  # while it is still reading
    assert column(study, "group") == ["fat", "fat", "lean", "lean", ""]
    assert column(study, "batch") == ["1", "2", "1", "2", ""]
    assert column(study, "order") == ["1", "2", "3", "4", "5"] and study.values[4, 0] == 0


def test_a_file_that_cannot_be_read_is_shown_and_can_be_put_right(window, tmp_path):
    dialog = dropped(window, save(tmp_path / "t.csv", TABLE.replace("|30|", "|sat|")))
    assert "cell E4" in dialog.summary.text() and not dialog.accept_button.isEnabled()
    assert dialog.preview.cells.faulty == (3, 4)
    QTest.keyClick(dialog, Qt.Key_Return)
    assert dialog.isVisible()
    dialog.options.missing.setText("sat")
    QTest.keyClick(dialog.options.missing, Qt.Key_Return)
    settle(window)
    assert window.document.study.values.shape == (6, 3)


def test_cancel_while_reading_leaves_the_open_study(desk, table):
    study, dialog = desk.document.study, dropped(desk, table)
    dialog.row_order.click()
    dialog.accept()
    dialog.reject()
    settle(desk)
    assert desk.document.study is study


def test_metadata_is_pasted_or_cut_from_names_in_the_dialog(window, table):
    dialog = dropped(window, table)
    QApplication.clipboard().setText("Name\tWeight\r\n2_ko\t12,5\r\n1_wt\t11,25\r\n")
    dialog.paste()
    settle(window)
    dialog.cut.click()
    parts = dialog.findChild(QDialog)
    parts.findChildren(QComboBox)[1].setCurrentText("group")
    parts.accept()
    study = accept(window, dialog)
    assert column(study, "Weight")[:3] == ["11.25", "12.5", ""]
    assert study.levels("group") == ["ko", "wt"]


def test_pasted_metadata_is_joined_by_name_and_can_be_undone(desk):
    before = desk.document.processed.raw
    QApplication.clipboard().setText("Sample\tClass\tsite\nsample04\tnew\tOslo\nnobody\tx\ty\n")
    desk.run("paste_metadata")
    settle(desk)
    after = desk.document.processed.raw
    assert after.samples.loc["sample04", ["group", "site"]].tolist() == ["new", "Oslo"]
    assert list(after.types) == list(before.types) and "nobody" in desk.message.text()
    desk.run("undo")
    assert not desk.document.recipe.edits


def test_cells_without_names_are_not_pasted_by_position(desk):
    QApplication.clipboard().setText("group\na\nb\n")
    desk.run("paste_metadata")
    settle(desk)
    assert "never by position" in desk.message.text() and not desk.document.recipe.edits


def test_names_and_table_order_become_columns_after_the_import(window, table):
    open_files(window, [table])
    window.run("row_order")
    window.run("cut_names")
    open_dialog(window).findChildren(QComboBox)[1].setCurrentText("group")
    study = accept(window, open_dialog(window))
    assert column(study, "order") == list("123456") and study.levels("group") == ["ko", "wt"]


def test_of_a_re_injection_and_its_original_one_is_in_use(desk):
    desk.selection.select(["sample03", "sample04"])
    desk.run("link_reinjection")
    study = accept(desk, open_dialog(desk))
    linked = study.samples.loc["sample04", ["reinjection_of", "group", "order"]]
    assert linked.tolist() == ["sample03", "control", 4]
    assert list(study.samples.index[study.excluded]) == ["sample03"]
    desk.run("link_reinjection")
    open_dialog(desk).findChildren(QRadioButton)[1].setChecked(True)
    study = accept(desk, open_dialog(desk))
    assert list(study.samples.index[study.excluded]) == ["sample04"]


def test_another_table_joins_the_open_study_and_its_recipe(window, table, tmp_path, monkeypatch):
    open_files(window, [table])
    window.run("row_order")
    other = save(tmp_path / "neg.csv", "feature|4_ko|3_wt|2_ko|1_wt\nUrea|400|300|200|100")
    monkeypatch.setattr(QFileDialog, "getOpenFileNames", lambda *_: ([str(other)], ""))
    before, recipe = window.document.study, window.document.recipe
    window.run("combine")
    settle(window)
    accept(window, open_dialog(window))
    losses = open_dialog(window).findChild(QPlainTextEdit).toPlainText()
    assert "neg has no injection of 2 samples: Blank1 and QC_1" in losses
    assert window.document.study is before
    study = accept(window, open_dialog(window))
    assert study.to_frame().loc["2_ko"].to_dict() == {
        "table:Urea": 2,
        "table:Ala": 20,
        "table:Gly": 9,
        "neg:Urea": 200,
    }
    assert column(study, "order (table)") == list("123456") and "order" not in study.samples
    window.run("undo")
    assert (window.document.study, window.document.recipe) == (before, recipe)
    assert session(window).log[-1].text == "Undo: Combine the tables."
    window.run("undo")
    assert not window.document.recipe.edits
    window.run("redo")
    window.run("redo")
    settle(window)
    assert window.document.processed.raw.to_frame().equals(study.to_frame())


def test_a_doubtful_file_shows_its_readings_and_the_answer_can_be_kept(window, outside, tmp_path):
    dialog = dropped(window, save(tmp_path / "first.csv", "|x|y|z\na|1|2|3\nb|3|1|2"))
    assert "two ways" in dialog.summary.text() and not dialog.accept_button.isEnabled()
    shown = [view.rows.frame["Sample"].tolist() for view in dialog.readings.findChildren(FrameView)]
    assert shown == [["a", "b"], ["x", "y", "z"]]
    click_on(dialog.readings.findChildren(QPushButton)[1])
    settle(window)
    assert dialog.summary.text() == "3 injections, 2 features" and not dialog.readings.isVisible()
    click_on(dialog.keep)
    naming = dialog.findChild(QDialog)
    QTest.keyClicks(naming.findChild(QLineEdit), "Old GC")
    click_on(naming.accept_button)
    settle(window)
    dialog = dropped(window, save(tmp_path / "next.csv", "|p|q\nc|5|6\nd|6|5"))
    assert dialog.readings.isVisible()
    pick(window, dialog, "template", "Old GC")
    assert list(accept(window, dialog).samples.index) == ["p", "q"]
