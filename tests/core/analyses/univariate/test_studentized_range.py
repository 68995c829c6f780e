import numpy as np
import pytest
from scipy import stats

from metabodesk.core.analyses.univariate.studentized_range import tukey_test
from metabodesk.core.numerics.inference.estimates import Estimate


def ours(t, df, groups):
    return tukey_test(Estimate(t, np.ones(len(t)), np.full(len(t), df)), np.full(len(t), groups)).p


@pytest.mark.parametrize("df", [1, 2.6, 8, 300])
def test_agrees_with_scipy(df):
    t = np.array([0.3, 2.5, 5])
    assert ours(t, df, 9) == pytest.approx(
        stats.studentized_range.sf(t * 2**0.5, 9, df), abs=1e-10, rel=1e-6
    )


@pytest.mark.parametrize("df", [1, 12, 800])
def test_two_groups_give_the_t_test_far_into_the_tail(df):
    t = np.array([0, 1, 10, 40.0])
    assert ours(t, df, 2) == pytest.approx(2 * stats.t.sf(t, df), rel=1e-6, abs=0)
