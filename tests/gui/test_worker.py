"""The window while something is being computed."""

import threading
import time
from dataclasses import dataclass, replace
from typing import ClassVar

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from metabodesk.core.recipe.step import Phase, Step, StepResult
from metabodesk.gui.state.worker import Lane
from tests.gui.driver import marks, settle, show


@pytest.fixture
def held(desk, qtbot):
    """Adds a step that runs until it is released or cancelled."""
    started, release = threading.Event(), threading.Event()

    @dataclass(frozen=True, kw_only=True)
    class Held(Step):
        kind: ClassVar = "held"
        title: ClassVar = "Held"
        phase: ClassVar = Phase.FILTER

        def fit(self, study, context):
            started.set()
            while not release.wait(0.005):
                context.progress(0.5)

        def apply(self, study, fit, context):
            if getattr(release, "crash", False):
                raise ZeroDivisionError("planted")
            return StepResult(study=study.with_values(study.values * 2), outcome="Doubled")

        def sentence(self):
            return "It waited."

    recipe = desk.document.recipe
    desk.document.edit("Hold", replace(recipe, steps=(*recipe.steps, Held())))
    qtbot.waitUntil(started.is_set)
    yield release
    release.set()


def test_cancel_leaves_the_old_result_marked_until_it_is_run_again(desk, held):
    scores = desk.workbench.show_view("pca_scores")
    old = marks(scores)["sample03"][0]
    QTest.mouseClick(desk.status.cancel, Qt.LeftButton)
    settle(desk)
    assert scores.veil.isVisible() and desk.workbench.grid.veil.isVisible()
    held.set()
    QTest.mouseClick(desk.status.resume, Qt.LeftButton)
    settle(desk)
    assert not scores.veil.isVisible()
    assert marks(scores)["sample03"][0] == pytest.approx(2 * old)


def test_the_latest_recipe_wins(desk, held):
    desk.run("undo")
    held.set()
    assert not show(desk, "pca_scores").veil.isVisible()
    assert desk.document.processed.stages[-1].step.kind == "scale"


@pytest.mark.parametrize("key", ["another", "stuck"])
def test_only_its_own_successor_waits_for_a_job_that_is_deaf_to_cancel(desk, qtbot, key):
    started, release, done = threading.Event(), threading.Event(), []
    desk.worker.submit("stuck", lambda _: (started.set(), release.wait(20)), done.append)
    qtbot.waitUntil(started.is_set)
    desk.document.cancel()
    desk.worker.submit(key, lambda _: release.is_set(), done.append)
    if key == "stuck":
        qtbot.wait(100)
        release.set()
    qtbot.waitUntil(lambda: bool(done))
    release.set()
    assert done == [key == "stuck"]


def test_a_receiver_may_wait_for_a_result_that_arrived_with_its_own(desk, qtbot):
    heard = []

    def opened(_):
        qtbot.waitUntil(lambda: heard == ["saved"], timeout=3000)
        heard.append("opened")

    desk.worker.submit("open", lambda _: None, opened)
    time.sleep(0.05)
    desk.worker.submit("save", lambda _: "saved", heard.append, lane=Lane.SAVE)
    time.sleep(0.05)
    qtbot.waitUntil(lambda: heard == ["saved", "opened"])


def test_closing_stops_the_computation_and_finishes_a_save(desk, held):
    saved = []
    desk.worker.submit(
        "save", lambda _: (time.sleep(0.05), saved.append(True)), print, lane=Lane.SAVE
    )
    desk.guards.clear()
    assert desk.close()
    assert saved and not held.is_set()


def test_an_unexpected_error_is_told_and_logged_and_loses_nothing(desk, held, take_logged_errors):
    held.crash = True
    held.set()
    settle(desk)
    assert isinstance(desk.errors.pop(), ZeroDivisionError)
    assert "planted" in desk.message.text() and "errors.log" in desk.message.text()
    assert "Traceback" in take_logged_errors()
    assert desk.workbench.show_view("pca_scores").veil.isVisible()
    desk.run("undo")
    assert not show(desk, "pca_scores").veil.isVisible()
