import numpy as np
import pytest
from scipy import stats

from metabodesk.core.numerics.inference.group_means import moments
from metabodesk.core.numerics.inference.ranks import RankedGroups, auc, ranks, signed_rank


@pytest.fixture(params=[0, 9], ids=["ties", "no ties"])
def values(request):
    rng = np.random.default_rng(0)
    values = rng.normal(0, 2, (130, 6)).round(request.param)
    return np.where(rng.random(values.shape) < 0.1, np.nan, values)


def test_ranks_pass_over_gaps(values):
    np.testing.assert_array_equal(ranks(values), stats.rankdata(values, axis=0, nan_policy="omit"))


def test_large_groups_take_the_normal_approximation(values):
    second = np.arange(130) >= 60
    theirs = stats.mannwhitneyu(values[second], values[~second], nan_policy="omit")
    groups = moments(ranks(values), second.astype(int))
    ours = RankedGroups(groups).mann_whitney()
    assert (ours.statistic, ours.p) == (pytest.approx(theirs[0]), pytest.approx(theirs[1]))
    assert auc(values, second) == pytest.approx(theirs[0] / groups.count.prod(1))
    signed = stats.wilcoxon(values, method="asymptotic", correction=True, nan_policy="omit")
    assert signed_rank(values).p == pytest.approx(signed.pvalue)
