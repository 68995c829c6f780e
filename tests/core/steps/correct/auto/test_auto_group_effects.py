"""A true difference between groups stays whole, and in the features that have it."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from metabodesk.core.steps.correct.auto.description import Stages
from tests.core.steps.correct.auto.auto_runs import (
    auto,
    difference,
    loud_run,
    p_values,
    plates,
    shifted,
    with_a_trend,
)
from tests.core.steps.correct.runs import correct, simulated


@pytest.mark.parametrize(
    ("make", "effect"),
    [(loud_run, [0.12]), (plates, [0.3]), (plates, [1.0, -1.0])],
    ids=["one way", "one way on plates", "both ways on plates"],
)
def test_a_shift_in_a_quarter_of_the_features_leaves_the_others_alone(make, effect):
    false = []
    for seed in range(6):
        logs, sheet = make(seed)
        logs = shifted(logs, sheet["group"] == "b", np.resize(effect, 50))
        false.append(np.mean(p_values(auto(logs, sheet)[0], sheet)[50:] < 0.05))
    assert np.mean(false) < 0.075


@pytest.mark.parametrize("column", ["group", "time", "diet"])
def test_a_shift_of_all_features_is_kept_and_the_methods_say_why(column):
    logs, sheet = loud_run(0)
    treated = sheet["group"] == "b"
    logs = shifted(logs, treated, np.full(200, 0.2))
    corrected, result = auto(logs, sheet.rename(columns={"group": column}))
    by_spline = difference(correct("qc_rsc", logs, sheet)[0], sheet).mean()
    assert difference(corrected, sheet).mean() == pytest.approx(by_spline, rel=0.05)
    assert f"could distort differences by '{column}'" in result.sentence


def test_a_trend_with_age_leaves_the_other_features_alone():
    false = []
    for seed in range(8):
        logs, sheet = with_a_trend(*plates(seed), seed, 0.15)
        samples = sheet["type"] == "sample"
        others, age = auto(logs, sheet)[0][samples].iloc[:, 50:], sheet.loc[samples, ["age"]]
        false.append(np.mean(stats.pearsonr(others, age, axis=0).pvalue < 0.05))
    assert np.mean(false) < 0.075


def test_a_slight_trend_with_age_is_noticed_under_loud_shared_error():
    runs = (with_a_trend(*loud_run(seed), seed, 0.06) for seed in range(8))
    assert sum(bool(auto(*run)[1].diagnostic(Stages).vetoed_by) for run in runs) >= 7


def test_an_amount_that_the_qcs_have_too_describes_the_run_and_vetoes_nothing():
    logs, sheet = loud_run(1)
    sheet = sheet.drop(columns="group").assign(volume=np.random.default_rng(5).normal(size=162))
    logs = shifted(logs, sheet["volume"], np.full(200, 0.2))
    assert auto(logs, sheet)[1].diagnostic(Stages).factors
    sheet["volume"] = sheet["volume"].where(sheet["type"] == "sample")
    assert auto(logs, sheet)[1].diagnostic(Stages).vetoed_by == "volume"


@pytest.mark.parametrize("restarts", [False, True])
def test_a_running_sample_number_changes_nothing(restarts):
    logs, sheet = loud_run(1)
    samples = sheet[sheet["type"] == "sample"]
    # The samples drift beyond their QCs, so that error and order do go together.
    logs = shifted(
        logs, (sheet["order"] % 81 / 81) * (sheet["type"] == "sample"), np.full(200, 0.5)
    )
    number = samples.groupby(samples["batch"] * restarts).cumcount()
    pd.testing.assert_frame_equal(auto(logs, sheet.assign(no=number))[0], auto(logs, sheet)[0])


def test_factors_that_faded_away_are_not_counted():
    # Three causes, the volume, and what the curve misses of an offset and a wave in two batches.
    logs, sheet = loud_run(1)
    assert 4 <= auto(logs, sheet.drop(columns="group"))[1].diagnostic(Stages).factors <= 8


def test_a_shift_in_one_of_three_groups_is_noticed():
    logs, sheet = loud_run(1)
    samples = sheet["type"] == "sample"
    sheet.loc[samples, "group"] = np.resize(["a", "b", "c"], samples.sum())
    logs = shifted(logs, sheet["group"] == "c", np.full(50, 0.12))
    assert auto(logs, sheet)[1].diagnostic(Stages).vetoed_by == "group"


def test_a_shift_within_subjects_is_noticed_however_much_they_differ():
    logs, sheet = loud_run(2)
    samples = sheet["type"] == "sample"
    subject = sheet[samples].groupby("group").cumcount()
    sheet["subject"] = subject.astype(str)
    logs[samples] += np.random.default_rng(0).normal(0, 1, (60, 200))[subject]
    logs = shifted(logs, sheet["group"] == "b", np.full(50, 0.12))
    assert auto(logs, sheet)[1].diagnostic(Stages).vetoed_by == "group"


def test_a_veto_leaves_what_switching_the_stage_off_leaves():
    logs, sheet = loud_run(0)
    logs = shifted(logs, sheet["group"] == "b", np.full(200, 0.3))
    switched_off = auto(logs, sheet, injection_error=False)[0]
    pd.testing.assert_frame_equal(auto(logs, sheet)[0], switched_off)


def test_without_an_effect_shared_error_is_removed_whatever_the_labels():
    logs, sheet = loud_run(0)
    blind, vetoes = auto(logs, sheet.drop(columns="group"))[0], 0
    samples, rng = sheet["type"] == "sample", np.random.default_rng(0)
    for _ in range(6):
        sheet.loc[samples, "group"] = rng.permutation(sheet.loc[samples, "group"])
        corrected, result = auto(logs, sheet, sample_drift=False)
        if result.diagnostic(Stages).vetoed_by:
            vetoes += 1
        else:
            pd.testing.assert_frame_equal(corrected, blind)
    assert vetoes <= 1


def test_the_means_of_tiny_batches_take_no_group_difference_with_them():
    logs, sheet = simulated(6, 30, 100, drift=0.3)
    sheet.loc[sheet.index[5::6], ["type", "group"]] = "qc", None
    samples = (sheet[["type"]] == "sample").to_numpy()
    sheet.loc[samples[:, 0], "group"] = np.resize(["a", "b"], 90)
    logs += samples * np.random.default_rng(1).normal(0, 0.08, (30, 100))[sheet["batch"] - 1]
    planted = shifted(logs, sheet["group"] == "b", np.full(100, 0.05))
    with_it, result = auto(planted, sheet, injection_error=False)
    without = auto(logs, sheet, injection_error=False)[0]
    assert difference(with_it - without, sheet).mean() > 0.95 * 0.05
    assert "difference between groups" in result.diagnostic(Stages).veto
