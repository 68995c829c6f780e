from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import metabodesk as md
from metabodesk.core.planning.example import example_study
from metabodesk.core.planning.scenario import Scenario
from metabodesk.core.planning.simulation import simulate
from metabodesk.core.recipe.edits import Exclusion
from metabodesk.core.study.design_check import check_design

CLEAN = Scenario(drift="none", outliers=0, random_gaps=0, below_limit=0, dilution_rsd=0)


def made_with(**changes):
    return simulate(replace(CLEAN, **changes))


def logs_of(study, kind):
    return np.log2(study.to_frame()[study.rows(kind)])


def rsds(study, kind):
    values = study.to_frame()[study.rows(kind)]
    return 100 * values.std() / values.mean()


def test_the_truth_is_what_the_values_show():
    made = made_with(injections=1200, features=200, fold_change=2, changed=30)
    means = logs_of(made.study, "sample").groupby(made.study.samples["group"]).mean()
    truth = made.features
    assert np.allclose(means.loc["treated"] - means.loc["control"], truth["log2_fc"], atol=0.2)
    assert truth.groupby("compound")["changed"].all().mean() == pytest.approx(0.3, abs=0.01)
    assert truth.loc[truth["changed"], "log2_fc"].abs().median() == pytest.approx(1, abs=0.15)


def test_levels_are_weibull_and_rsds_are_as_asked():
    made = made_with(changed=0, features=2000, biological_rsd=40, technical_rsd=5)
    levels = logs_of(made.study, "sample").mean()
    assert stats.weibull_min.fit(levels, floc=10.9)[0] == pytest.approx(2.2, abs=0.2)
    assert rsds(made.study, "qc").median() == pytest.approx(5, rel=0.12)
    assert rsds(made.study, "sample").median() == pytest.approx(np.hypot(40, 5), rel=0.08)


def test_peaks_of_one_compound_elute_and_vary_together():
    made = made_with(changed=0, features=300, technical_rsd=1, correlation=0.8)
    compound, rt = made.features["compound"].to_numpy(), made.study.features["rt"].to_numpy()
    same, r = compound[1:] == compound[:-1], np.diag(logs_of(made.study, "sample").corr(), 1)
    assert r[same].mean() == pytest.approx(0.8, abs=0.03) and abs(r[~same].mean()) < 0.05
    assert np.abs(np.diff(rt))[same].max() < 0.03


@pytest.mark.parametrize("drift", ["monotone", "block", "mixed"])
def test_batch_effects_have_their_shape_on_the_chosen_share(drift):
    made = made_with(drift=drift, drifting=40, technical_rsd=0.1, features=200)
    qcs, affected = logs_of(made.study, "qc"), made.features["batch_effect"] == drift
    assert affected.sum() == 80 and qcs.loc[:, ~affected].std().max() < 0.02
    qcs = qcs.loc[:, affected]
    assert rsds(made.study, "qc")[affected].median() == pytest.approx(25, rel=0.25)
    batches = qcs.groupby(made.study.samples["batch"])
    is_flat = batches.std().max(axis=None) < 0.02
    is_steady = qcs.corrwith(made.study.samples["order"], method="spearman").abs().min() > 0.95
    assert (is_flat, is_steady) == (drift == "block", drift == "monotone")


def test_gaps_fall_at_random_or_below_the_limit():
    whole = made_with().study
    low, chance = made_with(below_limit=10).study, made_with(random_gaps=10).study
    for study in (low, chance):
        assert np.isnan(study.values[study.study_rows]).mean() == pytest.approx(0.1, abs=0.005)
    assert whole.values[np.isnan(low.values)].max() < np.nanmin(low.values)
    assert np.median(whole.values[np.isnan(chance.values)]) == pytest.approx(
        np.median(whole.values), rel=0.1
    )


def test_the_design_check_tells_the_orders_apart():
    def levels(order):
        return {finding.level for finding in check_design(made_with(order=order, features=1).study)}

    assert levels("as_planned") == {"good"} and "bad" in levels("confounded")


def test_a_seed_repeats_across_blocks_of_peaks():
    wide = Scenario(injections=500, features=3000)
    first, again, other = (simulate(replace(wide, seed=seed)).study.values for seed in (1, 1, 2))
    assert np.array_equal(first, again, equal_nan=True) and first[9, 9] != other[9, 9]
    assert np.nanmin(first) > 1000


def test_a_copy_has_the_peaks_and_the_run_of_its_pilot():
    pilot = simulate(Scenario(biological_rsd=60, technical_rsd=4, outliers=0, features=300)).study
    copy = simulate(Scenario(copy="peaks_and_run", features=300, outliers=0, seed=1), pilot).study
    assert copy.samples.equals(pilot.samples)
    for kind in ("qc", "sample"):
        assert rsds(copy, kind).median() == pytest.approx(rsds(pilot, kind).median(), rel=0.15)
    assert logs_of(copy, "sample").mean().corr(logs_of(pilot, "sample").mean()) > 0.99
    assert copy.to_frame().isna().mean().corr(pilot.to_frame().isna().mean()) > 0.95
    larger = simulate(Scenario(copy="peaks", features=700, injections=40), pilot).study
    assert larger.values.shape == (40, 700)


def test_a_copy_keeps_replicates_alike_and_needs_neither_qcs_nor_groups():
    rng = np.random.default_rng(0)
    values = pd.DataFrame(np.exp2(rng.normal(20, 1, (20, 50)).repeat(2, 0)))
    pilot = md.Study.from_frames(values, pd.DataFrame({"subject": np.arange(40) // 2}))
    copy = simulate(Scenario(copy="peaks_and_run", features=50, outliers=0), pilot).study
    assert (copy.samples.groupby("subject")["group"].nunique() == 1).all()
    assert copy.levels("group") == ["control", "treated"]
    logs = logs_of(copy, "sample")
    within = logs.groupby(copy.samples["subject"]).var().mean()
    assert (within / logs.var()).median() < 0.3


def test_a_run_without_room_for_samples_is_refused():
    with pytest.raises(md.MetaboDeskError, match="more injections or fewer batches"):
        simulate(Scenario(injections=10, batches=5))


def test_the_examples_outliers_stand_out_and_hide_true_differences():
    study, recipe = example_study(), md.Recipe.preset("standard")
    planted = study.samples.index[study.labels("planted") == "outlier"]
    before = md.run(study, recipe)
    after = md.run(study, recipe.excluding(Exclusion(sample=name) for name in planted))
    scores = before.tables["pca"].loc[study.samples.index[study.study_rows], ["PC1", "PC2"]]
    t2 = ((scores / scores.std()) ** 2).sum(axis=1)
    assert len(planted) == 2 and t2[planted].min() > 4 * t2.drop(planted).max()
    assert t2[planted].min() > 5 * stats.chi2.ppf(0.95, 2)
    q_before, q_after = before.tables["compare"]["q"], after.tables["compare"]["q"]
    assert (q_after < 0.05).sum() > 1.2 * (q_before < 0.05).sum() > 50
    assert q_after.min() > 1e-20
