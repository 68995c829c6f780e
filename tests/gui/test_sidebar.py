from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from metabodesk.core.recipe.catalogue import analysis_kinds, step_kinds
from metabodesk.core.recipe.parameters import parameters
from metabodesk.gui.widgets.form import Form
from tests.gui.driver import settle, show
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
    card(desk, "scale").moved.emit(-1)
    assert [step.kind for step in desk.document.recipe.steps[-2:]] == ["scale", "log"]
    card(desk, "log").removed.emit()
    settle(desk)
    assert desk.document.processed.study.scale.kind == "linear"


def test_a_step_that_cannot_run_says_why_and_nothing_after_it_is_shown(desk):
    recipe = desk.document.recipe
    desk.document.edit("Log twice", replace(recipe, steps=(step_kinds()["log"](),) * 2))
    scores = show(desk, "pca_scores")
    failed = desk.workbench.sidebar.cards["steps"][1]
    assert failed.outcome.isVisible() and "already" in failed.outcome.text()
    assert scores.content is None and "cannot run" in scores.message.text()


@pytest.mark.parametrize("owner", [*step_kinds().values(), *analysis_kinds().values()])
def test_every_method_gets_a_form(qtbot, owner):
    form = Form(owner(), small_study())
    qtbot.addWidget(form)
    assert set(form.fields) == set(parameters(owner))
