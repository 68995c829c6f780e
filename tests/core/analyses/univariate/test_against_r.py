"""Agreement with R on a study with ties, gaps and a group of three: see fixtures/make.R."""

from pathlib import Path

import pandas as pd
import pytest

import metabodesk as md
from metabodesk.core.analyses.univariate.compare import Compare
from metabodesk.core.analyses.univariate.linear_model import LinearModel
from metabodesk.core.analyses.univariate.time_course import TimeCourse
from metabodesk.core.numerics.inference.multiple_testing import adjust, null_share
from tests.support import run

FIXTURES = Path(__file__).parent / "fixtures"
FIRST_VISIT = {"column": "arm", "subset_column": "visit", "subset": ("v1",)}
TWO_ARMS = FIRST_VISIT | {"groups": ("a", "c")}
TWO_VISITS = {"column": "visit", "groups": ("v1", "v2"), "subject": "person"}
ORDINARY = {"subject": "person", "test": "ordinary"}
EXACT, ITERATIVE = 1e-6, 1e-3


@pytest.fixture(scope="module")
def study():
    table = pd.read_csv(FIXTURES / "study.csv", index_col=0)
    return md.Study.from_frames(table.iloc[:, 4:], table.iloc[:, :4], log_base=2)


CASES = {
    "wilcox.test": (Compare(test="mann_whitney", **TWO_ARMS), EXACT, {"p": "mann_whitney"}),
    "wilcox.test, paired": (Compare(test="wilcoxon", **TWO_VISITS), EXACT, {"p": "wilcoxon"}),
    "oneway.test": (
        Compare(test="welch", **FIRST_VISIT),
        EXACT,
        {"p": "welch_anova"},
    ),
    "rstatix's Dunn": (Compare(test="kruskal", **FIRST_VISIT), EXACT, {"c / a: p": "dunn"}),
    "BayesFactor": (Compare(test="bayes", **TWO_ARMS), EXACT, {"log10_bayes_factor": "bayes"}),
    "limma": (
        Compare(test="moderated", **TWO_ARMS),
        EXACT,
        {"statistic": "moderated_t", "p": "moderated_p", "log2_fc_low": "moderated_low"},
    ),
    "limma, three groups": (
        Compare(test="moderated", **FIRST_VISIT),
        EXACT,
        {"statistic": "moderated_f", "p": "moderated_f_p"},
    ),
    "limma with a covariate": (
        LinearModel(covariates=("age",), moderated=True, **TWO_ARMS),
        EXACT,
        {"p": "adjusted_p"},
    ),
    "lmerTest, partial pairing": (
        Compare(test="welch", **TWO_VISITS),
        ITERATIVE,
        {"log2_fc": "partial_fc", "df": "partial_df", "p": "partial_p"},
    ),
    "lmerTest, between subjects": (
        LinearModel(column="arm", groups=("a", "c"), covariates=("age",), **ORDINARY),
        ITERATIVE,
        {"log2_fc": "between_fc", "df": "between_df", "p": "between_p"},
    ),
    "lmerTest, two factors": (
        LinearModel(column="arm", second="visit", **ORDINARY),
        ITERATIVE,
        {"statistic": "arm_f", "p": "arm_p", "arm × visit: p": "interaction_p"},
    ),
    "lmerTest, time course": (
        TimeCourse(column="arm", **ORDINARY),
        ITERATIVE,
        {"statistic": "interaction_f", "df": "interaction_df", "Time in c: p": "within_p"},
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_agrees_with(study, case):
    analysis, tolerance, columns = CASES[case]
    ours = pd.concat(run(study, analysis).tables.values(), axis="columns")
    theirs = pd.read_csv(FIXTURES / "expected.csv", index_col=0)
    for column, expected in columns.items():
        known = theirs[expected].dropna()  # R has no Welch's ANOVA where a group is constant
        assert len(known) >= 11
        assert ours[column][known.index].to_numpy() == pytest.approx(
            known.to_numpy(), rel=tolerance
        )


def test_paired_bayes_factor_agrees(study):
    visits = study.samples[study.samples["visit"] != "v3"]
    both = visits["person"][visits["person"].duplicated()]
    analysis = Compare(test="bayes", subset_column="person", subset=tuple(both), **TWO_VISITS)
    theirs = pd.read_csv(FIXTURES / "expected.csv")["bayes_paired"].to_numpy()
    ours = run(study, analysis).tables["compare"]["log10_bayes_factor"].to_numpy()
    assert ours == pytest.approx(theirs, abs=1e-6)


def test_storeys_q_agrees_with_qvalue():
    theirs = pd.read_csv(FIXTURES / "storey.csv")
    p = theirs["p"].to_numpy()
    assert null_share(p) == pytest.approx(theirs["pi0"][0], rel=ITERATIVE)
    assert adjust(p, "storey") == pytest.approx(theirs["q"].to_numpy(), rel=ITERATIVE)
