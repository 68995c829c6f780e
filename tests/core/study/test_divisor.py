import numpy as np
import pytest

from metabodesk.core.study.divisor import Divisor


@pytest.mark.parametrize("columns", [slice(None), slice(1, 3), slice(1, 2), np.zeros(0, int)])
def test_cells_are_found_after_a_table_was_rearranged_and_new_ones_were_not_divided(columns):
    divisor = Divisor.of(np.arange(1.0, 13).reshape(3, 4), (3, 4))
    moved = divisor.placed(np.array([2, -1, 0]), np.array([3, -1, 1, 2]))
    expected = np.array([[12, 0, 10, 11], [0, 0, 0, 0], [4, 0, 2, 3]])
    assert moved.at(np.arange(3), columns).tolist() == expected[:, columns].tolist()
