import numpy as np
import pandas as pd
import pytest
from statsmodels.formula.api import ols

from metabodesk.core.analyses.quality.run_effects import run_effects, run_residuals


def test_agrees_with_ordinary_regression_on_each_features_observed_rows():
    rng = np.random.default_rng(0)
    batch, order, group = np.repeat([0, 1, 2], 15), np.arange(45.0), rng.integers(0, 3, 45)
    values = rng.normal(20, 1, (45, 3)) + (0.05 * order + 0.7 * (batch == 1) + group)[:, None]
    values[rng.random(values.shape) < 0.15] = np.nan
    values[batch == 0, 2] = np.nan
    found = run_effects(values, batch, order, group)
    residuals = run_residuals(values, batch, order, group)
    for j, y in enumerate(values.T):
        data = pd.DataFrame({"y": y, "b": batch, "o": order, "g": group}).dropna()
        full, no_order, no_batch, no_group, only_group = (
            ols(f"y ~ {terms}", data).fit()
            for terms in ("C(b) + o + C(g)", "C(b) + C(g)", "o + C(g)", "C(b) + o", "C(g)")
        )
        assert found.slope[j] == pytest.approx(full.params["o"])
        assert found.p_order[j] == pytest.approx(full.pvalues["o"])
        assert found.p_batch[j] == pytest.approx(full.compare_f_test(no_batch)[1])
        assert found.p_trend[j] == pytest.approx(no_batch.pvalues["o"])
        assert found.group[j] == pytest.approx(full.rsquared_adj - no_group.rsquared_adj)
        gain = no_order.rsquared_adj - only_group.rsquared_adj
        assert found.batch[j] == pytest.approx(max(gain, 0))
        np.testing.assert_allclose(residuals[data.index, j], full.resid, atol=1e-9)


def test_a_group_that_is_a_batch_is_credited_to_neither():
    batch = np.repeat([0, 1], 20)
    values = np.random.default_rng(0).normal(0, 0.1, (40, 5)) + batch[:, None]
    found = run_effects(values, batch, np.arange(40.0), batch)
    assert np.isnan(found.p_batch).all()
    assert max(found.group.max(), found.batch.max()) < 1e-9
    assert found.confounded.min() > 0.9


def test_a_constant_or_empty_feature_is_not_tested():
    values = np.full((12, 2), [np.log2(1000), np.nan])
    found = run_effects(values, np.repeat([0, 1], 6), np.arange(12.0), np.zeros(12, int))
    assert np.isnan([found.p_order, found.p_batch, found.batch]).all()
