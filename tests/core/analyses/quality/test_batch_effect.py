import numpy as np
import pytest

import metabodesk as md
from metabodesk.core.analyses.quality.batch_effect import BatchEffect
from metabodesk.core.analyses.quality.verdict import Quality
from metabodesk.core.recipe.catalogue import step_kinds
from tests.core.analyses.quality.runs import analyse, clean_run


@pytest.mark.parametrize("injections", ["samples", "qcs"])
def test_planted_effects_get_their_class_and_direction(injections):
    logs, sheet = clean_run()
    trend, step = sheet["order"] / 15, 3 * (sheet["batch"] == 2)
    planted = {"f0": trend, "f1": -trend, "f2": step, "f3": -trend - step}
    for name, effect in planted.items():
        logs[name] += effect
    tables = analyse(logs, sheet, BatchEffect(injections=injections)).tables
    kinds = tables["batch_effect"]["class_raw"]
    assert kinds[list(planted)].tolist() == ["monotone", "monotone", "block", "mixed"]
    assert (kinds.drop(list(planted)) != "none").sum() <= 1
    assert tables["batch_effect"].loc["f0", "slope_raw"] == pytest.approx(100 / 15, rel=0.15)
    assert tables["batch_effect_summary"].loc["raw", "falling"] in (2, 3)


def test_variance_goes_to_its_source_and_correction_removes_the_batches():
    logs, sheet = clean_run(stretches=16)
    rest = logs[sheet["type"] == "sample"].var().to_numpy() ** 0.5
    logs[sheet["batch"] == 2] += 2 * rest
    logs[sheet["group"] == "b"] += 2 * rest
    result = analyse(logs, sheet, step_kinds()["qc_rsc"](), BatchEffect())
    shares = result.tables["batch_effect_summary"][["variance_batch", "variance_group"]]
    np.testing.assert_allclose(shares, [[33, 33], [0, 50]], atol=3)


def test_unrecorded_batches_are_found_where_they_start():
    logs, sheet = clean_run(stretches=24, batches=1)
    rng = np.random.default_rng(1)
    for start in (43, 84):
        logs[sheet["order"] >= start] += rng.normal(0, 0.4, 150)
    verdict = analyse(logs, sheet, Quality()).tables["quality_verdict"]
    assert "before s43 and s84." in verdict.loc["unrecorded_batch", "sentence"]


@pytest.mark.parametrize("shape", [np.sqrt, np.square, lambda t: np.sin(7 * t)])
def test_smooth_drift_is_no_unrecorded_batch(shape):
    logs, sheet = clean_run(stretches=20, batches=1)
    logs += np.outer(shape(sheet["order"] / 101), np.random.default_rng(1).normal(0, 1, 150))
    assert "unrecorded_batch" not in analyse(logs, sheet, Quality()).tables["quality_verdict"].index


def test_says_what_it_needs():
    logs, sheet = clean_run()
    with pytest.raises(md.MetaboDeskError, match="No injection order or batch"):
        analyse(logs, sheet[["type"]], BatchEffect())


def test_a_batch_that_went_wrong_as_a_whole_is_named():
    logs, sheet = clean_run(stretches=3, batches=5)
    rng = np.random.default_rng(1)
    for batch, size in enumerate([0.2, 0.2, 1.0, 0.2, 0.2], 1):
        logs[sheet["batch"] == batch] += rng.normal(0, size, 150)
    verdict = analyse(logs, sheet, Quality()).tables["quality_verdict"]
    assert "the QCs of batch 3 are unlike" in verdict.loc["odd_batch", "sentence"]


def test_features_that_a_correction_harmed_are_pointed_out():
    logs, sheet = clean_run()
    logs.loc[(sheet["type"] == "qc") & (sheet["batch"] == 2), logs.columns[:10]] -= 2
    verdict = analyse(logs, sheet, step_kinds()["qc_rsc"](), Quality()).tables["quality_verdict"]
    assert "In 10 kept features" in verdict.loc["made_worse", "sentence"]
