from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

import metabodesk as md
from metabodesk.core.analyses.models.classify import Classify
from metabodesk.core.analyses.models.learners import Lasso, SupportVectors, Task
from metabodesk.core.analyses.models.panel import BiomarkerPanel
from metabodesk.core.analyses.models.pls import PlsDa
from metabodesk.core.numerics.inference.resampling import Outcome
from metabodesk.core.recipe.context import Context
from tests.model_support import frames, logged, simulated, summary
from tests.support import run

MODELS = ("forest", "svm", "boosting", "lasso", "ridge", "lda", "qda", "neural")
QUICK = {"repeats": 1, "folds": 3, "permutations": 0}


@cache
def lopsided(model):
    return run(simulated(54, 9, features=30, effect=3), Classify(model=model, trees=50, **QUICK))


@pytest.mark.parametrize("model", MODELS)
def test_a_small_class_is_found_as_often_as_a_large_one(model):
    found = summary(lopsided(model))
    assert found["auc"] > 0.85
    assert min(found["sensitivity"], found["specificity"]) > 0.75
    assert lopsided(model).tables["classify"]["importance"].idxmax() in {"f00", "f01", "f02"}


def test_the_figures_are_those_of_the_listed_predictions():
    result = run(simulated(20, 10, effect=1), Classify(model="ridge", **QUICK))
    table, found = result.tables["classify_predictions"], summary(result)
    assert found["auc"] == pytest.approx(roc_auc_score(table["observed"], table["probability_g1"]))
    assert found["balanced_accuracy"] == pytest.approx(
        balanced_accuracy_score(table["observed"], table["predicted"])
    )
    assert found["auc_low"] < found["auc"] < found["auc_high"]
    hits = ((table["observed"] == "g1") & (table["predicted"] == "g1")).sum()
    assert result.tables["classify_confusion"].at["g1", "predicted_g1"] == hits


def test_the_forest_has_an_out_of_bag_error_and_stable_leaders():
    assert summary(lopsided("forest"))["oob_error"] < 0.1
    assert (lopsided("forest").tables["classify"]["stability"].iloc[:3] == 1).all()


@pytest.mark.parametrize("model", ["forest", "boosting"])
def test_none_of_many_equally_good_features_looks_stable(model):
    group = np.repeat([0, 1], 20)
    logs = np.random.default_rng(0).normal(15, 0.1, (40, 400)) + 3 * group[:, None]
    study = md.Study.from_frames(pd.DataFrame(logs), pd.DataFrame({"group": group}), log_base=2)
    found = run(study, Classify(model=model, trees=100, repeats=3, folds=5)).tables["classify"]
    assert found["stability"].max() < 0.7  # by chance, each leads in a twentieth of the folds


def test_models_are_compared_on_the_same_folds_with_three_classes():
    study = simulated(9, 9, 9, features=12, effect=3)
    others = ("lasso", "svm", "qda", "neural", "forest")
    table = run(study, Classify(model="lda", compare=others, trees=20, **QUICK)).tables[
        "classify_comparison"
    ]
    alone = summary(run(study, Classify(model="lasso", **QUICK)))
    assert table.at["Lasso logistic regression", "auc"] == alone["auc"]
    assert len(table) == 6
    assert (table["auc"] > 0.8).all()


def test_three_samples_a_class_work_and_two_get_a_message():
    others = ("svm", "lasso", "ridge", "lda", "neural", "boosting")
    found = summary(
        run(simulated(3, 3, features=6, effect=9), Classify(compare=others, trees=20, **QUICK))
    )
    assert found["auc"] == 1
    assert found["auc_low"] < 0.5  # three against three fall apart by chance one time in ten
    with pytest.raises(md.MetaboDeskError, match="needs 3 samples a group"):
        run(simulated(2, 8), Classify())


def test_the_permutation_test_is_optional():
    study = simulated(8, 8, features=10, effect=4)
    assert np.isnan(summary(run(study, BiomarkerPanel(size=2, **QUICK)))["p"])
    assert (
        summary(run(study, BiomarkerPanel(size=2, repeats=1, folds=3, permutations=19)))["p"]
        == 0.05
    )


def test_a_panel_finds_the_planted_features():
    result = run(simulated(30, 30, effect=1.8), BiomarkerPanel(repeats=2, folds=5))
    table = result.tables["panel"]
    assert 2 <= summary(result)["size"] == table["in_panel"].sum() <= 5
    assert set(table["stability"].nlargest(3).index) == {"f00", "f01", "f02"}
    by_size = result.tables["panel_comparison"]["auc"]
    assert by_size["Best 3 features"] > by_size["Best 1 feature"]


@pytest.mark.parametrize("kind", [PlsDa, BiomarkerPanel])
def test_a_test_set_has_no_say_in_the_model(kind):
    values, sheet = frames((14, 14), effect=2.5, repeats=2)
    sheet["split"] = np.where(np.arange(56) % 8 == 0, "test", "train")
    tested = sheet["subject"] % 4 == 0
    analysis = kind(test_column="split", **QUICK)
    result = run(logged(values, sheet), md.Recipe.preset("standard").steps[-1], analysis)
    values[tested] *= 50
    sheet.loc[tested, "group"] = sheet.loc[tested, "group"].map({"g0": "g1", "g1": "g0"})
    spoiled = run(logged(values, sheet), md.Recipe.preset("standard").steps[-1], analysis)
    table = result.tables[f"{kind.kind}_predictions"]
    assert set(table.index[table["set"] == "test"]) == set(sheet.index[tested])
    assert f"{kind.kind}.test_subjects" in result.warnings
    assert summary(result)["test_auc"] > 0.9
    assert summary(spoiled)["auc"] == summary(result)["auc"]
    assert spoiled.tables[kind.kind].equals(result.tables[kind.kind])


@pytest.mark.parametrize(
    "analysis", [PlsDa(**QUICK), Classify(model="ridge", **QUICK)], ids=["pls", "ridge"]
)
def test_samples_without_a_label_are_predicted_and_a_strange_one_is_flagged(analysis):
    values, sheet = frames((20, 20), features=100, effect=4)
    unknown = ["s000", "s001", "s002", "s038", "s039"]
    sheet.loc[unknown, "group"] = None
    values.loc["s002"] *= 2.0 ** np.random.default_rng(0).normal(0, 2, 100)
    result = run(logged(values, sheet), analysis)
    table = result.tables[f"{analysis.kind}_predictions"].loc[unknown]
    assert (table["set"] == "unlabelled").all()
    assert table["predicted"].drop("s002").tolist() == ["g0", "g0", "g1", "g1"]
    assert table.index[table["distance"] > 1].tolist() == ["s002"]
    assert "s002" in result.warnings[f"{analysis.kind}.outside_model"]


def task(rows, features):
    rng = np.random.default_rng(0)
    y, x = np.arange(rows) % 2, rng.normal(size=(rows, features))
    x[:, :3] += y[:, None]
    x = (x - x.mean(0)) / np.sqrt(features)
    return Task(x, np.ones(rows, bool), Outcome(y.astype(float), np.arange(rows), 2), Context())


def test_the_lasso_on_a_few_features_at_a_time_solves_the_whole_problem():
    wide = task(40, 800)
    (ours,) = Lasso().fits(wide, [0.2])
    x, y = wide.x * np.sqrt(800), wide.outcome.y
    penalty = 0.2 * np.abs((y - 0.5) @ x).max()
    theirs = LogisticRegression(C=1 / penalty, l1_ratio=1, solver="liblinear", intercept_scaling=10)
    np.testing.assert_allclose(ours.scores[:, 1], theirs.fit(x, y).decision_function(x), atol=0.03)


def test_the_svm_for_thousands_of_samples_ranks_as_the_exact_one(monkeypatch):
    tall, settings = task(600, 6), [("linear", 1), ("radial", 1)]
    exact = list(SupportVectors().fits(tall, settings))
    monkeypatch.setattr(SupportVectors, "_MOST_EXACT", 100)
    for theirs, ours in zip(exact, SupportVectors().fits(tall, settings), strict=True):
        assert np.corrcoef(theirs.scores[:, 1], ours.scores[:, 1])[0, 1] > 0.9
