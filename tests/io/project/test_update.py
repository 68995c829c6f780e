from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import metabodesk as md
from metabodesk.core.recipe.edits import Edit, Exclusion
from metabodesk.core.study.assay import Source
from metabodesk.io.project.update.append import append_batch
from metabodesk.io.project.update.feature_matching import Tolerances, match_features
from metabodesk.io.project.update.replace import replace_table
from metabodesk.io.project.update.retarget import with_methods_of
from tests.io.importing.files import save
from tests.support import small_frames

VALUES, SHEET = small_frames()
PEAKS = pd.DataFrame({"mz": 100.0 + 7 * np.arange(24), "rt": 1 + np.arange(24) / 4}, VALUES.columns)
USUAL = Tolerances()


def realigned(values):
    """The first feature is lost, so that every later one moves up an id, and drifts a little."""
    ids = VALUES.columns[:-1]
    peaks = (PEAKS.iloc[1:] * [1 + 3e-6, 1] + [0, 0.05]).set_axis(ids)
    return values.iloc[:, 1:].set_axis(ids, axis=1), peaks


def matched(old, new):
    frames = (pd.DataFrame.from_dict(rows, "index", columns=["mz", "rt"]) for rows in (old, new))
    return match_features(*frames, USUAL).new_ids


def test_exclusions_and_edits_follow_their_features_through_renumbering():
    recipe = md.Recipe(
        exclusions=(Exclusion(feature="f05"), Exclusion(feature="f00"), Exclusion(sample="qc06")),
        edits=(Edit(feature="f07", column="name", value="citrate"),),
    )
    values, peaks = realigned(VALUES)
    old, new = (
        md.Study.from_frames(VALUES, SHEET, PEAKS),
        md.Study.from_frames(values, SHEET, peaks),
    )
    update = replace_table(old, recipe, new, USUAL)
    assert update.recipe.exclusions == (Exclusion(feature="f04"), Exclusion(sample="qc06"))
    assert update.recipe.edits[0].feature == "f06"
    told = " ".join(update.changes)
    assert "Dropped: 1 exclusion for f00" in told
    assert "f01 is now f00" in told
    assert "Changed: 0 of" in told


def test_a_table_without_its_sheet_keeps_what_the_old_sheet_said():
    table, sheet = Source("table.csv", "1"), Source("sheet.csv", "2")
    old = replace(md.Study.from_frames(VALUES, SHEET), sources=(table, sheet))
    values = VALUES.drop(index="sample03")
    values.loc["late"] = 5.0
    new = replace(md.Study.from_frames(values), sources=(Source("again.csv", "3"),))
    update = replace_table(old, md.Recipe(exclusions=(Exclusion(sample="sample03"),)), new, USUAL)
    pd.testing.assert_frame_equal(
        update.study.samples.drop(index="late"),
        old.samples.drop(index="sample03"),
        check_dtype=False,
    )
    assert [source.path for source in update.study.sources] == ["again.csv", "sheet.csv"]
    assert not update.recipe.exclusions
    assert {"New: 1 injection (late).", "Gone: 1 injection (sample03)."} <= set(update.changes)
    assert any("by id alone" in change for change in update.changes)


def test_a_corrected_sheet_wins_and_is_listed():
    sheet = SHEET.copy()
    sheet.loc["sample03", "group"] = "treated"
    old, new = md.Study.from_frames(VALUES, SHEET), md.Study.from_frames(VALUES, sheet)
    update = replace_table(old, md.Recipe(), new, USUAL)
    assert update.study.samples.at["sample03", "group"] == "treated"
    assert "Changed: 'group' of sample03." in update.changes


def test_named_isomers_keep_their_names_when_the_column_ages():
    old = {"Ile": (132.1019, 2.0), "Leu": (132.1019, 2.1), "Phe": (166.0863, 4.0)}
    new = {"Ile": (132.1019, 2.1), "Leu": (132.1019, 2.2), "Phe": (166.0863, 4.5)}
    assert matched(old, new) == {name: name for name in old}


def test_after_renumbering_an_id_does_not_vouch_for_an_isomer():
    old = {"1": (100.0, 1.0), "2": (132.1019, 2.0), "3": (132.1019, 2.15), "4": (200.0, 5.0)}
    new = {"1": (132.1019, 2.0), "2": (132.1019, 2.15), "3": (200.0, 5.0)}
    assert matched(old, new) == {"2": "1", "3": "2", "4": "3"}


def test_a_feature_between_two_candidates_matches_neither():
    assert matched({"a": (132.1, 2.05)}, {"x": (132.1, 2.0), "y": (132.1, 2.11)}) == {}


def test_an_appended_batch_lands_in_the_right_columns_and_after_the_run():
    first, second = VALUES.iloc[:26], VALUES.iloc[26:]
    values, peaks = realigned(second)
    values["f23"], peaks.loc["f23"] = 9.0, (900.0, 9.0)
    values = values.rename(index={"qc28": "qc02"})
    sheet = SHEET.iloc[26:].assign(batch=1, order=range(1, 27)).set_axis(values.index)
    old, new = md.Study.from_frames(first, SHEET, PEAKS), md.Study.from_frames(values, sheet, peaks)
    recipe = md.Recipe(exclusions=(Exclusion(sample="qc02"),))
    update = append_batch(old, recipe, new, USUAL)

    expected = VALUES.rename(index={"qc28": "qc02_2"}).assign(f23_2=[np.nan] * 26 + [9.0] * 26)
    expected.iloc[26:, 0] = np.nan
    pd.testing.assert_frame_equal(update.study.to_frame(), expected, check_names=False)
    assert update.study.samples["batch"].tolist() == ["1"] * 26 + ["2"] * 26
    assert update.study.position.tolist() == list(range(1, 53))
    assert update.recipe == recipe
    assert sum("Only in the" in change for change in update.changes) == 2


def test_the_same_injections_cannot_be_appended_twice():
    study = md.Study.from_frames(VALUES, SHEET, PEAKS)
    with pytest.raises(md.MetaboDeskError, match="already has"):
        append_batch(study, md.Recipe(), md.Study.from_frames(VALUES.iloc[26:], SHEET), USUAL)


def test_another_studys_recipe_brings_its_methods_but_not_its_exclusions():
    theirs = md.Recipe.preset("standard").excluding([Exclusion(sample="qc06")])
    ours = md.Recipe(exclusions=(Exclusion(sample="qc10"),))
    applied = with_methods_of(theirs, ours)
    assert (applied.steps, applied.exclusions) == (theirs.steps, ours.exclusions)


@pytest.mark.parametrize(
    ("merge", "later"),
    [
        (replace_table, "feature|a.raw|b.raw|c.raw\nUrea|1|2|5\nAla|3|4|6"),
        (append_batch, "feature|c.raw\nUrea|5\nAla|6"),
    ],
)
def test_injections_that_were_awaited_get_their_rows_of_the_sheet(tmp_path, merge, later):
    table = save(tmp_path / "t.csv", "feature|a.raw|b.raw\nUrea|1|2\nAla|3|4")
    text = "File|Run|Class\na|1|wt\nb|2|ko\nc|3|QC\nd|4|wt"
    first = md.read(table, save(tmp_path / "s.csv", text), columns={"Run": "order"})
    md.save_project(md.Project(first, md.Recipe()), tmp_path / "p.mdesk")
    new = md.read(save(tmp_path / "later.csv", later))
    study = merge(md.read(tmp_path / "p.mdesk"), md.Recipe(), new, Tolerances()).study
    assert study.samples.loc["c.raw", ["order", "type"]].tolist() == [3, "qc"]
    assert study.not_acquired == ("d",) and study.awaited.at["d", "group"] == "wt"


def test_awaited_animals_are_numbered_in_their_groups_like_the_others(tmp_path):
    table = save(tmp_path / "t.csv", "feature|S1|S2\nUrea|1|2\nAla|3|4")
    sheet = save(tmp_path / "s.csv", "File|Subject|Class\nS1|1|wt\nS2|1|ko\nS3|2|wt\nS4|2|ko")
    first = md.read(table, sheet, subjects="per_group")
    new = md.read(save(tmp_path / "later.csv", "feature|S1|S2|S3|S4\nUrea|1|2|5|7\nAla|3|4|6|8"))
    study = replace_table(first, md.Recipe(), new, Tolerances()).study
    assert study.labels("subject").tolist() == ["wt 1", "ko 1", "wt 2", "ko 2"]
