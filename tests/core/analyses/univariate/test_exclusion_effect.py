import numpy as np
import pytest

from metabodesk.core.analyses.univariate.compare import Compare
from metabodesk.core.analyses.univariate.correlate import Correlate
from metabodesk.core.analyses.univariate.exclusion_effect import ExclusionEffect
from metabodesk.core.analyses.univariate.linear_model import LinearModel
from metabodesk.core.recipe.edits import Exclusion
from tests.core.analyses.univariate.simulation import log_study, noise
from tests.support import run

ARM = np.repeat([0, 1], 8)


def test_lists_the_hits_gained_and_lost_in_the_recipes_own_comparison():
    values = noise(16, 10) + np.outer(ARM, [5, 5, 5, *[0] * 7])
    values[0, 0] += 60
    exclusions = (Exclusion(sample="s000"), Exclusion(feature="f1"))
    result = run(
        log_study(values, arm=ARM),
        Compare(column="arm", q_limit=0.01),
        ExclusionEffect(),
        exclusions=exclusions,
    )
    found = result.tables["exclusion_effect"]
    assert found["status"][found["status"] != ""].to_dict() == {
        "f0": "gained",
        "f1": "lost",
        "f2": "kept",
    }
    untouched = run(log_study(values, arm=ARM), Compare(column="arm")).tables["compare"]["q"]
    assert found["q_nothing_excluded"].to_dict() == untouched.to_dict()
    assert "1 feature and 1 injection: 1 hit gained, 1 lost" in result.analyses[1].result.sentence


def test_a_correlation_that_one_outlier_makes_is_flagged():
    values, dose = noise(16, 4), np.r_[np.arange(15.0), 60]
    values[15, 0] += 20
    values[:, 1] += dose
    found = run(log_study(values, dose=dose), Correlate(column="dose"), ExclusionEffect())
    assert found.tables["exclusion_effect"]["hangs_on"].tolist() == ["s015", "", "", ""]


@pytest.mark.parametrize(
    ("analysis", "columns"),
    [
        (Compare(test="welch"), {}),
        (Compare(test="welch"), {"subject": np.tile(np.arange(8), 2)}),
        (LinearModel(covariates=("age",), test="ordinary"), {"age": np.arange(16) % 5}),
    ],
)
def test_finds_the_sample_that_excluding_each_in_turn_would(analysis, columns):
    study = log_study(noise(16, 30) + 1.8 * ARM[:, None], group=ARM, **columns)
    found = run(study, analysis, ExclusionEffect()).tables["exclusion_effect"]["p_without_it"]
    paired = "subject" in columns
    left_out = [
        study.samples.index[row :: 8 if paired else 16] for row in range(8 if paired else 16)
    ]
    each = [
        run(study, analysis, exclusions=tuple(Exclusion(sample=s) for s in names)).tables[
            analysis.kind
        ]["p"]
        for names in left_out
    ]
    assert found.count() > 15
    assert found.dropna().to_numpy() == pytest.approx(np.max(each, 0)[found.notna()])


def test_with_the_default_test_it_comes_close_to_excluding_each_in_turn():
    """Excluding a sample also moves what the model learns from the other features."""
    study = log_study(noise(16, 300) + 2.2 * np.outer(ARM, np.arange(300) < 30), group=ARM)
    found = run(study, Compare(), ExclusionEffect()).tables["exclusion_effect"]["p_without_it"]
    each = [
        run(study, Compare(), exclusions=(Exclusion(sample=name),)).tables["compare"]["p"]
        for name in study.samples.index
    ]
    apart = np.log10(found / np.max(each, 0)).dropna()
    assert len(apart) > 15
    assert apart.abs().median() < 0.15
