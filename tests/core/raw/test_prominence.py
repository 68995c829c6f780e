import numpy as np
import pytest
from scipy.signal import find_peaks

from metabodesk.core.raw.prominence import prominences


@pytest.mark.parametrize("decimals", [0, 1, 9])  # rounding gives flat tops and equal ones
def test_tops_and_prominences_are_those_of_scipy(decimals):
    rng = np.random.default_rng(decimals)
    for length in [*range(12), *rng.integers(12, 300, 200)]:
        line = rng.normal(size=length).cumsum().round(decimals)
        expected, facts = find_peaks(line, prominence=0)
        tops, rises = prominences(line)
        np.testing.assert_array_equal(tops, expected)
        np.testing.assert_array_equal(rises, facts["prominences"])
