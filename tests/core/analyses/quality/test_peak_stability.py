"""Retention shift, width and mass error in the limits, the verdict and the plots."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import metabodesk as md
from metabodesk.charts.chart import Points
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import views
from metabodesk.core.analyses.quality.verdict import Quality


@pytest.fixture(scope="module")
def result():
    """s3 elutes 45 s late, s5 has peaks twice as wide, and s7 reads 8 ppm low."""
    ids, rng = [f"s{n}" for n in range(9)], np.random.default_rng(0)
    values = pd.DataFrame(rng.lognormal(10, 0.1, (9, 5)), ids, list("abcde"))
    rt, width, error = 0 * values + [1, 2, 3, 4, 5], 0 * values + 0.1, 0 * values
    rt.loc["s3"] += 0.75
    rt.loc["s1", "b"] += 2  # one wrong peak says nothing of its injection
    width.loc["s5"], error.loc["s7"] = 0.2, -8
    study = md.Study.from_frames(values, pd.DataFrame({"order": range(9)}, ids))
    study = replace(study, measures={"rt": rt, "width": width, "mass_error": error})
    return md.run(study, md.Recipe(analyses=(Quality(),)))


def test_each_fault_fails_its_own_injection(result):
    flagged = result.tables["quality"].query("status != 'pass'")
    assert (flagged["status"] + ": " + flagged["reasons"]).to_dict() == {
        "s3": "fail: retention shift +45.0 s",
        "s5": "fail: width change +100.0%",
        "s7": "warn: mass error -8.0 ppm",
    }
    assert result.tables["quality_verdict"].at["rt_shift", "sentence"].endswith("limit in s3.")


def test_the_drift_plot_shows_the_feature_and_the_run(result):
    scene = Scene(result.processed, feature="b", choices={"Show": "Retention shift"})
    own, run = (
        next(layer.y for layer in facet.layers if isinstance(layer, Points))
        for facet in views()["drift"].build(scene).facets
    )
    assert own[[1, 3]] == pytest.approx([120, 45])
    assert run[[1, 3]] == pytest.approx([0, 45])
