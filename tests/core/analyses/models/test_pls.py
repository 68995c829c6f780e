from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.cross_decomposition import PLSRegression

import metabodesk as md
from metabodesk.core.analyses.models import pls_validation
from metabodesk.core.analyses.models.pls import Opls, OplsDa, PlsDa, PlsRegression, SparsePlsDa
from metabodesk.core.analyses.models.pls_fit import FeatureSpace, KernelSpace, components
from metabodesk.core.analyses.models.refit import Refitter
from metabodesk.core.steps.transform.scaling import Scaling
from tests.core.tolerances import written_to
from tests.model_support import fixture, frames, logged, simulated, summary
from tests.support import run, shared

AUTO = Scaling(method="auto")
QUICK = {"permutations": 0, "repeats": 1}


def reference(name):
    return pd.read_csv(shared("reference", "sacurine", f"{name}.csv"), index_col=0)


@cache
def sacurine():
    return run(
        md.Study.from_frames(reference("log10"), reference("samples"), log_base=10),
        AUTO,
        PlsDa(column="gender", components=3, permutations=0),
        PlsDa(name="tuned", column="gender", permutations=19),
        OplsDa(column="gender", components=3, **QUICK),
        PlsRegression(column="age", components=2, **QUICK),
        Opls(column="age", components=2, **QUICK),
        SparsePlsDa(column="gender", components=2, keep=10, **QUICK),
    ).tables


def assert_same_but_for_sign(ours, theirs, tolerance=1e-6):
    ours, theirs = np.asarray(ours), np.asarray(theirs)
    np.testing.assert_allclose(ours * np.sign(ours @ theirs), theirs, rtol=0, atol=tolerance)


@pytest.mark.parametrize(
    ("table", "column", "file", "theirs"),
    [
        ("plsda", "vip", "ropls_features", "plsda_vip"),
        ("plsda_loadings", "w1", "ropls_features", "plsda_w1"),
        ("plsda_loadings", "p1", "ropls_features", "plsda_p1"),
        ("oplsda_loadings", "p1", "ropls_features", "oplsda_p"),
        ("oplsda_loadings", "po1", "ropls_features", "oplsda_po1"),
        ("plsr", "vip", "ropls_features", "plsr_age_vip"),
        *(("plsda_scores", f"t{n}", "ropls_samples", f"plsda_t{n}") for n in (1, 2, 3)),
        ("oplsda_scores", "t1", "ropls_samples", "oplsda_t"),
        ("oplsda_scores", "to1", "ropls_samples", "oplsda_to1"),
        ("oplsda_scores", "to2", "ropls_samples", "oplsda_to2"),
        ("plsr_scores", "t1", "ropls_samples", "plsr_age_t1"),
        ("splsda_loadings", "w1", "mixomics_splsda", "weight1"),
        ("splsda_loadings", "w2", "mixomics_splsda", "weight2"),
    ],
)
def test_agrees_with_ropls_and_mixomics(table, column, file, theirs):
    ours, expected = sacurine()[table][column], reference(file)[theirs]
    assert_same_but_for_sign(ours, expected)
    assert ((ours != 0).to_numpy() == (expected != 0).to_numpy()).all()


@pytest.mark.parametrize(
    ("kind", "r2x", "r2y"),
    [
        ("plsda", 0.275, 0.730),
        ("oplsda", 0.275, 0.730),
        ("plsr", 0.212, 0.476),
        ("opls", 0.212, 0.476),
    ],
)
def test_explains_as_much_as_ropls(kind, r2x, r2y):
    found = sacurine()[f"{kind}_summary"].iloc[0]
    assert (found["r2x"], found["r2y"]) == pytest.approx((r2x, r2y), abs=5e-4)


def on_the_wide_table(analysis):
    table = fixture("wide")
    study = md.Study.from_frames(table.iloc[:, 2:], table.iloc[:, :2], log_base=2)
    return run(study, AUTO, analysis)


def test_oplsda_agrees_with_pyopls():
    result = on_the_wide_table(OplsDa(components=3, **QUICK))
    samples = fixture("pyopls_samples")
    fitted = samples.pop("fitted")
    for table, theirs in (("loadings", fixture("pyopls_features")), ("scores", samples)):
        for name, expected in theirs.items():
            ours = result.tables[f"oplsda_{table}"][name]
            assert_same_but_for_sign(ours, expected, written_to(10))
    y = fixture("wide")["group"] == "treated"
    ours = y.mean() + result.study.values @ result.tables["oplsda"]["coefficient"].to_numpy()
    np.testing.assert_allclose(ours, fitted, rtol=0, atol=written_to(10))
    assert summary(result)["r2y"] == pytest.approx(1 - np.mean((y - fitted) ** 2) / y.var(ddof=0))


# Three classes need iteration. It ends at a step of 1e-5; the steps left add up to a few more.
@pytest.mark.parametrize(("column", "tolerance"), [("group", written_to(10)), ("site", 10 * 1e-5)])
def test_sparse_plsda_agrees_with_mixomics(column, tolerance):
    tables = on_the_wide_table(SparsePlsDa(column=column, components=3, keep=6, **QUICK)).tables
    weights, scores = fixture("mixomics_weights"), fixture("mixomics_scores")
    for number in (1, 2, 3):
        ours, theirs = tables["splsda_loadings"][f"w{number}"], weights[f"{column}_w{number}"]
        assert list(ours.index[ours != 0]) == list(theirs.index[theirs != 0])
        assert_same_but_for_sign(ours, theirs, tolerance)
        ours, theirs = tables["splsda_scores"][f"t{number}"], scores[f"{column}_t{number}"]
        assert_same_but_for_sign(ours, theirs, tolerance)


@pytest.mark.parametrize("name", ["plsda", "tuned"])
def test_repeated_q2_on_sacurine(name):
    found = sacurine()[f"{name}_summary"].iloc[0]
    assert 0.55 < found["q2"] < 0.63
    assert 0.003 < found["q2_sd"] < 0.04


def test_leave_one_out_q2_equals_refitting_everything_with_scikit_learn():
    values, sheet = frames((12,), features=30)
    x = np.log2(values.to_numpy())
    y = x[:, 0] + x[:, 1] + np.random.default_rng(1).normal(0, 0.3, 12)
    result = run(
        logged(values, sheet.assign(dose=y)),
        AUTO,
        PlsRegression(column="dose", components=2, folds=12, **QUICK),
    )
    others = ~np.eye(12, dtype=bool)
    unseen = [PLSRegression(2).fit(x[rest], y[rest]).predict(x[~rest])[0] for rest in others]
    np.testing.assert_allclose(result.tables["plsr_predictions"]["predicted"], unseen)
    assert summary(result)["q2"] == pytest.approx(1 - np.mean((y - unseen) ** 2) / y.var())
    slopes = PLSRegression(2).fit(x, y).coef_[0] * x.std(0, ddof=1)
    np.testing.assert_allclose(result.tables["plsr"]["coefficient"], slopes)


def test_three_classes_agree_with_scikit_learn():
    values, sheet = frames((8, 12, 10), effect=2)
    result = run(logged(values, sheet), AUTO, PlsDa(components=3, **QUICK))
    theirs = PLSRegression(3, tol=1e-22, max_iter=5000)
    theirs.fit(np.log2(values.to_numpy()), pd.get_dummies(sheet["group"]).to_numpy(float))
    for number in range(3):
        ours = result.tables["plsda_scores"][f"t{number + 1}"]
        assert_same_but_for_sign(ours, theirs.x_scores_[:, number])


@pytest.mark.parametrize("responses", [1, 3])
def test_the_kernel_predicts_what_the_features_do(responses):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(14, 50)), rng.normal(size=(4, responses, 14))
    train = rng.random((4, 14)) < 0.8
    *_, (_, by_features) = components(FeatureSpace(x), y, train, 3)
    *_, (_, by_kernel) = components(KernelSpace(x @ x.T), y, train, 3)
    np.testing.assert_allclose(by_kernel, by_features, atol=1e-9)


@pytest.mark.parametrize("kind", [PlsDa, OplsDa, SparsePlsDa])
def test_a_real_difference_is_found_and_named(kind):
    result = run(simulated(effect=2.5), AUTO, kind(permutations=39, repeats=2))
    table = result.tables[kind.kind]
    assert set(table["vip"].nlargest(3).index) == {"f00", "f01", "f02"}
    assert (table["vip_low"].iloc[:3] > 1).all()
    assert (table["coefficient_low"].iloc[:3] > 0).all()
    assert summary(result)["p"] == 1 / 40
    assert summary(result)["verdict"].startswith("The separation is real (")


def test_on_noise_the_fitted_scores_separate_and_the_cross_validated_ones_do_not():
    result = run(simulated(features=500), AUTO, PlsDa(components=2, permutations=39, repeats=2))
    scores, is_second = result.tables["plsda_scores"], np.arange(30) >= 15
    assert np.corrcoef(scores["t1"], is_second)[0, 1] > 0.9
    assert np.corrcoef(scores["t1_cv"], is_second)[0, 1] < 0.35
    assert summary(result)["r2y"] > 0.95
    assert summary(result)["verdict"].startswith(("No real", "The separation is unproven"))


def test_a_middle_dose_is_predicted_too():
    values, sheet = frames((12, 12, 12), features=8)
    values.iloc[:, :6] *= 16.0 ** np.repeat([0, 1, 2], 12)[:, None]
    confusion = run(logged(values, sheet), AUTO, PlsDa(components=1, **QUICK)).tables[
        "plsda_confusion"
    ]
    assert confusion["sensitivity"].min() > 0.9


def test_sparse_models_keep_the_asked_number_even_among_duplicates():
    values, sheet = frames((8, 8, 8), effect=3)
    result = run(logged(values, sheet), AUTO, SparsePlsDa(components=2, keep=3, **QUICK))
    kept = result.tables["splsda_loadings"][["w1", "w2"]] != 0
    assert kept.sum().tolist() == [3, 3]
    assert set(kept.index[kept.any(axis=1)]) <= set(values.columns[:6])
    twins = logged(values[["f00"]].assign(twin=values["f00"], other=values["f30"]), sheet)
    result = run(twins, AUTO, SparsePlsDa(components=1, keep=1, **QUICK))
    assert (result.tables["splsda"]["vip"] > 0).tolist() == [True, True, False]


@pytest.mark.parametrize("sizes", [(2, 2), (3, 3), (2, 12)])
@pytest.mark.parametrize("kind", [PlsDa, OplsDa, SparsePlsDa])
def test_tiny_classes_and_constant_features_work(kind, sizes):
    values, sheet = frames(sizes, effect=8, gaps=0.02)
    values["f10"] = 1000.0
    result = run(logged(values, sheet), Scaling(), kind(permutations=99, repeats=1))
    assert result.tables[kind.kind].at["f10", "vip"] == pytest.approx(0, abs=1e-9)
    assert summary(result)["q2"] > 0
    if sizes != (2, 12):  # so few samples cannot be shuffled in twenty different ways
        assert "unproven" in summary(result)["verdict"]


def test_more_components_than_the_data_hold_are_not_invented():
    values, sheet = frames(effect=2, features=2)
    values = pd.concat([values, values.add_suffix("_again"), values.add_suffix("_twice")], axis=1)
    result = run(logged(values, sheet), AUTO, PlsDa(components=5, **QUICK))
    assert summary(result)["components"] == 2
    assert "plsda.fewer_components" in result.warnings
    assert np.ptp(result.tables["plsda_components"]["q2"].iloc[1:]) < 1e-9


@pytest.mark.parametrize(
    ("analysis", "sizes", "message"),
    [
        (PlsDa(), (1, 9), "needs 2 samples a group to learn from, but 'g0' has 1"),
        (PlsDa(groups=("g0", "g7")), (5, 5), "No study sample has 'g7'"),
        (OplsDa(), (5, 5, 5), "Choose two, or use PLS-DA"),
        (PlsRegression(column="group"), (5, 5), "holds text"),
        (PlsRegression(), (5, 5), "Choose the numeric sample column"),
    ],
)
def test_says_what_is_wrong(analysis, sizes, message):
    with pytest.raises(md.MetaboDeskError, match=message):
        run(simulated(*sizes), analysis)


def test_the_preview_differs_only_in_lacking_the_permutation_test():
    analysis, study = PlsDa(permutations=9, repeats=2), simulated(effect=1)
    full, early = (summary(run(study, AUTO, version)) for version in (analysis, analysis.preview()))
    assert np.isnan(early["p"])
    assert early.drop(["p", "verdict"]).equals(full.drop(["p", "verdict"]))


def test_one_wild_sample_among_separate_groups_is_named_as_the_likely_cause():
    values, sheet = frames((20, 20), effect=3)
    values.iloc[-1] *= (values[20:].median() / values[:20].median()) ** 2.72
    result = run(logged(values, sheet), PlsDa(components=1, permutations=99, repeats=2))
    assert "look for outliers" in result.tables["plsda_summary"]["verdict"].iloc[0]


@pytest.mark.parametrize("method", ["center", "auto", "pareto", "range", "vast", "level"])
@pytest.mark.parametrize("kind", [PlsDa, OplsDa, SparsePlsDa])
def test_folds_that_share_a_matrix_give_what_they_give_one_by_one(kind, method, monkeypatch):
    values, sheet = frames((10, 10), effect=1.5)
    values["f39"] = np.where(np.arange(20) == 3, 2.0**19, 2.0**18)  # constant in one fold
    methods = Scaling(method=method), kind(repeats=2, permutations=0)
    together = run(logged(values, sheet), *methods).tables
    monkeypatch.setattr(Refitter, "has_gaps", True)
    for name, table in run(logged(values, sheet), *methods).tables.items():
        pd.testing.assert_frame_equal(together[name], table, atol=1e-8, rtol=1e-6)


def test_the_shuffles_of_a_large_study_lose_nothing_that_matters_to_rounding(monkeypatch):
    def shuffled():
        result = run(simulated(), AUTO, PlsDa(repeats=1, permutations=30))
        return result.analyses[0].require(pls_validation.PlsPermutations).shuffled

    exact = shuffled()
    monkeypatch.setattr(pls_validation, "_ROWS_FOR_SINGLE_PRECISION", 0)
    np.testing.assert_allclose(shuffled(), exact, atol=1e-4)


@pytest.mark.parametrize("analysis", [PlsDa, SparsePlsDa])
def test_models_that_drop_out_of_a_shuffles_tuning_would_not_have_been_chosen(
    analysis, monkeypatch
):
    """A little luck stands in for a large study: many drop out, and some must come back."""
    study, fitted, fit = simulated(150, 150, features=200), [], pls_validation.components

    def counted(direction, y, train, count):
        fitted.append(len(y) * count)
        return fit(direction, y, train, count)

    def tested(luck):
        fitted.clear()
        monkeypatch.setattr(pls_validation, "_most_luck", lambda *_: luck)
        result = run(study, AUTO, analysis(repeats=1, folds=3, permutations=40))
        return result.analyses[0].require(pls_validation.PlsPermutations), sum(fitted)

    monkeypatch.setattr(pls_validation, "components", counted)
    (raced, few), (whole, many) = tested(2.0), tested(np.inf)
    assert few < many if analysis is PlsDa else few != many
    assert raced.observed == pytest.approx(whole.observed)
    np.testing.assert_allclose(raced.shuffled, whole.shuffled, atol=1e-10)
