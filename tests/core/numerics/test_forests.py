import numpy as np
import pytest
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from metabodesk.core.analyses.models.learners import Task
from metabodesk.core.analyses.models.tree_learners import Boosting
from metabodesk.core.numerics.inference.resampling import Outcome
from metabodesk.core.numerics.multivariate.forests import Predictors, bootstrap
from metabodesk.core.numerics.smoothing.order_forests import forests_on_order
from metabodesk.core.recipe.context import Context


@pytest.mark.parametrize("points", [24, 64, 150])
def test_both_forests_grow_scikit_learns_trees_from_the_same_draws(points):
    rng = np.random.default_rng(0)
    x = np.arange(points) + rng.uniform(0, 0.5, points).astype(np.float32).round(2)
    y, at = np.sin(x / 4) + rng.normal(0, 0.3, points), np.linspace(-1, points + 3, 90)
    draws = bootstrap(len(x), 60, 0)
    trees = [
        DecisionTreeRegressor(min_samples_split=6).fit(x.repeat(d)[:, None], y.repeat(d))
        for d in draws
    ]
    expected = np.mean([tree.predict(at[:, None]) for tree in trees], axis=0)
    at_qcs = [tree.predict(x[:, None]) for tree in trees]
    curve, out_of_bag = forests_on_order(x[None], y[None].copy(), draws, at)
    np.testing.assert_allclose(curve[0], expected, atol=1e-9)
    np.testing.assert_allclose(out_of_bag[0], np.average(at_qcs, 0, draws == 0), atol=1e-9)
    general = Predictors.of(x[None, None]).regress(y[None], draws, at[None, None], np.zeros(1))
    np.testing.assert_allclose(general[0], expected, atol=1e-9)


def test_the_forest_on_many_predictors_matches_scikit_learns():
    rng = np.random.default_rng(0)
    x, at = rng.normal(size=(10, 60)), rng.normal(size=(10, 80))
    y = x[0] + np.abs(x[1])
    draws = bootstrap(60, 2000, 0)
    ours = Predictors.of(x[None]).regress(y[None], draws, at[None], rng.random(10_007))[0]
    theirs = RandomForestRegressor(300, max_features=3, min_samples_split=4, random_state=0)
    assert np.std(ours - theirs.fit(x.T, y).predict(at.T)) < 0.12 * np.std(ours)


@pytest.mark.parametrize("classes", [2, 4])
def test_a_classification_tree_is_scikit_learns_from_the_same_weights(classes):
    rng = np.random.default_rng(classes)
    x, at = rng.integers(0, 40, 130).astype(float), np.arange(-2, 43, 0.7) + 0.01  # with ties
    codes = (x // 10 + rng.integers(0, 2, 130)).astype(int) % classes
    weights = rng.random((8, 130)) * (rng.random((8, 130)) < 0.7)
    votes, _ = Predictors.of(x[None, None]).vote(
        np.eye(classes)[codes], weights, at[None, None], np.zeros(1)
    )
    for ours, own in zip(votes, weights, strict=True):
        tree = DecisionTreeClassifier().fit(x[own > 0, None], codes[own > 0], own[own > 0])
        np.testing.assert_allclose(ours, tree.predict_proba(at[:, None]), atol=1e-9)


@pytest.mark.parametrize("classes", [2, 3])
def test_votes_and_importances_match_scikit_learns_forest(classes):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(16, 190))
    codes = np.digitize(x[0] + x[1] * x[2] + rng.normal(0, 0.5, 190), [-0.4, 0.5][: classes - 1])
    votes, gains = Predictors.of(x[None, :, :90]).vote(
        np.eye(classes)[codes[:90]], bootstrap(90, 3000, 0), x[None], rng.random(100_003)
    )
    theirs = RandomForestClassifier(600, random_state=0).fit(x.T[:90], codes[:90])
    assert np.abs(votes.mean(0) - theirs.predict_proba(x.T)).mean() < 0.02
    np.testing.assert_allclose(gains / gains.sum(), theirs.feature_importances_, atol=0.012)


@pytest.mark.parametrize("classes", [2, 3])
def test_boosting_on_one_feature_is_scikit_learns(classes):
    rng = np.random.default_rng(classes)
    x = rng.normal(size=(150, 1))
    codes = np.digitize(x[:, 0] + rng.normal(size=150), [-0.7, 0.3][: classes - 1])
    train = np.arange(150) < 120
    task = Task(x, train, Outcome(codes[train], np.arange(120), classes), Context())
    _, ours = Boosting().fits(task, [4, 12])
    theirs = HistGradientBoostingClassifier(max_iter=12, max_depth=3, min_samples_leaf=1)
    theirs.fit(x[train], codes[train], task.weights)
    odds = np.exp(ours.scores)
    np.testing.assert_allclose(
        odds / odds.sum(1, keepdims=True), theirs.predict_proba(x), atol=1e-4
    )


def test_neighbouring_floats_are_told_apart():
    low = np.nextafter(1.0, 2)
    x, members = np.array([low, low, *[np.nextafter(low, 2)] * 2]), np.eye(2)[[0, 0, 1, 1]]
    votes, _ = Predictors.of(x[None, None]).vote(
        members, np.ones((1, 4)), x[None, None], np.zeros(1)
    )
    np.testing.assert_array_equal(votes[0], members)
