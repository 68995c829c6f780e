from unittest.mock import patch

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QDialog

from metabodesk.io.importing.reader import read_sheet
from tests.gui.driver import open_dialog, settle


def opened(window, command):
    window.run(command)
    settle(window)
    return open_dialog(window)


def enter(dialog, name, text):
    line = dialog.form.fields[name].widget
    line.selectAll()
    QTest.keyClicks(line, text)
    QTest.keyClick(line, Qt.Key_Return)


def test_a_run_is_planned_and_saved_with_no_study_open(window, tmp_path):
    rows = [f"s{n},{'ab'[n % 2]},p{n // 2}" for n in range(40)]
    (tmp_path / "sheet.csv").write_text("\n".join(["sample,group,subject", *rows]))
    dialog = opened(window, "run_order")
    save = dialog.buttons["Save sheet…"]
    assert not save.isEnabled()
    dialog.open_sheet(tmp_path / "sheet.csv")
    settle(window)
    enter(dialog, "batch_size", "1")
    assert not save.isEnabled()  # the plan that is shown is no longer the form's
    settle(window)
    assert "cannot share a batch" in dialog.problem.text() and not save.isEnabled()
    enter(dialog, "batch_size", "20")
    settle(window)
    assert "in 2 batches: 40 samples" in dialog.caption.text() and dialog.problem.isHidden()

    with patch(
        "metabodesk.gui.dialogs.planning.dialog.ask_where", return_value=tmp_path / "plan.csv"
    ):
        save.click()
    with patch(
        "metabodesk.gui.dialogs.planning.run_order.ask_where", return_value=tmp_path / "run.csv"
    ):
        dialog.buttons["Save for Xcalibur…"].click()
        dialog.findChild(QDialog).accept()
    settle(window)
    for name in ("plan.csv", "run.csv"):
        assert read_sheet(tmp_path / name).index.equals(dialog.answer.value.sheet.index)
    with patch(
        "metabodesk.gui.dialogs.planning.dialog.ask_where", return_value=tmp_path / "sheet.csv"
    ):
        save.click()
    settle(window)
    assert "would be overwritten" in dialog.status.text()


def test_power_follows_typed_values(window):
    dialog = opened(window, "power")
    before = dialog.answer.value.needed
    enter(dialog, "rsd", "70")
    settle(window)
    assert dialog.answer.value.needed > 2 * before
    assert dialog.caption.text().startswith(f"{dialog.answer.value.needed} samples a group")


def test_power_takes_the_open_study_as_its_pilot(desk):
    spread = opened(desk, "power").answer.value.spread
    assert spread.features == len(desk.document.processed.study.features)


def test_a_simulation_is_saved_and_opened(window, tmp_path):
    dialog = opened(window, "simulate")
    enter(dialog, "features", "40")
    settle(window)
    with patch("PySide6.QtWidgets.QFileDialog.getExistingDirectory", return_value=str(tmp_path)):
        dialog.buttons["Save files…"].click()
    dialog.buttons["Open as study"].click()
    settle(window)
    assert (tmp_path / "truth.csv").exists()
    assert window.document.study.values.shape == (150, 40)
    assert "true_change" in window.document.study.features


def test_a_trial_shows_its_recipes_and_stops_when_it_is_closed(desk):
    dialog = opened(desk, "trial")
    names = [layer.name for layer in dialog.plot.chart.legend()]
    assert names[:2] == ["This recipe", "No correction"]
    enter(dialog, "repeats", "1000")
    assert desk.worker.jobs
    dialog.reject()
    assert not desk.worker.jobs
