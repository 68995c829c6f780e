"""The drift plot, the verdict and the search: what a newcomer needs first."""

import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLineEdit, QListWidget

import metabodesk as md
from metabodesk.charts.chart import Labels
from metabodesk.charts.view import Workspace
from metabodesk.core.analyses.quality.corrections import candidates
from metabodesk.core.recipe.catalogue import step_kinds
from metabodesk.core.recipe.edits import Exclusion
from metabodesk.core.study.qc_metrics import feature_metrics
from metabodesk.gui.commands.finder import findables, matches
from metabodesk.gui.grid.grid import GridTab
from tests.gui.driver import marks, open_dialog, settle, show
from tests.gui.gestures import click_on, toolbar_button
from tests.support import small_frames, small_study


def opened(window, study, *exclusions, steps=()):
    window.open_study(study, md.Recipe(steps=steps, exclusions=exclusions), "Study")
    settle(window)
    return show(window, "drift")


def test_the_drift_plot_is_the_largest_on_the_first_screen(desk):
    desk.resize(1366, 740)
    settle(desk)
    areas = {p.view.id: p.width() * p.height() for p in desk.workbench.panels if p.isVisible()}
    assert areas.pop("drift") > 2 * max(areas.values())


def test_before_and_after_are_stacked_only_where_there_is_height_for_it(desk):
    desk.resize(1366, 740)
    assert show(desk, "drift").content.columns == 1
    desk.workbench.visit(Workspace.QUALITY)
    assert show(desk, "drift").content.columns == 2


def test_the_pca_names_a_far_sample_and_not_those_that_chance_puts_outside_the_ellipse(window):
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(200, 2))
    scores[17] = 7, 0
    logs = 15 + scores @ rng.normal(size=(2, 30)) + rng.normal(0, 0.05, (200, 30))
    assert ((scores**2).sum(1) > 6).sum() > 5  # the 95% point of chi-squared
    study = md.Study.from_frames(pd.DataFrame(2**logs))
    recipe = md.Recipe.from_toml('step = [{kind = "log"}]\nanalysis = [{kind = "pca"}]')
    window.open_study(study, recipe, "Study")
    layers = show(window, "pca_scores").content.facets[0].layers
    assert [a.texts for a in layers if isinstance(a, Labels)] == [("17",)]


def test_drift_is_in_percent_of_the_qcs_and_shows_blanks_on_request(window):
    values, sheet, *_ = small_frames(gaps=0)
    panel = opened(window, small_study(gaps=0))
    own = values[window.selection.feature]
    expected = own["sample03"] / 2 ** np.log2(own[sheet["type"] == "qc"]).median()
    assert 2 ** marks(panel)["sample03"][1] == pytest.approx(expected)
    assert "blank01" not in marks(panel)
    panel.set_choice("Show", "Feature, with blanks")
    settle(window)
    assert marks(panel)["blank01"][2] == "Blank"


def test_an_excluded_point_does_not_stretch_the_axis(window):
    values, *sheets = small_frames(gaps=0)
    values.loc["sample03"] /= 1e6
    panel = opened(window, md.Study.from_frames(values, *sheets), Exclusion(sample="sample03"))
    heights = {name: y for name, (_, y, _) in marks(panel).items()}
    excluded, low, high = heights.pop("sample03"), min(heights.values()), max(heights.values())
    assert low - (high - low) / 2 < excluded < low


def test_a_masked_value_stays_as_a_cross_and_is_not_undetected(window):
    steps = step_kinds()["qc_median"](), step_kinds()["impute_auto"]()
    study = small_study(gaps=0)
    whole = [marks(opened(window, study, steps=steps), facet)["sample03"] for facet in (0, 1)]
    panel = opened(window, study, Exclusion(sample="sample03", feature="f00"), steps=steps)
    for facet, (_, y, _) in enumerate(whole):
        assert marks(panel, facet)["sample03"][1:] == (pytest.approx(y, abs=1e-4), "Excluded")
    window.document.show_stage(0)
    window.workbench.grid.show_tab(GridTab.FEATURES)
    settle(window)
    assert window.workbench.grid.table.frame().at["f00", "detected"] == 100


def test_the_verdict_is_on_the_first_screen_and_leads_to_its_reasons(desk, qtbot):
    line = desk.workbench.verdict
    qtbot.waitUntil(line.isVisible, timeout=60_000)
    settle(desk)
    click_on(line.link)
    settle(desk)
    assert desk.workbench.workspace is Workspace.QUALITY
    assert show(desk, "verdict").content.caption.lower() in line.link.text()


def find(window, words, down=0):
    click_on(toolbar_button(window, "finder"))
    text = open_dialog(window).findChild(QLineEdit)
    QTest.keyClicks(text, words)
    for key in [*[Qt.Key_Down] * down, Qt.Key_Return]:
        QTest.keyClick(text, key)
    settle(window)


def test_a_plot_a_step_and_a_command_are_found_by_typing(desk):
    find(desk, "drift gal")
    assert "drift_gallery" in [p.view.id for p in desk.workbench.panels if p.isVisible()]
    find(desk, "filter limit")
    assert "filter_limit" in [p.view.id for p in desk.workbench.panels if p.isVisible()]
    find(desk, "combat")
    assert "combat" in [step.kind for step in desk.document.recipe.steps]
    find(desk, "undo")
    assert desk.document.recipe == md.Recipe.preset("standard")


def test_headers_are_words_and_copies_keep_the_column_names(desk):
    desk.workbench.grid.show_tab(GridTab.FEATURES)
    settle(desk)
    table = desk.workbench.grid.table
    place = list(table.frame().columns).index("qc_rsd_robust")
    assert table.cells.headerData(place, Qt.Horizontal) == "Robust QC RSD (%)"
    assert "MAD" in table.cells.headerData(place, Qt.Horizontal, Qt.ToolTipRole)


def test_the_pca_of_an_earlier_step_is_of_logarithms(desk):
    from sklearn.decomposition import PCA

    desk.open_study(study := small_study(gaps=0), md.Recipe.preset("standard"), "Whole")
    desk.document.show_stage(0)
    logs = np.log2(study.to_frame()[study.study_rows])
    scores = [marks(show(desk, "pca_scores"))[name][0] for name in logs.index]
    np.testing.assert_allclose(np.abs(scores), np.abs(PCA(1).fit_transform(logs)[:, 0]), atol=1e-6)


@pytest.mark.parametrize("way", ["reset_layout", "go_quality", "another study"])
def test_compare_corrections_gives_the_quality_panels_back(desk, monkeypatch, way):
    quick = {kind: step_kinds()[kind] for kind in ("qc_median", "qc_rsc")}
    monkeypatch.setattr(candidates, "correction_kinds", lambda: quick)
    desk.run("compare_corrections")
    settle(desk)
    panel = desk.workbench.workspaces[Workspace.QUALITY].panels[0]
    (note,) = [note for note in panel.content.notes if quick["qc_median"].title in note.text]
    panel.notes.offer_taken.emit(note.offer)
    kinds = [step.kind for step in desk.document.recipe.steps]
    assert "qc_median" in kinds and "auto_correct" not in kinds
    if way == "another study":
        desk.guards.clear()
        desk.open_study(small_study(seed=1), md.Recipe(), "Next")
    else:
        desk.run("go_overview")
        desk.run(way)
    desk.workbench.show_workspace(Workspace.QUALITY)
    settle(desk)
    assert panel.view.id == "verdict"


def click_item(listed, text):
    (item,) = listed.findItems(text, Qt.MatchExactly)
    listed.scrollToItem(item)
    QTest.mouseClick(listed.viewport(), Qt.LeftButton, pos=listed.visualItemRect(item).center())


def pick_plot(window, question, title):
    click_on(toolbar_button(window, "plots"))
    questions, tiles = open_dialog(window).findChildren(QListWidget)
    click_item(questions, question)
    click_item(tiles, title)
    settle(window)
    return [panel for panel in window.workbench.panels if panel.isVisible()]


def test_three_clicks_show_the_feature_that_drifts_most(window):
    values, sheet = small_frames(drift=0)
    worst = values.columns[7]
    values[worst] *= 2 ** (3 * sheet["order"] / len(sheet))
    window.open_study(md.Study.from_frames(values, sheet), md.Recipe.preset("standard"), "Study")
    settle(window)
    panels = pick_plot(window, "Is there drift, or a batch effect?", "Drift gallery")
    assert [p.content.ids[0] for p in panels if p.view.id == "drift_gallery"] == [worst]
    assert "drift" in [p.view.id for p in panels]


def test_a_picked_plot_that_the_study_cannot_give_says_so(desk):
    pick_plot(desk, "What is in the raw files?", "Peak")
    assert "needs the study's raw files" in desk.message.text()
    pick_plot(desk, "Which injections are bad?", "Assays")
    assert "give no plot 'Assays'" in desk.message.text()


def test_a_masked_value_is_still_not_undetected_once_it_is_imputed(window):
    study = small_study(gaps=0)
    masks = [Exclusion(sample=name, feature="f03", reason="spike") for name in ("sample03", "qc02")]
    window.open_study(study, md.Recipe.preset("standard").excluding(masks), "Study")
    settle(window)
    final = window.document.processed.study
    assert final.imputed().sum() == 2 and not np.isnan(final.values).any()
    assert feature_metrics(final).loc["f03", ["detected", "qc_detected"]].tolist() == [100, 100]


def test_the_next_study_gets_neither_the_search_nor_the_column_widths(desk):
    grid = desk.workbench.grid
    grid.show_tab(GridTab.SAMPLES)
    settle(desk)
    usual = grid.table.columnWidth(0)
    grid.table.setColumnWidth(0, usual + 200)
    grid.search.setText("qc")
    desk.toolbar.finder.setText("f01")
    desk.open_study(small_study(seed=1), md.Recipe.preset("standard"), "Next")
    settle(desk)
    assert (grid.search.text(), grid.table.columnWidth(0)) == ("", usual)
    assert desk.toolbar.finder.text() == ""


def test_a_method_is_found_by_the_name_that_people_know(desk):
    entries = list(findables(desk))
    wanted = {
        "t-test": "Compare groups",
        "wilcoxon": "Compare groups",
        "heatmap": "Heat map",
        "boxplot": "Box plot",
        "svm": "Classif",
        "lasso": "Regress",
        "dendrogram": "Sample dendrogram",
        "pdf": "Report",
        "excel": "Workbook",
    }
    for typed, title in wanted.items():
        assert any(e.title.startswith(title) for e in matches(entries, typed)[:4]), typed
