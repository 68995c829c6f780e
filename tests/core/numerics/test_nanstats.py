import numpy as np
import pandas as pd
import pytest

from metabodesk.core.numerics import nanstats


@pytest.mark.parametrize("axis", [0, 1])
def test_summaries_agree_with_pandas(axis):
    rng = np.random.default_rng(0)
    values = np.where(rng.random((9, 12)) < 0.4, np.nan, rng.normal(size=(9, 12)))
    values[0] = values[:, 0] = np.nan
    frame = pd.DataFrame(values)
    pairs = {
        nanstats.mean: frame.mean,
        nanstats.sd: frame.std,
        nanstats.median: frame.median,
        nanstats.minimum: frame.min,
    }
    for ours, theirs in pairs.items():
        np.testing.assert_allclose(ours(values, axis), theirs(axis=axis))
    np.testing.assert_allclose(nanstats.quantile(values, 0.9, axis), frame.quantile(0.9, axis=axis))


def test_rsd_of_a_worked_example():
    values = np.array([[90, 1], [100, 2], [110, np.nan]])
    np.testing.assert_allclose(nanstats.rsd(values), [10, np.nan])
    np.testing.assert_allclose(nanstats.rsd(values, robust=True), [14.826, np.nan])


@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_only_the_gaps_are_zeroed(kind):
    values = np.array([[-1.5, np.nan, np.inf], [np.nan, 1e-40, 3]], kind).T  # not contiguous
    zeroed = nanstats.zeroed(values, np.isnan(values))
    assert zeroed.dtype == kind and np.isnan(values).sum() == 2
    np.testing.assert_array_equal(zeroed, pd.DataFrame(values).fillna(0))
