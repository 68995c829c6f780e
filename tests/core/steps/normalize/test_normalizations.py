from pathlib import Path

import numpy as np
import pytest
from statsmodels.nonparametric.smoothers_lowess import lowess

import metabodesk as md
from metabodesk.core.recipe.edits import Exclusion
from metabodesk.core.steps.normalize.pqn import NormalizePqn
from metabodesk.core.steps.normalize.quantile import NormalizeQuantile
from metabodesk.core.steps.normalize.regression import NormalizeRegression
from metabodesk.core.steps.normalize.simple import NormalizeColumn, NormalizeMedian, NormalizeSum
from metabodesk.core.steps.normalize.standard import NormalizeStandard
from metabodesk.core.steps.normalize.vsn import NormalizeVsn
from metabodesk.core.steps.transform.log import Log
from tests.core.steps.tables import after, study_of
from tests.support import small_study

NA = np.nan
BY_ONE_FACTOR = [NormalizePqn(), NormalizeSum(), NormalizeMedian()]
DATA_DRIVEN = [*BY_ONE_FACTOR, NormalizeQuantile(), NormalizeRegression()]
FROM_OUTSIDE = [NormalizeColumn(column="weight"), NormalizeStandard(standards=["f10"])]


def dilutions(factors, **columns):
    return study_of(np.outer(factors, np.geomspace(1e3, 1e6, 30)), **columns)


@pytest.mark.parametrize("step", DATA_DRIVEN, ids=lambda step: step.kind)
def test_dilution_is_undone(step):
    result = after(dilutions([0.5, 1, 2]), step)
    np.testing.assert_allclose(result.study.values / result.study.values[1], 1)
    assert result.outcome == "Factors 0.50 to 2.00"


@pytest.mark.parametrize(
    "step", [*DATA_DRIVEN, *FROM_OUTSIDE, NormalizeVsn()], ids=lambda s: s.kind
)
def test_blanks_and_gaps_pass_through(step):
    study = small_study()
    result = after(study, step).study
    raw, blanks = study.to_frame()[result.features.index].to_numpy(), study.rows("blank")
    np.testing.assert_allclose(result.linear(blanks), raw[blanks])
    np.testing.assert_array_equal(np.isnan(result.values), np.isnan(raw))


@pytest.mark.parametrize("step", [*BY_ONE_FACTOR, *FROM_OUTSIDE], ids=lambda step: step.kind)
def test_it_does_not_matter_whether_the_log_comes_first(step):
    first, last = after(small_study(), Log(base=10), step), after(small_study(), step, Log(base=10))
    np.testing.assert_allclose(first.study.values, last.study.values)


def test_pqn_uses_every_feature_that_the_injection_shares_with_the_qcs():
    values = [[10, 20, 30, 40, NA], [10, 20, 30, 40, NA], [20, NA, 90, 4000, 6], [0, 0, 0, 20, 1]]
    study = study_of(values, keep_zeros=True, type=["qc", "qc", "sample", "sample"])
    result = after(study, NormalizePqn())
    np.testing.assert_allclose(result.study.values, values / np.array([[1], [1], [3], [0.5]]))
    assert result.sentence.endswith("of the QCs.")
    assert after(dilutions([1, 2]), NormalizePqn()).sentence.endswith("of the study samples.")


def test_sums_and_medians_come_out_equal():
    active = small_study().active_rows
    for step, summary in ((NormalizeSum(), np.nansum), (NormalizeMedian(), np.nanmedian)):
        expected = np.median(summary(small_study().values[active], axis=1))
        found = summary(after(small_study(), step).study.values[active], axis=1)
        np.testing.assert_allclose(found, expected)


def test_extreme_absent_and_lopsided_factors_are_warned_of():
    warnings = after(dilutions([1, 1.1, 0.9, 0.1, NA]), NormalizePqn()).warnings
    assert "s3" in warnings["extreme_factor"]
    assert "s4" in warnings["no_factor"]
    factors = [1, 1.1, 0.9, 1, 2, 2.2, 1.8, 2]
    lopsided = after(dilutions(factors, group=list("aaaabbbb")), NormalizePqn())
    assert "2.00-fold" in lopsided.warnings["factors_differ"]
    assert not after(dilutions(factors, group=list("abababab")), NormalizePqn()).warnings


def test_qcs_without_a_weight_get_the_median_but_a_sample_without_one_is_refused():
    types = ["sample"] * 3 + ["qc"]
    study = study_of({"a": [40] * 4}, type=types, weight=[2, 4, 10, NA], gappy=[1, NA, 1, 1])
    divided = after(study, NormalizeColumn(column="weight")).study.values
    np.testing.assert_allclose(divided.ravel(), [20, 10, 4, 10])
    multiplied = after(study, NormalizeColumn(column="weight", operation="multiply")).study.values
    np.testing.assert_allclose(multiplied.ravel(), [80, 160, 400, 160])
    with pytest.raises(md.MetaboDeskError, match="not a positive number for s1"):
        after(study, NormalizeColumn(column="gappy"))


@pytest.mark.parametrize("name", ["complete_preprocesscore", "gappy_limma"])
def test_quantiles_agree_with_r(name):
    folder = Path(__file__).parent / "fixtures"
    values, expected = (
        np.loadtxt(folder / f"{stem}.csv", delimiter=",") for stem in (name.split("_")[0], name)
    )
    np.testing.assert_allclose(after(study_of(values), NormalizeQuantile()).study.values, expected)


def bent():
    """A QC, and a sample with a curved bias, a few real changes and a gap."""
    rng = np.random.default_rng(0)
    level = rng.uniform(10, 20, 300)
    ratio = 0.02 * (level - 14) ** 2 + rng.normal(0, 0.1, 300) + 3 * (rng.random(300) < 0.05)
    return level, ratio, study_of(2 ** np.array([level, level + ratio]), type=["qc", "sample"])


def test_linear_regression_agrees_with_least_squares():
    level, ratio, study = bent()
    ours = after(study, NormalizeRegression(method="linear", robust=False)).study.log2()[1]
    expected = level + ratio - np.polyval(np.polyfit(level, ratio, 1), level)
    np.testing.assert_allclose(ours, expected)


def test_local_regression_agrees_with_lowess():
    level, ratio, study = bent()
    ours = after(study, NormalizeRegression(span=0.5)).study.log2()[1]
    expected = level + ratio - lowess(ratio, level, frac=0.5, it=3, return_sorted=False)
    np.testing.assert_allclose(ours, expected, atol=0.003)


def spiked():
    rng = np.random.default_rng(0)
    early, late = rng.lognormal(0, 0.3, (2, 12))
    values = {"a": 100 * early, "b": 50 * late, "IS 1": 1000 * early, "IS 2": 2000 * late}
    return values, {"rt": [1, 2, 1.2, 9]}


@pytest.mark.parametrize(
    ("match", "types", "for_b"),
    [("precision", "qc", "IS 2"), ("retention", "qc", "IS 1"), ("precision", "sample", "IS 1")],
)
def test_each_feature_gets_its_standard(match, types, for_b):
    result = after(study_of(*spiked(), type=[types] * 12), NormalizeStandard(match=match))
    assert result.study.features["normalized_by"].to_dict() == {"a": "IS 1", "b": for_b}
    np.testing.assert_allclose(result.study.values[:, 0], np.median(spiked()[0]["a"]), rtol=0.01)
    assert result.removed_features.keys() == {"IS 1", "IS 2"}
    assert ("match_changed" in result.warnings) == (types == "sample")


def test_choosing_among_useless_standards_does_not_flatter_the_qcs():
    rng = np.random.default_rng(0)
    values = rng.lognormal(10, 0.2, (6, 1020))
    values[:, :20] = rng.lognormal(10, 0.1, (6, 20))
    study = study_of(values, type=["qc"] * 6)
    result = after(study, NormalizeStandard(standards=list(range(20))))
    assert result.study.log2().std(0).mean() >= study.log2()[:, 20:].std(0).mean()


def test_an_injection_without_its_standard_is_named():
    values, features = spiked()
    values["IS 1"][3] = NA
    result = after(study_of(values, features), NormalizeStandard(standards=["IS 1"]))
    assert "s3" in result.warnings["no_factor"]
    with pytest.raises(md.MetaboDeskError, match="IS 3 is not in the table"):
        after(study_of(values), NormalizeStandard(standards=["IS 3"]))


def test_vsn_recovers_the_model_that_made_the_data():
    rng = np.random.default_rng(0)
    true, gains = np.geomspace(20, 1e5, 600), rng.uniform(0.5, 2, (8, 1))
    noisy = true * rng.lognormal(0, 0.1, (8, 600)) + rng.normal(0, 50, (8, 600))
    study = study_of(gains * noisy + rng.uniform(-100, 100, (8, 1)))
    result = after(study, NormalizeVsn(), exclusions=(Exclusion(sample="s0"),))
    factors = result.diagnostics[0].log2 - np.log2(gains.ravel())
    assert np.ptp(factors) < 0.06
    spread = result.study.values.std(0, ddof=1).reshape(4, -1).mean(1)
    np.testing.assert_allclose(spread, 0.1 / np.log(2), rtol=0.15)
