import numpy as np
import pytest
from scipy import stats
from sklearn.ensemble import RandomForestRegressor
from sklearn.impute import KNNImputer, SimpleImputer

from metabodesk.core.recipe.catalogue import step_kinds
from metabodesk.core.recipe.edits import Exclusion
from metabodesk.core.steps.impute.censored import ImputeCensored, censored_normal
from metabodesk.core.steps.impute.constant import ImputeMean, ImputeMedian, ImputeMin
from metabodesk.core.steps.impute.forest import ImputeForest
from metabodesk.core.steps.impute.knn import ImputeKnn
from metabodesk.core.steps.transform.log import Log
from metabodesk.core.study.study import Origin
from tests.core.steps.tables import after, correlated_logs, study_of, with_gaps
from tests.core.tolerances import FLOAT32_LOG
from tests.support import small_study

NA = np.nan
IMPUTERS = [kind() for name, kind in step_kinds().items() if name.startswith("impute_")]
every_imputer = pytest.mark.parametrize("step", IMPUTERS, ids=lambda step: step.kind)


def gappy_logs(n=40, p=15, share=0.1):
    rng = np.random.default_rng(0)
    logs = correlated_logs(rng, n, p)
    return logs, with_gaps(logs, rng, share)


@every_imputer
def test_only_gaps_change_and_blanks_keep_theirs(step):
    study = small_study()
    filled = after(study, step).study
    gaps = np.isnan(study.values) & study.active_rows[:, None]
    np.testing.assert_array_equal(filled.values[~gaps], study.values[~gaps])
    assert (filled.values[gaps] > 0).all()
    np.testing.assert_array_equal(filled.origin >= Origin.IMPUTED, gaps)


@every_imputer
def test_a_masked_value_is_never_below_the_limit(step):
    logs = gappy_logs()[0]
    censored = np.where(logs < np.quantile(logs, 0.3, axis=0), NA, 2**logs)
    row = int(np.nanargmin(censored[:, 0]))
    masking = (Exclusion(sample=f"s{row}", feature="0"),)
    filled = after(study_of(censored), step, exclusions=masking).study
    assert filled.estimated()[row, 0]
    assert filled.values[row, 0] > np.nanmin(censored[:, 0]) / 1.5


@pytest.mark.parametrize("step", [s for s in IMPUTERS if s.kind[7:] not in ("mean", "median")])
def test_it_does_not_matter_whether_the_log_comes_first(step):
    study = study_of(2 ** gappy_logs()[1])
    first, last = after(study, Log(base=10), step), after(study, step, Log(base=10))
    np.testing.assert_allclose(first.study.values, last.study.values, rtol=0, atol=FLOAT32_LOG)


@every_imputer
def test_tables_with_zeros_or_negative_values_are_filled_within_reason(step):
    centred = gappy_logs()[1] - 16
    filled = after(study_of(centred), step).study.values
    assert np.abs(filled).max() < 3 * np.nanmax(np.abs(centred))
    assert after(study_of(centred.clip(0), keep_zeros=True), step).study.values.min() == 0


def test_the_minimum_is_that_of_the_injections_that_count():
    study = study_of({"a": [8, NA, 20, 1, 2], "b": [NA] * 5}, type=["sample"] * 4 + ["blank"])
    result = after(study, ImputeMin(), exclusions=(Exclusion(sample="s3"),))
    assert (result.study.values[1, 0], result.study.origin[1, 0]) == (4, Origin.BELOW_LIMIT)
    assert result.warnings.keys() == {"never_detected"}
    assert after(study, ImputeMin(fraction=0.2)).study.values[1, 0] == 0.2


def test_the_methods_text_claims_no_imputation_where_there_was_none():
    assert after(small_study(gaps=0), ImputeMin()).sentence == "No values needed to be imputed."


@pytest.mark.parametrize(("step", "strategy"), [(ImputeMean(), "mean"), (ImputeMedian(), "median")])
def test_mean_and_median_agree_with_scikit_learn(step, strategy):
    values = 2 ** gappy_logs()[1]
    expected = SimpleImputer(strategy=strategy).fit_transform(values)
    np.testing.assert_allclose(after(study_of(values), step).study.values, expected)


@pytest.mark.parametrize(("by", "n", "p"), [("sample", 300, 15), ("feature", 30, 300)])
def test_knn_agrees_with_scikit_learn_on_scaled_logs(by, n, p):
    logs = gappy_logs(n, p)[1]
    mean, sd = np.nanmean(logs, 0), np.nanstd(logs, 0, ddof=1)
    turn = np.transpose if by == "feature" else np.asarray
    expected = turn(KNNImputer(n_neighbors=5).fit_transform(turn((logs - mean) / sd))) * sd + mean
    ours = after(study_of(2**logs), ImputeKnn(by=by)).study.log2()
    np.testing.assert_allclose(ours, expected, rtol=0, atol=FLOAT32_LOG)


def test_the_censored_fit_agrees_with_scipy():
    seen = stats.zscore(np.sort(np.random.default_rng(0).normal(size=60))[25:], ddof=1)
    expected = stats.norm.fit(stats.CensoredData(seen, left=np.full(25, seen.min())))
    found = censored_normal(np.array([35.0]), np.array([25.0]), seen[:1])
    np.testing.assert_allclose(np.ravel(found), expected, atol=1e-3)


def test_censored_draws_restore_the_distribution_and_follow_the_seed():
    logs = np.random.default_rng(0).normal(15, 1, (600, 3))
    study = study_of(np.where(logs < 14.5, NA, 2**logs))
    filled = after(study, ImputeCensored()).study.log2()
    assert (filled < np.nanmin(study.log2(), 0))[logs < 14.5].all()
    assert stats.ks_2samp(filled.ravel(), logs.ravel()).pvalue > 0.2
    assert not np.array_equal(filled, after(study, ImputeCensored(), seed=1).study.log2())


def test_the_forest_is_as_accurate_as_scikit_learns_on_complete_predictors():
    truth, logs = gappy_logs(100, 9, 0.15)
    gaps, misses = np.isnan(logs), []
    for column, lacking in enumerate(gaps.T):
        others = np.delete(truth, column, axis=1)
        forest = RandomForestRegressor(30, max_features="sqrt", random_state=0)
        forest.fit(others[~lacking], truth[~lacking, column])
        misses.extend(forest.predict(others[lacking]) - truth[lacking, column])
    ours = (after(study_of(2**logs), ImputeForest()).study.log2() - truth)[gaps]
    assert np.linalg.norm(ours) < 1.15 * np.linalg.norm(misses)
