from dataclasses import replace

import numpy as np
import pytest
import statsmodels.formula.api as smf
from statsmodels.stats.anova import anova_lm

import metabodesk as md
from metabodesk.core.analyses.univariate.compare import Compare
from metabodesk.core.analyses.univariate.linear_model import LinearModel
from metabodesk.core.steps.correct.remove_batch import RemoveBatch
from metabodesk.core.steps.correct.sva import Sva
from tests.core.analyses.univariate.simulation import log_study, noise
from tests.support import run


@pytest.fixture(scope="module")
def study():
    rng = np.random.default_rng(1)
    return log_study(
        noise(40, 3, gaps=0.1),
        group=np.repeat(["control", "treated"], [17, 23]),
        diet=rng.choice(["fat", "lean", "mixed"], 40),
        age=rng.uniform(20, 70, 40),
        plate=rng.integers(1, 4, 40),
        site=np.repeat(["north", "east", "south"], [17, 11, 12]),
        batch=np.repeat([1, 2, 1, 2], [13, 4, 6, 17]),
    )


def fits(study, formula):
    for feature, y in study.to_frame().items():
        yield feature, smf.ols(f"y ~ {formula}", study.samples.assign(y=y)).fit()


def test_a_group_is_adjusted_for_numbers_and_factors(study):
    tables = run(
        study, LinearModel(test="ordinary", covariates=("age", "plate"), as_groups=("plate",))
    ).tables
    for feature, theirs in fits(study, "group + age + C(plate)"):
        ours, term = tables["linear_model"].loc[feature], "group[T.treated]"
        expected = (theirs.params[term], *theirs.conf_int().loc[term], theirs.pvalues[term])
        assert tuple(ours[["log2_fc", "log2_fc_low", "log2_fc_high", "p"]]) == pytest.approx(
            expected
        )
        others = tables["linear_model_contrasts"].loc[feature]
        assert others["age: log2_fc"] == pytest.approx(theirs.params["age"])
        assert others["plate: p"] == pytest.approx(anova_lm(theirs, typ=2)["PR(>F)"]["C(plate)"])


@pytest.mark.parametrize("sign", ["*", "+"])
def test_two_factors_give_type_iii_tests(study, sign):
    tables = run(study, LinearModel(test="ordinary", second="diet", interaction=sign == "*")).tables
    for feature, theirs in fits(study, f"C(group, Sum) {sign} C(diet, Sum)"):
        others = tables["linear_model_contrasts"].loc[feature]
        ours = [tables["linear_model"]["p"][feature], *others.filter(regex="diet: p")]
        assert ours == pytest.approx(anova_lm(theirs, typ=3)["PR(>F)"].tolist()[1:-1])


def test_a_numeric_outcome_has_a_slope_in_each_group(study):
    tables = run(study, LinearModel(test="ordinary", column="age", second="group")).tables
    for feature, theirs in fits(study, "age * group"):
        ours = tables["linear_model_contrasts"].loc[feature]
        assert ours["age in control: log2_fc"] == pytest.approx(theirs.params["age"])
        assert ours["age × group: p"] == pytest.approx(theirs.pvalues["age:group[T.treated]"])


def test_removing_a_batch_first_equals_adjusting_for_it(study):
    found = run(study, RemoveBatch(), Compare(test="student")).tables["compare"]
    for feature, theirs in fits(study, "group + batch"):
        assert found["p"][feature] == pytest.approx(theirs.pvalues["group[T.treated]"])


def test_surrogate_variables_named_as_covariates_are_fitted_as_they_stand(study):
    result = run(study, Sva(trends=1), LinearModel(test="ordinary", covariates=("SV1",)))
    for feature, theirs in fits(replace(study, samples=result.study.samples), "group + SV1"):
        found = result.tables["linear_model"]["p"][feature]
        assert found == pytest.approx(theirs.pvalues["group[T.treated]"])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"covariates": ("age", "site", "diet")}, "'group' cannot be told apart from 'site':"),
        ({"second": "site"}, r"'group' and 'site'.*\(treated, north\)"),
        ({"second": "site", "interaction": False}, "'group' and 'site' cannot be told apart:"),
        ({"covariates": ("group",)}, "'group' is in the model twice"),
        ({"covariates": ("age",), "as_groups": ("age",)}, "cannot carry 'group' and 'age'"),
        ({"subset_column": "site", "subset": ("north",)}, "'group' has one value"),
    ],
)
def test_an_impossible_design_names_the_columns_at_fault(study, settings, message):
    with pytest.raises(md.MetaboDeskError, match=message):
        run(study, LinearModel(**settings))


def test_repeats_cannot_stand_in_for_missing_subjects():
    subject = np.arange(16) // 4
    columns = {
        "age": np.array([20, 35, 31, 60])[subject],
        "bmi": np.array([21, 30, 25, 22])[subject],
    }
    study = log_study(
        noise(16), group=subject // 2, subject=subject, time=np.arange(16) % 4, **columns
    )
    with pytest.raises(
        md.MetaboDeskError, match="4 subjects cannot carry 'group', 'age' and 'bmi'"
    ):
        run(study, LinearModel(covariates=("age", "bmi")))


def test_samples_without_a_covariate_are_left_out_openly():
    age = np.r_[np.nan, np.arange(11.0) % 5]
    result = run(
        log_study(noise(12), group=np.arange(12) // 6, age=age), LinearModel(covariates=("age",))
    )
    assert result.warnings["linear_model.incomplete"] == "Left out, for gaps in 'age': 1 sample."
    assert set(result.tables["linear_model"]["n_0"]) == {5}
