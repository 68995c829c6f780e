"""Which group counts as the cases is the user's choice, and is always said."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import metabodesk as md
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import views
from metabodesk.core.analyses.models.biomarkers import Roc
from metabodesk.core.recipe.catalogue import analysis_kinds
from tests.core.steps.tables import study_of
from tests.support import run

GROUPS = np.repeat(["benign", "cancer", "healthy"], 16)
VALUES = np.random.default_rng(0).normal(100, 10, (48, 6))
VALUES[:, 0] += np.repeat([-15, 12, 0], 16)
MODELS = ["panel", "classify", "plsda", "oplsda", "splsda"]


def analysed(analysis):
    result = run(study_of(VALUES, group=GROUPS), analysis)
    return result.analyses[0].result, Scene(result.processed, analysed=result.analyses[0])


def axes(view, scene):
    facet = views()[view].build(scene).facets[0]
    return facet.x.label, facet.y.label


@pytest.mark.parametrize(
    ("settings", "control", "cases"),
    [
        ("", "healthy", ["benign"]),
        ('control = "benign"', "benign", ["cancer"]),
        ('cases = ["cancer"]', "healthy", ["cancer"]),
        ('cases = ["healthy"]', "benign", ["healthy"]),
        ('cases = ["cancer", "benign"]', "healthy", ["cancer", "benign"]),
        ('groups = ["cancer", "benign"]', "cancer", ["benign"]),
        ('groups = ["benign", "cancer", "healthy"]', "benign", ["cancer", "healthy"]),
        ('groups = ["cancer"]', "cancer", ["healthy", "benign"]),
    ],
)
def test_roc_compares_the_groups_that_it_names(settings, control, cases):
    (roc,) = md.Recipe.from_toml(f'[[analysis]]\nkind = "roc"\n{settings}').analyses
    result, scene = analysed(roc)
    rows, first = np.isin(GROUPS, [control, *cases]), result.tables[""].iloc[0]
    auc, pooled = roc_auc_score(GROUPS[rows] != control, VALUES[rows, 0]), " + ".join(cases)
    assert first["auc"] == pytest.approx(max(auc, 1 - auc))
    called = (VALUES[:, 0] > first["cut_off"]) == (first["higher_in"] == pooled)
    assert first["sensitivity"] == pytest.approx(called[np.isin(GROUPS, cases)].mean())
    assert (first["control_group"], first["case_group"]) == (control, pooled)
    assert result.outcome.startswith(f"{pooled} (cases) / {control}:")
    assert f"The cases were {' and '.join(cases)}" in result.sentence
    assert ("Left out" in result.sentence) == (len(cases) == 1)
    assert axes("feature_roc", scene) == (
        f"1 − specificity (negative: {control}; positive: {pooled})",
        f"Sensitivity: {pooled}",
    )


def test_roc_warns_of_groups_that_it_left_out_unasked():
    assert "Left out: cancer." in analysed(Roc())[0].warnings["groups_left_out"]
    assert not analysed(Roc(cases=("benign",)))[0].warnings


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"control": "cancer", "cases": ("cancer",)}, "cannot be cases too"),
        ({"cases": ("cancer", "benign", "healthy")}, "cannot be cases too"),
        ({"cases": ("cancr",)}, "Did you mean 'cancer'"),
        ({"control": "helthy"}, "Did you mean 'healthy'"),
    ],
)
def test_roc_refuses_an_impossible_choice(settings, message):
    with pytest.raises(md.MetaboDeskError, match=message):
        analysed(Roc(**settings))


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("positive", [None, "cancer", "healthy"])
def test_a_model_of_two_groups_reports_for_the_positive_class_and_names_it(kind, positive):
    settings = {"groups": ("cancer", "healthy"), "repeats": 1, "permutations": 0}
    result, scene = analysed(analysis_kinds()[kind](positive=positive, **settings))
    name, summary = positive or "healthy", result.tables["summary"].iloc[0]
    table = result.tables["predictions"]
    right, is_case = table["predicted"] == table["observed"], table["observed"] == name
    assert summary["sensitivity"] == pytest.approx(right[is_case].mean())
    assert summary["specificity"] == pytest.approx(right[~is_case].mean())
    assert summary["positive_class"] == name
    assert result.outcome.endswith(f"positive class {name}")
    assert f"The positive class was {name}" in result.sentence
    assert axes("model_roc", scene)[1] == f"Sensitivity: {name}"


@pytest.mark.parametrize("groups", [(), ("benign", "healthy")])
def test_the_positive_class_must_be_one_of_two(groups):
    with pytest.raises(md.MetaboDeskError, match="must be one of two groups"):
        analysed(analysis_kinds()["panel"](groups=groups, positive="cancer"))
