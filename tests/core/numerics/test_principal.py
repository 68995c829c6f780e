import numpy as np
import pytest
from scipy.spatial.distance import pdist
from sklearn.decomposition import PCA
from statsmodels.multivariate.factor_rotation import rotate_factors

from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics.multivariate.principal_components import compact, fit_pca, varimax


def low_rank(rows, features, noise=0.3, seed=0):
    rng = np.random.default_rng(seed)
    signal = (rng.normal(size=(rows, 3)) * [3, 2, 1]) @ rng.normal(size=(3, features))
    return 20 + signal + rng.normal(0, noise, (rows, features))


def everyone(values):
    return np.ones(len(values), bool)


@pytest.mark.parametrize("shape", [(30, 200), (200, 12), (560, 600)])
def test_agrees_with_scikit_learn_on_fitted_and_projected_rows(shape):
    values = low_rank(*shape)
    rows = np.arange(len(values)) % 6 > 0
    model, theirs = fit_pca(values, rows, 5), PCA(5, svd_solver="full").fit(values[rows])
    np.testing.assert_allclose(model.loadings, theirs.components_.T, atol=1e-8)
    np.testing.assert_allclose(model.scores, theirs.transform(values), atol=1e-7)
    np.testing.assert_allclose(model.variance, theirs.explained_variance_)
    np.testing.assert_allclose(model.explained, theirs.explained_variance_ratio_)
    left = values - theirs.inverse_transform(theirs.transform(values))
    np.testing.assert_allclose(model.residuals(values, 0), left[0], atol=1e-7)
    np.testing.assert_allclose(
        model.feature_explained, 1 - left[rows].var(0) / values[rows].var(0), atol=1e-9
    )


def test_limits_are_passed_by_one_ordinary_sample_in_twenty():
    values = low_rank(2000, 60)
    model = fit_pca(values, everyone(values), 3)
    assert np.mean(model.t2 > model.t2_limit()) == pytest.approx(0.05, abs=0.015)
    assert np.mean(model.distance > model.distance_limit()) == pytest.approx(0.05, abs=0.02)


def test_an_outlier_among_eight_samples_can_pass_the_limit():
    values = np.random.default_rng(0).normal(size=(8, 50))
    values[3] += 6
    model = fit_pca(values, everyone(values), 2)
    assert np.flatnonzero(model.t2 > model.t2_limit())[0] == 3


def test_distance_and_residuals_point_at_a_spoiled_cell():
    values = low_rank(60, 80)
    values[7, 11] += 8
    model = fit_pca(values, everyone(values), 3)
    assert model.distance.argmax() == 7
    assert model.distance[7] > model.distance_limit(0.999)
    assert np.abs(model.residuals(values, 7)).argmax() == 11
    assert model.t2_contributions(values, 7).sum() == pytest.approx(model.t2[7])


def test_gaps_do_not_pull_a_sample_to_the_middle():
    values = low_rank(60, 120)
    rows = np.arange(60) % 6 > 0
    holed = values.copy()
    rng = np.random.default_rng(1)
    holed[rng.random(values.shape) < np.where(np.arange(60) < 12, 0.6, 0.1)[:, None]] = np.nan
    whole, model = fit_pca(values, rows, 3), fit_pca(holed, rows, 3)
    error = np.abs(np.abs(model.scores) - np.abs(whole.scores)) / np.sqrt(whole.variance)
    assert error.max() < 0.15  # filling with means is out by over 1
    assert np.median(model.distance[:12]) == pytest.approx(1, abs=0.15)


def test_a_projected_row_has_no_influence_even_with_gaps():
    values = low_rank(20, 30)
    values[np.random.default_rng(1).random(values.shape) < 0.1] = np.nan
    rows = np.arange(20) > 0
    spoiled = values * np.where(rows, 1, 1e6)[:, None]
    np.testing.assert_allclose(
        fit_pca(spoiled, rows, 3).scores[1:], fit_pca(values, rows, 3).scores[1:], atol=1e-9
    )


def test_an_empty_row_gets_no_place_and_an_empty_feature_no_weight():
    values = low_rank(20, 30)
    values[4], values[:, 2] = np.nan, np.nan
    model = fit_pca(values, everyone(values), 3)
    assert model.fitted == 19
    assert np.isnan(model.scores[4]).all()
    assert np.abs(model.loadings[2]).max() < 1e-12


def test_rounding_error_is_not_taken_for_variation():
    with pytest.raises(NotApplicable, match="vary"):
        fit_pca(np.full((7, 5), 0.1), np.ones(7, bool), 2)


def test_compact_coordinates_keep_every_distance():
    values = low_rank(15, 200)
    assert compact(values).shape == (15, 15)
    np.testing.assert_allclose(pdist(compact(values)), pdist(values), rtol=1e-7)


def test_varimax_runs_until_statsmodels_would_turn_no_further():
    loadings = np.random.default_rng(0).standard_t(12, (10, 110))
    turned = varimax(loadings) @ loadings
    _, further = rotate_factors(turned.T, "varimax")
    np.testing.assert_allclose(further, np.eye(10), atol=0.01)


def test_each_of_a_stack_is_rotated_as_it_would_be_alone():
    rng = np.random.default_rng(0)
    stack = np.array(
        [rng.normal(size=(6, 400)), rng.normal(size=(6, 6)) @ rng.laplace(size=(6, 400))]
    )
    np.testing.assert_allclose(varimax(stack), [varimax(each) for each in stack], atol=1e-9)
