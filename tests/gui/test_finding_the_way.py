"""What a user who has read nothing meets: words, menus, and the way on from an empty panel."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLineEdit, QListWidget, QPushButton

import metabodesk as md
from metabodesk.charts.view import Workspace
from metabodesk.core.recipe.catalogue import analysis_kinds, step_kinds
from metabodesk.core.recipe.edits import Edit
from metabodesk.core.recipe.parameters import IS_SET, Settings, param, parameters
from metabodesk.gui.widgets.choice_names import word_for
from metabodesk.gui.widgets.form import Form
from tests.gui.driver import open_dialog, settle, show
from tests.support import small_frames, small_study

KINDS = step_kinds() | analysis_kinds()
STANDARD = md.Recipe.preset("standard")


def press(panel, text):
    (found,) = (b for b in panel.findChildren(QPushButton) if b.isVisible() and b.text() == text)
    QTest.mouseClick(found, Qt.LeftButton)


def pick(picker, text):
    picker.setCurrentText(text)
    picker.activated.emit(picker.currentIndex())
    picker.textActivated.emit(text)


def form_of(qtbot, settings):
    form = Form(settings, small_study())
    qtbot.addWidget(form)
    form.show()
    return form


def test_no_form_shows_a_bare_keyword_or_one_word_for_two():
    for kind in KINDS.values():
        for parameter in parameters(kind).values():
            words = [word_for(parameter, choice) for choice in parameter.choices]
            assert len(set(words)) == len(words)
            assert not [word for word in words if "_" in word or not word[0].isupper()]


def test_a_form_speaks_in_words_and_the_recipe_in_keywords(qtbot):
    form = form_of(qtbot, KINDS["compare"]())
    assert form.fields["groups"].widget.currentText() == "All"
    pick(form.fields["test"].widget, "Mann-Whitney")
    assert form.settings.test == "mann_whitney"


def test_a_list_of_keywords_is_ticked_by_their_words(qtbot):
    form = form_of(qtbot, KINDS["classify"]())
    form.fields["compare"].widget.showPopup()
    dialog = open_dialog(form)
    (item,) = dialog.findChild(QListWidget).findItems("Gradient boosting", Qt.MatchExactly)
    item.setCheckState(Qt.Checked)
    dialog.accept()
    assert form.settings.compare == ("boosting",)


@pytest.mark.parametrize(
    ("kind", "name", "expected"),
    [("correlate", "feature", "F17"), ("normalize_standard", "standards", ("F1999", "F17"))],
)
def test_features_among_thousands_are_found_by_name(qtbot, kind, name, expected):
    features = pd.DataFrame({"name": None}, [f"F{number}" for number in range(2000)])
    features.loc[["F1999", "F17"], "name"] = "Creatinine-d3", "Taurine"
    values = pd.DataFrame(1.0, ["a", "b"], features.index)
    form = Form(KINDS[kind](), md.Study.from_frames(values, features=features))
    qtbot.addWidget(form)
    form.show()
    form.fields[name].widget.showPopup()
    dialog = open_dialog(form)
    items = dialog.findChild(QListWidget)
    for search, text in (("creat", "Creatinine-d3 (F1999)"), ("TAUR", "Taurine (F17)")):
        dialog.findChild(QLineEdit).setText(search)
        (item,) = items.findItems(text, Qt.MatchExactly)
        item.setCheckState(Qt.Checked)
    assert items.count() == 2
    dialog.accept()
    assert getattr(form.settings, name) == expected


def test_a_column_that_the_study_lacks_is_marked(qtbot):
    form = form_of(qtbot, KINDS["compare"](column="diet"))
    assert form.fields["column"].widget.currentText() == "diet (absent)"


def test_a_field_can_wait_for_another_to_be_set(qtbot):
    @dataclass(frozen=True, kw_only=True)
    class Two(Settings):
        first: int | None = param(None, "First", "Any number.")
        second: bool = param(True, "Second", "Needs the first.", when={"first": IS_SET})

    assert not form_of(qtbot, Two()).fields["second"].widget.isVisible()
    assert form_of(qtbot, Two(first=0)).fields["second"].widget.isVisible()


def test_every_analysis_is_listed_once_under_the_workspace_that_shows_it(window):
    listed = {
        group.text(): [action.text() for action in group.menu().actions() if action.text()]
        for group in window.workbench.sidebar.analysis_menu.actions()
    }
    every = [title for titles in listed.values() for title in titles]
    assert sorted(every) == sorted(kind.title for kind in analysis_kinds().values())
    assert listed["Statistics"][0] == "Compare groups" and "K-means" in listed["Clusters"]


def test_an_empty_panel_adds_its_analysis_and_the_card_comes_into_sight(desk):
    desk.resize(1366, 600)
    panel = show(desk, "kmeans_plane")
    press(panel, "Add K-means")
    settle(desk)
    card = desk.workbench.sidebar.cards["analyses"][-1]
    assert panel.chart and card.form.isVisible()
    assert card.visibleRegion().boundingRect().height() == card.height()


def test_a_study_without_an_order_is_offered_one(window):
    values, samples = small_frames()
    window.open_study(md.Study.from_frames(values, samples[[]]), STANDARD, "Bare")
    panel = show(window, "drift")
    assert window.toolbar.colour_by.currentText() == "(nothing)"
    press(panel, "Use the table's order")
    settle(window)
    assert panel.chart
    edits = [Edit(sample=name, column="group", value="a") for name in values.index]
    window.document.edit_cells("Groups", edits)
    settle(window)
    assert window.document.look.colour_by == "group"


def test_an_analysis_that_cannot_run_leads_to_its_form(desk):
    desk.document.add_analysis(KINDS["plsr"]())
    press(show(desk, "pls_scores"), "Open PLS regression")
    settle(desk)
    assert desk.workbench.sidebar.cards["analyses"][-1].form.isVisible()


def test_one_contrast_holds_in_every_panel(window):
    values, samples = small_frames()
    samples["group"] = np.resize(["a", "b", "c"], len(samples))
    window.open_study(md.Study.from_frames(values, samples), STANDARD, "Three")
    window.run("go_statistics")
    settle(window)
    panels = window.workbench.workspaces[Workspace.STATISTICS].panels.values()
    pick(window.workbench.show_view("volcano")._pickers["Contrast"], "c / b")
    settle(window)
    assert {panel.content.choices[0].current for panel in panels} == {"c / b"}


def test_a_panel_switches_between_the_analyses_that_could_feed_it(desk):
    panel = show(desk, "volcano")
    assert not panel.sources.isVisible()
    desk.document.add_analysis(replace(desk.document.recipe.analyses[1], test="student", name="t"))
    settle(desk)
    assert "Student" in panel.chart.caption
    pick(panel.sources, "Compare groups")
    settle(desk)
    assert "default test" in panel.chart.caption


@pytest.mark.parametrize("picked", [False, True])
def test_statistics_opens_on_the_strongest_hit_unless_a_feature_was_picked(window, picked):
    study = small_study()
    p = md.run(study, STANDARD).tables["compare"]["p"]
    window.open_study(study, STANDARD, "Small")
    if picked:
        window.selection.select(features=[p.idxmax()])
    window.run("go_statistics")  # before anything is computed
    settle(window)
    assert window.selection.feature == (p.idxmax() if picked else p.idxmin())
    assert "q" in window.workbench.grid.table.frame()


def test_a_message_is_shown_whole_and_moves_nothing(desk):
    before = (
        desk.workbench.tabs.geometry(),
        desk.workbench.mapTo(desk, desk.workbench.rect().topLeft()),
    )
    desk.tell("A long sentence about what happened. " * 12)
    settle(desk)
    assert before == (
        desk.workbench.tabs.geometry(),
        desk.workbench.mapTo(desk, desk.workbench.rect().topLeft()),
    )
    message = desk.message
    assert message.isVisible() and message.height() >= message.heightForWidth(message.width())
