"""SERRF is the published method, and centres the batches only when asked."""

import numpy as np
import pytest
from scipy.stats import spearmanr

import metabodesk as md
from metabodesk.core.errors import NotApplicable
from metabodesk.core.recipe.catalogue import analysis_kinds
from metabodesk.core.steps.correct.drift import Drift
from metabodesk.core.steps.correct.removed_terms import RemovedTerms
from metabodesk.core.steps.correct.serrf import _closest, _unit_ranks
from tests.core.steps.correct.runs import correct, simulated, spread, step
from tests.support import run


def lopsided(sheet):
    """Group b makes up a fifth of the first batch's samples, and four fifths of the second's."""
    samples = sheet[sheet["type"] == "sample"]
    is_b = (np.arange(len(samples)) % 5 == 0) ^ (samples["batch"] == 2)
    return sheet.assign(group=is_b.map({True: "b", False: "a"}))


def test_predictors_are_the_first_that_the_lists_of_qcs_and_samples_share():
    rng = np.random.default_rng(0)
    qcs, samples = (rng.normal(size=(n, 4)) @ rng.normal(size=(4, 30)) for n in (60, 90))
    features = np.arange(30)
    listed = _closest(_unit_ranks(samples), features, 30)
    chosen = _closest(_unit_ranks(qcs), features, 5, listed)
    first, second = (np.argsort(-np.abs(spearmanr(t).statistic))[:, 1:] for t in (qcs, samples))
    for ours, a, b in zip(chosen, first, second, strict=True):
        tops = (set(a[:length]) & set(b[:length]) for length in range(30))
        assert len(set(ours) & next(shared for shared in tops if len(shared) >= 5)) == 5


def test_the_forest_averages_intensities_and_not_their_logarithms():
    logs, sheet = simulated(batches=1, features=2, drift=0)
    is_qc = sheet["type"] == "qc"
    logs["f1"] = 10.0  # no tree can split on it
    logs.loc[is_qc, "f0"] = np.linspace(10, 13, is_qc.sum())
    curve = correct("serrf", logs, sheet, trees=2000)[1].diagnostic(Drift).curve
    np.testing.assert_allclose(2 ** curve[~is_qc, 0], (2 ** logs["f0"][is_qc]).mean(), rtol=0.02)


def test_predictors_are_scaled_as_intensities():
    """So a constant that is added to one in the samples, such as a background, changes nothing."""
    logs, sheet = simulated(batches=1, features=2)
    is_sample, raised = sheet["type"] == "sample", 2**logs
    raised.loc[is_sample, "f1"] += 3 * raised["f1"].mean()
    old, new = (correct("serrf", table, sheet)[0]["f0"] for table in (logs, np.log2(raised)))
    np.testing.assert_allclose(new[is_sample], old[is_sample])


def test_six_qcs_grow_a_forest():
    logs, sheet = simulated(size=21, batches=1, drift=0)
    logs += 0.4 * np.cos(np.arange(21) / 6)[:, None]
    corrected, result = correct("serrf", logs, sheet)
    assert spread(corrected, sheet, "sample") < 0.7 * spread(logs, sheet, "sample")
    assert "random forest" in result.sentence
    assert "Exceptions" not in result.sentence


def test_five_qcs_give_their_mean_as_trees_that_cannot_split_do():
    logs, sheet = simulated(size=17, batches=1, drift=0)
    is_qc = sheet["type"] == "qc"
    result, qcs = correct("serrf", logs, sheet)[1], 2 ** logs[is_qc]
    expected = 2 ** result.diagnostic(Drift).curve
    np.testing.assert_allclose(expected[~is_qc] / qcs.mean().to_numpy(), 1)
    np.testing.assert_allclose(expected[is_qc], (qcs.sum() - qcs) / 4)
    assert result.warnings["mean_fallback"] == "Under 6 usable QCs, so their mean for 40 features."


def test_a_single_feature_has_no_predictor():
    with pytest.raises(NotApplicable, match="two or more features"):
        correct("serrf", *simulated(features=1))


def test_centring_gives_each_batch_the_median_of_all_samples():
    logs, sheet = simulated(biology=0.3, gaps=0.05)
    is_sample = sheet["type"] == "sample"
    logs[is_sample & (sheet["batch"] == 2)] += 1
    corrected, result = correct("serrf", logs, sheet, centre=True)
    medians = (2 ** corrected[is_sample]).groupby(sheet["batch"]).median()
    np.testing.assert_allclose(medians / 2 ** logs[is_sample].median(), 1)
    assert "then centred" in result.sentence
    assert "without centring" not in result.sentence
    # The QCs move with their batch, and so show what the samples' shift did.
    assert "made_worse" in result.warnings


def test_centring_takes_the_error_as_an_intensity_around_the_mean_of_the_samples():
    logs, sheet = simulated(batches=1, drift=0.3)
    is_sample = sheet["type"] == "sample"
    logs[is_sample] += 1
    predicted = 2 ** correct("serrf", logs, sheet)[1].diagnostic(Drift).curve[is_sample]
    values = 2 ** logs[is_sample]
    expected = values / (predicted - predicted.mean(0) + values.mean().to_numpy())
    found = 2 ** correct("serrf", logs, sheet, centre=True)[0][is_sample]
    np.testing.assert_allclose(found / found.median(), expected / expected.median())


def test_centring_does_not_blow_up_samples_that_lie_far_below_the_qcs():
    logs, sheet = simulated()
    is_sample = sheet["type"] == "sample"
    logs[is_sample] -= 6
    plain, centred = (correct("serrf", logs, sheet, centre=on)[0] for on in (False, True))
    change = (centred - plain)[is_sample].groupby(sheet["batch"])
    assert np.isfinite(centred).all(axis=None)
    assert (change.max() - change.min()).max(axis=None) < 2 + 1e-9


def test_centring_leaves_a_lone_sample_its_own_level():
    logs, sheet = simulated(biology=1)
    sheet.loc["i080", "batch"] = 3
    corrected = correct("serrf", logs, sheet, centre=True)[0]
    np.testing.assert_allclose(corrected.loc["i080"], logs.loc["i080"])


@pytest.mark.parametrize(("centre", "low", "high"), [(False, 0.95, 1.05), (True, 0, 0.7)])
def test_only_centring_removes_an_effect_that_is_uneven_over_the_batches(centre, low, high):
    logs, sheet = simulated(biology=0.3)
    sheet, planted = lopsided(sheet), logs.copy()
    planted.loc[sheet["group"] == "b", ["f0", "f1", "f2"]] += 0.6
    options = {"centre": True} if centre else {}
    (old, _), (new, result) = (correct("serrf", t, sheet, **options) for t in (logs, planted))
    kept = (new - old).groupby(sheet["group"]).mean().diff().iloc[1, :3] / 0.6
    assert low < kept.mean() < high
    assert ("groups_uneven" in result.warnings) == centre
    assert (result.diagnostic(RemovedTerms) is not None) == centre
    assert ("without centring" in result.sentence) != centre


def test_centring_warns_of_nested_groups_and_uneven_times_but_not_of_even_ones():
    logs, sheet = simulated(features=5)
    nested = sheet["batch"].map({1: "a", 2: "b"}).where(sheet["type"] == "sample")
    even, by_group, by_time = (
        correct("serrf", logs, s, centre=True)[1].warnings
        for s in (sheet, sheet.assign(group=nested), sheet.assign(time=lopsided(sheet)["group"]))
    )
    assert not even
    assert by_group["groups_uneven"].startswith("No batch holds")
    assert list(by_time) == ["time_uneven"]


def test_later_tests_allow_for_the_centring():
    logs, sheet = simulated(drift=0, biology=0.3)
    sheet = lopsided(sheet)
    logs.loc[sheet["group"] == "b"] += 1
    result = run(
        md.Study.from_frames(2**logs, sheet),
        step("serrf", centre=True),
        analysis_kinds()["compare"](test="student"),
    )
    centred = np.log2(result.study.to_frame()).groupby(sheet["group"]).mean()
    assert centred.diff().iloc[1].mean() < 0.7
    assert result.tables["compare"]["log2_fc"].mean() == pytest.approx(1, abs=0.1)


def test_a_recipe_from_before_centring_loads_without_it():
    text = 'format = 1\n[[step]]\nkind = "serrf"\npredictors = 7\ntrees = 200\n'
    assert md.Recipe.from_toml(text).steps == (
        step("serrf", predictors=7, trees=200, centre=False),
    )
