import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import Lasso, Ridge
from sklearn.metrics import r2_score, root_mean_squared_error
from sklearn.svm import SVR

from metabodesk.core.analyses.models.classify import Regress
from metabodesk.core.analyses.models.learners import Task
from metabodesk.core.analyses.models.pls import Opls, PlsRegression
from metabodesk.core.analyses.models.regressors import (
    LassoRegression,
    RidgeRegression,
    SupportVectorRegression,
)
from metabodesk.core.analyses.models.tree_learners import Boosting, Forest
from metabodesk.core.numerics.inference.resampling import Outcome
from metabodesk.core.recipe.context import Context
from tests.model_support import aged, summary
from tests.support import run

MODELS = ("forest", "svm", "boosting", "lasso", "ridge")
QUICK = {"column": "age", "repeats": 1, "folds": 3, "permutations": 0}


@pytest.mark.parametrize("model", MODELS)
def test_the_features_behind_a_quantity_are_found(model):
    result = run(aged(90, features=15), Regress(model=model, trees=100, **QUICK))
    table, found = result.tables["regress_predictions"], summary(result)
    assert found["q2"] == pytest.approx(r2_score(table["observed"], table["predicted"]))
    assert found["rmse"] == pytest.approx(
        root_mean_squared_error(table["observed"], table["predicted"])
    )
    assert found["q2"] > 0.45
    assert set(result.tables["regress"]["importance"].nlargest(3).index) == {"f00", "f01", "f02"}


@pytest.mark.parametrize("model", MODELS)
def test_noise_is_not_predicted_though_each_subject_is_measured_thrice(model):
    studies = (aged(30, slope=0, seed=seed, repeats=3) for seed in range(6))
    q2 = [summary(run(study, Regress(model=model, trees=50, **QUICK)))["q2"] for study in studies]
    assert np.mean(q2) < 0.02


def test_the_permutation_test_is_of_q2():
    found = summary(run(aged(60, features=10), Regress(**QUICK | {"permutations": 19})))
    assert found["p"] == 0.05
    assert found["verdict"].startswith("The relation is real")


def task():
    rng = np.random.default_rng(1)
    x, train = rng.normal(size=(400, 16)) / 4, np.arange(400) < 200
    y = 50 + 20 * x[:, 0] + 10 * (x[:, 1] > 0) + rng.normal(size=400)
    return Task(x, train, Outcome(y[train], np.arange(200), 0), Context()), y


def test_the_penalised_models_are_scikit_learns():
    own, _ = task()
    x, z = own.x[own.train], own.target[:, 0]
    least = np.abs(z @ (x - x.mean(0))).max() / 200
    for learner, setting, peer in (
        (RidgeRegression(), 0.01, Ridge(2)),
        (LassoRegression(), 0.15, Lasso(0.15 * least)),
        (SupportVectorRegression(), ("radial", 10), SVR(gamma=1, C=10)),
    ):
        (fit,) = learner.fits(own, [setting])
        assert fit.scores[:, 0] == pytest.approx(peer.fit(x, z).predict(own.x), abs=2e-3)


@pytest.mark.parametrize(
    ("learner", "setting", "peer"),
    [
        (Forest(500), None, RandomForestRegressor(300, max_features=4, min_samples_split=4)),
        (Boosting(), 100, GradientBoostingRegressor(max_features=4)),
    ],
)
def test_trees_predict_as_scikit_learns_do(learner, setting, peer):
    own, y = task()
    (fit,) = learner.fits(own, [setting])
    ours, new = own.in_own_unit(fit.scores)[:, 0], ~own.train
    theirs = peer.set_params(random_state=0).fit(own.x[own.train], y[own.train]).predict(own.x)
    assert np.corrcoef(ours[new], theirs[new])[0, 1] > 0.98
    assert r2_score(y[new], ours[new]) == pytest.approx(r2_score(y[new], theirs[new]), abs=0.03)


def test_opls_predicts_as_pls_and_its_other_components_ignore_the_quantity():
    study = aged(60)
    opls, pls = (run(study, kind(components=3, **QUICK)).tables for kind in (Opls, PlsRegression))
    pd.testing.assert_frame_equal(opls["opls_predictions"], pls["plsr_predictions"])
    r = opls["opls_scores"][["t1", "to1", "to2"]].corrwith(study.samples["age"])
    assert r["t1"] ** 2 == pytest.approx(opls["opls_summary"].at[0, "r2y"])
    assert r[["to1", "to2"]].abs().max() < 1e-9
