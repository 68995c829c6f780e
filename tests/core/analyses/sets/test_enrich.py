from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import metabodesk as md
from metabodesk.core.analyses.sets.enrich import Enrich
from metabodesk.core.analyses.sets.set_tests import correlated_test, over_representation
from metabodesk.core.analyses.univariate.compare import Compare
from metabodesk.core.analyses.univariate.linear_model import LinearModel
from metabodesk.core.compounds.adducts import parse_adduct
from metabodesk.core.compounds.formulas import monoisotopic_mass
from metabodesk.core.compounds.library import library, pathways
from metabodesk.core.recipe.catalogue import step_kinds
from metabodesk.core.recipe.edits import Edit
from tests.benchmarks.score_enrichment import enriched, normalized, planted, shuffled
from tests.support import run

LOG, WELCH = step_kinds()["log"](), Compare(test="welch")
BY_KIND = Enrich(sets="kind")
TCA = "TCA cycle (aka Krebs or citric acid cycle)"


def study_of(logs, features=None, **sheet):
    """Two groups; ten features make a set, unless `features` says otherwise."""
    rows, columns = logs.shape
    ids = [f"f{j}" for j in range(columns)]
    features = features or {"kind": [f"s{j // 10}" for j in range(columns)]}
    sheet = {"group": np.resize(["control", "treated"], rows)} | sheet
    values = pd.DataFrame(2 ** (15 + logs), [f"S{i}" for i in range(rows)], ids)
    return md.Study.from_frames(
        values, pd.DataFrame(sheet, values.index), pd.DataFrame(features, ids)
    )


def noise(seed=0, shape=(24, 100), moved=slice(0), by=2.0):
    logs = np.random.default_rng(seed).normal(size=shape)
    logs[1::2, moved] += by
    return logs


def sets_of(study, *analyses):
    return run(study, LOG, *analyses).tables["enrich"]


def test_over_representation_is_the_hypergeometric_test():
    rng = np.random.default_rng(0)
    for total, share in ((30, 0.0), (30, 0.5), (30, 1.0), (4000, 0.05)):
        members, hits = rng.random((40, total)) < rng.random((40, 1)), rng.random(total) < share
        members[0] = hits
        expected = stats.hypergeom.sf(
            (members & hits).sum(1) - 1, total, members.sum(1), hits.sum()
        )
        np.testing.assert_allclose(over_representation(members, hits), expected, rtol=1e-9)


def test_over_representation_counts_the_tests_hits_among_the_measured():
    result = run(study_of(noise(moved=slice(4, 13))), LOG, WELCH, replace(BY_KIND, method="ora"))
    hits = result.tables["compare"]["q"] <= 0.05
    expected = stats.hypergeom.sf(hits[:10].sum() - 1, 100, 10, hits.sum())
    assert result.tables["enrich"].at["s0", "p"] == pytest.approx(expected)


def test_without_correlation_the_default_is_a_t_test_of_z_scores():
    z, members = np.random.default_rng(0).normal(size=60), np.arange(60)[None] < 8
    z[:8] += 1
    p = 2 * stats.norm.sf(np.abs(z))
    found = correlated_test(members, p, np.sign(z), np.eye(60))
    assert found.p[0] == pytest.approx(2 * stats.ttest_ind(z[:8], z[8:]).pvalue)


@pytest.mark.parametrize("design", ["independent", "paired", "three groups"])
def test_correlated_members_make_no_discoveries(design):
    """Paired, they correlate only within subjects, which the subjects' own levels would hide."""
    ours, theirs = [], []
    for seed in range(40):
        rng, sheet = np.random.default_rng(seed), {}
        logs = 0.6 * rng.normal(size=(24, 100)) + 0.8 * rng.normal(size=(24, 10)).repeat(10, 1)
        if design == "paired":
            logs += 5 * rng.normal(size=(12, 100)).repeat(2, 0)
            sheet["subject"] = np.arange(12).repeat(2)
        elif design == "three groups":
            sheet["group"] = np.resize(["a", "b", "c"], 24)
        result = run(study_of(logs, **sheet), LOG, Compare(test="student"), BY_KIND)
        ours += list(result.tables["enrich"]["p"])
        z = stats.norm.isf(result.tables["compare"]["p"])
        theirs.append(stats.ttest_ind(z[:10], z[10:], alternative="greater").pvalue)
    assert np.mean(np.array(ours) <= 0.05) <= 0.065
    assert np.mean(np.array(theirs) <= 0.05) > 0.1


@pytest.mark.parametrize(("by", "direction"), [(2, "up"), (-2, "down"), ([2, -2] * 5, "mixed")])
def test_a_planted_set_is_found_with_its_direction(by, direction):
    found = sets_of(study_of(noise(moved=slice(30, 40), by=np.array(by))), Compare(), BY_KIND)
    assert list(found.query("q <= 0.05").index) == ["s3"]
    assert found.at["s3", "direction"] == direction


def test_a_set_that_changes_like_all_the_rest_is_not_enriched():
    found = sets_of(study_of(noise(moved=slice(None))), WELCH, BY_KIND)
    assert found["q"].min() > 0.05


def test_a_covariate_that_explains_a_set_takes_it_away():
    age = np.resize([0, 1.5], 40) + np.random.default_rng(1).normal(size=40)
    logs = noise(shape=(40, 100)) + 2 * np.outer(age, np.arange(100) < 10)
    study = study_of(logs, age=age)
    assert sets_of(study, LinearModel(test="ordinary"), BY_KIND).index[0] == "s0"
    adjusted = LinearModel(test="ordinary", covariates=("age",))
    result = run(study, LOG, adjusted, BY_KIND)
    assert result.tables["enrich"].at["s0", "p"] > 0.05
    assert result.tables["enrich_contrasts"].query("contrast == 'age'").at["s0", "q"] < 0.001
    assert sets_of(study, adjusted, replace(BY_KIND, contrasts=("age",))).at["s0", "q"] < 0.001


def test_a_compound_counts_once_by_its_fullest_feature():
    names = ["Citric acid", "Succinate", "Malic acid", "Glycine", "Taurine", "Uracil", "Creatine"]
    logs = noise(shape=(24, 10), moved=slice(7, 10))
    logs[0, 7:] = np.nan
    more = [*names, "citrate [M-H]-", "Citric acid (pos)", "Citrate-d4"]
    once = sets_of(study_of(logs[:, :7], {"name": names}), WELCH, Enrich())
    result = run(study_of(logs, {"name": more}), LOG, WELCH, Enrich())
    pd.testing.assert_frame_equal(result.tables["enrich"], once)
    assert "9 of 10 features could be used, as a background of 7" in result.summary()


@pytest.mark.parametrize("names", [[f"analyte_{j}" for j in range(100)], ["no match"] * 100])
def test_features_without_a_real_name_are_not_taken_for_one_compound(names):
    study = study_of(noise(), {"name": names, "kind": [f"s{j // 10}" for j in range(100)]})
    assert list(sets_of(study, WELCH, BY_KIND)["size"]) == [10] * 10


NAMED = ["Glycine", "Alanine", "Serine", "Valine", "Citrate", "Uracil", "Choline", "Glucose"]
UNKNOWN = [f"Unknown {j}" for j in range(50)]


def test_a_feature_with_only_a_class_adds_only_itself_to_the_background():
    study = study_of(noise(shape=(12, 59)), {"name": [*NAMED, "Fooylcarnitine", *UNKNOWN]})
    assert "background of 9 " in run(study, LOG, WELCH, Enrich(sets="classes")).summary()


@pytest.mark.parametrize("annotated", [False, True])
@pytest.mark.parametrize(("chosen", "background"), [("none", 7), ("Hippuric acid", 8)])
def test_sets_follow_the_review(chosen, background, annotated):
    study = study_of(noise(shape=(12, 58)), {"name": [*NAMED, *UNKNOWN]})
    sets = Enrich(sets="a.gmt", gmt_name="a.gmt", gmt=("A\t\tGlycine\tC00041\tserine\tL-valine",))
    edits = (Edit(feature="f0", column="compound", value=chosen),)
    result = run(study, LOG, *[step_kinds()["annotate"]()] * annotated, WELCH, sets, edits=edits)
    assert result.tables["enrich"].at["A", "compounds"] == "Alanine; Serine; Valine"
    assert f"background of {background} " in result.summary()


def test_sets_of_the_same_measured_compounds_are_one_test():
    kinds = ["a; b" if j < 10 else f"s{j // 10}" for j in range(100)]
    found = sets_of(study_of(noise(), {"kind": kinds}), WELCH, BY_KIND)
    assert found.at["a", "same_compounds"] == "b" and len(found) == 10


def test_a_gmt_file_beside_the_recipe_is_stored_in_the_project(tmp_path):
    gmt = 'Mine\t\tHMDB0000094\tL-Malate\t"f2"\tNot measured\t\t\r\n\r\nOther\tx\tf3\tf4\tf5\r\n'
    (tmp_path / "my.gmt").write_text(gmt, "utf-8-sig", newline="")
    (tmp_path / "recipe.toml").write_text('analysis = [{kind = "enrich", sets = "my.gmt"}]')
    names = ["Citric acid", "Malic acid", *(f"x{j}" for j in range(18))]
    project = md.Project(
        study_of(noise(shape=(12, 20)), {"name": names}), md.Recipe.load(tmp_path / "recipe.toml")
    )
    md.save_project(project, tmp_path / "saved.mdesk")
    (tmp_path / "my.gmt").unlink()
    opened = md.load_project(tmp_path / "saved.mdesk")
    found = md.run(opened.study, opened.recipe).tables["enrich"]
    assert found.loc["Mine", ["size", "listed", "compounds"]].tolist() == [
        3,
        4,
        "Citrate; Malate; f2",
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a,b,c,d\n", "line 1: needs"),
        (b"a\t\tx\na\t\ty\n", "line 2: the name"),
        ("a\t\tx".encode("utf-16"), "not UTF-8"),
        (b"\n", "no sets"),
        (b"a" * 5_000_001, "over 5 MB"),
    ],
    ids=range(5),
)
def test_a_faulty_gmt_file_is_refused_with_its_fault(tmp_path, content, message):
    (tmp_path / "my.gmt").write_bytes(content)
    with pytest.raises(md.MetaboDeskError, match=message):
        Enrich(sets=str(tmp_path / "my.gmt"))


def test_a_pathway_is_found_from_masses_alone():
    members = next(p.members for p in pathways() if p.title == TCA and p.organism == "Homo sapiens")
    own = list(dict.fromkeys(filter(None, (library().find(name).formula for name in members))))
    others = sorted({c.formula for c in library().compounds} - {"", *own})[::12]
    ion = parse_adduct("[M-H]-")
    mz = [ion.mz(monoisotopic_mass(formula)) * (1 + 2e-6) for formula in (*own, *others)]
    study = study_of(noise(shape=(24, len(mz)), moved=slice(len(own))), {"mz": mz})
    found = sets_of(study, WELCH, Enrich(method="mummichog"))
    assert found.index[0] == TCA and found.at[TCA, "q"] < 0.001
    with pytest.raises(md.MetaboDeskError, match="test by mass"):
        sets_of(study, WELCH, Enrich())


@pytest.mark.parametrize("name", ["sacurine", "mtbls290"])
def test_real_studies_shuffled_give_no_set_and_a_planted_pathway_is_found(name):
    rng, study = np.random.default_rng(0), normalized(name)
    nulls = [shuffled(study, rng) for _ in range(20)]
    found = [enriched(null, analyses=[Enrich()])[0] for null in nulls]
    assert sum(sets.table["q"].min() <= 0.05 for sets in found) <= 1
    (sets,) = enriched(planted(nulls[0], found[0].features[TCA], 1.5, rng), analyses=[Enrich()])
    assert sets.table.at[TCA, "q"] <= 0.05
