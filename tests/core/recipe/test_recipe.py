import tomllib

import pytest

import metabodesk as md
from metabodesk.core.recipe.edits import Edit, Exclusion, Keep
from tests.support import small_study

TYPED_BY_HAND = """
format = 1
seed = 3

[[exclude]]
sample = "qc06"
reason = "failed injection"

[[step]]
kind = "qc_rsc"

[[step]]
kind = "filter_blank"
optional = true

[[step]]
kind = "log"
base = 10

[[analysis]]
kind = "compare"
column = "group"
groups = ["treated", "control"]
test = "welch"
"""


def test_a_typed_recipe_runs_and_is_written_back_with_its_defaults():
    recipe = md.Recipe.from_toml(TYPED_BY_HAND)
    result = md.run(small_study(), recipe)
    assert "qc06" not in result.study.samples.index
    assert result.tables["compare"].loc["f00", "log2_fc"] == pytest.approx(-1.5, abs=0.4)
    assert tomllib.loads(recipe.to_toml())["step"][1]["min_ratio"] == 3
    assert md.Recipe.from_toml(recipe.to_toml()) == recipe


def test_any_text_survives_toml():
    odd = 'Müller "1"\\\n=2'
    recipe = md.Recipe(
        edits=(Edit(sample=odd, column=odd, value=""),),
        exclusions=(Exclusion(sample="007", feature=odd, reason=odd),),
        keeps=(Keep(feature="1e3"),),
    )
    assert md.Recipe.from_toml(recipe.to_toml()) == recipe


def test_a_recipe_saved_by_notepad_loads(tmp_path):
    path = tmp_path / "recipe.toml"
    path.write_text(TYPED_BY_HAND, "utf-8-sig", newline="\r\n")
    assert md.Recipe.load(path) == md.Recipe.from_toml(TYPED_BY_HAND)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[[step]]\nkind = "qc_rcs"', "Did you mean 'qc_r"),
        (
            '[[step]]\nkind = "log"\nbsae = 2',
            r"number 1: 'bsae' is not known here. Did you mean 'base'",
        ),
        ('[[step]]\nkind = "log"\nbase = 0', "'base' is 0, but must be a number from"),
        ('[[step]]\nkind = "log"\nbase = nan', "'base' is nan"),
        ('[[step]]\nkind = "scale"\nmethod = "unit"', "must be one of center, auto"),
        ('[[step]]\nkind = "log"\noptional = "yes"', "true or false"),
        ('[step]\nkind = "log"', "double brackets"),
        ('[[steps]]\nkind = "log"', "Did you mean 'step'"),
        ('[[exclude]]\nreason = "bad"', "needs a 'sample' or a 'feature'"),
        ('[[analysis]]\nkind = "pca"\n[[analysis]]\nkind = "pca"', "Give one a 'name'"),
        ('[[analysis]]\nkind = "pca"\nname = "../up"', "cannot be given to a result file"),
        ("format = 2", "newer version"),
        ("seed = -1", "'seed' must be"),
        ("seed = ", "not valid TOML.*line 1|not valid TOML.*end of document"),
    ],
)
def test_a_mistake_gets_a_message_with_its_remedy(text, message):
    with pytest.raises(md.MetaboDeskError, match=message):
        md.Recipe.from_toml(text)


def test_renaming_a_group_keeps_the_comparison_that_names_it():
    study, recipe = small_study(), md.Recipe.from_toml(TYPED_BY_HAND)
    renamed = recipe.renaming(study, "group", {"treated": "drug"})
    assert renamed.analyses[0].groups == ("drug", "control")
    before, after = (md.run(study, r).tables["compare"]["p"] for r in (recipe, renamed))
    assert after.equals(before)
