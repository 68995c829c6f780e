from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.cross_decomposition import PLSRegression

import metabodesk as md
from metabodesk.cli import main
from metabodesk.core.analyses.models.classify import Classify, Regress
from metabodesk.core.analyses.models.panel import BiomarkerPanel
from metabodesk.core.analyses.models.pls import PlsDa, PlsRegression
from metabodesk.core.recipe.catalogue import step_kinds
from tests.model_support import frames, two_batches

PLS = PlsDa(repeats=1, permutations=0)


def steps(*kinds):
    return tuple(step_kinds()[kind]() for kind in kinds)


def project(*models, recipe=None):
    recipe = md.Recipe.preset("standard") if recipe is None else recipe
    return md.Project(md.Study.from_frames(*two_batches()[0]), replace(recipe, analyses=models))


@cache
def standard():
    return md.predict(project(PLS, Classify(trees=50)), md.Study.from_frames(*two_batches()[1]))


def test_a_later_batch_with_its_own_level_and_drift_is_predicted_through_its_qcs():
    sheet = two_batches()[1][1].query("type == 'sample'")
    for table in standard().tables.values():
        assert list(table.index) == list(sheet.index)
        assert (table["predicted"] == sheet["group"]).mean() > 0.9
        assert table["unlike_training"].mean() < 0.2
    assert "On the 24 with a known group: AUC" in standard().summary()


def test_the_labels_of_the_new_table_change_nothing():
    values, sheet = two_batches()[1]
    blind = md.predict(project(PLS), md.Study.from_frames(values, sheet.drop(columns="group")))
    columns = ["probability_g1", "distance"]
    pd.testing.assert_frame_equal(
        blind.tables["plsda"][columns], standard().tables["plsda"][columns]
    )


def test_every_fitted_number_comes_from_the_project():
    model = PlsRegression(column="age", components=2, repeats=1, permutations=0)
    (old, old_sheet), (new, sheet) = two_batches()
    recipe = md.Recipe(steps=steps("normalize_pqn", "log", "scale"))
    found = md.predict(project(model, recipe=recipe), md.Study.from_frames(new, sheet))
    spectrum = old[old_sheet["type"] == "qc"].median()
    x, later = (
        np.log2(v.div((v / spectrum).median(axis=1), axis=0))[s["type"] == "sample"]
        for v, s in two_batches()
    )
    peer = PLSRegression(2, scale=False).fit(x / x.std() ** 0.5, old_sheet["age"].dropna())
    expected = peer.predict(later / x.std() ** 0.5)
    assert found.tables["plsr"]["predicted"].to_numpy() == pytest.approx(expected)


def test_a_sample_is_predicted_alike_alone_and_in_company():
    values, sheet = two_batches()[1]
    values = values.mask(np.random.default_rng(0).random(values.shape) < 0.05)
    recipe = md.Recipe(
        steps=steps("filter_missing", "normalize_pqn", "impute_auto", "log", "scale")
    )
    own = project(PLS, Classify(trees=50), Classify(model="svm", name="svm"), recipe=recipe)
    together, alone = (
        md.predict(own, md.Study.from_frames(rows, sheet)).table().loc["new01"]
        for rows in (values, values.loc[["new01"]])
    )
    assert alone["probability_g1"].to_numpy() == pytest.approx(together["probability_g1"], abs=1e-3)


def test_odd_and_failed_injections_are_named():
    values, sheet = (frame.copy() for frame in two_batches()[1])
    values.loc["new01"] *= 2 ** np.random.default_rng(0).normal(0, 3, values.shape[1])
    values.loc["new02"] /= 1000
    values.loc["new03"] *= 12
    found = md.predict(project(PLS), md.Study.from_frames(values, sheet))
    assert "new01" in found.warnings["plsda.outside_model"]
    assert "new03" in found.warnings["normalize_pqn.extreme_factor"]
    assert "new02" in found.warnings["left_out"]
    assert "new02" not in found.tables["plsda"].index


def test_a_sample_that_lacks_its_weight_is_not_given_a_typical_one():
    values, sheet = two_batches()[1]
    sheet.loc["new01", "age"] = np.nan
    recipe = md.Recipe(steps=(step_kinds()["normalize_column"](column="age"), *steps("log")))
    with pytest.raises(md.MetaboDeskError, match="not a positive number for new01"):
        md.predict(project(PLS, recipe=recipe), md.Study.from_frames(values, sheet))


def test_a_batch_without_qcs_is_flagged_where_the_recipe_needs_them():
    values, sheet = two_batches()[1]
    found = md.predict(project(PLS), md.Study.from_frames(values[sheet["type"] == "sample"], sheet))
    assert found.tables["plsda"]["unlike_training"].all()
    assert "Automatic correction" in found.summary()


def test_absent_features_are_told_and_a_model_that_rests_on_them_is_refused():
    values, sheet = two_batches()[1]
    new = md.Study.from_frames(values.drop(columns="f00"), sheet)
    found = md.predict(project(PLS, BiomarkerPanel(features=("f00",))), new)
    assert list(found.tables) == ["plsda"]
    assert "f00" in found.warnings["plsda.absent"]
    assert "too much" in found.warnings["panel"]


@pytest.mark.parametrize("kind", ["combat", "remove_batch", "qc_rlsc", "serrf"])
def test_other_corrections_travel(kind):
    recipe = md.Recipe(steps=steps(kind, "log", "scale"))
    (old, old_sheet), new = two_batches()
    study = md.Study.from_frames(old, old_sheet.assign(batch=1 + (old_sheet["order"] > 30)))
    own = md.Project(study, replace(recipe, analyses=(PLS,)))
    table = md.predict(own, md.Study.from_frames(*new)).tables["plsda"]
    assert (table["predicted"] == table["observed"]).mean() > 0.85


def test_assays_are_matched_by_name():
    def halves(values, sheet):
        parts = {"pos": values.iloc[:, ::2], "neg": values.iloc[:, 1::2]}
        return md.combine(**{name: md.Study.from_frames(v, sheet) for name, v in parts.items()})

    old, new = (halves(*batch) for batch in two_batches())
    own = replace(project(PLS), study=old)
    table = md.predict(own, new).tables["plsda"]
    assert len(table) == 24
    assert (table["predicted"] == table["observed"]).mean() > 0.9
    with pytest.raises(md.MetaboDeskError, match="same assays"):
        md.predict(own, md.Study.from_frames(*two_batches()[1]))


def test_the_command_writes_what_python_gives(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    md.save_project(project(PLS), "model.mdesk")
    md.save_project(project(), "empty.mdesk")
    for frame, name in zip(two_batches()[1], ("new.csv", "sheet.csv"), strict=True):
        frame.to_csv(name, index_label="sample")
    assert main(["predict", "model.mdesk", "new.csv", "sheet.csv", "--out", "said.csv"]) == 0
    written = pd.read_csv("said.csv", index_col="sample")["probability_g1"]
    assert written.to_numpy() == pytest.approx(
        standard().tables["plsda"]["probability_g1"], abs=1e-4
    )
    assert main(["predict", "model.mdesk", "new.csv", "--out", "new.csv"]) == 2
    assert main(["predict", "empty.mdesk", "new.csv", "--out", "said.csv"]) == 2
    assert "no model" in capsys.readouterr().err


def panel_of(*features, seed=0, size=30):
    """A project whose recipe does not normalize, and a later table from the same population."""
    model = BiomarkerPanel(features=features, repeats=1)
    recipe = md.Recipe(steps=steps("impute_auto", "log"), analyses=(model,))
    old, new = (frames((size, size), 10, effect=1.5, seed=s) for s in (seed, seed + 1000))
    return md.Project(md.Study.from_frames(*old), recipe), *(f.rename("n{}".format) for f in new)


@pytest.mark.parametrize("cell", [np.nan, 0])
@pytest.mark.parametrize("keep_zeros", [False, True])
def test_markers_that_are_listed_without_values_are_absent(cell, keep_zeros):
    own, values, sheet = panel_of("f00", "f01")
    new = md.Study.from_frames(values.assign(f00=cell, f01=cell), sheet, keep_zeros=keep_zeros)
    with pytest.raises(md.MetaboDeskError, match="no values for 2 features"):
        md.predict(own, new)


def test_a_sample_that_lacks_its_markers_gets_no_prediction():
    own, values, sheet = panel_of("f00", "f01")
    values.loc["ns040", ["f00", "f01"]] = values.loc["ns041", "f05":] = np.nan
    found = md.predict(own, md.Study.from_frames(values, sheet))
    blank = found.tables["panel"][["predicted", "probability_g1"]].isna().all(axis=1)
    assert list(blank.index[blank]) == ["ns040"]
    assert "ns040" in found.warnings["panel.not_predicted"]
    assert "for 59 samples" in found.summary() and "On the 59" in found.summary()


@pytest.mark.parametrize("features", [("f00",), ("f00", "f01"), ("f00", "f01", "f02")])
@pytest.mark.parametrize("change", [lambda v: v * 30, lambda v: v / 1000, np.log2])
def test_a_table_in_other_units_is_flagged(features, change):
    own, values, sheet = panel_of(*features, size=60)
    found = md.predict(own, md.Study.from_frames(change(values), sheet))
    assert "units" in found.warnings["panel.outside_model"]


def test_few_samples_from_the_same_population_are_flagged():
    flagged = []
    for seed in range(15):
        own, *new = panel_of("f00", "f01", seed=seed)
        flagged += list(md.predict(own, md.Study.from_frames(*new)).table()["unlike_training"])
    assert np.mean(flagged) < 0.03


def test_subjects_that_were_learnt_from_are_not_scored():
    values, sheet = frames((20, 20), 200, repeats=2)
    sheet["subject"] = "p" + sheet["subject"].astype(str)
    own = md.Project(md.Study.from_frames(values[::2], sheet), md.Recipe(analyses=(PLS,)))
    again = md.predict(own, md.Study.from_frames(values[1::2], sheet))
    assert "AUC" not in again.summary() and len(again.table()) == 40
    assert "40 samples" in again.warnings["plsda.seen_subjects"]
    sheet.loc[["s001", "s003", "s079"], "subject"] = ["P0", "other", "another"]
    assert "On the 2 with" in md.predict(own, md.Study.from_frames(values[1::2], sheet)).summary()


def test_labels_are_scored_in_any_case_and_unknown_ones_are_named():
    own, values, sheet = panel_of("f00", "f01")
    sheet["group"] = ["G0", "unsure", *sheet["group"][2:-1], "G1"]
    found = md.predict(own, md.Study.from_frames(values, sheet))
    assert found.table()["observed"].iloc[[0, -1]].tolist() == ["g0", "g1"]
    assert "On the 59" in found.summary()
    assert "ns001 ('unsure')" in found.warnings["panel.unknown_label"]


@pytest.mark.parametrize("text", [">89", "n/a"])
def test_text_among_the_new_outcomes_costs_only_its_own_score(text):
    values, sheet = two_batches()[1]
    own, odd = project(Regress(column="age", repeats=1)), sheet.astype({"age": object})
    odd.loc["new01", "age"] = text
    plain, found = (md.predict(own, md.Study.from_frames(values, s)) for s in (sheet, odd))
    pd.testing.assert_series_equal(found.table()["predicted"], plain.table()["predicted"])
    assert "On the 23" in found.summary() and f"new01 ('{text}')" in found.summary()
