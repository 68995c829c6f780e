import numpy as np
import pytest
from sklearn.decomposition import PCA

from metabodesk.core.analyses.models.pca import Pca
from metabodesk.core.analyses.models.permanova import Permanova
from metabodesk.core.recipe.catalogue import step_kinds
from metabodesk.core.steps.correct.sva import Sva
from tests.model_support import fixture, fixture_study, frames, logged, simulated
from tests.support import run, small_study


def test_is_fitted_on_study_samples_and_projects_the_qcs():
    result = run(small_study(gaps=0), step_kinds()["log"](), Pca(components=3))
    values, is_sample = result.study.to_frame(), result.study.samples["type"] == "sample"
    expected = PCA(3, svd_solver="full").fit(values[is_sample]).transform(values)
    np.testing.assert_allclose(result.tables["pca"], expected, atol=1e-9)


def test_works_before_imputation_and_says_how():
    whole, holed = (run(simulated(effect=4, gaps=gaps), Pca()) for gaps in (0, 0.1))
    assert abs(whole.tables["pca"]["PC1"].corr(holed.tables["pca"]["PC1"])) > 0.95
    assert "Gaps were estimated" in holed.analyses[0].result.sentence


def test_tells_which_column_drives_a_component():
    values, sheet = frames(effect=5)
    sheet = sheet.assign(age=np.arange(30) % 7 * 9.5, tube=np.arange(30) % 15, code=sheet.index)
    result = run(
        logged(values, sheet.astype({"tube": str}).assign(tube="t" + sheet["tube"].astype(str))),
        Pca(),
    )
    table, scores = result.tables["pca_associations"], result.tables["pca"]
    r2 = scores["PC1"].corr((sheet["group"] == "g1") * 1.0) ** 2
    assert table.at["group", "PC1"] == pytest.approx(1 - (1 - r2) * 29 / 28)
    assert table.loc[["age", "tube"], "PC1"].max() < 0.1  # however many levels they have
    assert "code" not in table.index


def test_permanova_agrees_with_vegan():
    expected = fixture("adonis")
    table = run(
        fixture_study(), Permanova(columns=tuple(expected.index), permutations=1999)
    ).tables["permanova"]
    np.testing.assert_allclose(table[["r2", "statistic"]], expected[["r2", "statistic"]])
    np.testing.assert_allclose(table["p"], expected["p"], atol=0.035)


def test_permanova_counts_subjects_and_not_their_repeats():
    values, sheet = frames((6, 6), repeats=5)
    naive, aware = (
        run(logged(values, table), Permanova(permutations=99)).tables["permanova"].at["group", "p"]
        for table in (sheet.drop(columns="subject"), sheet)
    )
    assert naive == 0.01
    assert aware > 0.1


def test_permanova_warns_where_groups_differ_only_in_spread():
    values, sheet = frames((24, 6))
    values.iloc[24:] = 2 ** (18 + 3 * (np.log2(values.iloc[24:]) - 18))
    assert "permanova.dispersion" in run(logged(values, sheet), Permanova(permutations=99)).warnings


@pytest.mark.parametrize(
    ("steps", "permutations", "tested"), [((), 19, True), ((), 0, False), ((Sva(),), 19, False)]
)
def test_permanova_claims_a_test_only_where_it_made_one(steps, permutations, tested):
    result = run(simulated(), *steps, Permanova(permutations=permutations))
    (done,) = result.analyses
    assert done.result.tables[""]["p"].notna().any() == tested
    assert ("were tested" in (done.result.sentence or done.analysis.sentence())) == tested
