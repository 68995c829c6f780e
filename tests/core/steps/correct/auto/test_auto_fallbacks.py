"""The automatic correction on runs that lack QCs or an order, or that break other tools."""

import numpy as np
import pandas as pd
import pytest

import metabodesk as md
from metabodesk.core.recipe.context import Context
from metabodesk.core.steps.correct.auto.auto_correct import AutoCorrect
from metabodesk.core.steps.correct.drift import Drift
from tests.core.steps.correct.auto.auto_runs import (
    auto,
    batch_gap,
    keeping_qcs,
    with_injection_error,
    without_qcs,
)
from tests.core.steps.correct.runs import NOISE, simulated, spread
from tests.core.tolerances import FLOAT32_LOG

# Without QCs, or without an order


def test_without_qcs_nothing_is_changed_since_any_factor_may_follow_the_run():
    logs, sheet = without_qcs(*simulated())
    corrected, result = auto(logs, sheet)
    np.testing.assert_allclose(corrected, logs)
    assert result.outcome == "Not corrected"
    assert "No QCs" in result.warnings["not_corrected"]
    assert result.sentence.startswith("No correction")


def test_a_plain_table_passes_without_a_warning():
    logs, sheet = without_qcs(*simulated())
    result = auto(logs, sheet[["group"]])[1]
    assert (result.outcome, result.warnings) == ("Not corrected", {})


def test_without_an_order_batches_are_still_levelled():
    logs, sheet = simulated()
    corrected, result = auto(logs, sheet.drop(columns="order"))
    assert batch_gap(corrected, sheet) < 0.15 * batch_gap(logs, sheet)
    assert "no_order" in result.warnings


def test_other_injections_can_serve_as_qcs():
    logs, sheet = simulated()
    expected = auto(logs, sheet)[0]
    sheet["type"] = sheet["type"].replace("qc", "reference")
    corrected, result = auto(logs, sheet, qc_levels=("reference",))
    pd.testing.assert_frame_equal(corrected, expected)
    assert "served as QCs" in result.sentence
    with pytest.raises(md.MetaboDeskError, match="No injection has 'pool'"):
        auto(logs, sheet, qc_levels=("pool",))


def test_undeclared_logarithms_are_refused():
    logs, sheet = simulated()
    with pytest.raises(md.MetaboDeskError, match="not intensities"):
        AutoCorrect().run(md.Study.from_frames(logs - logs.mean(), sheet), Context())


# Runs that break other tools


@pytest.mark.parametrize("number", [1, 2])
def test_a_batch_with_one_or_two_qcs(number):
    logs, sheet = keeping_qcs(*simulated(), number)
    corrected, result = auto(logs, sheet)
    assert batch_gap(corrected, sheet) < batch_gap(logs, sheet)
    assert "batch 2" in result.warnings["few_qcs"]


def test_a_batch_without_qcs_keeps_its_level():
    logs, sheet = keeping_qcs(*simulated(features=100), 0)
    logs = with_injection_error(logs)
    sheet["group"] = sheet["batch"].map({1: "a", 2: "b"}).where(sheet["type"] == "sample")
    corrected, result = auto(logs, sheet)
    assert (corrected - logs)[sheet["batch"] == 2].mean().abs().median() < 0.05
    assert "batch 2" in result.warnings["batch_without_qcs"]


@pytest.mark.parametrize("failed", ["i000", "i020", "i081"])
def test_a_qc_a_thousand_times_too_low(failed):
    logs, sheet = simulated()
    logs.loc[failed] -= 10
    corrected, result = auto(logs, sheet)
    assert spread(corrected, sheet, "sample") < 1.3 * NOISE
    assert (corrected.median() - corrected.loc[failed]).min() > 8  # and it still shows
    assert failed in result.warnings["outlying_qcs"]


def test_odd_features_stay_whole_and_spoil_no_other():
    logs, sheet = simulated(features=100)
    odd = logs.assign(
        constant=14.0,
        not_in_qcs=logs["f0"].where(sheet["type"] != "qc"),
        one_batch=logs["f1"].where(sheet["batch"] == 1),
        wild=np.random.default_rng(0).uniform(0, 40, len(logs)),
    )
    corrected, result = auto(odd, sheet)
    np.testing.assert_array_equal(np.isfinite(corrected), odd.notna())
    np.testing.assert_allclose(corrected["constant"], 14, rtol=0, atol=FLOAT32_LOG)
    assert corrected["one_batch"].std() < 2 * NOISE
    assert (corrected[logs.columns] - auto(logs, sheet)[0]).abs().mean(axis=None) < 0.1 * NOISE
    assert "1 feature" in result.warnings["uncorrected"]


@pytest.mark.parametrize(("kind", "warning"), [("sample", "batch_without_qcs"), ("qc", "few_qcs")])
def test_a_batch_of_one_injection_is_not_pulled_to_the_mean(kind, warning):
    logs, sheet = simulated(biology=0.5)
    logs.loc["alone"] = logs.median() + np.random.default_rng(0).normal(size=40)
    sheet.loc["alone"] = [kind, 3, 100.0, "a" if kind == "sample" else None]
    corrected, result = auto(logs, sheet)
    assert (corrected - logs).loc["alone"].abs().median() < 0.15
    assert "batch 3" in result.warnings[warning]


def test_unsorted_rows_and_gaps_in_the_order():
    logs, sheet = simulated()
    sheet["order"] = 3 * sheet["order"] + 500 * (sheet["order"] > 22)
    corrected = auto(logs, sheet)[0]
    assert spread(corrected, sheet, "sample") < 1.35 * NOISE
    shuffled = auto(logs.sample(frac=1, random_state=0), sheet)[0]
    pd.testing.assert_frame_equal(shuffled.loc[logs.index], corrected)


def test_outside_the_qcs_the_end_of_the_curve_is_held():
    logs, sheet = simulated(batches=1)
    logs, sheet = logs.iloc[1:-1], sheet.iloc[1:-1]
    result = auto(logs, sheet)[1]
    curve = result.diagnostic(Drift).curve
    assert (curve[:3] == curve[0]).all() and (curve[-3:] == curve[-1]).all()
    assert result.warnings["outside_qcs"].startswith("6 injections")


def test_an_injection_without_an_order_gets_its_batch_level():
    logs, sheet = simulated()
    sheet.loc[["i004", "i005"], "order"] = np.nan
    result = auto(logs, sheet)[1]
    curve = result.diagnostic(Drift).curve
    np.testing.assert_allclose(curve[5], logs[:41][sheet["type"][:41] == "qc"].mean(), atol=0.15)
    assert "i004 and i005" in result.warnings["no_order"]
