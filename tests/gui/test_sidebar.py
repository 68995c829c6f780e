from dataclasses import replace

import numpy as np
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from metabodesk.core.recipe.catalogue import analysis_kinds, step_kinds
from tests.gui.driver import settle, show
from tests.gui.gestures import click_on, named, type_into
from tests.support import small_study


def card(window, kind):
    return next(
        card for card in window.workbench.sidebar.cards["steps"] if card.method.kind == kind
    )


def open_card(window, kind):
    QTest.mouseClick(card(window, kind), Qt.LeftButton, pos=QPoint(100, 8))
    settle(window)
    return card(window, kind)


def retype(field, text):
    field.widget.selectAll()
    QTest.keyClicks(field.widget, text)
    QTest.keyClick(field.widget, Qt.Key_Return)


def test_clicking_a_step_shows_the_data_after_it(desk):
    open_card(desk, "filter_missing")
    np.testing.assert_array_equal(desk.workbench.grid.table.frame(), small_study().values)
    open_card(desk, "filter_missing")
    assert desk.workbench.grid.table.cells.page.matrix.before_scaling is not None


def test_a_form_applies_a_good_entry_and_explains_a_bad_one(desk):
    form = open_card(desk, "log").form
    retype(form.fields["base"], "2,5")
    settle(desk)
    assert desk.document.processed.study.scale.base == 2.5
    retype(form.fields["base"], "ten")
    assert "must be a number" in form.problem.text()
    assert card(desk, "log").method.base == 2.5
    desk.run("undo")
    assert form.fields["base"].widget.text() == "2"


def test_steps_are_switched_off_moved_and_removed(desk):
    QTest.mouseClick(card(desk, "scale").switch, Qt.LeftButton, pos=QPoint(6, 8))
    settle(desk)
    assert desk.document.processed.study.before_scaling is None
    click_on(named(open_card(desk, "scale"), "Move up"))
    assert [step.kind for step in desk.document.recipe.steps[-2:]] == ["scale", "log"]
    click_on(named(card(desk, "scale"), "Move down"))
    assert [step.kind for step in desk.document.recipe.steps[-2:]] == ["log", "scale"]
    click_on(named(open_card(desk, "log"), "Remove"))
    settle(desk)
    assert desk.document.processed.study.scale.kind == "linear"


def test_a_step_that_cannot_run_says_why_and_nothing_after_it_is_shown(desk):
    recipe = desk.document.recipe
    desk.document.edit("Log twice", replace(recipe, steps=(step_kinds()["log"](),) * 2))
    scores = show(desk, "pca_scores")
    failed = desk.workbench.sidebar.cards["steps"][1]
    assert failed.outcome.isVisible() and "already" in failed.outcome.text()
    assert scores.content is None and "cannot run" in scores.message.text()


def test_an_entry_applies_after_a_pause_in_typing(desk, qtbot):
    type_into(open_card(desk, "log").form.fields["base"].widget, "10", end=None)
    qtbot.waitUntil(lambda: card(desk, "log").method.base == 10)


def test_a_name_that_another_analysis_has_is_refused_with_the_reason(desk):
    pca = analysis_kinds()["pca"]
    recipe = replace(desk.document.recipe, analyses=(pca(name="a"), pca(name="b")))
    desk.document.edit("Two", recipe)
    desk.workbench.sidebar.open_card("analyses", 1)
    settle(desk)
    form = desk.workbench.sidebar.cards["analyses"][1].form
    type_into(form.fields["name"].widget, "a")
    settle(desk)
    assert form.problem.isVisible() and "Two analyses" in form.problem.text()
    assert desk.document.recipe == recipe
    type_into(form.fields["name"].widget, "c")
    assert desk.document.recipe.analyses[1].name == "c" and form.problem.isHidden()
