import numpy as np
import pytest
from scipy import stats

from metabodesk.core.analyses.univariate.assumptions import Assumptions
from metabodesk.core.analyses.univariate.compare import Compare
from tests.core.analyses.univariate.simulation import log_study, noise, observed
from tests.support import run


@pytest.mark.parametrize("size", [3, 5, 30])
def test_residuals_and_variances_are_checked_as_scipy_would(size):
    values = noise(2 * size, gaps=0.0) ** 3 / 100
    values[0, :4] = np.nan
    study = log_study(values, arm=np.repeat(["a", "b"], size))
    found = run(study, Compare(column="arm"), Assumptions()).tables["assumptions"]
    for row, column in zip(found.itertuples(), values.T, strict=True):
        groups = [observed(part) for part in np.split(column, 2)]
        theirs = stats.shapiro(np.concatenate([group - group.mean() for group in groups]))
        assert (row.shapiro_w, row.normality_p) == pytest.approx(theirs, abs=1e-6)
        assert row.equal_variance_p == pytest.approx(stats.levene(*groups).pvalue)


def test_a_paired_test_is_checked_on_its_differences():
    values = noise(6)
    study = log_study(values, group=[0, 0, 0, 1, 1, 1], subject=[1, 2, 3, 1, 2, 3])
    found = run(study, Assumptions()).tables["assumptions"]
    theirs = stats.shapiro(values[3:] - values[:3], axis=0).pvalue
    assert found["normality_p"].to_numpy() == pytest.approx(theirs, abs=1e-6)
