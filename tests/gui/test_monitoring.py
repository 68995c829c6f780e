import time
from unittest.mock import patch

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QFileDialog, QLineEdit

import metabodesk as md
from metabodesk.charts.chart import Guide, Points
from metabodesk.charts.view import Workspace
from metabodesk.core.recipe.edits import Exclusion
from metabodesk.gui.grid.grid import GridTab
from metabodesk.gui.grid.table import TableView
from metabodesk.gui.monitoring.watcher import watcher
from metabodesk.gui.state.preferences import settings
from tests.assay_support import mode
from tests.gui.driver import open_files, save_as, settle
from tests.gui.gestures import click_item, click_on, dialogs, named, type_into, type_over
from tests.monitoring_support import (
    FAILED,
    GrowingFolder,
    GrowingTable,
    filled_history,
    qc_study,
)
from tests.support import small_study


@pytest.fixture
def notified(window):
    """The desktop's notifications, each with its time."""
    heard = []
    with patch.object(watcher(window).tray, "showMessage") as show:
        show.side_effect = lambda title, text, _: heard.append(
            (time.monotonic(), f"{title}: {text}")
        )
        yield heard


@pytest.fixture
def run(window, tmp_path, monkeypatch, notified):
    """A table of eight injections, which the window watches without its usual patience."""
    monkeypatch.setattr("metabodesk.io.watching.settling.QUIET_SECONDS", 0.05)
    watcher(window)._timer.setInterval(30)
    (table := GrowingTable(tmp_path)).export(8)
    open_files(window, [table.table, table.sheet])
    window.run("watch_study")
    return table


def has_come(window, qtbot, injections):
    document = window.document
    qtbot.waitUntil(
        lambda: bool(document.study) and len(document.study.samples) == injections, timeout=20_000
    )


def fill(dialog, **texts):
    lines = {line.accessibleName().split(" ")[0]: line for line in dialog.findChildren(QLineEdit)}
    for name, text in texts.items():
        type_into(lines[name], text)


def test_a_planted_failure_is_flagged_within_five_seconds_of_its_file(
    window, qtbot, tmp_path, notified
):
    run = GrowingFolder(tmp_path)
    settings().setValue("extract/Raw files", str(run.folder))
    settings().setValue("extract/Compound list", str(run.compounds))
    window.run("watch_folder")
    (dialog,) = dialogs()
    with patch.object(QFileDialog, "getOpenFileName", return_value=(str(run.sheet), "")):
        click_on(named(dialog, "Choose: Sample sheet (optional)"))
    click_on(dialog.accept_button)
    came = {}
    assert run.names.index(run.failed) > 5  # those before come together, to save time
    for number, name in enumerate(run.names, 1):
        run.acquire(name)
        came[name] = time.monotonic()
        if number > 5:
            has_come(window, qtbot, number)
    ((heard, text),) = notified
    assert 0 < heard - came[run.failed] < 5
    assert (
        text.startswith(f"1 injection failed: {run.failed}") and run.failed in window.message.text()
    )
    assert (
        window.document.study.samples["group"]
        .dropna()
        .equals(run.study.samples["group"].loc[run.names].dropna())
    )
    listed = watcher(window).list.injections
    click_item(listed, listed.model().index(0, 0))
    assert window.selection.samples == {run.failed}


def test_work_goes_on_while_the_table_grows(window, qtbot, run, notified, tmp_path):
    document = window.document
    document.edit("Exclude s3", document.recipe.excluding([Exclusion(sample="s3")]))
    window.workbench.show_workspace(Workspace.QUALITY)
    window.selection.select(["s4"])
    document.cancel()
    for injections in (13, 14):
        run.export(injections)
        has_come(window, qtbot, injections)
    assert len(notified) == 1 and FAILED in notified[0][1]
    assert window.workbench.workspace is Workspace.QUALITY and window.selection.samples == {"s4"}
    save_as(window, tmp_path / "run.mdesk")
    settle(window)
    project = md.load_project(tmp_path / "run.mdesk")
    assert len(project.study.samples) == 14 and project.recipe.exclusions[0].sample == "s3"
    assert project.log[-1].text == "Watching the run. New: s14."
    window.run("undo")
    assert not document.recipe.exclusions and len(document.study.samples) == 14
    run.export(15)
    has_come(window, qtbot, 15)
    window.run("redo")
    settle(window)
    assert document.shown.raw.excluded.tolist() == [n == 2 for n in range(15)]
    assert window.isWindowModified() and len(notified) == 1


def test_an_arrival_takes_nothing_that_is_being_typed(window, qtbot, run, notified):
    window.workbench.grid.show_tab(GridTab.SAMPLES)
    settle(window)
    table = window.workbench.grid.findChild(TableView)
    click_item(table, table.model().index(1, table.cells.page.headers.index("group")), twice=True)
    run.export(13)
    qtbot.waitUntil(lambda: bool(notified), timeout=20_000)
    type_over(table, "typed", end=Qt.Key_Return)
    has_come(window, qtbot, 13)
    assert [(edit.sample, edit.value) for edit in window.document.recipe.edits] == [("s2", "typed")]


def test_watching_ends_with_stop_or_with_other_data(window, qtbot, run):
    click_on(named(watcher(window).list, "Stop"))
    run.export(9)
    qtbot.wait(300)
    assert len(window.document.study.samples) == 8 and not watcher(window).list.isVisible()
    window.run("watch_study")
    has_come(window, qtbot, 9)
    window.guards.clear()
    window.open_study(other := small_study(), md.Recipe(), "Other")
    run.export(10)
    qtbot.wait(300)
    assert window.document.study is other and "no longer watched" in window.message.text()


def open_history(window, path):
    settings().setValue("history/file", str(path))
    window.run("history")
    settle(window)
    return dialogs()[-1]


def test_a_study_is_added_to_the_history_and_an_event_is_noted(window, tmp_path):
    history = filled_history(tmp_path / "lab.sqlite")
    window.open_study(qc_study(3, shift=0.05), md.Recipe(), "April")
    dialog = open_history(window, history.path)
    assert "fails in retention time (1-3s" in dialog.caption.text()
    assert len(dialog.plot.chart.facets) == 4
    for expected in ("Added 16 injections of April (2025-04-07).", "Nothing changed."):
        click_on(dialog.add)
        fill(form := dialogs()[-1], Date="7.4.2025")
        assert not form.accept_button.isEnabled()
        fill(form, Date="2025-04-07")
        click_on(form.accept_button)
        settle(window)
        assert expected in dialog.status.text()
    click_on(named(dialog, "Note an Event…"))
    fill(form := dialogs()[-1], What="New column", Date="2025-03-01")
    click_on(form.findChild(QCheckBox))
    click_on(form.accept_button)
    settle(window)
    assert "retention time" not in dialog.caption.text()
    layers = dialog.plot.chart.facets[0].layers
    assert [(a.value, a.label) for a in layers if isinstance(a, Guide)] == [(23.5, "New column")]
    assert sum(len(layer.x) for layer in layers if isinstance(layer, Points)) == 48
    assert dialog._describe("sample", "36").startswith("QC_00, 2025-04-07\nApril")


def test_the_assay_that_is_shown_goes_into_the_history(window, tmp_path):
    window.open_study(md.combine(pos=mode(1, 12), neg=mode(2, 10, qcs=8)), md.Recipe(), "Both")
    window.document.show_assay("neg")
    dialog = open_history(window, filled_history(tmp_path / "lab.sqlite").path)
    click_on(dialog.add)
    fill(form := dialogs()[-1], Date="2025-04-07")
    click_on(form.accept_button)
    settle(window)
    assert "Added 8 injections" in dialog.status.text()
    assert dialog.series.currentText() == "Orbitrap, neg" and dialog.features.count() == 10


@pytest.mark.parametrize(
    ("content", "message"), [("not a database " * 9, "damaged"), (None, "drive is connected")]
)
def test_a_history_that_cannot_be_read_says_why(window, tmp_path, content, message):
    if content:
        (tmp_path / "lab.sqlite").write_text(content)
    assert message in open_history(window, tmp_path / "lab.sqlite").message.text()
