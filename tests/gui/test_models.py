from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QPlainTextEdit

import metabodesk as md
from metabodesk.charts.chart import Bars, Points
from metabodesk.core.analyses.clusters.heat_map import GroupHeatMap
from metabodesk.core.analyses.clusters.partitions import KMeans
from metabodesk.core.analyses.models.classify import Classify
from metabodesk.core.analyses.models.pca import Pca
from metabodesk.core.analyses.models.pls import PlsDa
from metabodesk.core.recipe.edits import Exclusion
from metabodesk.gui.commands.models import COMMANDS
from metabodesk.gui.commands.predicting import review_predictions
from tests.charts.support import layers
from tests.gui.driver import click, drag, marks, open_dialog, pixel, settle, show
from tests.model_support import frames, logged, simulated, two_batches

COMMAND = {command.id: command for command in COMMANDS}


def opened(window, study, *analyses):
    window.open_study(study, md.Recipe(analyses=analyses), "Simulated")
    settle(window)


def test_the_verdict_stands_beside_fitted_and_cross_validated_scores(window):
    opened(window, simulated(effect=3), PlsDa(permutations=39, repeats=1))
    panel = show(window, "pls_scores")
    assert panel.content.caption.startswith("The separation is real")
    assert (
        marks(panel, 0).keys() == marks(panel, 1).keys() == set(window.document.study.samples.index)
    )
    assert marks(panel, 0)["s000"] != marks(panel, 1)["s000"]


def test_a_selection_becomes_the_test_set_and_can_be_released(window):
    opened(window, simulated(effect=3), PlsDa(permutations=0, repeats=1))
    window.selection.select(samples=["s000", "s001", "s028", "s029"])
    COMMAND["hold_out"].run(window)
    notes = show(window, "model_verdict").content.notes
    assert notes[1].text.startswith("Cross-validated on 26 samples")
    assert notes[2].samples == ("s000", "s001", "s028", "s029")
    assert COMMAND["release_test_set"].enabled(window)
    COMMAND["release_test_set"].run(window)
    assert "30 samples" in show(window, "model_verdict").content.notes[1].text
    assert not window.document.recipe.edits


def test_clicking_a_branch_selects_its_samples(window):
    opened(window, simulated(8, 22, features=3, effect=12))
    panel = show(window, "heat_map")
    branches = next(x for x in layers(panel.content, Bars) if x.of == "sample" and not x.opacity)
    group = frozenset(f"s{row:03d}" for row in range(8))
    at = next(place for place, ids in enumerate(branches.ids) if frozenset(ids) == group)
    click(panel, pixel(panel, (branches.x0[at] + branches.x1[at]) / 2, branches.y0[at]))
    assert window.selection.samples == group


def test_clusters_become_a_sample_column(window):
    opened(window, simulated(8, 22, features=3, effect=12), KMeans())
    show(window, "kmeans_plane")
    COMMAND["keep_clusters"].run(window)
    settle(window)
    assert list(window.document.processed.raw.labels("cluster_kmeans")) == ["C2"] * 8 + ["C1"] * 22


def test_contributions_explain_the_selected_sample_and_an_excluded_one_stops_squeezing(window):
    values, sheet = frames()
    values.loc["s007", "f11"] *= 2.0**60
    opened(window, logged(values, sheet), Pca(components=2))
    window.selection.select(samples=["s007"])
    chart = show(window, "pca_contributions").content
    assert chart.caption.startswith("s007")
    assert chart.facets[0].y.ticks[0][1] == "f11"
    window.document.edit("Exclude", window.document.recipe.excluding([Exclusion(sample="s007")]))
    heights = {name: y for name, (_, y, _) in marks(show(window, "pca_distances")).items()}
    assert max(heights, key=heights.get) == "s007"
    assert heights["s007"] < 2 * np.median(list(heights.values()))


def test_the_solid_turns_with_the_right_button_and_is_selected_in_as_it_is_seen(window):
    opened(window, simulated(effect=3), Pca())
    panel = show(window, "pca_solid")
    before, start = panel.chart.facets[0].angles, pixel(panel, 0, 0)
    drag(panel, [start + QPoint(step, 0) for step in (0, 30, 60, 90)], button=Qt.RightButton)
    turned = panel.chart.facets[0]
    assert turned.angles == pytest.approx((before[0] + 0.9, before[1]))
    assert not window.selection.samples
    points = next(layer for layer in turned.layers if isinstance(layer, Points))
    assert points.x[0] != marks(panel)[points.ids[0]][0]
    click(panel, pixel(panel, points.x[0], points.y[0]))
    assert window.selection.samples == {points.ids[0]}
    recipe = replace(window.document.recipe, exclusions=(Exclusion(sample="s003"),))
    window.document.edit("Exclude", recipe)
    settle(window)
    assert panel.chart.facets[0].angles == turned.angles


def test_a_leaf_of_the_tree_selects_its_samples(window):
    opened(window, simulated(8, 22, effect=12), Classify(model="tree", repeats=1))
    panel = show(window, "decision_tree")
    leaf = next(layer for layer in layers(panel.content, Bars) if layer.name == "g0")
    click(panel, pixel(panel, (leaf.x0[0] + leaf.x1[0]) / 2, (leaf.y0[0] + leaf.y1[0]) / 2))
    assert window.selection.samples == {f"s{row:03d}" for row in range(8)}


def test_selected_features_become_a_panel_with_its_equation(window):
    opened(window, simulated(effect=2))
    window.selection.select(features=["f00", "f02"])
    COMMAND["make_panel"].run(window)
    assert marks(show(window, "odds_ratios")).keys() == {"f00", "f02"}
    texts = [note.text for note in show(window, "model_verdict").content.notes]
    assert "optimistic" in texts[0]
    assert any("× log2(f02)" in text for text in texts)


def test_a_heat_map_has_a_bar_for_each_column_that_was_asked_for(window):
    values, sheet = frames(effect=3)
    sheet = sheet.assign(site=["a", "b", "c"] * 10, sex=["F", "M"] * 15, diet="plain")
    opened(window, logged(values, sheet), GroupHeatMap(bars=("site", "sex", "diet"), means=True))
    bars = {
        bar.name: bar for bar in layers(show(window, "group_heat_map").content, Bars) if bar.name
    }
    assert len({bar.y0[0] for bar in bars.values()}) == 4
    assert bars["sex F"].x1 - bars["sex F"].x0 == pytest.approx([8 / 15, 7 / 15])


def test_a_later_table_is_predicted_and_saved_and_the_project_stays_as_it_was(window, tmp_path):
    old, new = (md.Study.from_frames(*batch) for batch in two_batches())
    recipe = replace(md.Recipe.preset("standard"), analyses=(PlsDa(permutations=0, repeats=1),))
    window.open_study(old, recipe, "Simulated")
    review_predictions(window, new)
    settle(window)
    dialog = open_dialog(window)
    assert "for 24 samples" in dialog.findChild(QPlainTextEdit).toPlainText()
    with patch("metabodesk.gui.commands.predicting.ask_where", return_value=tmp_path / "said.csv"):
        QTest.mouseClick(dialog.accept_button, Qt.LeftButton)
    settle(window)
    saved = pd.read_csv(tmp_path / "said.csv")
    assert (saved["predicted"] == saved["observed"]).mean() > 0.9
    assert window.document.study is old
