import numpy as np
import pytest
import statsmodels.api as sm
from scipy.optimize import minimize
from sklearn.tree import DecisionTreeClassifier

import metabodesk as md
from metabodesk.core.analyses.models.classify import Classify
from metabodesk.core.analyses.models.decision_tree import Branch, DecisionTree
from metabodesk.core.analyses.models.learners import Task
from metabodesk.core.analyses.models.logistic import firth
from metabodesk.core.analyses.models.panel import BiomarkerPanel
from metabodesk.core.numerics.inference.resampling import Outcome
from metabodesk.core.recipe.context import Context
from metabodesk.core.steps.transform.scaling import Scaling
from tests.model_support import frames, logged, simulated, summary
from tests.support import run

QUICK = {"repeats": 1, "folds": 3}


def test_the_trees_first_question_is_scikit_learns_in_the_studys_own_unit():
    study = simulated(40, 20, effect=2)
    root = run(study, Classify(model="tree", **QUICK)).analyses[0].require(Branch)
    peer = DecisionTreeClassifier(max_depth=1, class_weight="balanced")
    tree = peer.fit(study.values, study.labels("group")).tree_
    assert root.feature == study.features.index[tree.feature[0]]
    assert root.cut == pytest.approx(tree.threshold[0])
    assert [child.rows.sum() for child in root.children] == list(tree.n_node_samples[1:])


@pytest.mark.parametrize(("sizes", "spare"), [((700, 300), 0), ((500, 300, 200), 1)])
def test_the_tree_predicts_as_scikit_learns_at_every_depth(sizes, spare):
    x = simulated(*sizes, features=8, effect=0.5).values.astype(np.float32).astype(float)
    y, train = np.repeat(np.arange(len(sizes)), sizes), np.arange(len(x)) % 5 > 0
    task = Task(x, train, Outcome(1.0 * y[train], np.arange(train.sum()), len(sizes)), Context())
    for depth, fit in enumerate(DecisionTree().fits(task, (1, 2, 3)), 1):
        peer = DecisionTreeClassifier(
            max_depth=depth + spare,
            class_weight="balanced",
            min_weight_fraction_leaf=0.03 / (len(sizes) - 1),
            random_state=0,
        ).fit(x[train], y[train])
        np.testing.assert_allclose(fit.scores, peer.predict_proba(x), atol=1e-12)
        np.testing.assert_allclose(fit.importance / fit.importance.sum(), peer.feature_importances_)


def test_a_deep_network_learns_what_no_line_can():
    values, sheet = frames((120,), features=2)
    sheet["group"] = np.where((np.log2(values) - 18).prod(axis=1) > 0, "same", "opposite")
    result = run(logged(values, sheet), Classify(model="neural", layers=(16, 8), **QUICK))
    assert summary(result)["auc"] > 0.9
    assert "16 and 8 hidden units" in result.analyses[0].result.sentence
    with pytest.raises(md.MetaboDeskError, match="hidden layers"):
        Classify(layers=())


@pytest.mark.parametrize(
    "model",
    [
        Classify(model="tree", **QUICK),
        Classify(model="neural", layers=(8, 4), **QUICK),
        BiomarkerPanel(features=("f01", "f07"), **QUICK),
    ],
)
def test_noise_stays_at_chance(model):
    aucs = [summary(run(simulated(seed=seed, repeats=2), model))["auc"] for seed in range(10)]
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.1)


def test_firths_estimate_of_a_two_by_two_table_adds_a_half_to_each_cell():
    x, y = np.repeat([0.0, 0, 1], [9, 3, 7]), np.repeat([0.0, 1, 1], [9, 3, 7])
    _, slope = firth(np.column_stack([np.ones(19), x]), y)
    assert np.exp(slope) == pytest.approx(9.5 * 7.5 / (3.5 * 0.5))


def test_the_equation_maximises_statsmodels_likelihood_under_jeffreys_prior():
    study = simulated(60, 30, effect=1)
    recipe = md.Recipe(
        steps=(Scaling(),), analyses=(BiomarkerPanel(features=("f00", "f01"), **QUICK),)
    )
    result = md.run(study, recipe)
    peer = sm.Logit(study.labels("group") == "g1", sm.add_constant(study.values[:, :2] - 18))

    def loss(slopes):
        return -peer.loglike(slopes) - np.linalg.slogdet(-peer.hessian(slopes))[1] / 2

    best = minimize(loss, np.zeros(3), tol=1e-10).x
    errors = np.sqrt(np.linalg.inv(-peer.hessian(best)).diagonal())[1:]
    table, found = result.tables["panel"], summary(result)
    assert table["odds_ratio"].to_numpy() == pytest.approx(np.exp(best[1:]), rel=1e-5)
    assert found["intercept"] == pytest.approx(best[0] - 18 * best[1:].sum(), rel=1e-5)
    high = np.exp(best[1:] + 1.98761 * errors)  # t on 87 degrees of freedom
    assert table["odds_ratio_high"].to_numpy() == pytest.approx(high, rel=1e-4)


def test_the_written_equation_and_cut_off_give_the_listed_predictions():
    values, sheet = frames((70, 30), effect=1)
    sheet.iloc[::3, 0] = None
    result = run(logged(values, sheet), BiomarkerPanel(features=("f00", "f01", "f09"), **QUICK))
    found, table = summary(result), result.tables["panel_predictions"].query("set == 'unlabelled'")
    formula = found["equation"].replace("×", "*").replace("−", "-")
    score = eval(formula, {"log2": np.log2}, dict(values.loc[table.index].items()))
    assert list(score > found["cut_off"]) == list(table["predicted"] == "g1")
    assert set(table["predicted"]) == {"g0", "g1"}


def test_repeats_of_a_subject_do_not_narrow_the_odds_ratios():
    def width(repeats):
        study = simulated(60, 60, effect=0.7, repeats=repeats)
        row = run(study, BiomarkerPanel(features=("f00",), **QUICK)).tables["panel"].iloc[0]
        return np.log(row["odds_ratio_high"] / row["odds_ratio_low"])

    assert width(4) == pytest.approx(width(1), rel=0.15)


@pytest.mark.parametrize("elsewhere", [False, True])
def test_a_panel_is_optimistic_unless_it_was_picked_elsewhere(elsewhere):
    model = BiomarkerPanel(features=("f00", "f01"), picked_elsewhere=elsewhere, **QUICK)
    result = run(simulated(effect=4), model)
    assert ("optimistic" in summary(result)["verdict"]) != elsewhere
    assert ("panel.optimistic" in result.warnings) != elsewhere


@pytest.mark.parametrize(
    ("sizes", "features", "told"),
    [
        ((15, 15), ("f0",), "Did you mean"),
        ((9, 9, 9), ("f00",), "Choose two"),
        ((3, 3), ("f00", "f01", "f02"), "at most 2 features"),
    ],
)
def test_an_equation_that_cannot_be_made_is_refused(sizes, features, told):
    with pytest.raises(md.MetaboDeskError, match=told):
        run(simulated(*sizes), BiomarkerPanel(features=features))
