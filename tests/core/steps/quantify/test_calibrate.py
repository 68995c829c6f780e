from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import metabodesk as md
from metabodesk.core.recipe.edits import Edit, Exclusion
from metabodesk.core.steps.normalize.standard import NormalizeStandard
from metabodesk.core.steps.quantify.calibrate import Calibrate, Calibration
from metabodesk.core.study.censoring import Censored
from metabodesk.core.study.study import Origin
from tests.core.steps.quantify.panels import LEVELS, panel, steroid_files
from tests.core.steps.tables import after, study_of
from tests.support import shared

X = [1, 2, 5, 10, 20, 50, 100, 200]
Y = [0.031, 0.049, 0.118, 0.207, 0.421, 0.935, 1.83, 3.18]
# R's lm(y ~ poly(x, degree, raw = TRUE), weights = ...): the intercept, the slope, the intercept's
# standard error, R², and by uniroot the x at which y is 0.6.
LM = {
    ("linear", "none"): (0.06871140974, 0.01603430083, 0.03863852446, 0.994771418, 33.13450308),
    ("linear", "1/x"): (0.01984926129, 0.01704176781, 0.008749902221, 0.9923742341, 34.04287309),
    ("linear", "1/x2"): (0.01256200903, 0.01875882662, 0.001870304799, 0.9903788101, 31.31528442),
    ("quadratic", "none"): (
        0.01108421737,
        0.02016796961,
        0.009107327513,
        0.9998250385,
        30.17341439,
    ),
    ("quadratic", "1/x"): (0.01099786907, 0.02017416348, 0.002519269797, 0.9995539947, 30.16964462),
    ("quadratic", "1/x2"): (
        0.01030044359,
        0.02042097352,
        0.001086882571,
        0.9979336579,
        29.89623837,
    ),
}


def external(*responses):
    types = ["calibrant"] * len(X) + ["sample"] * len(responses)
    amounts = X + [np.nan] * len(responses)
    return study_of({"a": [*Y, *responses]}, type=types, concentration=amounts)


@pytest.mark.parametrize(("curve", "weighting"), LM)
def test_curves_agree_with_r(curve, weighting):
    intercept, slope, error, r2, amount = LM[curve, weighting]
    result = after(external(0.6), Calibrate(curve=curve, weighting=weighting))
    found = result.diagnostic(Calibration).table.loc[
        "a", ["intercept", "slope", "lod", "loq", "r2"]
    ]
    expected = [intercept, slope, 3.3 * error / slope, 10 * error / slope, r2]
    np.testing.assert_allclose(found.astype(float), expected, rtol=1e-8)
    assert result.study.values[-1, 0] == pytest.approx(amount, rel=1e-8)


@pytest.mark.parametrize("before", [(), (NormalizeStandard(gives="area_ratio"),)])
def test_the_real_steroids_give_their_expected_concentrations(before):
    expected = pd.read_csv(shared("targeted", "steroids", "expected.csv"), index_col=0)
    found = after(md.read(*steroid_files()), *before, Calibrate()).study.to_frame()
    np.testing.assert_allclose(found.loc[expected.index + ".d", expected.columns], expected, 1e-6)


def test_the_default_recipe_quantifies_the_steroids_and_takes_no_calibrant_for_a_replicate():
    study = md.read(*steroid_files())
    result = md.run(study)
    expected = pd.read_csv(shared("targeted", "steroids", "expected.csv"), index_col=0)
    expected = expected.loc[result.study.samples.index.str[:-2], result.study.features.index]
    np.testing.assert_allclose(result.study.linear(), expected, 1e-6)
    assert set(result.study.features["unit"]) == {"nmol/L"}
    low = expected.loc[expected.index.str.startswith("QC_Low"), "Cortisol"]
    controls = result.tables["quantification_controls"].set_index("level", append=True)
    assert controls.loc[("Cortisol", "LQC"), ["accuracy", "rsd"]].tolist() == pytest.approx(
        [100 * low.mean() / 25.21, 100 * low.std() / low.mean()]
    )

    standard = md.Recipe.preset("standard")
    plain = md.run(study, replace(standard, analyses=(md.Recipe.from_toml(QUALITY).analyses)))
    assert "CalA.d" in plain.study.samples.index and not plain.processed.failed_injections
    np.testing.assert_allclose(plain.study.linear(), study.values[study.types != "blank"])
    assert not plain.tables["quality_verdict"]["sentence"].str.contains("RSD in ref").any()


def test_a_control_fails_as_an_injection_if_most_of_its_compounds_are_inaccurate():
    recipe = md.Recipe.from_toml(f'step = [{{kind = "calibrate"}}]\n{QUALITY}')
    table = md.run(md.read(*steroid_files()), recipe).tables["quality"]
    # By expected.csv, QC_Low_5 reads 70, 74, 64 and 87% of nominal, and QC_Low_1 78% for cortisol.
    statuses = table.loc[["CalF.d", "QC_Low_1.d", "QC_Low_5.d"], "status"]
    assert statuses.tolist() == ["pass", "warn", "fail"]
    assert table.loc["QC_Low_5.d", "reasons"] == "inaccurate for 3 of 4 compounds"


QUALITY = 'analysis = [{kind = "quality"}]'


def test_values_outside_the_calibrants_keep_their_numbers_and_are_marked():
    study = after(panel([0.5, 7, 80]), Calibrate()).study
    np.testing.assert_allclose(study.values[6:, 0], [0.5, 7, 80])
    assert study.origin[6:, 0].tolist() == [Origin.BELOW_LLOQ, Origin.MEASURED, Origin.ABOVE_ULOQ]
    assert study.features.loc["Drug", ["unit", "lloq", "uloq"]].tolist() == ["ng/mL", 1, 50]
    assert study.features.index.tolist() == ["Drug"]


def test_a_response_that_the_curve_never_gives_has_no_number():
    study = after(external(100, 0.001), Calibrate(curve="quadratic")).study
    assert np.isnan(study.values[-2:]).all()
    assert study.origin[-2:, 0].tolist() == [Origin.ABOVE_ULOQ, Origin.BELOW_LOD]
    recipe = md.Recipe.from_toml(
        'step = [{kind = "calibrate", curve = "quadratic"}, {kind = "impute_auto"}]'
    )
    filled = md.run(external(1, 2, 100, 0.001), recipe).study
    np.testing.assert_allclose(filled.values[-2:, 0], [200, 0.5])
    assert filled.origin[-2:, 0].tolist() == [Origin.ABOVE_ULOQ, Origin.BELOW_LIMIT]


def test_a_compound_without_a_peak_is_below_its_limit_also_after_imputation():
    result = md.run(panel([7, 8, 9, np.nan]))
    assert result.processed.done[1].study.origin[-1, 0] == Origin.BELOW_LOD
    censored = Censored.of(result.study, np.array([9]))
    assert (censored.side.item(), censored.limit.item()) == (-1, 1)
    assert not result.study.measured()[-1, 0]


def test_dropping_a_calibrant_refits_its_curve_and_moves_the_limit():
    study = panel([1.5, 7])
    values = study.values.copy()
    values[0, 0] *= 3
    study = study.with_values(values)
    assert abs(after(study, Calibrate()).study.values[6, 0] - 1.5) > 0.1
    result = after(study, Calibrate(), exclusions=(Exclusion(sample="Cal0", feature="Drug"),))
    np.testing.assert_allclose(result.study.values[6:, 0], [1.5, 7])
    assert result.study.origin[6, 0] == Origin.BELOW_LLOQ
    row = result.diagnostic(Calibration).table.loc["Drug"]
    assert row[["calibrants", "used", "passed", "lloq"]].tolist() == [6, 5, 5, 2]


def test_each_batch_has_its_curve_and_one_without_calibrants_borrows_the_runs():
    amounts = [*LEVELS, 7.0] * 2 + [7.0]
    gain, types = np.repeat([10, 30, 20], [7, 7, 1]), (["calibrant"] * 6 + ["sample"]) * 2
    study = study_of(
        {"a": gain * amounts}, type=[*types, "sample"], batch=gain, concentration=amounts
    )
    each = after(study, Calibrate())
    np.testing.assert_allclose(each.study.values[[6, 13, 14], 0], 7)
    assert "batch 20" in each.warnings["run_curve"]
    whole = after(study, Calibrate(per="run"))
    np.testing.assert_allclose(whole.study.values[[6, 13, 14], 0], [3.5, 10.5, 7])


def test_the_lod_can_come_from_the_blanks():
    blanks = [0.001, 0.002, 0.004]
    study = study_of(
        {"a": [*(2 * np.array(LEVELS)), *blanks, 5]},
        type=["calibrant"] * 6 + ["blank"] * 3 + ["sample"],
        concentration=LEVELS + [np.nan] * 4,
    )
    lod = after(study, Calibrate(noise_from="blanks")).study.features.loc["a", "lod"]
    assert lod == pytest.approx(3.3 * np.std(blanks, ddof=1) / 2)


def test_the_limits_hold_for_what_was_injected_and_not_for_the_undiluted_sample():
    study = after(panel([20, 0.5], **{"Dilution Factor": [10, 10]}), Calibrate()).study
    np.testing.assert_allclose(study.values[6:, 0], [200, 5])
    assert study.origin[6:, 0].tolist() == [Origin.MEASURED, Origin.BELOW_LLOQ]


@pytest.mark.parametrize(
    ("columns", "expected", "unit"),
    [
        ({"sample_amount": [50] * 6 + [25, 100]}, [20, 5], "ng/mL"),
        ({"Sample amount (mg)": [20, 40], "extract_volume": [200, 200]}, [100, 50], "pg/mg"),
        (
            {"sample_amount": [0.1, 50], "sample_amount_unit": ["mL", "uL"]}
            | {"Extract volume [mL]": [1, 1]},
            [100, 200],
            "ng/mL",
        ),
    ],
)
def test_sample_amounts_give_the_concentration_in_the_sample(columns, expected, unit):
    study = after(panel([10, 10], **columns), Calibrate()).study
    np.testing.assert_allclose(study.values[6:, 0], expected)
    assert study.features.loc["Drug", "unit"] == unit


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"sample_amount": [20, 40], "extract_volume": [200, 200]}, "unit of 'sample_amount'"),
        ({"Sample amount (mg)": [np.nan, 40], "extract_volume": [1, 1]}, "number for s0"),
        ({"dilution_factor": ["1:10", "2"]}, "'1:10' for s0"),
    ],
)
def test_amounts_that_cannot_be_used_are_named(columns, message):
    with pytest.raises(md.MetaboDeskError, match=message):
        after(panel([10, 10], **columns), Calibrate())


def test_a_sample_without_its_standard_has_no_concentration():
    result = after(
        panel([7, 8]), Calibrate(), exclusions=(Exclusion(sample="s0", feature="Drug D4"),)
    )
    assert np.isnan(result.study.values[6, 0]) and "s0" in result.warnings["standard_missing"]


def test_a_compound_can_be_told_to_have_no_standard():
    study = panel([7])
    edit = Edit(feature="Drug", column="standard", value="none")
    slope, intercept = np.polyfit(LEVELS, study.values[:6, 0], 1, w=np.power(LEVELS, -0.5))
    found = after(study, Calibrate(), edits=(edit,)).study.values[6, 0]
    assert found == pytest.approx((study.values[6, 0] - intercept) / slope)


def test_a_sample_that_lacks_the_drug_is_no_failed_injection():
    result = md.run(panel([30, 31, 32, 33, 34, 1e-4]))
    assert not result.processed.failed_injections
    assert result.study.linear()[-1, 0] == pytest.approx(1e-4)
