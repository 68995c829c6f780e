"""Two modes in the window, from dropped files to the report."""

import pytest
from PySide6.QtWidgets import QFileDialog, QRadioButton

from metabodesk.charts.view import Workspace
from metabodesk.core.progress import UNWATCHED
from metabodesk.core.recipe.edits import Edit, Exclusion
from metabodesk.gui.commands.exporting import report_job
from metabodesk.gui.grid.grid import GridTab
from metabodesk.gui.widgets.basic import Picker
from metabodesk.report.details import ReportDetails
from tests.assay_support import mode_files, two_modes
from tests.gui.driver import marks, open_dialog, settle, show
from tests.gui.gestures import click_on, named, pick


def choose(window, picker, text):
    pick(picker, picker.findText(text))
    settle(window)


def dropped(window, files):
    window.open_files(files)
    settle(window)
    return open_dialog(window)


@pytest.fixture
def modes(window, tmp_path):
    dropped(window, mode_files(tmp_path, ("S03",))).accept()
    settle(window)
    return window


def drawn_order(window):
    return {name: mark[0] for name, mark in marks(show(window, "drift")).items()}


def test_dropped_files_show_what_did_not_match_before_anything_is_done(window, tmp_path):
    dialog = dropped(window, sorted(mode_files(tmp_path, ("S03",)), key=lambda p: -len(p.name)))
    assert window.document.study is None and dialog.unmatched.isVisible()
    assert dialog.unmatched.rows.frame.iloc[0, :2].tolist() == ["S03", "Only in pos"]
    assert "pos: 52 injections" in dialog.summary.text()
    assert "neg: 49 injections" in dialog.summary.text()
    uses = [p.currentText() for p in dialog.findChildren(Picker) if p.findText("Assay") >= 0]
    assert uses == ["Table", "For pos", "Assay", "For neg"]


def test_a_sheet_can_be_given_to_the_other_assay_and_its_order_lent(window, tmp_path):
    pos, sheet, neg, _ = mode_files(tmp_path, suffix=False)
    dialog = dropped(window, [pos, sheet, neg])
    click_on(dialog.same_order)
    settle(window)
    assert "order" in dialog.reading.study.assays["neg"].injections
    assert not dialog.same_order.isVisible()
    click_on(dialog.forget)
    settle(window)
    (use,) = [p for p in dialog.findChildren(Picker) if p.currentText() == "For pos"]
    choose(window, use, "For neg")
    assays = dialog.reading.study.assays
    assert ["order" in assay.injections for assay in assays.values()] == [False, True]


def test_tables_that_share_no_name_can_be_matched_by_a_column(window, tmp_path):
    files = []
    for name, ids in (("pos", "abc"), ("neg", "xyz")):
        files += [tmp_path / f"{name}.csv", tmp_path / f"{name}_sheet.csv"]
        mass = len(files) * 100
        files[-2].write_text(f"id,mz,{','.join(ids)}\nM1,{mass}.1,1,2,3\nM2,{mass}.5,4,5,6")
        files[-1].write_text("sample,tube\n" + "\n".join(f"{i},T{n}" for n, i in enumerate(ids)))
    dialog = dropped(window, files)
    assert "share no sample" in dialog.summary.text() and not dialog.accept_button.isEnabled()
    choose(window, dialog.options.pickers["match_by"], "tube")
    assert list(dialog.reading.study.samples.index) == ["T0", "T1", "T2"]


def test_the_drift_plot_shows_one_assay_in_its_own_order_and_follows_the_feature(modes):
    for name, study in two_modes(("S03",)).items():
        choose(modes, modes.toolbar.assays, name)
        assert modes.selection.feature.startswith(f"{name}:")
        assert drawn_order(modes).items() <= study.samples["order"].to_dict().items()
    modes.selection.select(features=["pos:M7"])
    settle(modes)
    assert modes.toolbar.assays.value == "pos" and "S03" in drawn_order(modes)
    tested = {name[:3] for name in marks(show(modes, "volcano"))}
    assert tested == {"pos", "neg"}


def test_an_injection_is_excluded_from_one_assay_and_a_sample_from_all(modes):
    choose(modes, modes.toolbar.assays, "neg")
    for workspace, sample in ((Workspace.QUALITY, "QC4"), (Workspace.STATISTICS, "S05")):
        modes.workbench.visit(workspace)
        modes.selection.select([sample])
        modes.run("exclude")
        assert len(open_dialog(modes).findChildren(QRadioButton)) == 3
        open_dialog(modes).accept()
        settle(modes)
    expected = Exclusion(sample="QC4", assay="neg"), Exclusion(sample="S05")
    assert modes.document.recipe.exclusions == expected


def test_an_order_is_edited_in_one_assay_and_a_group_in_all(modes):
    choose(modes, modes.toolbar.assays, "neg")
    modes.workbench.grid.show_tab(GridTab.SAMPLES)
    edits = [Edit(sample="S01", column=name, value="77") for name in ("order", "group")]
    modes.document.edit_cells("Edit", edits)
    settle(modes)
    rows = [part.raw.samples.loc["S01"] for part in modes.document.processed.assays.values()]
    assert [(row["order"] == 77, row["group"]) for row in rows] == [(False, "77"), (True, "77")]


def test_a_sheet_added_later_goes_to_the_assay_that_is_shown(window, tmp_path, monkeypatch):
    *files, sheet = mode_files(tmp_path)
    dropped(window, files).accept()
    settle(window)
    choose(window, window.toolbar.assays, "neg")
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(sheet), ""))
    window.run("add_sheet")
    settle(window)
    for name, study in two_modes().items():
        found = window.document.processed.assays[name].raw.samples["order"]
        assert found.to_dict() == study.samples["order"].to_dict()


def test_a_step_gets_other_settings_in_one_assay(modes):
    sidebar = modes.workbench.sidebar
    sidebar.open_card("steps", 4)
    settle(modes)
    click_on(named(sidebar, "Other settings for neg"))
    settle(modes)
    steps = modes.document.recipe.steps[4:6]
    assert [(s.kind, s.assays) for s in steps] == [("filter_qc", ("pos",)), ("filter_qc", ("neg",))]
    (picker,) = [
        p for p in sidebar.findChildren(Picker) if p.isVisible() and p.currentText() == "Only neg"
    ]
    choose(modes, picker, "All assays")
    assert modes.document.recipe.steps[5].assays == ()


def test_block_scaling_is_offered_and_the_report_covers_both(modes, tmp_path):
    panel = show(modes, "assays")
    (offer,) = [note.offer for note in panel.content.notes if note.offer]
    panel.notes.offer_taken.emit(offer)
    settle(modes)
    assert modes.document.recipe.steps[-1].equal_assays
    assert not any(note.offer for note in panel.content.notes)
    report_job(modes, ReportDetails(title="Two modes"), tmp_path / "r.html")(UNWATCHED)
    text = (tmp_path / "r.html").read_text("utf-8")
    assert all(f"Design and quality ({name})" in text for name in ("pos", "neg"))
    assert "neg lacks S03" in text and "total variance of 1" in text
