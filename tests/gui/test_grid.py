import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from metabodesk.core.recipe.catalogue import analysis_kinds
from metabodesk.core.recipe.edits import Edit
from metabodesk.gui.grid.grid import GridTab
from metabodesk.gui.grid.model import brief
from tests.gui.driver import marks, open_dialog, settle, show


def table_of(window, tab):
    window.workbench.grid.show_tab(tab)
    settle(window)
    return window.workbench.grid.table


def click_cell(table, name, header, modifiers=Qt.NoModifier):
    cells = table.cells
    index = cells.index(
        list(cells.page.ids[cells.rows]).index(name), cells.page.headers.index(header)
    )
    table.scrollTo(index)
    QTest.mouseClick(table.viewport(), Qt.LeftButton, modifiers, table.visualRect(index).center())
    return index


def type_over(window, table, text):
    QTest.keyClick(table, Qt.Key_F2)
    editor = table.indexWidget(table.currentIndex())
    editor.selectAll()
    QTest.keyClicks(editor, text)
    QTest.keyClick(editor, Qt.Key_Return)
    settle(window)


def test_sorting_keeps_each_value_with_its_id_and_gaps_last(desk):
    table = table_of(desk, GridTab.SAMPLES)
    for _ in range(2):
        table.sort_by(table.cells.page.headers.index("age"))
    expected = desk.document.study.samples["age"].sort_values(ascending=False, kind="stable")
    assert table.frame()["age"].equals(expected)


def test_search_narrows_rows_or_columns(desk):
    table = table_of(desk, GridTab.DATA)
    QTest.keyClicks(desk.workbench.grid.search, "QC1")
    assert table.frame().index.tolist() == ["qc10", "qc14", "qc18"]
    desk.workbench.grid.search.setText("f23")
    assert table.frame().shape == (52, 1)


def test_copy_gives_headers_and_every_digit(desk):
    table = table_of(desk, GridTab.DATA)
    click_cell(table, "qc02", "f00")
    click_cell(table, "sample03", "f01", Qt.ShiftModifier)
    assert desk.selection.samples == {"qc02", "sample03"}
    QTest.keyClick(table, Qt.Key_C, Qt.ControlModifier)
    settle(desk)
    header, *rows = (line.split("\t") for line in QApplication.clipboard().text().splitlines())
    assert header == ["sample", "f00", "f01"]
    assert [list(map(float, row[1:])) for row in rows] == desk.document.processed.study.values[
        1:3, :2
    ].tolist()


def test_an_imputed_cell_says_so(desk):
    table, study = table_of(desk, GridTab.DATA), desk.document.study
    row, column = np.argwhere(np.isnan(study.values) & study.active_rows[:, None])[0]
    assert "Imputed" in table.cells.data(table.cells.index(row, column), Qt.ToolTipRole)


def test_editing_metadata_is_a_recipe_edit(desk):
    table = table_of(desk, GridTab.SAMPLES)
    click_cell(table, "sample03", "group")
    type_over(desk, table, "<b>treated")
    assert desk.document.recipe.edits == (
        Edit(sample="sample03", column="group", value="<b>treated"),
    )
    assert marks(show(desk, "pca_scores"))["sample03"][2] == "<b>treated"


def test_a_value_that_a_column_cannot_hold_is_refused(desk):
    table = table_of(desk, GridTab.SAMPLES)
    click_cell(table, "sample03", "order")
    type_over(desk, table, "third")
    assert "Use a number" in desk.message.text()
    assert not desk.document.recipe.edits


def test_another_column_becomes_the_group(desk):
    desk.workbench.grid.clicked_column = "batch"
    desk.run("use_column")
    open_dialog(desk).accept()
    settle(desk)
    raw = desk.document.processed.raw
    assert (raw.levels("group"), raw.levels("former group")) == (["1", "2"], ["control", "treated"])


def test_a_result_opens_at_its_first_column_and_its_most_telling_row(desk):
    table = table_of(desk, GridTab.DATA)
    table.horizontalScrollBar().setValue(table.horizontalScrollBar().maximum())
    desk.document.activate(desk.document.recipe.analyses[-1])
    table_of(desk, GridTab.RESULTS)
    assert table.horizontalScrollBar().maximum() > 0
    assert table.columnAt(0) == 0
    desk.document.add_analysis(analysis_kinds()["plsda"](permutations=0, repeats=1))
    settle(desk)
    assert table.frame()["vip"].is_monotonic_decreasing


def test_computed_numbers_keep_their_last_zero_and_typed_ones_their_digits():
    values = [0.16300004, 19.760003, 9999.99999, 502.1467, 3.0, 0.0, 16785.2, 0.000266]
    shown = ["0.1630", "19.760", "10000", "502.1467", "3", "0", "16,785", "2.66e-04"]
    assert list(map(brief, values)) == shown
