import pytest

from metabodesk.core.study.levels import reference_first


@pytest.mark.parametrize(
    "expected",
    [
        ["Control", "Case"],
        ["WT", "KO"],
        ["Wild type", "Mutant"],
        ["healthy_controls", "cancer"],
        ["pre", "post"],
        ["vehicle", "2 mg", "10 mg"],
        ["diabetic", "pre-diabetic"],
        ["a", "non-control"],
        ["g2", "g10"],
        ["-1", "0", "0.25", "0.5"],
        ["baseline", "30 min", "2 h", "day 1", "week 1"],
        ["day-2", "day-10"],
    ],
)
def test_the_control_comes_first_and_the_rest_by_amount(expected):
    assert reference_first(reversed(expected)) == expected
