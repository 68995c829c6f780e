"""On noise, no model and no recipe predicts."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import metabodesk as md
from metabodesk.core.analyses.models.biomarkers import Roc
from metabodesk.core.analyses.models.classify import Classify
from metabodesk.core.analyses.models.panel import BiomarkerPanel
from metabodesk.core.analyses.models.permanova import Permanova
from metabodesk.core.analyses.models.pls import OplsDa, PlsDa, PlsRegression, SparsePlsDa
from metabodesk.core.engine.pipeline import Pipeline
from metabodesk.core.recipe.catalogue import step_kinds
from metabodesk.core.steps.transform.scaling import Scaling
from tests.model_support import frames, logged, simulated, summary
from tests.support import run

STEPS = step_kinds()
QUICK = {"permutations": 0, "repeats": 1, "folds": 3}
CLASSIFIERS = ("forest", "svm", "boosting", "lasso", "ridge", "lda", "qda", "neural")


def figures(processed, analysis):
    done = Pipeline().analyse(processed, analysis).result
    assert done.tables, done.outcome
    return done.tables["summary"].iloc[0]


@cache
def noise_after_standard(seed):
    """Each subject is measured three times: split between folds, they would give an AUC of 1."""
    values, sheet = frames((15, 15), features=60, seed=seed, gaps=0.15, repeats=3)
    sheet["dose"] = np.random.default_rng(seed + 100).normal(size=30)[sheet["subject"]]
    return Pipeline().process(md.Study.from_frames(values, sheet), md.Recipe.preset("standard"))


@pytest.mark.parametrize(
    "analysis",
    [
        *(kind(**QUICK) for kind in (PlsDa, OplsDa, SparsePlsDa, BiomarkerPanel)),
        *(Classify(model=name, trees=30, **QUICK) for name in CLASSIFIERS),
    ],
    ids=lambda analysis: getattr(analysis, "model", analysis.kind),
)
def test_every_model_is_at_chance_on_gappy_noise_with_repeated_subjects(analysis):
    seeds = range(2 if getattr(analysis, "model", "") == "boosting" else 4)
    found = [figures(noise_after_standard(seed), analysis) for seed in seeds]
    assert 0.3 < np.mean([row["auc"] for row in found]) < 0.66
    assert 0.35 < np.mean([row["balanced_accuracy"] for row in found]) < 0.64
    assert np.mean([row.get("q2", -1) for row in found]) < 0
    assert np.mean([row.get("oob_error", 0.5) for row in found]) > 0.35


def test_regression_is_at_chance_there_too():
    analysis = PlsRegression(column="dose", **QUICK)
    assert np.mean([figures(noise_after_standard(seed), analysis)["q2"] for seed in range(4)]) < 0


def test_the_same_noise_is_predicted_perfectly_if_its_subjects_are_not_declared():
    values, sheet = frames((15, 15), features=60, repeats=3)
    study = logged(values, sheet.drop(columns="subject"))
    assert summary(run(study, Scaling(), PlsDa(permutations=0, repeats=1)))["auc"] > 0.95


def after_groupwise_filter(seed, analysis):
    values, sheet = frames((5, 5), features=600, seed=seed, gaps=0.55)
    steps = STEPS["filter_missing"](rule="any_group"), STEPS["impute_min"](), STEPS["log"]()
    return run(md.Study.from_frames(values, sheet), *steps, Scaling(), analysis)


@pytest.mark.parametrize("model", [PlsDa(), BiomarkerPanel(size=10)], ids=["pls", "panel"])
def test_a_groupwise_filter_is_refitted_in_each_fold(model):
    analysis = replace(model, permutations=0, repeats=1)
    assert np.mean([summary(after_groupwise_filter(s, analysis))["auc"] for s in range(10)]) < 0.66


def test_that_filter_would_flatter_if_it_were_fitted_once():
    analysis = PlsDa(permutations=0, repeats=1)
    results = [after_groupwise_filter(seed, analysis) for seed in range(3)]
    assert results[0].tables["plsda"].index.equals(results[0].study.features.index)
    exported = [md.Study.from_frames(r.study.to_frame(), r.study.samples) for r in results]
    assert np.mean([summary(run(study, analysis))["auc"] for study in exported]) > 0.9


def in_batches(seed, sizes):
    values, sheet = frames((12, 12), features=150, seed=seed)
    return logged(values, sheet.assign(batch=np.repeat([1, 2, 1, 2], sizes)))


@pytest.mark.parametrize(
    ("step", "sizes"),
    [
        (STEPS["combat"](protect=("group",)), [7, 5, 5, 7]),
        (STEPS["remove_batch"](protect=("group",)), [7, 5, 5, 7]),
        (STEPS["sva"](trends=3), [9, 3, 3, 9]),
        (STEPS["remove_batch"](), [9, 3, 3, 9]),
    ],
    ids=["combat", "remove_batch", "sva", "blind"],
)
def test_corrections_give_no_predictive_power(step, sizes):
    results = (run(in_batches(seed, sizes), step, Scaling(), PlsDa(**QUICK)) for seed in range(5))
    assert np.mean([summary(result)["auc"] for result in results]) < 0.66


@pytest.mark.parametrize("kind", ["combat", "remove_batch"])
def test_protecting_groups_that_are_uneven_over_batches_is_refused(kind):
    with pytest.raises(md.MetaboDeskError, match=r"spread unevenly.*Clear Protect"):
        run(in_batches(0, [9, 3, 3, 9]), STEPS[kind](protect=("group",)), PlsDa())


def test_permutations_refit_such_a_step_on_the_shuffled_labels():
    values, sheet = frames((6, 6), features=30, effect=6, gaps=0.2)
    step, analysis = (
        STEPS["filter_missing"](rule="any_group"),
        PlsDa(permutations=19, repeats=1, folds=3),
    )
    assert summary(run(logged(values, sheet), step, Scaling(), analysis))["p"] <= 0.1


@pytest.mark.parametrize(
    "analysis", [PlsDa(), Classify(), BiomarkerPanel(), Roc()], ids=lambda a: a.kind
)
def test_a_step_that_needs_a_samples_own_label_is_refused_with_the_way_out(analysis):
    with pytest.raises(md.MetaboDeskError, match=r"EigenMS uses each sample's own.*ComBat or SVA"):
        run(simulated(), STEPS["eigenms"](trends=2), analysis)


def test_permanova_gives_no_p_after_a_step_that_read_the_labels():
    result = run(simulated(), STEPS["eigenms"](trends=2), Permanova())
    assert result.tables["permanova"]["p"].isna().all()
    assert "permanova.labels_read" in result.warnings


def test_permutation_p_values_are_uniform_on_noise_with_selection_and_repeats():
    analysis = PlsDa(permutations=19, repeats=1, folds=3)
    studies = (simulated(5, 5, features=20, seed=seed, repeats=2) for seed in range(40))
    p = np.array([summary(run(study, analysis))["p"] for study in studies])
    assert 0.4 < p.mean() < 0.65
    assert (p <= 0.1).mean() <= 0.2


def test_a_paired_difference_is_tested_within_subjects():
    values, sheet = frames((10,), features=12, repeats=2)
    sheet["group"] = ["before", "after"] * 10
    values.iloc[1::2, :3] *= 8
    found = summary(run(logged(values, sheet), Scaling(), PlsDa(permutations=99, repeats=1)))
    assert found["p"] <= 0.02


def test_a_model_of_groups_that_follow_the_batches_is_not_called_good():
    values, sheet = frames(effect=3)
    study = logged(values, sheet.assign(batch=sheet["group"]))
    result = run(study, Scaling(), PlsDa(permutations=19, repeats=1))
    assert "plsda.confounded" in result.warnings
    assert summary(result)["verdict"].endswith("but it may come from batch or order.")
