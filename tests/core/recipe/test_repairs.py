"""Values from the raw files, as a recipe holds them."""

import numpy as np
import pandas as pd
import pytest

import metabodesk as md
from metabodesk.core.recipe.edits import Exclusion
from metabodesk.core.recipe.repairs import Repair
from metabodesk.core.study.study import Origin
from metabodesk.io.project.update.feature_matching import Tolerances
from metabodesk.io.project.update.replace import replace_table

TABLE = pd.DataFrame({"ala": [8, np.nan, 2, 4], "gly": [1, 2, np.nan, 4]}, index=list("abcd"))
REDONE = Repair(
    feature="ala", action="integrate", start=1, end=2, samples=("a", "b", "c"), values=(16, 32, 0)
)
FILLED = Repair(feature="gly", samples=("b", "c"), values=(64, 128))
RECIPE = md.Recipe(repairs=(REDONE, FILLED))


def test_integrating_replaces_the_whole_feature_and_filling_only_gaps():
    study = md.run(md.Study.from_frames(TABLE), RECIPE).study
    np.testing.assert_array_equal(study.values.T, [[16, 32, np.nan, np.nan], [1, 2, 128, 4]])
    assert study.origin[1:, 0].tolist() == [Origin.REPAIRED, Origin.MEASURED, Origin.MASKED]
    assert study.measured().T.tolist() == [[True, True, False, False], [True] * 4]


def test_a_table_of_logarithms_gets_logarithms():
    study = md.run(md.Study.from_frames(np.log2(TABLE), log_base=2), RECIPE).study
    assert study.values[[0, 2], [0, 1]].tolist() == [4, 7]


def test_a_mask_outranks_a_repair():
    recipe = RECIPE.excluding([Exclusion(sample="c", feature="gly")])
    assert np.isnan(md.run(md.Study.from_frames(TABLE), recipe).study.values[2, 1])


def test_a_project_keeps_them_and_the_report_lists_them(tmp_path):
    md.save_project(md.Project(md.Study.from_frames(TABLE), RECIPE), tmp_path / "p.mdesk")
    project = md.load_project(tmp_path / "p.mdesk")
    assert project.recipe == RECIPE
    md.write_report(md.run(project.study, project.recipe), tmp_path / "r.html")
    text = (tmp_path / "r.html").read_text("utf-8")
    assert "integrated again, 1.00 to 2.00 min" in text and "All but d, now masked" in text


def test_another_table_does_not_inherit_them():
    old, new = md.Study.from_frames(TABLE), md.Study.from_frames(TABLE * 60)
    update = replace_table(old, RECIPE, new, Tolerances())
    assert not update.recipe.repairs
    assert "Dropped: 2 repairs of the old values." in update.changes


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ('samples = ["x"]\nvalues = [1]', "names the sample x"),
        ('samples = ["a", "b"]\nvalues = [1]', "as many 'values' as 'samples'"),
    ],
)
def test_a_mistyped_repair_is_refused(entry, message):
    with pytest.raises(md.MetaboDeskError, match=message):
        recipe = md.Recipe.from_toml(f'[[repair]]\nfeature = "ala"\n{entry}')
        md.run(md.Study.from_frames(TABLE), recipe)
