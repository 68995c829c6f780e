import numpy as np
import pytest
from sklearn.linear_model import Ridge

import metabodesk as md
from metabodesk.core.analyses.quality.compare_imputation import CompareImputation
from metabodesk.core.analyses.univariate.compare import Compare
from metabodesk.core.steps.impute.auto import ImputeAuto
from metabodesk.core.steps.impute.knn import ImputeKnn
from metabodesk.core.steps.impute.prediction import predict_cells
from metabodesk.core.steps.transform.log import Log
from metabodesk.core.steps.transform.scaling import Scaling
from metabodesk.core.study.study import Origin
from tests.core.steps.tables import after, correlated_logs, study_of, with_gaps
from tests.support import real_study, run, small_frames, small_study

NA = np.nan


@pytest.mark.parametrize(("n", "p"), [(12, 30), (30, 12)])
def test_each_prediction_is_a_ridge_regression_that_never_saw_the_cell(n, p):
    values = np.random.default_rng(0).normal(size=(n + 1, p))
    predicted = predict_cells(values, n, lambda fraction: None)
    for row, column in [(0, 0), (5, 7), (n, 3)]:
        others, rows = np.delete(values, column, axis=1), np.setdiff1d(np.arange(n), row)
        ridge = Ridge(alpha=0.6 * np.sqrt(n * p)).fit(others[rows], values[rows, column])
        assert predicted[row, column] == pytest.approx(ridge.predict(others[[row]])[0])


@pytest.mark.parametrize("in_qcs", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_a_feature_that_one_group_lacks_is_a_strong_hit(seed, in_qcs):
    values, sheet = small_frames(seed, features=60)
    lacking = (sheet["group"] == "control") | (sheet["type"] == "blank")
    values.loc[lacking | ((sheet["type"] == "qc") & (not in_qcs)), "f30"] = NA
    hit = md.run(md.Study.from_frames(values, sheet)).tables["compare"].loc["f30"]
    assert hit["q"] < 1e-4
    assert hit["log2_fc"] > 1


def test_so_is_one_that_a_small_group_of_a_real_study_lacks():
    study = real_study("amide")
    values = study.values.copy()
    values[study.labels("group") == "chronic_enteritis", 100] = NA
    table = run(study.with_values(values), ImputeAuto(), Compare()).tables["compare"]
    assert table["q"].iloc[100] < 1e-10


def compared(logs):
    study = study_of(2**logs, group=np.resize(["a", "b"], len(logs)))
    return run(study, ImputeAuto(), Compare(test="welch")).tables["compare"]


@pytest.mark.parametrize("n", [10, 40])
@pytest.mark.parametrize("share", [0.2, 0.4])
def test_gappy_noise_gives_no_discoveries(n, share):
    rng = np.random.default_rng(n)
    table = compared(with_gaps(rng.normal(15, 0.5, (n, 1000)), rng, share))
    assert not (table["q"] < 0.05).any()
    assert (table["p"] < 0.05).mean() < 0.07


@pytest.mark.parametrize(("censored", "lost"), [(0.2, 0), (0, 0.2), (0.1, 0.1)])
def test_true_hits_do_not_leak_into_other_features_through_their_gaps(censored, lost):
    rng = np.random.default_rng(0)
    logs = correlated_logs(rng, 40, 3000, loading=0.05, noise=0.4)
    logs[::2, :600] += rng.choice([-0.8, 0.8], 600)
    logs[logs < np.quantile(logs, censored, axis=0)] = NA
    found = compared(with_gaps(logs, rng, lost))["q"].to_numpy() < 0.05
    assert found[:600].mean() > 0.9
    assert found[600:].sum() / found.sum() < 0.06


def test_gaps_are_marked_by_their_true_cause():
    rng = np.random.default_rng(0)
    logs = correlated_logs(rng, 80, 200)
    low = (logs < np.quantile(logs, 0.25, axis=0)) & (np.arange(200) < 100)
    lost = (rng.random(logs.shape) < 0.03) & ~low
    origin = after(study_of(np.where(low | lost, NA, 2**logs)), ImputeAuto()).study.origin
    assert (origin[low] == Origin.BELOW_LIMIT).mean() > 0.9
    # In a feature with a limit, a lost value near it cannot be told from one below it.
    clearly_lost = lost & ((np.arange(200) >= 100) | (logs > logs.mean(0) + logs.std(0)))
    assert (origin[clearly_lost] == Origin.IMPUTED).mean() > 0.95


def test_markers_survive_where_most_features_belong_to_one_group():
    logs = np.random.default_rng(0).normal(15, 0.4, (16, 200))
    logs[::2, :80] = logs[1::2, 80:160] = NA
    assert (compared(logs)["q"].iloc[:160] < 0.01).all()


def corrected_run():
    """Four level batches, in which every fifth injection is a QC."""
    rng = np.random.default_rng(0)
    logs, qcs, batch = correlated_logs(rng, 120, 80), np.arange(120) % 5 == 0, np.arange(120) // 30
    logs[qcs] = logs.mean(0) + rng.normal(0, 0.05, (24, 80))
    return logs, qcs, batch, {"type": np.where(qcs, "qc", "sample"), "batch": batch}


def test_a_peak_that_one_batch_missed_does_not_become_a_batch_effect():
    logs, _, batch, sheet = corrected_run()
    values = 2**logs
    values[batch == 2, 0] = NA
    filled = after(study_of(values, **sheet), ImputeAuto()).study
    assert abs((filled.log2() - logs)[batch == 2, 0].mean()) < 0.2
    assert not (filled.origin == Origin.BELOW_LIMIT).any()


def test_gaps_of_a_weak_batch_lie_below_its_own_limit_once_it_is_corrected():
    logs, _, batch, sheet = corrected_run()
    gaps = (batch == 2)[:, None] & (logs < logs.mean(0) - 0.2) & (np.arange(80) < 20)
    filled = after(study_of(np.where(gaps, NA, 2**logs), **sheet), ImputeAuto()).study
    assert abs((filled.log2() - logs)[gaps].mean()) < 0.25


def test_a_marker_survives_where_its_group_is_crowded_into_one_batch():
    logs, qcs, batch, sheet = corrected_run()
    lacking = (batch == 1) & ~qcs & (np.arange(120) % 2 == 0)
    logs[lacking, :10] = NA
    study = study_of(2**logs, group=np.where(lacking, "a", "b"), **sheet)
    table = run(study, ImputeAuto(), Log(), Compare()).tables["compare"]
    assert (table["q"].iloc[:10] < 1e-6).all()


def test_a_gap_in_a_qc_gets_the_level_of_the_pool():
    logs, qcs, _, sheet = corrected_run()
    gaps = logs < np.quantile(logs, 0.1, axis=0)
    gaps[5, ::4] = True
    filled = after(study_of(np.where(gaps, NA, 2**logs), **sheet), ImputeAuto()).study
    assert np.abs(filled.log2() - logs)[qcs].max() < 0.3


@pytest.mark.parametrize("name", ["man_qc", "mtbls79", "amide"])
def test_it_beats_knn_and_half_the_minimum_on_real_studies(name):
    errors = run(real_study(name), CompareImputation()).tables["compare_imputation"]
    ratio = errors.loc["impute_auto"] / errors.loc[["impute_knn", "impute_min"]].min()
    assert ratio["random"] <= 1
    assert ratio["low"] <= 1
    assert ratio["mixed"] <= 0.75


def test_the_comparison_scores_noise_as_theory_says():
    study = study_of(2 ** np.random.default_rng(0).normal(15, 1, (200, 60)))
    errors = run(study, CompareImputation()).tables["compare_imputation"]
    assert errors.loc["impute_median", "random"] == pytest.approx(1, abs=0.05)
    assert errors.loc["impute_knn", "random"] == pytest.approx(np.sqrt(1 + 1 / 5), abs=0.06)
    assert errors.loc["impute_min", "low"] < errors.loc["impute_median", "low"]


def test_the_comparison_starts_before_the_recipes_imputation_and_uses_its_settings():
    plain = run(small_study(), CompareImputation()).tables["compare_imputation"]
    steps = ImputeKnn(neighbours=1), Log(), Scaling(), CompareImputation()
    late = run(small_study(), *steps).tables["compare_imputation"]
    assert late.drop("impute_knn").equals(plain.drop("impute_knn"))
    assert late.loc["impute_knn", "random"] > plain.loc["impute_knn", "random"]
