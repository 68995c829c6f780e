import numpy as np
import pandas as pd
import pytest

import metabodesk as md
from metabodesk.core.engine.cache import Cache
from metabodesk.core.errors import NotApplicable
from metabodesk.core.recipe.context import Context
from metabodesk.core.steps.correct.drift import Drift
from metabodesk.core.study.study import Origin
from tests.core.steps.correct.runs import (
    CURVES,
    NOISE,
    WITH_QCS,
    WITHOUT_QCS,
    correct,
    fixture,
    simulated,
    spread,
    step,
)
from tests.support import shared, study_files


@pytest.mark.parametrize("kind", CURVES)
def test_drift_is_removed_down_to_the_noise(kind):
    logs, sheet = simulated(gaps=0.05)
    corrected, result = correct(kind, logs, sheet)
    assert spread(logs, sheet, "sample") > 4 * NOISE
    assert spread(corrected, sheet, "sample") < (1.7 if kind == "qc_rfsc" else 1.3) * NOISE
    assert not result.warnings
    assert result.outcome.startswith("QC RSD")


def test_the_median_correction_by_hand():
    sheet = pd.DataFrame({"type": ["qc", "qc", "qc", "sample"] * 2, "batch": [1] * 4 + [2] * 4})
    values = pd.DataFrame({"f": [90.0, 100, 110, 50, 360, 400, 440, 300]})
    result = step("qc_median").run(md.Study.from_frames(values, sheet), Context())
    level = np.sqrt(110 * 360)
    expected = [90 / np.sqrt(100 * 110), 50 / 100, 300 / 400]
    np.testing.assert_allclose(result.study.values[[0, 3, 7], 0], level * np.array(expected))


def test_serrf_removes_an_error_that_features_share_and_no_curve_can_follow():
    logs, sheet = simulated(size=81, batches=1, drift=0)
    logs += np.random.default_rng(1).normal(0, 0.5, (len(logs), 1))
    assert spread(correct("qc_rsc", logs, sheet)[0], sheet, "sample") > 0.45
    assert spread(correct("serrf", logs, sheet)[0], sheet, "sample") < 0.2


def spline_minus(name):
    """In the study samples: a QC is corrected without itself here, and with itself there."""
    table, theirs = fixture("drifting"), fixture(name)
    return correct("qc_rsc", table.iloc[:, 3:], table.iloc[:, :3])[0].loc[theirs.index] - theirs


def test_the_spline_and_its_smoothness_are_those_of_rs_smooth_spline():
    # R's penalty has 0.333 for a third: a thousandth off, on residuals of up to 0.1.
    np.testing.assert_allclose(spline_minus("smooth_spline"), 0, atol=1e-3 * 0.1)


def test_the_spline_agrees_with_pmp_within_the_noise_of_the_qcs():
    # pmp has another level for each feature, and searches all smoothnesses instead of six.
    apart, noise = spline_minus("pmp").std(skipna=False), 0.03
    assert apart.median() < noise
    assert (apart < 2 * noise).all()


def test_the_spline_agrees_with_pmp_on_sacurine():
    theirs = pd.read_csv(shared("reference", "sacurine", "pmp_qcrsc.csv"), index_col=0)
    values, sheet = (pd.read_csv(path, index_col=0) for path in study_files("sacurine"))
    raw = np.log2(values.where(values > 0))
    ours = correct("qc_rsc", raw, sheet)[0]
    apart, before = (
        (table - np.log2(theirs.where(theirs > 0))).loc[theirs.index].std() for table in (ours, raw)
    )
    assert apart.median() < 0.06
    assert apart.median() < before.median() / 7


@pytest.mark.parametrize("kind", [*WITH_QCS, "remove_batch"])
def test_on_noise_the_qcs_do_not_seem_to_improve(kind):
    logs, sheet = simulated(features=150, drift=0, gaps=0.05)
    assert spread(correct(kind, logs, sheet)[0], sheet, "qc") > spread(logs, sheet, "qc")


@pytest.mark.parametrize("drift", [0, 1])
@pytest.mark.parametrize("kind", WITH_QCS + WITHOUT_QCS)
def test_qcs_fare_no_better_than_the_same_material_run_as_samples(kind, drift):
    logs, sheet = simulated(features=150, drift=drift, gaps=0.05)
    corrected = correct(kind, logs, sheet)[0]
    assert spread(corrected, sheet, "qc") > 0.98 * spread(corrected, sheet, "sample")


@pytest.mark.parametrize("name", ["i000", "i020", "i040"])
@pytest.mark.parametrize("kind", ["qc_median", "qc_rlsc", "qc_rfsc", "serrf"])
def test_a_qc_has_no_say_in_its_own_prediction(kind, name):
    logs, sheet = simulated(features=15, drift=0.3)
    moved = logs.copy()
    moved.loc[name, "f0"] += 0.15
    options = {"span": 0.7} if kind == "qc_rlsc" else {}
    old, new = (
        correct(kind, t, sheet, **options)[1].diagnostic(Drift).curve for t in (logs, moved)
    )
    row = sheet.index.get_loc(name)
    assert new[row, 0] == pytest.approx(old[row, 0], abs=1e-6)


@pytest.mark.parametrize("kind", WITH_QCS)
def test_features_keep_their_scale_and_gaps_stay_gaps(kind):
    logs, sheet = simulated(gaps=0.1)
    corrected = correct(kind, logs, sheet)[0]
    qcs = sheet["type"] == "qc"
    np.testing.assert_allclose(corrected[qcs].median(), logs[qcs].median(), atol=0.3)
    assert corrected.isna().equals(logs.isna())


@pytest.mark.parametrize("kind", ["qc_median", *CURVES])
def test_batches_are_fitted_apart(kind):
    logs, sheet = simulated(drift=0.3)
    shifted = logs.add(3.0 * (sheet["batch"] == 2), axis=0)
    difference = correct(kind, shifted, sheet)[0] - correct(kind, logs, sheet)[0]
    assert difference.std().max() < 0.01


@pytest.mark.parametrize("kind", WITH_QCS)
def test_a_group_nested_in_a_batch_keeps_its_difference(kind):
    logs, sheet = simulated(biology=0.3)
    second = (sheet["batch"] == 2) & (sheet["type"] == "sample")
    sheet["group"] = sheet["group"].where(sheet["group"].isna(), np.where(second, "b", "a"))
    planted = logs.copy()
    planted.loc[second, ["f0", "f1", "f2"]] += 1
    gain = correct(kind, planted, sheet)[0] - correct(kind, logs, sheet)[0]
    kept = gain[second].mean() - gain[sheet["group"] == "a"].mean()
    np.testing.assert_allclose(kept[:3], 1, atol=0.05)


def test_imputed_values_never_enter_the_fit():
    logs, sheet = simulated(gaps=0.1)
    origin = np.where(logs.isna(), Origin.IMPUTED, Origin.MEASURED).astype(np.uint8)
    filled = md.Study.from_frames(2 ** logs.fillna(logs.mean() - 0.3), sheet)
    filled = filled.with_values(filled.values, origin=origin)
    found = step("qc_rsc").run(filled, Context()).study.to_frame().where(logs.notna())
    np.testing.assert_allclose(np.log2(found), correct("qc_rsc", logs, sheet)[0])


def test_references_can_serve_as_qcs():
    logs, sheet = simulated()
    expected = correct("qc_rsc", logs, sheet)[0]
    references = sheet.replace({"type": {"qc": "reference"}})
    with pytest.raises(NotApplicable, match="No QC injections"):
        correct("qc_rsc", logs, references)
    found, result = correct("qc_rsc", logs, references, qc_levels=("reference",))
    pd.testing.assert_frame_equal(found, expected)
    assert result.outcome.startswith("QC RSD")
    assert "'reference' served as QCs" in step("qc_rsc", qc_levels=("reference",)).sentence()


def test_any_column_can_mark_the_qcs():
    logs, sheet = simulated()
    sheet["vial"] = np.where(sheet["type"] == "qc", "pool", "other")
    spoiled = logs.copy()
    spoiled.loc["i008"] += 0.2
    sheet.loc["i008", "vial"] = "diluted"
    found = [
        correct("qc_rsc", t, sheet, qc_column="vial", qc_levels="pool")[0] for t in (logs, spoiled)
    ]
    pd.testing.assert_frame_equal(*(table.drop("i008") for table in found))
    with pytest.raises(NotApplicable, match="No injection has 'srm' in the column 'vial'"):
        correct("qc_rsc", logs, sheet, qc_column="vial", qc_levels="srm")


@pytest.mark.parametrize("kind", ["qc_rsc", "serrf"])
def test_a_surrogate_leaves_alone_what_it_hardly_holds(kind):
    logs, sheet = simulated()
    logs.loc[sheet["type"] == "qc", "f0"] -= 6
    corrected, result = correct(kind, logs, sheet, material="surrogate")
    np.testing.assert_allclose(corrected["f0"], logs["f0"])
    assert list(result.warnings) == ["unlike_surrogate"]
    assert spread(corrected, sheet, "sample") < 0.5 * spread(logs, sheet, "sample")


def test_excluding_a_study_sample_reuses_the_fit():
    logs, sheet = simulated()
    study, context = md.Study.from_frames(2**logs, sheet), Context(recall=Cache().recall)
    first = step("qc_rsc").fit(study, context)
    again = step("qc_rsc").fit(study.excluding(sheet.index == "i001"), context)
    assert again.curve is first.curve
