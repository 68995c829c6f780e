from dataclasses import replace

import numpy as np
import pytest

import metabodesk as md
from metabodesk.core.analyses.quality.acceptance import Acceptance
from metabodesk.core.analyses.quality.verdict import Quality, StageSpreads
from metabodesk.core.recipe.catalogue import step_kinds
from metabodesk.core.recipe.edits import Exclusion
from tests.core.analyses.quality.runs import analyse, clean_run
from tests.support import run


def not_passing(result):
    status = result.tables["quality"]["status"]
    return status[status != "pass"].to_dict()


def test_each_fault_fails_its_injection_and_says_why():
    logs, sheet = clean_run()
    logs.loc["s3"] -= 4
    logs.loc["s4"] += 3
    logs.loc["q6"] -= 1.5
    logs.loc["s8", logs.columns[:60]] = np.nan
    logs.loc["q16"] = logs.loc["q16"].to_numpy()[::-1]
    result = analyse(logs, sheet, Quality())
    expected = {"s3": "fail", "s4": "warn", "q6": "fail", "s8": "fail", "q16": "fail"}
    assert not_passing(result) == expected
    reasons = result.tables["quality_reinject"]["reasons"]
    assert list(reasons.index) == ["s3", "q6", "s8", "q16"]
    assert "times below the usual" in reasons["s3"]
    assert "40% more of the features missing than usual" in reasons["s8"]
    assert "correlates only" in reasons["q16"]


def test_raw_values_are_judged_whatever_the_recipe_mends():
    logs, sheet = clean_run()
    logs.loc["s3"] -= 4
    result = analyse(logs, sheet, step_kinds()["normalize_pqn"](), Quality())
    assert not_passing(result) == {"s3": "fail"}


def test_a_batch_at_another_level_fails_nobody():
    logs, sheet = clean_run()
    logs[sheet["batch"] == 2] -= 4
    assert not not_passing(analyse(logs, sheet, Quality()))


@pytest.mark.parametrize(("limit", "expected"), [("20", {"q6": "fail"}), ('"off"', {})])
def test_limits_come_from_a_preset(limit, expected):
    logs, sheet = clean_run()
    logs.loc["q6"] += np.log2(1.3)
    recipe = md.Recipe.from_toml(f'[[analysis]]\nkind = "quality"\nmax_qc_signal = {limit}')
    assert not_passing(md.run(md.Study.from_frames(2**logs, sheet), recipe)) == expected


def test_an_excluded_sample_still_needs_injecting_again_but_an_excluded_qc_does_not():
    logs, sheet = clean_run()
    logs.loc[["s3", "q6"]] = np.nan
    exclusions = (Exclusion(sample="s3"), Exclusion(sample="q6"))
    result = analyse(logs, sheet.assign(vial="A1"), Quality(), exclusions=exclusions)
    assert result.tables["quality_reinject"]["vial"].to_dict() == {"s3": "A1"}
    assert "limits_passed" in result.tables["quality_verdict"].index


def test_rows_without_data_are_not_yet_acquired_and_do_not_fail():
    logs, sheet = clean_run()
    study = replace(md.Study.from_frames(2**logs, sheet), not_acquired=("s83", "s84"))
    result = run(study, Quality())
    assert not_passing(result) == dict.fromkeys(["s83", "s84"], "not yet acquired")
    assert result.tables["quality_reinject"].empty
    assert "2 injections" in result.tables["quality_verdict"].loc["not_acquired", "sentence"]


def test_standards_fail_an_injection_together_and_an_erratic_one_is_set_aside():
    logs, sheet = clean_run()
    rng = np.random.default_rng(1)
    steady = ["ala-d4", "gly-d5", "ser-d3"]
    logs[steady] = rng.normal(15, 0.08, (len(logs), 3))
    logs["wild-d9"] = rng.normal(12, 1.5, len(logs))
    logs.loc["s3", steady] -= 2
    logs.loc["s4", "ala-d4"] = np.nan
    result = analyse(logs, sheet, Quality())
    assert not_passing(result) == {"s3": "fail", "s4": "warn"}
    assert result.tables["quality"].loc["s4", "reasons"] == "ala-d4 not found"
    assert "wild-d9" in result.tables["quality_verdict"].loc["erratic_standards", "sentence"]


def test_carry_over_is_told_from_background():
    logs, sheet = clean_run()
    values, blanks = 2**logs, ["q1", "s4", "s9"]
    background = 0.1 * values.median()
    sheet.loc[blanks, "type"] = "blank"
    values.loc[blanks] = background.to_numpy()
    values.loc["s9"] += 0.05 * (values.loc["s8"] - background)
    result = analyse(np.log2(values), sheet, Quality())
    table = result.tables["quality"].loc[blanks]
    np.testing.assert_allclose(table["carry_over"], [np.nan, 0, 5], atol=1e-6)
    assert table["blank_level"]["s4"] == pytest.approx(10, abs=0.2)
    assert not_passing(result) == {"s9": "fail"}
    assert result.tables["quality_reinject"].empty


def test_qc_correlations_and_boxes_pass_over_gaps():
    from matplotlib.cbook import boxplot_stats

    logs, sheet = clean_run()
    logs = logs.mask(np.random.default_rng(0).random(logs.shape) < 0.2)
    result = analyse(logs, sheet, Quality()).analyses[0].result
    expected = logs[sheet["type"] == "qc"].T.corr()
    np.testing.assert_allclose(result.diagnostic(Acceptance).figures.qc_correlation, expected)
    (box,) = boxplot_stats((logs - logs.median()).loc["s2"].dropna().to_numpy())
    np.testing.assert_allclose(
        result.diagnostic(StageSpreads).stages["Raw"].relative[1],
        [box[key] for key in ("whislo", "q1", "med", "q3", "whishi")],
    )


def test_centred_values_fail_nobody_for_their_signal():
    logs, sheet = clean_run()
    result = run(md.Study.from_frames(logs - logs.mean(), sheet), Quality())
    assert not not_passing(result)
    assert "not_intensities" in result.tables["quality_verdict"].index
