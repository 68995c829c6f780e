from dataclasses import replace

import pytest

import metabodesk as md
from metabodesk.core.recipe.edits import Exclusion
from metabodesk.io.project.presets import find_recipe, preset_names, save_preset


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("METABODESK_PRESETS", str(tmp_path / "presets"))
    return tmp_path / "presets"


def test_a_saved_preset_is_found_by_name_or_file_without_the_studys_exclusions():
    methods = replace(md.Recipe.preset("gcms"), seed=3)
    path = save_preset("Our plasma", methods.excluding([Exclusion(sample="QC_07")]))
    assert "Our plasma" in preset_names()
    assert find_recipe("Our plasma") == find_recipe(str(path)) == methods
    with pytest.raises(md.MetaboDeskError, match="Did you mean 'Our plasma'"):
        find_recipe("Our plsama")


@pytest.mark.parametrize("name", ["", "Standard", "../up", "a.b"])
def test_unfit_names_are_refused(name, folder):
    with pytest.raises(md.MetaboDeskError, match="preset"):
        save_preset(name, md.Recipe())
    assert not folder.exists()


def test_a_file_cannot_stand_in_for_a_built_in_preset(folder):
    folder.mkdir()
    (folder / "standard.toml").write_text("format = 1")
    assert find_recipe("standard") == md.Recipe.preset("standard")
    assert preset_names().count("standard") == 1
