from dataclasses import replace

import pandas as pd
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog

import metabodesk as md
from tests.core.analyses.quality.runs import clean_run
from tests.gui.driver import settle, show


@pytest.fixture
def run_with_a_failure(window):
    logs, sheet = clean_run(features=2000, stretches=3)
    logs["f7"] += sheet["order"] / 8
    logs["f3"] += sheet["order"] / 16
    logs.loc["s3"] -= 4
    window.open_study(md.Study.from_frames(2**logs, sheet), md.Recipe(), "Run")
    settle(window)
    return window


def click_tile(gallery, index, modifiers=Qt.NoModifier):
    point = gallery.tile_rect(index).center().toPoint()
    assert gallery.viewport().rect().contains(point)
    QTest.mouseClick(gallery.viewport(), Qt.LeftButton, modifiers, point)


def test_the_gallery_selects_steps_and_scrolls_to_its_last_feature(run_with_a_failure):
    window = run_with_a_failure
    panel = show(window, "drift_gallery")
    gallery, features = panel.gallery, panel.content.ids
    click_tile(gallery, 0)
    panel.step(1)
    assert window.selection.features == {"f3"}
    click_tile(gallery, 0, Qt.ShiftModifier)
    assert window.selection.features == {"f3", "f7"}

    window.selection.select(features=[features[-1]])
    assert not gallery.grab().isNull()
    click_tile(gallery, len(features) - 2)
    assert window.selection.features == {features[-2]}
    assert panel.chart.facets[-1].title.endswith(features[-1])


def test_a_feature_marked_as_a_standard_gets_a_control_chart(run_with_a_failure):
    window = run_with_a_failure
    assert "Mark as Internal Standard" in show(window, "internal_standards").message.text()
    window.selection.select(features=["f9"])
    window.run("mark_standard")
    assert show(window, "internal_standards").content.caption.startswith("f9")
    window.run("unmark_standard")
    assert show(window, "internal_standards").content is None


def test_the_reinjection_list_follows_the_limits(run_with_a_failure, monkeypatch, tmp_path):
    window, path = run_with_a_failure, tmp_path / "again.csv"
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(path), ""))

    def exported():
        settle(window)
        window.run("export_reinjections")
        settle(window)
        return pd.read_csv(path)

    assert exported()[["sample", "order"]].to_numpy().tolist() == [["s3", 3]]
    window.run("acceptance_limits")
    recipe = window.document.recipe
    lenient = replace(recipe.analyses[0], max_signal_fold=32)
    window.document.edit("Set", replace(recipe, analyses=(lenient,)))
    assert exported().empty
