from dataclasses import replace

import numpy as np
import pytest

import metabodesk as md
from metabodesk.core.analyses.univariate.compare import Compare
from metabodesk.core.recipe.advice import advise
from metabodesk.core.recipe.catalogue import step_kinds
from metabodesk.core.steps.annotate.derive import DeriveFeature
from tests.support import run, small_frames, small_study

STEPS = step_kinds()
RATIO = DeriveFeature(numerator=("f00", "f04"), denominator=("f05",))
NAME = "(f00 + f04) / f05"


@pytest.mark.parametrize("logged", [False, True])
def test_a_ratio_is_of_intensities_and_missing_where_a_part_is(logged):
    values = small_frames()[0]
    study = run(small_study(), *[STEPS["log"]()] * logged, RATIO).processed.study
    assert study.features.index[-1] == NAME
    np.testing.assert_allclose(study.linear()[:, -1], (values.f00 + values.f04) / values.f05)


def test_a_sum_keeps_its_unit_and_refuses_two():
    study = small_study()
    study = replace(study, features=study.features.assign(unit=["nM", "nM", *["µM"] * 22]))
    assert (
        run(study, DeriveFeature(numerator=("f00", "f01"))).study.features["unit"].iloc[-1] == "nM"
    )
    with pytest.raises(md.MetaboDeskError, match="nM and µM"):
        run(study, DeriveFeature(numerator=("f00", "f02")))


def test_an_imputed_denominator_is_no_measurement():
    study = run(small_study(), STEPS["impute_knn"](), RATIO).study
    lacking = small_frames()[0]["f05"].isna()[study.samples.index].to_numpy()
    assert lacking.any() and not study.measured()[lacking, -1].any()


def test_what_a_normalization_got_wrong_is_not_taken_off_a_ratio():
    values, sheet = small_frames(features=80, gaps=0, drift=0, effect=0)
    values.loc[sheet["group"] == "treated", "f65":] *= 6  # which misleads the total
    ratio = replace(RATIO, name="ratio")
    steps = STEPS["normalize_sum"](), ratio, STEPS["log"]()
    found = run(md.Study.from_frames(values, sheet), *steps, Compare()).tables["compare"]
    assert found.at["f05", "log2_fc"] - found.at["f05", "log2_fc_plain"] > 0.4
    assert found.at["ratio", "log2_fc"] == pytest.approx(
        found.at["ratio", "log2_fc_plain"], abs=0.1
    )


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (replace(RATIO, name="f07"), "another name"),
        (DeriveFeature(numerator=("f00*2",)), "No feature"),
    ],
)
def test_a_taken_name_or_typed_code_is_refused(step, message):
    with pytest.raises(md.MetaboDeskError, match=message):
        run(small_study(), step)


@pytest.mark.parametrize("added", [RATIO, replace(RATIO, denominator=())])
def test_a_new_feature_leaves_the_others_results_as_they_were(added):
    first, log = STEPS["normalize_pqn"](), STEPS["log"]()
    before = run(small_study(), first, log, Compare()).tables["compare"][["p", "log2_fc"]]
    after = run(small_study(), first, added, log, Compare()).tables["compare"]
    np.testing.assert_allclose(after.loc[before.index, before.columns], before, rtol=1e-6)
    assert after["p"].drop(before.index).notna().tolist() == [True]


def test_a_ratio_is_not_normalized():
    steps = RATIO, STEPS["normalize_pqn"](optional=True)
    with pytest.raises(md.MetaboDeskError, match="ratio or sum for a measured feature"):
        run(small_study(), *steps)
    (advice,) = advise(recipe := md.Recipe(steps=steps))
    assert advice.fix(recipe).steps == steps[::-1]
