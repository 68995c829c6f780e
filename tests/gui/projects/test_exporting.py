import re
import runpy
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from PySide6.QtGui import QDesktopServices, QImage, QPainter
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QApplication, QMessageBox

import metabodesk as md
from metabodesk.charts.chart import Axis, Bars, Chart
from metabodesk.core.progress import UNWATCHED
from metabodesk.core.recipe.edits import Exclusion
from metabodesk.core.study.assay import Source
from metabodesk.gui.grid.grid import GridTab
from metabodesk.gui.shell.session import open_project, session
from metabodesk.report.details import ReportDetails
from metabodesk.report.document import Heading, Masthead, Report, text_table
from metabodesk.report.pdf import report_pdf
from metabodesk.report.svg.plot import draw
from tests.gui.driver import open_dialog, settle, show
from tests.gui.gestures import click_on, named, pick, type_into
from tests.support import small_study

RECIPE = md.Recipe.from_toml('[[step]]\nkind = "log"\n[[analysis]]\nkind = "compare"')


@pytest.fixture
def desk(window, tmp_path):
    (source := tmp_path / "input.csv").write_text("precious")
    study = replace(small_study(), sources=(Source(str(source), "0"),))
    window.open_study(study, RECIPE, "Small")
    settle(window)
    return window


def export(window, command, *, through_dialog=False):
    window.run(command)
    settle(window)
    if through_dialog:
        open_dialog(window).accept()
        settle(window)


def test_a_panel_is_saved_at_its_size_and_copied(desk, typing, tmp_path):
    desk.panel = show(desk, "volcano")
    path = typing(tmp_path / "figure.png")
    export(desk, "export_figure")
    click_on(named(editor := open_dialog(desk), "Export…"))
    editor.close()
    settle(desk)
    assert Image.open(path).width == pytest.approx(120 / 25.4 * 300, abs=1)
    export(desk, "copy_figure")
    assert QApplication.clipboard().image().width() == Image.open(path).width


def test_the_table_on_show_is_exported_but_never_over_an_input(desk, typing, tmp_path):
    desk.workbench.grid.show_tab(GridTab.RESULTS)
    settle(desk)
    path = typing(tmp_path / "table.csv")
    export(desk, "export_table")
    expected = md.run(small_study(), RECIPE).tables["compare"]["p"]
    np.testing.assert_allclose(pd.read_csv(path, index_col=0)["p"][expected.index], expected)
    source = typing(tmp_path / "input.csv")
    export(desk, "export_table")
    assert "one of the input files" in desk.message.text()
    assert source.read_text() == "precious"


def test_the_data_leaves_as_it_stands_at_the_step_on_show(desk, typing, tmp_path):
    desk.document.show_stage(0)
    path = typing(tmp_path / "raw.csv")
    export(desk, "export_data", through_dialog=True)
    found = pd.read_csv(path, index_col=0)
    np.testing.assert_allclose(found, small_study().values, rtol=1e-14)


def test_tables_in_a_folder_are_replaced_only_on_a_yes(desk, typing, answers, tmp_path):
    (old := typing(tmp_path) / "compare.csv").write_text("old")
    answers += [QMessageBox.No, QMessageBox.Yes]
    export(desk, "export_results")
    assert old.read_text() == "old"
    export(desk, "export_results")
    assert old.read_text().startswith("feature,")


def test_the_exported_script_replays_the_recipe(desk, typing, tmp_path, monkeypatch):
    reason = "it's '''odd''' \\n \"very\" {so}"
    recipe = RECIPE.excluding([Exclusion(sample="sample03", reason=reason)])
    desk.document.edit("Exclude", recipe)
    typing(tmp_path / "study")
    export(desk, "export_script")
    monkeypatch.setattr(sys, "argv", ["study.py"])
    replayed = runpy.run_path(str(tmp_path / "study.py"))["result"]
    assert replayed.recipe == recipe
    written = pd.read_csv(tmp_path / "study_results" / "processed.csv", index_col=0)
    assert "sample03" not in written.index
    np.testing.assert_allclose(written, np.log2(small_study().to_frame().loc[written.index]))


def test_the_report_is_written_as_pdf_and_opened(desk, typing, tmp_path, monkeypatch):
    monkeypatch.setattr(QDesktopServices, "openUrl", (opened := []).append)
    path = typing(tmp_path / "report.pdf")
    export(desk, "report", through_dialog=True)
    assert path.read_bytes().startswith(b"%PDF")
    assert b"/Subtype /Image" in path.read_bytes()
    assert [url.fileName() for url in opened] == ["report.pdf"]


def test_the_details_stay_with_the_project_and_the_labs_go_on_to_the_next(
    desk, outside, typing, tmp_path
):
    desk.run("report")
    dialog = open_dialog(desk)
    pick(dialog.template, 0)
    click_on(dialog.sections["methods"])
    for name, text in {"client": "Ward 4", "lab": "MS core", "approved_by": "Head"}.items():
        type_into(dialog.lines[name], text)
    click_on(named(dialog, "Choose…"))
    path = typing(tmp_path / "sent.html")
    click_on(dialog.accept_button)
    settle(desk)
    page = path.read_text("utf-8")
    assert all(words in page for words in ("Ward 4", "MS core", "Signature", 'alt="Logo"'))
    assert ">Methods<" not in page and ">Provenance<" not in page
    assert session(desk).is_modified
    project = typing(tmp_path / "study.mdesk")
    assert session(desk).save_and_wait()

    desk.open_study(small_study(), RECIPE, "Next")
    desk.run("report")
    details = (dialog := open_dialog(desk)).details
    assert (details.lab, details.client, details.approved_by) == ("MS core", "", "")
    assert details.logo
    type_into(dialog.lines["lab"], "Another lab")
    dialog.accept()
    settle(desk)

    desk.guards.clear()
    open_project(desk, project)
    settle(desk)
    assert not session(desk).is_modified
    desk.run("report")
    details = (dialog := open_dialog(desk)).details
    assert (details.template, details.lab, details.client) == ("client", "MS core", "Ward 4")
    assert not dialog.sections["methods"].isChecked()
    dialog.accept()
    settle(desk)
    assert ReportDetails.of({}).lab == "Another lab"


def test_a_long_table_runs_over_pages(qapp):
    table = text_table(["Number"], [[number] for number in range(200)])
    pdf = report_pdf(Report(Masthead("Long"), (Heading("Rows"), table)), UNWATCHED)
    assert 4 <= len(re.findall(rb"/Type /Page\b", pdf)) <= 6


def test_closing_during_an_export_asks_first(desk, typing, tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr(
        QMessageBox, "exec", lambda box: asked.append(box.text()) or QMessageBox.Cancel
    )
    path = typing(tmp_path / "client.xlsx")
    desk.run("export_workbook")
    assert not desk.close() and "Still writing client.xlsx" in asked[0]
    settle(desk)
    assert path.exists() and desk.close() and len(asked) == 1


def test_the_last_of_very_many_bars_is_drawn_too(qapp):
    edges = np.arange(12_000.0)
    bars = Bars(edges, edges + 1, 0 * edges, 1 + 0 * edges, colour="#ff0000", opacity=1)
    svg = draw(Chart.single(Axis(), Axis(), [bars]), (100, 100), lambda _, name: name).svg
    (picture := QImage(200, 200, QImage.Format.Format_RGB32)).fill(0xFFFFFF)
    with QPainter(picture) as painter:
        QSvgRenderer(svg.encode()).render(painter)
    assert picture.pixelColor(180, 100).green() < 50


def test_typed_details_outlast_a_closed_dialog(desk):
    desk.run("report")
    open_dialog(desk).reject()
    assert not session(desk).is_modified
    desk.run("report")
    open_dialog(desk).passages["comments"].setPlainText("Batch 2 was thawed twice.")
    open_dialog(desk).reject()
    desk.run("report")
    assert open_dialog(desk).details.comments == "Batch 2 was thawed twice."
