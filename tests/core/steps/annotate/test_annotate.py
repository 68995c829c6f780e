from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import metabodesk as md
from metabodesk.core.recipe.edits import Edit
from metabodesk.core.steps.annotate.annotate import Annotate
from tests.support import real_study, run


def table(**columns):
    features = pd.DataFrame(columns).rename(index=lambda row: f"f{row}")
    values = pd.DataFrame(np.ones((2, len(features))), ["a", "b"], features.index)
    return md.Study.from_frames(values, None, features)


def annotated(study, step=None, **recipe):
    return run(study, step or Annotate(), **recipe).study.features.fillna(
        {"compound": "", "match": ""}
    )


def test_every_match_in_sacurine_has_the_formula_that_its_name_implies():
    """The formulas in the fixture are model-labelled."""
    expected = pd.read_csv(Path(__file__).with_name("sacurine_formulas.tsv"), sep="\t", index_col=0)
    found = annotated(real_study("sacurine")).query("compound != ''")
    assert found["formula"].to_dict() == expected["formula"].to_dict()
    assert len(found) >= 65


def test_most_names_of_mtbls290_are_matched():
    assert (annotated(real_study("mtbls290"))["compound"] != "").sum() >= 190


def test_ids_are_matched_and_one_that_contradicts_the_name_is_left_to_the_user():
    found = annotated(
        table(
            name=["x1", "x2", "Citric acid", "Glycine", "Our own name"],
            HMDB_ID=["HMDB00094", None, "HMDB0000094", "HMDB0000161", None],
            **{"PubChem CID": [None, 5950, None, None, 750]},
        )
    )
    assert list(found["compound"]) == ["Citrate", "Alanine", "Citrate", "", ""]
    assert list(found["match"]) == ["id", "id", "name", "suggested", "suggested"]
    assert found.at["f3", "candidates"] == "Glycine (by name); Alanine (by id)"


def test_an_id_does_not_decide_against_a_name_that_is_not_recognised():
    names = ["Butyric acid, 4-amino- (3TMS)", "[C13] VALINE", "ISOLEUCINE/LEUCINE", "x1"]
    found = annotated(table(name=names, KEGG=["C00246", "C00719", "C00407", "C00407"]))
    assert list(found["compound"]) == ["", "", "", "Isoleucine"]
    assert found.loc["f0", ["match", "candidates"]].tolist() == ["suggested", "Butyrate (by id)"]


@pytest.mark.parametrize("header", ["Compound", "compound"])
def test_a_column_of_codes_hides_neither_names_nor_edits(header):
    codes = [f"{row}.12_123.4567m/z" for row in range(3)]
    study = table(name=["Glycine", "Alanine", "Foo"], **{header: codes})
    found = annotated(study, edits=(Edit(feature="f1", column="compound", value="none"),))
    assert list(found["compound"]) == ["Glycine", "", ""]
    assert list(found["match"]) == ["name", "rejected", ""]
    assert found.loc["f0"].eq(codes[0]).any()


def test_an_own_list_keeps_to_the_polarity():
    own = pd.DataFrame({"name": ["Hippuric acid"], "formula": ["C9H9NO3"], "rt": [4.2]})
    recipe = md.with_compounds(md.Recipe(steps=(Annotate(accept_listed=True),)), own)
    study = table(mz=[178.0510, 180.0655] * 2, rt=[4.2] * 4, polarity=["neg", "neg", "pos", "pos"])
    found = annotated(study, md.Recipe.from_toml(recipe.to_toml()).steps[0])
    assert list(found["compound"]) == ["Hippuric acid", "", "", "Hippuric acid"]


def test_running_numbers_are_not_taken_for_kegg_ids():
    def compounds(ids):
        return list(annotated(md.Study.from_frames(pd.DataFrame(1.0, ["a"], ids)))["compound"])

    assert compounds(["C00037", "C00041"]) == ["Glycine", "Alanine"]
    assert set(compounds([f"C{number:05d}" for number in range(1, 60)])) == {""}


def test_the_tables_own_formula_stays_and_can_veto_a_name():
    study = table(
        name=["Glycine", "Glycine", "Glycine 3TMS"],
        formula=["C2 H5 N O2", "C9H9NO3", "C11H29NO2Si3"],
        match=[1, 2, 3],
    )
    found = annotated(study)
    assert list(found["match"]) == ["name", "suggested", "name"]
    assert list(found["formula"]) == list(study.features["formula"])
    assert list(found["match (as given)"]) == [1, 2, 3]


def test_edits_accept_correct_and_reject():
    study = table(name=["Hipuric acid", "Glucose", "Alanine", "x"])
    assert annotated(study).loc["f0", ["compound", "match"]].tolist() == ["", "suggested"]
    chosen = {"f0": "Hippuric acid", "f1": "HMDB0000143", "f2": "none", "f3": "Our new compound"}
    edits = tuple(Edit(feature=f, column="compound", value=text) for f, text in chosen.items())
    found = annotated(study, edits=edits)
    assert list(found["compound"]) == ["Hippuric acid", "Galactose", "", "Our new compound"]
    assert list(found["match"]) == ["given", "given", "rejected", "given"]
    assert found.at["f0", "formula"] == "C9H9NO3" and pd.isna(found.at["f2", "formula"])
    assert list(found["label"]) == list(study.features["label"])


def test_lipids_get_their_class_and_chains():
    found = annotated(table(name=["PC 16:0_18:1", "TG(52:3) [M+NH4]+", "Glycine"]))
    assert list(found["compound_class"][:2]) == ["PC", "TG"]
    assert found[["carbons", "double_bonds"]][:2].to_numpy().tolist() == [[34, 1], [52, 3]]


# Hippuric and citric acid as [M-H]-, 30 ppm off the first, and nothing.
UNKNOWNS = {"mz": [178.0510, 191.0197, 178.0563, 55.5555], "rt": [4.25, 1.0, 4.2, 2.0]}


def test_candidates_by_mass_stay_putative():
    found = annotated(table(**UNKNOWNS))
    assert "Hippuric acid ([M-H]-, +0.2 ppm)" in found.at["f0", "candidates"]
    assert (
        "Citrate" in found.at["f1", "candidates"] and "Isocitrate" in found.at["f1", "candidates"]
    )
    assert "Hippuric" not in str(found.at["f2", "candidates"]) and found.at["f3", "match"] == ""
    assert set(found["compound"]) == {""} and found.at["f0", "id_level"] == 3
    accepted = annotated(
        table(**UNKNOWNS), edits=(Edit(feature="f1", column="compound", value="Citrate"),)
    )
    assert accepted.loc["f1", ["match", "id_level"]].tolist() == ["putative, accepted", 3]
    positive = annotated(table(**UNKNOWNS), Annotate(polarity="positive"))
    assert "Hippuric" not in str(positive.at["f0", "candidates"])


def test_without_a_column_the_mass_is_taken_from_the_label():
    names = [
        "178.05100",
        "4.25_178.0510m/z",
        "M178.051T255",
        "4.25_178.0510n",
        "178.051_255.125",
        "178.05",
        "rt178.051_mz255.12",
        "M255T178.051",
    ]
    found = annotated(table(name=names), Annotate(polarity="negative"))
    assert list(found["candidates"].fillna("").str.contains("Hippuric")) == [True] * 3 + [False] * 5


def test_an_own_list_needs_the_retention_time_too_and_is_kept_in_the_recipe(tmp_path):
    path = tmp_path / "own.csv"
    path.write_text("Name;Formula;RT\nHippuric acid;C9H9NO3;4,2\nIsocitric acid;C6H8O7;2,5\n")
    recipe = md.with_compounds(md.Recipe(steps=(Annotate(accept_listed=True),)), path)
    path.unlink()
    found = annotated(table(**UNKNOWNS), md.Recipe.from_toml(recipe.to_toml()).steps[0])
    assert list(found["compound"]) == ["Hippuric acid", "", "", ""]
    assert found.loc["f0", ["match", "id_level"]].tolist() == ["putative, accepted", 2]
    assert found.at["f1", "match"] == "putative, by mass"


def test_an_own_list_of_uneven_columns_is_refused():
    with pytest.raises(md.MetaboDeskError, match="one length"):
        Annotate(list_names=("a",))
