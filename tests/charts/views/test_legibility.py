"""No mark may squeeze, or pass for, another."""

import numpy as np
import pytest

from metabodesk.charts.chart import Guide, Points
from metabodesk.charts.look import Look
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import views
from metabodesk.core.steps.filter.missing import FilterMissing
from tests.charts.support import layers
from tests.core.steps.tables import study_of
from tests.support import run


@pytest.mark.parametrize(("blank", "drawn"), [(500, True), (2, False)])
def test_blanks_are_boxed_unless_they_would_squeeze_the_samples(blank, drawn):
    study = study_of({"f0": [900, 1000, 1100, blank]}, type=["sample"] * 3 + ["blank"])
    chart = views()["box_plot"].build(Scene(run(study).processed, feature="f0"))
    assert ("Blank" in dict(chart.facets[0].x.ticks).values()) == drawn
    assert ("blanks far below" in chart.caption) != drawn


def test_a_rare_feature_lies_at_its_own_share_and_a_dragged_limit_is_round():
    values = np.random.default_rng(0).uniform(100, 200, (20, 60))
    values[1:, 0] = values[0, 1:20] = np.nan
    scene = Scene(run(study_of(values), FilterMissing(rule="overall")).processed)
    chart = views()["filter_scatter"].build(scene)
    (removed,) = (points for points in layers(chart, Points) if points.name == "Removed")
    assert removed.x.tolist() == pytest.approx([5])
    assert layers(chart, Guide)[0].to_parameter(70.3) == pytest.approx(0.7)


def test_references_take_the_colours_where_there_are_no_study_samples():
    study = study_of([[1.0], [2.0], [3.0]], type=["reference"] * 2 + ["qc"], level=list("ABA"))
    scene = Scene(run(study).processed, Look("level"))
    marks = scene.sample_points(study, np.arange(3.0), np.arange(3.0))
    assert [(m.name, m.shape, *m.ids) for m in marks] == [
        ("A", "square", "s0"),
        ("B", "square", "s1"),
        ("QC", "diamond", "s2"),
    ]
