import numpy as np
import pytest

import metabodesk as md
from metabodesk.charts.chart import Bars, Points
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import views
from metabodesk.core.errors import NotApplicable
from tests.charts.support import layers
from tests.core.steps.correct.runs import simulated, step
from tests.support import run


def drawn(view, kind, logs, sheet, **choices):
    result = run(md.Study.from_frames(2**logs, sheet), step(kind))
    return views()[view].build(Scene(result.processed, choices=choices)), result.study.to_frame()


def points(chart):
    found = layers(chart, Points)
    return {name: (x, y) for p in found for name, x, y in zip(p.ids, p.x, p.y, strict=True)}


@pytest.mark.parametrize(("choice", "kind"), [("QCs", "qc"), ("Samples", "sample")])
def test_each_feature_lies_at_its_rsd_before_and_after(choice, kind):
    logs, sheet = simulated()
    chart, after = drawn("correction_rsd", "qc_rsc", logs, sheet, In=choice)
    values = [table.loc[sheet["type"] == kind, "f3"] for table in (2**logs, after)]
    expected = [100 * v.std() / v.mean() for v in values]
    np.testing.assert_allclose(10 ** np.array(points(chart)["f3"]), expected)


def test_the_size_of_the_correction_mirrors_a_batch_that_doubled():
    logs, sheet = simulated(drift=0)
    logs[sheet["batch"] == 2] += 1
    found = points(drawn("correction_size", "remove_batch", logs, sheet)[0])
    assert found["i001"] == pytest.approx((2, 0.5), abs=0.02)
    assert found["i050"] == pytest.approx((51, -0.5), abs=0.02)


def test_batch_means_come_together():
    chart, _ = drawn("correction_batch_means", "remove_batch", *simulated())
    boxes = {layer.name: layer for layer in layers(chart, Bars)}
    assert (boxes["Before"].y1 - boxes["Before"].y0 > 0.2).all()
    np.testing.assert_allclose([boxes["After"].y0, boxes["After"].y1], 0, atol=1e-9)


def test_a_trend_names_the_column_that_it_follows():
    logs, sheet = simulated(drift=0)
    sheet["operator"] = np.resize(["Ann", "Ann", "Ben"], len(sheet))
    logs[sheet["operator"] == "Ben"] += np.linspace(-1, 1, logs.shape[1])
    assert drawn("trend_scores", "sva", logs, sheet)[0].caption.startswith("SV1 follows operator")


def test_without_a_trend_the_panel_says_so():
    logs, sheet = simulated(drift=0, seed=1)
    with pytest.raises(NotApplicable, match="values are unchanged"):
        drawn("trend_scores", "eigenms", logs, sheet)
