import numpy as np
import pytest

from metabodesk.core.monitoring.westgard import broken_rules


def breaches(z):
    found = broken_rules(np.array(z, float)[:, None])
    return {rule: np.flatnonzero(at).tolist() for rule, at in found.items() if at.any()}


@pytest.mark.parametrize(
    ("z", "expected"),
    [
        ([0, 2, -2, 1], {}),
        ([0, -2.1, 0], {"1-2s": [1]}),
        ([0, 3.1], {"1-2s": [1], "1-3s": [1]}),
        ([2.1, 2.1, 0], {"1-2s": [0, 1], "2-2s": [1]}),
        ([2.1, -2.1], {"1-2s": [0, 1], "R-4s": [1]}),
        ([-1.1, -1.1, -1.1, -1.1, -0.9], {"4-1s": [3]}),
        ([1.1, 1.1, -1.1, 1.1, 1.1], {}),
        ([0.1] * 9 + [-0.1], {}),
        ([0.1] * 11, {"10x": [9, 10]}),
        ([2.1, np.nan, 2.1], {"1-2s": [0, 2], "2-2s": [2]}),
    ],
)
def test_each_rule_as_it_is_defined(z, expected):
    assert breaches(z) == expected


def test_false_alarms_are_as_frequent_as_the_normal_distribution_says():
    from scipy.stats import norm

    rng = np.random.default_rng(0)
    z = rng.normal(size=(2000, 500))
    z[rng.random(z.shape) < 0.1] = np.nan
    tail = norm.sf
    chances = {"1-2s": tail(2), "1-3s": tail(3), "2-2s": tail(2) ** 2, "R-4s": tail(2) ** 2}
    chances |= {"4-1s": tail(1) ** 4, "10x": 0.5**10}
    for rule, at in broken_rules(z).items():
        assert at[~np.isnan(z)].mean() == pytest.approx(2 * chances[rule], rel=0.12), rule
