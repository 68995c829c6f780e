import numpy as np
import pandas as pd
import pytest
from statsmodels.formula.api import ols

import metabodesk as md
from metabodesk.core.recipe.catalogue import analysis_kinds
from metabodesk.core.recipe.edits import Exclusion
from metabodesk.core.steps.normalize.anova import NormalizeAnova
from metabodesk.core.steps.normalize.reference import NormalizeReference
from tests.support import run, small_frames, small_study


def log2_factors(study, step):
    return np.log2(study.to_frame() / run(study, step).study.to_frame()).median(axis=1).dropna()


@pytest.mark.parametrize("column", [None, "group"])
def test_anova_removes_the_injection_effects_of_least_squares(column):
    values, sheet = small_frames(gaps=0.25)
    samples = sheet[sheet["type"] == "sample"]
    long = np.log2(values.loc[samples.index]).stack().dropna().rename("y")
    long = long.rename_axis(["injection", "feature"]).reset_index()
    ours = log2_factors(md.Study.from_frames(values, sheet), NormalizeAnova(column=column))
    # With group by feature terms, each group is a model of its own.
    for _, own in long.groupby(long["injection"].map(samples["group"] if column else bool)):
        theirs = ols("y ~ 0 + injection + feature", own).fit().params.filter(like="injection")
        assert np.ptp(ours[sorted(set(own["injection"]))].to_numpy() - theirs.to_numpy()) < 1e-7


@pytest.mark.parametrize(
    "step", [NormalizeAnova(), NormalizeAnova(column="group"), NormalizeReference(sample="qc02")]
)
def test_known_dilutions_are_undone_although_weak_peaks_are_lost(step):
    values, sheet = small_frames(features=600, drift=0, effect=0, gaps=0)
    dilution = np.random.default_rng(1).uniform(-1, 1, len(sheet)) + (sheet["group"] == "treated")
    values = values.mul(2**dilution, axis=0)
    found = log2_factors(md.Study.from_frames(values.mask(values < 2**13), sheet), step)
    assert (found - dilution)[sheet["type"] != "blank"].std() < 0.04


def test_the_chosen_injection_keeps_its_values_and_the_others_match_it():
    study = small_study()
    after = run(study, NormalizeReference(sample="sample03")).study.to_frame()
    pd.testing.assert_series_equal(after.loc["sample03"], study.to_frame().loc["sample03"])
    ratios = (after / after.loc["sample03"]).median(axis=1).drop("blank01", errors="ignore")
    assert ratios.filter(regex="qc|sample").to_numpy() == pytest.approx(1)


@pytest.mark.parametrize(
    ("name", "said"),
    [("", "Choose the"), ("QC02", "qc02"), ("blank01", "a blank"), ("qc06", "is excluded")],
)
def test_an_unfit_reference_is_refused(name, said):
    with pytest.raises(md.MetaboDeskError, match=said):
        run(small_study(), NormalizeReference(sample=name), exclusions=(Exclusion(sample="qc06"),))


def test_anova_with_groups_gives_no_false_hits_and_no_model():
    step, kinds = NormalizeAnova(column="group"), analysis_kinds()
    studies = [small_study(seed=s, features=200, effect=0, drift=0, gaps=0.3) for s in range(5)]
    p = [run(study, step, kinds["compare"]()).tables["compare"]["p"] for study in studies]
    assert (pd.concat(p) < 0.05).mean() < 0.07
    with pytest.raises(md.MetaboDeskError, match="own 'group'"):
        run(studies[0], step, kinds["plsda"]())
