"""The automatic correction neither flatters the QCs nor takes biology for error."""

import numpy as np
import pandas as pd
import pytest

import metabodesk as md
from tests.core.steps.correct.auto.auto_runs import (
    auto,
    biology,
    difference,
    lopsided,
    p_values,
    with_injection_error,
    without_qcs,
)
from tests.core.steps.correct.runs import NOISE, simulated, spread


@pytest.mark.parametrize(
    ("size", "batches", "features"), [(41, 2, 400), (13, 6, 400), (25, 1, 1500), (41, 2, 12)]
)
def test_on_pure_noise_the_qcs_do_not_seem_to_improve(size, batches, features):
    ratios = []
    for seed in range(1 + 60 // features):
        logs, sheet = simulated(size, batches, features, drift=0, gaps=0.05, seed=seed)
        corrected = auto(logs, sheet)[0]
        ratios.append(
            [spread(corrected, sheet, k) / spread(logs, sheet, k) for k in ("qc", "sample")]
        )
    qcs, samples = np.mean(ratios, axis=0)
    assert 0.995 <= qcs < 1.1
    assert 0.96 < samples < 1.03


def test_a_qc_has_no_say_in_its_own_correction():
    logs, sheet = simulated(features=100)
    logs = with_injection_error(logs)
    moved = logs.copy()
    moved.loc["i020", "f0"] += 0.3
    change = (auto(moved, sheet)[0] - auto(logs, sheet)[0])["f0"]
    assert change["i020"] - change[sheet["type"] == "qc"].median() >= 0.29


def test_qcs_look_no_better_than_samples_of_the_same_material():
    ratios = []
    for seed in range(5):  # three causes of error in 22 QCs are a small sample
        logs, sheet = simulated(features=300, seed=seed)
        corrected = auto(with_injection_error(logs, seed), sheet)[0]
        ratios.append(spread(corrected, sheet, "qc") / spread(corrected, sheet, "sample"))
    assert np.mean(ratios) >= 1


@pytest.mark.parametrize("has_qcs", [True, False])
def test_noise_with_drift_gives_no_discoveries(has_qcs):
    found = []
    for seed in range(4):
        logs, sheet = simulated(size=29, batches=3, features=300, biology=0.1, seed=seed)
        logs, sheet = (logs, sheet) if has_qcs else without_qcs(logs, sheet)
        result = md.run(
            md.Study.from_frames(2**logs, sheet),
            md.Recipe.from_toml(
                '[[step]]\nkind="auto_correct"\n[[step]]\nkind="log"\n[[analysis]]\nkind="compare"'
            ),
        )
        found += list(result.tables["compare"]["p"])
    assert np.mean(np.array(found) < 0.05) < 0.07


def test_a_strong_effect_does_not_spread_to_other_features():
    false = []
    for seed in range(8):
        logs, sheet = simulated(features=200, seed=seed)
        logs = with_injection_error(logs, seed)
        logs.loc[sheet["group"] == "b", logs.columns[:24]] += np.resize([0.6, -0.6], 24)
        false.append(np.mean(p_values(auto(logs, sheet)[0], sheet)[24:] < 0.05))
    assert np.mean(false) < 0.075


@pytest.mark.parametrize("design", ["balanced", "lopsided", "nested"])
def test_a_planted_effect_is_kept(design):
    logs, sheet = simulated(features=100)
    logs = with_injection_error(logs) + biology(logs, sheet, 0.15)
    if design != "balanced":
        lopsided(sheet, 0.8 if design == "lopsided" else 1)
    planted, effect = logs.copy(), np.resize([0.58, -0.58], 10)
    planted.loc[sheet["group"] == "b", logs.columns[:10]] += effect
    with_it, without = auto(planted, sheet)[0], auto(logs, sheet)[0]
    assert np.mean(difference(with_it - without, sheet)[:10] / effect) == pytest.approx(1, abs=0.03)


def test_a_large_difference_in_dilution_is_left_for_normalization():
    logs, sheet = simulated(features=100)
    rng = np.random.default_rng(5)
    logs += rng.normal(0, 0.1, (len(logs), 1))  # injection volume, which looks the same
    dilution = rng.normal(0, 1, len(logs)) * (sheet["type"] == "sample")
    corrected = auto(logs.add(dilution, axis=0), sheet)[0]
    assert np.polyfit(dilution, corrected.mean(axis=1), 1)[0] > 0.93


def test_references_are_corrected_but_teach_nothing():
    logs, sheet = simulated()
    references = sheet.index[sheet["type"] == "sample"][::6]
    sheet.loc[references, ["type", "group"]] = "reference", None
    sheet.loc[sheet["type"] == "sample", "group"] = np.resize(
        ["a", "b"], (sheet["type"] == "sample").sum()
    )
    spoiled = logs.copy()
    spoiled.loc[references] += np.random.default_rng(0).normal(size=(len(references), 40))
    corrected = auto(logs, sheet)[0]
    pd.testing.assert_frame_equal(
        corrected.drop(references), auto(spoiled, sheet)[0].drop(references)
    )
    assert spread(corrected, sheet, "reference") < 1.5 * NOISE


def test_a_time_course_run_in_order_is_not_taken_for_drift():
    logs, sheet = without_qcs(*simulated(batches=1))
    sheet["time"] = np.arange(len(sheet)) // 10
    corrected, result = auto(logs, sheet)
    np.testing.assert_allclose(corrected, logs)
    assert "cannot be told from biology" in result.warnings["not_corrected"]


def test_repeats_of_a_subject_in_a_row_are_not_taken_for_drift():
    logs, sheet = without_qcs(*simulated(size=81, drift=0))
    subject = np.arange(len(sheet)) // 4
    sheet["subject"] = subject.astype(str)
    logs += np.random.default_rng(3).normal(size=(30, 40))[subject]
    assert spread(auto(logs, sheet)[0], sheet, "sample") > 0.97 * spread(logs, sheet, "sample")
