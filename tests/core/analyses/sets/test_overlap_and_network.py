from itertools import combinations

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

import metabodesk as md
from metabodesk.core.analyses.sets.network import Network
from metabodesk.core.analyses.sets.overlap import Overlap, Overlaps
from metabodesk.core.analyses.univariate.compare import Compare
from metabodesk.core.recipe.catalogue import analysis_kinds
from tests.core.analyses.sets.test_enrich import LOG, noise, study_of
from tests.support import run

FOUR = ("f0", "f1", "f2", "f3")


def test_hits_are_split_by_the_contrasts_that_share_them():
    logs, sex = 0.1 * noise(shape=(40, 30)), np.resize(["f", "f", "m", "m"], 40)
    logs[1::2, :5] += 3
    logs[sex == "m", 3:9] += 3
    tests = (Compare(column=c, name=c, test="welch", q_limit=1e-4) for c in ("group", "sex"))
    found = run(study_of(logs, sex=sex), LOG, *tests, Overlap()).tables["overlap_intersections"]
    assert found["features"].to_dict() == {
        "m / f": "f5; f6; f7; f8",
        "treated / control": "f0; f1; f2",
        "treated / control & m / f": "f3; f4",
    }


def test_without_a_test_in_the_recipe_the_default_one_is_taken():
    result = run(
        study_of(noise(shape=(20, 12))),
        LOG,
        analysis_kinds()["batch_effect"](optional=True),
        Overlap(),
    )
    assert result.analyses[1].result.diagnostic(Overlaps).axes[0] == "compare: p"


def test_vip_is_plotted_against_p():
    model = analysis_kinds()["plsda"](permutations=0, repeats=1)
    result = run(study_of(noise(shape=(20, 12))), LOG, Overlap(), Compare(), model)
    found = result.analyses[0].result.diagnostic(Overlaps)
    assert found.axes == ("compare: p", "plsda: vip")
    assert list(found.columns["plsda: vip"]) == list(result.tables["plsda"]["vip"])


@pytest.mark.parametrize(
    ("method", "peer"), [("pearson", stats.pearsonr), ("spearman", stats.spearmanr)]
)
def test_correlations_are_scipys_over_the_subjects_that_have_both(method, peer):
    logs = noise(shape=(30, 4)) + noise(1, (30, 1))
    logs[:3, 0] = np.nan
    twice = study_of(logs.repeat(2, 0), subject=np.arange(30).repeat(2))
    found = run(twice, LOG, Network(features=FOUR, method=method)).tables["network"]
    for a, b in combinations(range(4), 2):
        expected = peer(*logs[3 * (a == 0) :, [a, b]].T)
        assert found.loc[f"f{a} ~ f{b}", ["r", "p"]].tolist() == pytest.approx(list(expected))


def test_a_partial_correlation_is_the_test_of_a_regression_on_all_the_rest():
    logs = noise(shape=(200, 4), moved=slice(None)).cumsum(1)  # a chain
    analysis = Network(features=FOUR, method="partial", covariates=("group",))
    found = run(study_of(logs), LOG, analysis).tables["network"]
    terms = sm.add_constant(np.column_stack([logs[:, 1:], np.arange(200) % 2]))
    np.testing.assert_allclose(found["p"][:3], sm.OLS(logs[:, 0], terms).fit().pvalues[1:4])
    assert list(found.index[found["link"]]) == ["f0 ~ f1", "f1 ~ f2", "f2 ~ f3"]


def test_partial_correlations_of_too_few_subjects_are_refused():
    with pytest.raises(md.MetaboDeskError, match="more subjects"):
        run(study_of(noise(shape=(5, 4))), LOG, Network(features=FOUR, method="partial"))
