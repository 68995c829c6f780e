"""The automatic correction, on simulated runs whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import metabodesk as md
from metabodesk.core.cache import Cache
from metabodesk.core.context import Context
from metabodesk.core.removed_terms import RemovedTerms
from metabodesk.core.steps.correct import auto_correct
from metabodesk.core.steps.correct.auto_account import Stages
from metabodesk.core.steps.correct.auto_correct import AutoCorrect
from metabodesk.core.steps.correct.drift import Drift
from tests.core.steps.correct.runs import NOISE, correct, simulated, spread
from tests.support import real_study


def auto(logs, sheet, **options):
    return correct("auto_correct", logs, sheet, **options)


def with_injection_error(logs, seed=0, size=0.2):
    """Three causes of error, each of which moves all of an injection's features."""
    rng = np.random.default_rng([seed, 1])
    return logs + size * rng.normal(size=(len(logs), 3)) @ rng.normal(0, 0.6, (3, logs.shape[1]))


def biology(logs, sheet, size, seed=0):
    rng = np.random.default_rng([seed, 2])
    own = rng.normal(size=logs.shape) + rng.normal(size=(len(logs), 4)) @ rng.normal(
        0, 0.5, (4, logs.shape[1])
    )
    return size * own * (sheet["type"] == "sample").to_numpy()[:, None]


def difference(logs, sheet):
    return logs[sheet["group"] == "b"].mean() - logs[sheet["group"] == "a"].mean()


def p_values(logs, sheet):
    groups = (logs[sheet["group"] == name] for name in "ab")
    return stats.ttest_ind(*groups).pvalue


def lopsided(sheet, share=0.8):
    samples = sheet.index[sheet["type"] == "sample"]
    chance = np.where(np.arange(len(samples)) < len(samples) / 2, 1 - share, share)
    sheet.loc[samples, "group"] = np.where(
        np.random.default_rng(0).random(len(samples)) < chance, "b", "a"
    )


def without_qcs(logs, sheet):
    samples = sheet["type"] == "sample"
    return logs[samples], sheet[samples].copy()


def keeping_qcs(logs, sheet, number):
    """The second batch keeps this many of its QCs."""
    qcs = sheet.index[(sheet["batch"] == 2) & (sheet["type"] == "qc")]
    dropped = qcs.difference(qcs[np.linspace(0, len(qcs) - 1, number).astype(int)])
    return logs.drop(dropped), sheet.drop(dropped)


def batch_gap(logs, sheet):
    means = logs[sheet["type"] == "sample"].groupby(sheet["batch"]).mean()
    return (means.loc[2] - means.loc[1]).std()


# What it removes


@pytest.mark.parametrize("gaps", [0, 0.15])
def test_drift_is_removed_down_to_the_noise(gaps):
    logs, sheet = simulated(gaps=gaps)
    corrected = auto(logs, sheet)[0]
    assert spread(logs, sheet, "sample") > 4 * NOISE
    assert 0.9 * NOISE < spread(corrected, sheet, "sample") < 1.3 * NOISE


def test_samples_come_closer_to_their_true_values_than_by_a_spline():
    logs, sheet = simulated(features=200)
    truth = biology(logs, sheet, 0.3)
    logs = with_injection_error(logs) + truth
    ours, result = auto(logs, sheet)
    spline = correct("qc_rsc", logs, sheet)[0]
    assert spread(ours - truth, sheet, "sample") < 0.65 * spread(spline - truth, sheet, "sample")
    assert "factor model" in result.sentence


def test_samples_show_drift_that_falls_between_the_qcs():
    logs, sheet = simulated(size=161, batches=1, features=100, drift=0)
    sheet.loc[(sheet["type"] == "qc") & (sheet["order"] % 20 != 1), "type"] = "blank"
    walks = np.random.default_rng(1).normal(0, 0.06, logs.shape).cumsum(0)
    left = [
        spread(auto(logs + walks, sheet, sample_drift=wanted)[0], sheet, "sample")
        for wanted in (False, True)
    ]
    assert left[1] < 0.9 * left[0]


def test_features_keep_their_scale_and_their_gaps():
    logs, sheet = simulated(gaps=0.1)
    corrected = auto(with_injection_error(logs), sheet)[0]
    np.testing.assert_array_equal(np.isfinite(corrected), logs.notna())
    qcs = sheet["type"] == "qc"
    np.testing.assert_allclose(corrected[qcs].median(), logs[qcs].median(), atol=0.25)


@pytest.mark.parametrize("base", [2, 10])
def test_logged_input_gives_the_same_intensities(base):
    logs, sheet = simulated(gaps=0.05)
    logs = with_injection_error(logs)
    logged = md.Study.from_frames(logs / np.log2(base), sheet, log_base=base)
    corrected = AutoCorrect().run(logged, Context()).study
    assert corrected.scale == logged.scale
    np.testing.assert_allclose(corrected.log2(), auto(logs, sheet)[0], atol=1e-4)


def test_imputed_cells_take_no_part():
    logs, sheet = simulated(gaps=0.1)
    gappy = md.Study.from_frames(2**logs, sheet)
    filled = gappy.with_values(
        np.nan_to_num(gappy.values, nan=1.0), origin=3 * logs.isna().to_numpy(np.uint8)
    )
    corrected = AutoCorrect().run(filled, Context()).study.to_frame().where(logs.notna())
    np.testing.assert_allclose(np.log2(corrected), auto(logs, sheet)[0])


def test_the_drift_plot_gets_the_curve_that_was_removed():
    logs, sheet = simulated()
    corrected, result = auto(logs, sheet, injection_error=False)
    drift = result.diagnostic(Drift)
    np.testing.assert_allclose(logs - drift.curve + drift.level, corrected, atol=1e-5)


# What it must not fake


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
    (with_it, result), (without, _) = auto(planted, sheet), auto(logs, sheet)
    assert np.mean(difference(with_it - without, sheet)[:10] / effect) == pytest.approx(1, abs=0.03)
    assert result.diagnostic(Stages).from_samples == (design == "balanced")


def test_a_large_difference_in_dilution_is_left_for_normalization():
    logs, sheet = simulated(features=100)
    rng = np.random.default_rng(5)
    logs += rng.normal(0, 0.1, (len(logs), 1))  # injection volume, which looks the same
    dilution = rng.normal(0, 1, len(logs)) * (sheet["type"] == "sample")
    corrected = auto(logs.add(dilution, axis=0), sheet)[0]
    assert np.polyfit(dilution, corrected.mean(axis=1), 1)[0] > 0.93


def test_references_are_corrected_but_teach_nothing():
    logs, sheet = simulated()
    references = sheet.index[1::8]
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
    assert "one after another" in result.warnings["not_corrected"]


def test_repeats_of_a_subject_in_a_row_are_not_taken_for_drift():
    logs, sheet = without_qcs(*simulated(size=81, drift=0))
    subject = np.arange(len(sheet)) // 4
    sheet["subject"] = subject.astype(str)
    logs += np.random.default_rng(3).normal(size=(30, 40))[subject]
    assert spread(auto(logs, sheet)[0], sheet, "sample") > 0.97 * spread(logs, sheet, "sample")


# Without QCs, or without an order


def test_without_qcs_balanced_samples_show_the_drift():
    logs, sheet = without_qcs(*simulated(size=81, gaps=0.1))
    corrected, result = auto(logs, sheet)
    assert spread(corrected, sheet, "sample") < 1.4 * NOISE
    np.testing.assert_allclose(corrected.mean(), logs.mean(), atol=0.05)
    assert list(result.warnings) == ["no_qcs"]
    assert "of the study samples" in result.sentence
    assert "batch 2" in result.diagnostic(RemovedTerms).covariates
    assert np.abs(result.diagnostic(Drift).curve - logs).median(axis=None) < 2 * NOISE


@pytest.mark.parametrize(
    ("design", "why"), [("lopsided", "uneven"), ("nested", "only QCs"), ("unknown", "No groups")]
)
def test_without_qcs_or_balance_nothing_is_changed(design, why):
    logs, sheet = without_qcs(*simulated())
    if design == "unknown":
        del sheet["group"]
    else:
        lopsided(sheet, 0.8 if design == "lopsided" else 1)
    corrected, result = auto(logs, sheet)
    np.testing.assert_allclose(corrected, logs)
    assert result.outcome == "Not corrected"
    assert why in result.warnings["not_corrected"]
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
    assert spread(corrected, sheet, "sample") < 0.7 * spread(logs, sheet, "sample")
    assert "batch 2" in result.warnings["few_qcs"]


def test_a_batch_without_qcs_is_levelled_by_its_samples():
    logs, sheet = keeping_qcs(*simulated(), 0)
    corrected, result = auto(logs, sheet)
    assert batch_gap(corrected, sheet) < 0.1 * batch_gap(logs, sheet)
    assert spread(corrected, sheet, "sample") < 1.5 * NOISE
    assert "batch 2" in result.warnings["batch_from_samples"]


def test_a_batch_without_qcs_keeps_its_level_if_it_holds_its_own_group():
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
    np.testing.assert_allclose(corrected["constant"], 14, atol=1e-4)
    assert corrected[["not_in_qcs", "one_batch"]].std().max() < 2 * NOISE
    assert (corrected[logs.columns] - auto(logs, sheet)[0]).abs().mean(axis=None) < 0.1 * NOISE
    assert "1 feature" in result.warnings["features_from_samples"]
    assert "1 feature" in auto(odd, sheet.drop(columns="group"))[1].warnings["uncorrected"]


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
    result = auto(logs, sheet, sample_drift=False)[1]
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


# Reuse, and real studies


def test_excluding_a_study_sample_reuses_the_fit_to_the_qcs(monkeypatch):
    logs, sheet = simulated()
    study, context = md.Study.from_frames(2**logs, sheet), Context(cache=Cache())
    fewer = study.excluding(np.arange(len(logs)) == 1)
    fresh = AutoCorrect().run(fewer, Context()).study.values
    AutoCorrect().run(study, context)
    monkeypatch.setattr(auto_correct, "fit_qcs", None)
    np.testing.assert_array_equal(AutoCorrect().run(fewer, context).study.values, fresh)


def test_real_references_agree_better_where_a_spline_does_harm():
    """On this study, pmp's QC-RSC takes the references from 38% to 51%."""
    study = real_study("udn")
    values = AutoCorrect().run(study, Context()).study.to_frame()[study.rows("reference")]
    assert (values.std() / values.mean()).median() < 0.345
