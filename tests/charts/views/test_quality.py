from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import metabodesk as md
from metabodesk.charts.chart import Bars, Guide, Points
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import views
from metabodesk.charts.views.quality.verdict import _SHOWN_BY
from metabodesk.core.engine.pipeline import Pipeline
from metabodesk.core.recipe.catalogue import step_kinds
from tests.charts.support import layers
from tests.core.analyses.quality.runs import clean_run


def draw(name, logs, sheet, recipe=None, features=None, **choices):
    pipeline, view = Pipeline(), views()[name]
    study = md.Study.from_frames(2**logs, sheet, features)
    processed = pipeline.process(study, recipe or md.Recipe())
    analysed = pipeline.analyse(processed, view.source[0]()) if view.source else None
    return view.build(Scene(processed, feature="f0", choices=choices, analysed=analysed))


def test_a_clean_run_gets_a_clean_verdict():
    verdict = draw("verdict", *clean_run())
    assert verdict.caption == "No problems found"
    assert {note.level for note in verdict.notes} == {"good"}


def test_each_sentence_opens_a_plot_that_can_be_drawn():
    logs, sheet = clean_run()
    logs["ala-d4"] = logs["f0"]
    logs.loc["s3"] -= 4
    sheet.loc["s4", "type"] = "blank"
    sheet.loc[["s7", "s8", "s9"], "type"] = "reference"
    verdict = draw("verdict", logs, sheet)
    assert verdict.notes[0].level == "bad"
    for name in {note.view for note in verdict.notes}:
        assert draw(name, logs, sheet).facets
    assert set(_SHOWN_BY) - {""} <= set(views())


def test_one_click_selects_the_outliers_and_nothing_excludes_them():
    logs, sheet = clean_run()
    logs.loc[["s3", "s50"]] -= 4
    (note,) = (n for n in draw("verdict", logs, sheet).notes if n.view == "suggested_outliers")
    assert (set(note.samples), note.offer) == ({"s3", "s50"}, None)


def test_taking_the_offer_excludes_conditioning_qcs_and_settles_the_note():
    logs, sheet = clean_run()
    sheet.loc[["s2", "s3", "s4", "s5"], "type"] = "qc"
    (offer,) = (note.offer for note in draw("verdict", logs, sheet).notes if note.offer)
    recipe = offer.change(md.Recipe())
    assert [exclusion.sample for exclusion in recipe.exclusions] == ["q1", "s2", "s3", "s4"]
    assert not any(note.offer for note in draw("verdict", logs, sheet, recipe).notes)


@pytest.mark.parametrize("name", ["total_signal", "relative_log_abundance"])
def test_injections_stand_by_order_or_by_group(name):
    logs, sheet = clean_run()
    for by, column in (("By order", "order"), ("By group", "group")):
        marks = layers(draw(name, logs, sheet, Arrange=by), Points | Bars)
        x = pd.concat(pd.Series(m.x if isinstance(m, Points) else m.x0, m.ids) for m in marks)
        assert len(x) == len(sheet)
        assert sheet[column][x.sort_values().index].dropna().is_monotonic_increasing


def test_either_limit_of_a_control_chart_sets_the_parameter():
    logs, sheet = clean_run()
    chart = draw("internal_standards", logs.rename(columns={"f1": "ala-d4"}), sheet)
    limits = [guide for guide in layers(chart, Guide) if guide.parameter == "max_standard"]
    assert sorted(guide.value for guide in limits) == [-50, 50]
    assert limits[1].to_parameter(-35) == 35


def test_the_map_and_the_histogram_single_out_the_noisy_feature():
    logs, sheet = clean_run()
    logs["f7"] += np.resize([1.5, -1.5], len(logs))
    peaks = pd.DataFrame({"mz": np.arange(150) + 100.0, "rt": 2.0}, logs.columns)
    worst = layers(draw("mz_rt_map", logs, sheet, features=peaks), Points)[-1]
    assert (worst.name, list(worst.ids), list(worst.y)) == ("From 50%", ["f7"], [107])
    (bars,) = layers(draw("rsd_distribution", logs, sheet), Bars)
    assert bars.ids[-1] == ("f7",)


def test_the_gallery_has_every_feature_worst_first():
    logs, sheet = clean_run()
    logs["f7"] += sheet["order"] / 20
    logs["f3"] -= sheet["order"] / 40
    gallery = draw("drift_gallery", logs, sheet)
    assert (gallery.ids[:2], len(gallery.ids)) == (("f7", "f3"), 150)
    (qcs,) = (points for points in layers(gallery.page(1, 1), Points) if points.name == "QC")
    np.testing.assert_allclose(qcs.y, logs.loc[sheet["type"] == "qc", "f3"])
    assert len(gallery.page(147).facets) == 3


def test_drift_shows_a_feature_before_and_after_correction():
    logs, sheet = clean_run()
    logs["f0"] += sheet["order"] / 20
    chart = draw("drift", logs, sheet, md.Recipe(steps=(step_kinds()["qc_rsc"](),)))
    before, after = (
        next(p.y for p in layers(replace(chart, facets=(facet,)), Points) if p.name == "QC")
        for facet in chart.facets
    )
    assert np.ptp(before) > 3.5
    assert np.ptp(after) < 0.7
