import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

from metabodesk.core.numerics.inference.linear_model import (
    fit_linear,
    indicators,
    residuals,
    welch_contrast,
)


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    groups = np.repeat([0, 1, 2], [5, 9, 7])
    design = np.column_stack([indicators(groups), rng.normal(5e4, 1e3, 21)])
    values = rng.normal(20, 1, (21, 12)) + groups[:, None]
    values[rng.random(values.shape) < 0.15] = np.nan
    return groups, design, values


def test_each_feature_is_fitted_on_its_own_rows(data):
    _, design, values = data
    fit, left = fit_linear(design, values), residuals(design, values)
    hypothesis = np.array([[-1.0, 1, 0, 0], [-1, 0, 1, 0]])
    estimate, joint = fit.contrast(hypothesis[0]), fit.joint(hypothesis)
    for j, column in enumerate(values.T):
        theirs = sm.OLS(column, design, missing="drop").fit()
        assert fit.coefficients[j] == pytest.approx(theirs.params)
        assert estimate.t_test().p[j] == pytest.approx(theirs.t_test(hypothesis[0]).pvalue)
        assert np.array(estimate.interval())[:, j] == pytest.approx(
            theirs.t_test(hypothesis[0]).conf_int()[0]
        )
        assert joint.p[j] == pytest.approx(theirs.f_test(hypothesis).pvalue)
        assert left[~np.isnan(column), j] == pytest.approx(theirs.resid)


def test_a_group_without_values_costs_only_its_own_contrasts(data):
    groups, _, values = data
    values[groups == 0, 0] = np.nan
    fit = fit_linear(indicators(groups), values)
    assert np.isnan(fit.contrast(np.array([-1.0, 1, 0])).value[0])
    expected = stats.ttest_ind(values[groups == 2, 0], values[groups == 1, 0], nan_policy="omit")
    assert fit.contrast(np.array([0, -1.0, 1])).t_test().p[0] == pytest.approx(expected.pvalue)
    assert fit.joint(np.array([[-1.0, 1, 0], [-1, 0, 1]])).p[0] == pytest.approx(expected.pvalue)


def test_constant_empty_and_confounded_features_are_untestable(data):
    groups, design, values = data
    values[:, 0], values[:, 1] = 17.3, np.nan
    weights = np.array([-1.0, 1, 0])
    fit = fit_linear(design, values, wanted=3)
    assert np.isnan(fit.contrast(weights).t_test().p[:3]).tolist() == [True, True, False]
    assert np.isnan(fit.joint(weights[None]).p[:3]).tolist() == [True, True, False]
    confounded = fit_linear(np.column_stack([design, groups == 1]), values, wanted=3)
    assert np.isnan(confounded.contrast(weights).value).all()


def test_own_variances_without_covariates_give_welchs_test(data):
    groups, _, values = data
    groups, values = groups[:14], values[:14]
    ours = welch_contrast(indicators(groups), values, np.array([-1.0, 1]), groups).t_test()
    theirs = stats.ttest_ind(values[5:], values[:5], equal_var=False, nan_policy="omit")
    assert ours.p == pytest.approx(theirs.pvalue)


@pytest.mark.filterwarnings("ignore:The design matrix is rank-deficient")
def test_a_design_with_many_terms_is_fitted_even_where_a_level_is_all_gaps():
    rng = np.random.default_rng(1)
    batch = np.repeat(np.arange(45), 4)
    design = np.column_stack([rng.normal(size=180), indicators(batch)])
    values = rng.normal(size=(180, 5)) + design[:, :1]
    values[rng.random(values.shape) < 0.1] = np.nan
    values[batch == 7, 2] = np.nan
    fit = fit_linear(design, values)
    slope = fit.contrast(np.eye(46)[0])
    for j, column in enumerate(values.T):
        theirs = sm.OLS(column, design, missing="drop").fit()
        assert (slope.value[j], slope.error[j]) == pytest.approx((theirs.params[0], theirs.bse[0]))
    assert np.isnan(fit.contrast(np.eye(46)[8]).value).tolist() == [0, 0, 1, 0, 0]
