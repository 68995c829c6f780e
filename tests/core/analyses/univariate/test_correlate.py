import numpy as np
import pytest
from scipy import stats

from metabodesk.core.analyses.univariate.correlate import Correlate
from tests.core.analyses.univariate.simulation import log_study, noise
from tests.support import run


@pytest.mark.parametrize(
    ("method", "theirs"), [("pearson", stats.pearsonr), ("spearman", stats.spearmanr)]
)
@pytest.mark.parametrize("target", [{"column": "age"}, {"feature": "f0"}])
def test_agrees_with_scipy_on_the_complete_pairs(method, theirs, target):
    values = noise(20, gaps=0.15).round(1)
    study = log_study(values, age=values[:, 0])
    found = run(study, Correlate(method=method, **target)).tables["correlate"]
    for j in range(1, values.shape[1]):
        both = ~np.isnan(values[:, 0] + values[:, j])
        expected, row = theirs(values[both, 0], values[both, j]), found.iloc[j]
        assert (row["r"], row["p"], row["n_samples"]) == pytest.approx((*expected, both.sum()))
        if method == "pearson":
            assert (row["r_low"], row["r_high"]) == pytest.approx(expected.confidence_interval())
    assert np.isnan(found["q"]["f0"]) == ("feature" in target)


def test_repeats_of_a_subject_count_once():
    values, subject = noise(18, 1), np.arange(18) // 3
    found = run(log_study(values, subject=subject, age=subject**2), Correlate(column="age"))
    expected = stats.pearsonr(np.arange(6) ** 2, values.reshape(6, 3).mean(1)).pvalue
    assert found.tables["correlate"]["p"].iloc[0] == pytest.approx(expected)
