"""Runs that break other tools."""

import re

import numpy as np
import pandas as pd
import pytest

import metabodesk as md
from metabodesk.core.recipe.context import Context
from metabodesk.core.steps.correct.drift import Drift
from metabodesk.report.methods_text import methods_text
from tests.core.steps.correct.runs import (
    CURVES,
    HIDDEN,
    WITH_QCS,
    WITHOUT_QCS,
    correct,
    simulated,
    step,
)
from tests.support import run

every_kind = pytest.mark.parametrize("kind", WITH_QCS + WITHOUT_QCS)
with_qcs = pytest.mark.parametrize("kind", WITH_QCS)
curves = pytest.mark.parametrize("kind", CURVES)


def keeping_qcs(sheet, number):
    """The second batch keeps this many of its QCs, evenly spread; the rest become samples."""
    qcs = sheet.index[(sheet["batch"] == 2) & (sheet["type"] == "qc")]
    kept = qcs[np.linspace(0, len(qcs) - 1, number).astype(int)]
    sheet.loc[qcs.difference(kept), "type"] = "sample"
    return kept


def second_batch_samples(table, sheet):
    return table[(sheet["batch"] == 2) & (sheet["type"] == "sample")]


@with_qcs
def test_a_batch_without_qcs_is_left_alone(kind):
    logs, sheet = simulated()
    keeping_qcs(sheet, 0)
    corrected, result = correct(kind, logs, sheet)
    np.testing.assert_allclose(*(second_batch_samples(t, sheet) for t in (corrected, logs)))
    assert result.warnings["batch_without_qcs"] == "No QCs, so no correction in batch 2."


@with_qcs
@pytest.mark.parametrize("number", [1, 2])
def test_one_or_two_qcs_give_their_median(kind, number):
    logs, sheet = simulated()
    kept = keeping_qcs(sheet, number)
    corrected, result = correct(kind, logs, sheet)
    expected = logs - logs.loc[kept].mean() + logs[sheet["type"] == "qc"].median()
    np.testing.assert_allclose(*(second_batch_samples(t, sheet) for t in (corrected, expected)))
    name = "few_qcs" if kind == "qc_median" else "median_fallback"
    assert "40 features in batch 2" in result.warnings[name]
    if number == 1:  # it cannot be corrected by itself
        np.testing.assert_allclose(corrected.loc[kept], logs.loc[kept])


@curves
def test_four_qcs_give_the_least_squares_line(kind):
    logs, sheet = simulated(drift=0.2)
    kept = keeping_qcs(sheet, 4)
    result = correct(kind, logs, sheet)[1]
    line = np.polyfit(sheet.loc[kept, "order"], logs.loc[kept, "f0"], 1)
    curve = pd.Series(result.diagnostic(Drift).curve[:, 0], sheet.index)
    order = second_batch_samples(sheet["order"], sheet)
    np.testing.assert_allclose(curve[order.index], np.polyval(line, order))
    assert "line_fallback" in result.warnings


@with_qcs
@pytest.mark.parametrize(("number", "place"), [(1, 0), (2, 1), (3, 1), (4, 0), (5, 2), (11, 10)])
def test_a_qc_a_thousand_times_too_low_is_as_good_as_absent(kind, number, place):
    logs, sheet = simulated(features=20, drift=0.3)
    failed = keeping_qcs(sheet, number)[place]
    low, absent = logs.copy(), logs.copy()
    low.loc[failed] -= np.log2(1000)
    absent.loc[failed] = np.nan
    (found, result), (expected, _) = (correct(kind, table, sheet) for table in (low, absent))
    difference = (found - expected).drop(failed)
    assert difference.std().max() < 0.02
    assert failed in result.warnings["outlying_qcs" if number > 2 else "contradicted_qcs"]
    assert (found.loc[failed] < found.median() - 8).all()  # still plain to see


def test_a_lone_qc_is_believed_where_its_batch_moved_with_it():
    logs, sheet = simulated(drift=0)
    keeping_qcs(sheet, 1)
    logs[sheet["batch"] == 2] -= 4
    corrected = correct("qc_rsc", logs, sheet)[0][sheet["type"] == "sample"]
    assert corrected.groupby(sheet["batch"]).mean().diff().abs().max(axis=None) < 0.4


def test_a_modest_outlier_among_five_qcs_is_found():
    logs, sheet = simulated(size=17, batches=1, drift=0)
    logs.loc["i008"] -= 1.6
    assert "i008" in correct("qc_rsc", logs, sheet)[1].warnings["outlying_qcs"]


def test_a_sudden_step_is_not_taken_for_outliers():
    logs, sheet = simulated(batches=1, drift=0)
    logs.iloc[18:] -= 2
    corrected, result = correct("qc_rfsc", logs, sheet)
    assert not result.warnings
    assert abs((corrected.iloc[:8].mean() - corrected.iloc[-8:].mean()).mean()) < 0.2


@every_kind
def test_odd_features_survive_and_spoil_no_other(kind):
    logs, sheet = simulated(biology=0.1)
    odd = logs.assign(constant=10.0, empty=np.nan, no_qc=logs["f0"][::-1].to_numpy())
    odd.loc[sheet["type"] == "qc", "no_qc"] = np.nan
    odd["one_batch"] = logs["f1"].where(sheet["batch"] == 1)
    corrected, result = correct(kind, odd, sheet)
    assert np.isfinite(corrected).equals(odd.notna())
    np.testing.assert_allclose(corrected["constant"], 10)
    # Methods that borrow from other features feel any feature that is added, a little.
    borrows = kind in ("serrf", "combat", *HIDDEN)
    change = (corrected[logs.columns] - correct(kind, logs, sheet)[0]).abs()
    assert change.mean(axis=None) < (0.02 if borrows else 1e-9)
    if kind in WITH_QCS:
        np.testing.assert_allclose(corrected["no_qc"], odd["no_qc"])
        assert "no correction for 1 feature" in result.warnings["uncorrected"]
    elif kind in ("combat", "remove_batch"):
        np.testing.assert_allclose(corrected["one_batch"], odd["one_batch"])
        assert "1 feature" in result.warnings["one_batch_only"]


@every_kind
@pytest.mark.parametrize("name", ["i080", "i081"])
def test_a_batch_of_one_injection(kind, name):
    logs, sheet = simulated()
    sheet.loc[name, "batch"] = 3
    corrected, result = correct(kind, logs, sheet)
    assert np.isfinite(corrected).all(axis=None)
    if kind not in HIDDEN:
        assert any("batch 3" in warning for warning in result.warnings.values())


@curves
def test_gaps_and_ties_in_the_order(kind):
    logs, sheet = simulated()
    stretched = sheet.assign(order=sheet["order"] * 7 + 1000 * sheet["batch"])
    np.testing.assert_allclose(*(correct(kind, logs, s)[0] for s in (sheet, stretched)), atol=0.02)
    for order in (
        sheet["order"] // 9,
        sheet["batch"],
        sheet["order"] + 5000 * (sheet["order"] > 20),
    ):
        corrected = correct(kind, logs, sheet.assign(order=order))[0]
        assert (corrected - logs).abs().max(axis=None) < 3


@curves
def test_outside_the_qcs_the_curve_is_held(kind):
    logs, sheet = simulated(batches=1)
    sheet.loc[["i000", "i040"], "type"] = "sample"
    logs.loc["i004", "f0"] = np.nan
    result = correct(kind, logs, sheet)[1]
    curve = result.diagnostic(Drift).curve
    assert np.ptp(curve[:4], axis=0).max() == np.ptp(curve[37:], axis=0).max() == 0
    assert np.ptp(curve[:8, 0]) == 0
    assert np.abs(curve[3] - logs.loc["i004"]).median() < 0.2
    assert result.warnings["outside_qcs"].startswith("8 injections")


@curves
def test_an_injection_without_an_order_gets_its_batch_median(kind):
    logs, sheet = simulated(drift=0.3)
    sheet.loc["i005", "order"] = np.nan
    result = correct(kind, logs, sheet)[1]
    expected = logs[(sheet["type"] == "qc") & (sheet["batch"] == 1)].median()
    np.testing.assert_allclose(result.diagnostic(Drift).curve[5], expected)
    assert "i005" in result.warnings["no_order"]
    assert "1 injection without an order got only" in result.sentence


@every_kind
def test_logged_input_gives_the_same_intensities(kind):
    logs, sheet = simulated(gaps=0.05)
    logged = md.Study.from_frames(logs * np.log10(2), sheet, log_base=10)
    found = step(kind).run(logged, Context()).study
    assert found.scale == logged.scale
    np.testing.assert_allclose(found.log2(), correct(kind, logs, sheet)[0], atol=1e-7)


@every_kind
def test_zeros_and_negative_values_keep_their_sign(kind):
    logs, sheet = simulated()
    values = 2**logs
    values.iloc[[0, 1], 0], values.iloc[[4, 5], 1] = 0, -5
    found = step(kind).run(md.Study.from_frames(values, sheet), Context()).study.values
    np.testing.assert_array_equal(np.sign(found), np.sign(values))


@with_qcs
def test_the_methods_text_names_no_exception_where_there_was_none(kind):
    assert correct(kind, *simulated(features=5))[1].sentence == step(kind).sentence()


@with_qcs
@pytest.mark.parametrize("number", [0, 2, 4])
def test_the_methods_text_says_which_batch_got_something_simpler(kind, number):
    logs, sheet = simulated(features=5, drift=0.2)
    keeping_qcs(sheet, number)
    logs.loc[(sheet["batch"] == 1) & (sheet["type"] == "qc"), "f0"] = np.nan
    of_two = "a rough median" if kind == "qc_median" else "their median"
    of_four = {
        "qc_median": "1 feature in batch 1.",
        "serrf": "under 6 usable QCs, so their mean for 5 features in batch 2.",
    }
    told = {
        0: "no QCs, so no correction in batch 2",
        2: f"under 3 usable QCs, so {of_two} for 5 features in batch 2.",
        4: of_four.get(kind, "under 5 usable QCs, so a line for 5 features in batch 2."),
    }
    text = str(methods_text(run(md.Study.from_frames(2**logs, sheet), step(kind))))
    text = re.sub(r" \[\d\]", "", text)
    assert f"{step(kind).sentence()} Exceptions: " in text
    assert told[number] in text
    assert "no usable QC, so no correction for 1 feature in batch 1" in text


@pytest.mark.parametrize("kind", [*CURVES, "serrf"])
def test_the_methods_text_does_not_describe_a_method_that_never_ran(kind):
    result = correct(kind, *simulated(size=13, features=5, drift=0.2))[1]
    instead = "6 usable QCs, so their mean" if kind == "serrf" else "5 usable QCs, so a line"
    assert result.sentence == (
        f"No batch had enough QCs for {step(kind).title}. "
        f"Instead: under {instead} for 5 features in batches 1 and 2."
    )
    assert "too_few_qcs" in result.warnings


def test_a_rough_median_is_still_the_median_correction():
    result = correct("qc_median", *simulated(size=5, features=5, drift=0.2))[1]
    assert result.sentence.startswith(step("qc_median").sentence())
    assert "too_few_qcs" not in result.warnings
