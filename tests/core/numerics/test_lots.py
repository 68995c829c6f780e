import numpy as np
from scipy import stats

from metabodesk.core.numerics.lots import draw_lots, lowest_lots

LEVELS = np.exp(np.random.default_rng(0).gamma(4, 1, 5000))


def picked(levels, most=1000):
    return lowest_lots(draw_lots(levels), np.ones(len(levels), bool), most)


def test_weak_and_strong_features_are_picked_alike():
    assert stats.ks_2samp(LEVELS[picked(LEVELS)], LEVELS).statistic < 0.05


def test_neither_the_unit_nor_the_order_has_a_say():
    np.testing.assert_array_equal(4999 - picked(1000 * LEVELS[::-1]), picked(LEVELS))


def test_a_feature_less_or_slightly_other_levels_change_little():
    nudged = LEVELS * np.random.default_rng(1).normal(1, 0.003, 5000)
    for other in (LEVELS[:-1], nudged):
        assert np.isin(picked(other), picked(LEVELS)).mean() > 0.9  # every fifth by level: 0.2


def test_only_usable_features_are_picked_and_empty_ones_last():
    levels = np.array([np.nan, 5, 0, -7, 90, 2])
    order = lowest_lots(draw_lots(levels), levels != 90, 6)
    assert set(order[:3]) == {1, 3, 5} and set(order[3:]) == {0, 2}
