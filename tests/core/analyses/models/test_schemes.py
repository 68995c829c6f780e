import numpy as np
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.metrics import r2_score
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

import metabodesk as md
from metabodesk.core.analyses.models.classify import Classify, Regress
from metabodesk.core.analyses.models.pls import PlsDa, PlsRegression
from metabodesk.core.analyses.models.pls_validation import PlsPermutations
from metabodesk.core.analyses.models.schemes import Scheme, error_632
from metabodesk.core.numerics.inference.resampling import Outcome
from tests.model_support import aged, simulated, summary
from tests.support import run

SCHEMES = ("leave_one_out", "bootstrap", "split")


def test_leave_one_out_leaves_out_each_subject_however_many_there_are():
    study = aged(110, features=8, repeats=2)
    model = PlsRegression(column="age", components=2, permutations=0, validation="leave_one_out")
    age, subjects = study.numbers("age"), study.labels("subject")
    peer = PLSRegression(2, scale=False)
    theirs = cross_val_predict(peer, study.values, age, groups=subjects, cv=LeaveOneGroupOut())
    result = run(study, model)
    assert result.tables["plsr_predictions"]["predicted"].to_numpy() == pytest.approx(theirs)
    assert summary(result)["q2"] == pytest.approx(r2_score(age, theirs))


def test_a_bootstrap_leaves_out_a_third_and_keeps_subjects_whole():
    outcome = Outcome(np.repeat([0.0, 1], 100), np.repeat(np.arange(100), 2), 2)
    repeats = Scheme("bootstrap", 7, 10).dealt(outcome, np.random.default_rng(0))
    assert all(np.any(repeat, axis=0).all() for repeat in repeats)
    draws = np.vstack(repeats)
    assert draws.mean() == pytest.approx((1 - 1 / 50) ** 50, abs=0.01)
    assert (draws[:, ::2] == draws[:, 1::2]).all()


def test_632_plus_meets_the_cases_of_its_paper():
    assert error_632(0, 0.5, 0.5) == pytest.approx(0.5)  # nearest neighbour on noise
    assert error_632(0.2, 0.2, 0.5) == pytest.approx(0.2)
    weight = 0.632 / (1 - 0.368 * 0.5)
    assert error_632(0.1, 0.3, 0.5) == pytest.approx((1 - weight) * 0.1 + weight * 0.3)


def test_632_plus_stays_at_chance_for_models_that_fit_any_noise():
    settings = {"validation": "bootstrap", "repeats": 1}
    accuracy, share = [], []
    for seed in range(12):
        found = summary(run(simulated(seed=seed), Classify(trees=30, **settings)))
        accuracy.append(found["balanced_accuracy_632"])
        study = aged(30, slope=0, seed=seed)
        found = summary(run(study, Regress(column="age", model="forest", trees=30, **settings)))
        share.append(found["rmse_632"] / study.numbers("age").std())
    assert np.mean(accuracy) == pytest.approx(0.5, abs=0.07)
    assert np.mean(share) > 0.97


def test_the_split_tests_on_a_fifth_of_the_subjects_which_the_seed_picks():
    study, model = simulated(25, 25, repeats=2), PlsDa(validation="split", permutations=0)
    tested = []
    for seed in (0, 1):
        table = md.run(study, md.Recipe(seed=seed, analyses=(model,))).tables["plsda_predictions"]
        test = study.samples.loc[table.index[table["set"] == "test"]]
        assert test["group"].value_counts().tolist() == [10, 10]
        assert (test["subject"].value_counts() == 2).all()
        tested.append(set(test.index))
    assert tested[0] != tested[1]
    cohort = model.cohort(study)
    assert {
        fold.sum() for fold in model.scheme.once(cohort.outcome(), np.random.default_rng())
    } == {20}


@pytest.mark.parametrize("validation", SCHEMES)
def test_each_scheme_finds_an_effect_and_holds_its_error_rate(validation):
    model = PlsDa(validation=validation, repeats=1, permutations=19)
    assert summary(run(simulated(effect=3), model))["p"] == 0.05
    null = [summary(run(simulated(8, 8, seed=seed, repeats=2), model)) for seed in range(30)]
    assert sum(found["p"] <= 0.05 for found in null) <= 4
    assert np.mean([found["q2"] for found in null]) < 0


def test_a_bootstrap_of_tiny_groups_is_refused():
    with pytest.raises(md.MetaboDeskError, match="5 subjects a group"):
        run(simulated(3, 9), PlsDa(validation="bootstrap"))


def test_the_permutation_plot_and_the_distances_are_those_of_scikit_learns_model():
    study = aged(40)
    result = run(study, PlsRegression(column="age", components=2, permutations=99, repeats=1))
    test, age = result.analyses[0].require(PlsPermutations), study.numbers("age")
    peer = PLSRegression(2, scale=False).fit(study.values, age)
    assert test.r2y[0] == pytest.approx(peer.score(study.values, age))
    assert f"R²Y {test.r2y[0]:.2f}" in summary(result)["verdict"]
    rng = np.random.default_rng(0)
    shuffles = [rng.permutation(age) for _ in range(99)]
    r2y = [
        PLSRegression(2, scale=False).fit(study.values, y).score(study.values, y) for y in shuffles
    ]
    assert test.r2y[1:].mean() == pytest.approx(np.mean(r2y), abs=0.03)
    assert test.correlation[0] == pytest.approx(1)
    assert test.correlation[1:].mean() == pytest.approx(np.sqrt(2 / np.pi / 39), abs=0.03)
    assert test.intercept(np.append(test.observed, test.shuffled)) < 0
    left = study.values - peer.inverse_transform(peer.transform(study.values))
    sd = np.linalg.norm(left, axis=1)
    assert result.tables["plsr_distances"]["distance"].to_numpy() == pytest.approx(
        sd / np.median(sd)
    )
