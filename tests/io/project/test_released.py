"""Whatever a released version stored opens whole, and runs."""

import json
import tomllib
from dataclasses import asdict
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest

import metabodesk as md
from metabodesk.core.recipe.processed import Status
from metabodesk.core.study.study import Origin
from tests.io.project.released_files import names, released, stored
from tests.support import small_study

PROJECTS = names("*.mdesk", "sacurine.mdesk", "mtbls290.mdesk", "tidyms.mdesk")
RECIPES = names("*.toml", "every-kind.toml", "standard.toml")
PRESETS = [name for name in RECIPES if not name.endswith("every-kind.toml")]
every_project = pytest.mark.parametrize("name", PROJECTS)

SECTIONS = {
    "edit": "edits",
    "exclude": "exclusions",
    "keep": "keeps",
    "step": "steps",
    "analysis": "analyses",
}
# What format 1 means by leaving a key out.
UNWRITTEN = {"optional": False, "enabled": True, "sample": "", "feature": "", "reason": ""}
RETIRED = {("auto_correct", "sample_drift")}  # each has its upgrade step in CHANGELOG.md
WORDS_FOR_NONE = ("off", "auto", "all", "none")
DTYPE_KINDS = {"number": "f", "integer": "i", "flag": "b", "text": "O"}


def assert_recipe_is(recipe, document):
    assert document.keys() <= {"format", "seed", *SECTIONS}
    assert recipe.seed == document["seed"]
    for section, attribute in SECTIONS.items():
        for held, entry in zip(getattr(recipe, attribute), document.get(section, []), strict=True):
            implied = {key: value for key, value in UNWRITTEN.items() if hasattr(held, key)}
            for key, value in (implied | entry).items():
                if (entry.get("kind"), key) in RETIRED:
                    continue
                found = getattr(held, key)
                if found is None:
                    assert value in WORDS_FOR_NONE, (entry, key)
                else:
                    assert (list(found) if isinstance(found, tuple) else found) == value, (
                        entry,
                        key,
                    )


def assert_project_is(project, name):
    study, manifest = project.study, stored(name, "project.json")
    np.testing.assert_array_equal(study.values, stored(name, "values.npy"), strict=True)
    np.testing.assert_array_equal(study.origin, stored(name, "origin.npy"), strict=True)
    assert_table_is(study.samples, stored(name, "samples.json"))
    assert_table_is(study.features, stored(name, "features.json"))
    assert_recipe_is(project.recipe, stored(name, "recipe.toml"))
    held = {
        "scale": asdict(study.scale),
        "sources": [{k: v for k, v in asdict(source).items() if v} for source in study.sources],
        "notices": list(study.notices),
        "not_acquired": list(study.not_acquired),
        "excluded": study.samples.index[study.excluded].tolist(),
        "log": [{"text": entry.text, "time": entry.time} for entry in project.log],
        "look": project.look,
        "layout": project.layout,
    }
    of_the_file = ("format", "program", "saved", "revision")
    assert held == {key: value for key, value in manifest.items() if key not in of_the_file}


def assert_table_is(table, document):
    assert table.index.tolist() == document["ids"]
    assert table.columns.tolist() == [column["name"] for column in document["columns"]]
    for column in document["columns"]:
        cells = table[column["name"]]
        assert [None if pd.isna(cell) else cell for cell in cells] == column["values"]
        assert cells.dtype.kind == DTYPE_KINDS[column["type"]]


def assert_ran(result, document, skipped=()):
    """Only an optional step may be skipped. The numbers may differ between versions."""
    stages = [stage for stage in result.processed.stages if stage.step]
    for stage, entry in zip(stages, document.get("step", []), strict=True):
        if not entry.get("enabled", True):
            assert stage.status is Status.OFF
        elif not (entry.get("optional") and stage.status is Status.SKIPPED):
            assert stage.status is Status.DONE, stage.headline
    for done, entry in zip(result.analyses, document.get("analysis", []), strict=True):
        if (table := entry["name"] or entry["kind"]) in skipped:
            assert done.status is Status.SKIPPED
        else:
            assert done.status is Status.DONE, done.headline
            assert len(result.tables[table])


@every_project
def test_a_project_opens_whole(name):
    project = md.load_project(released(name))
    assert_project_is(project, name)
    assert project.revision == stored(name, "project.json")["revision"]


@every_project
def test_saving_it_again_loses_nothing(name, tmp_path):
    md.save_project(md.load_project(released(name)), tmp_path / "again.mdesk")
    assert_project_is(md.load_project(tmp_path / "again.mdesk"), name)


@every_project
def test_a_project_runs(name):
    project = md.load_project(released(name))
    # As in 0.1.0: each of that study's groups is a single subject.
    skipped = ["compare"] if name == "shared/tidyms.mdesk" else []
    assert_ran(md.run(project.study, project.recipe), stored(name, "recipe.toml"), skipped)


@pytest.mark.parametrize("name", ["own/from-python.mdesk", "shared/tidyms.mdesk"])
def test_what_was_done_by_hand_takes_effect(name):
    project, document = md.load_project(released(name)), stored(name, "recipe.toml")
    result = md.run(project.study, project.recipe)
    edited, final = result.processed.stages[0].result.study, result.study
    for edit in document["edit"]:
        table = final.samples if "sample" in edit else edited.features
        assert table.at[edit.get("sample") or edit["feature"], edit["column"]] == edit["value"]
    sample, feature, cell = document["exclude"]
    reasons = result.removed.set_index("id")["reason"]
    assert reasons[sample["sample"]] == sample["reason"]
    assert reasons[feature["feature"]] == feature["reason"]
    assert sample["sample"] not in final.samples.index
    assert feature["feature"] not in final.features.index
    rows, columns = np.nonzero(edited.origin == Origin.MASKED)
    assert edited.samples.index[rows].tolist() == [cell["sample"]]
    assert edited.features.index[columns].tolist() == [cell["feature"]]
    assert np.isnan(edited.values[rows, columns]).all()
    assert document["keep"][0]["feature"] in final.features.index


def test_the_kept_feature_would_not_stay_by_itself():
    project = md.load_project(released("own/from-python.mdesk"))
    unkept = md.run(project.study, md.Recipe(steps=project.recipe.steps))
    assert project.recipe.keeps[0].feature not in unkept.study.features.index


@pytest.mark.parametrize("name", RECIPES)
def test_a_recipe_opens_whole(name):
    path = released(name)
    assert_recipe_is(md.Recipe.load(path), tomllib.loads(path.read_text("utf-8")))


@pytest.mark.parametrize("name", PRESETS)
def test_a_saved_preset_runs(name):
    path = released(name)
    result = md.run(small_study(), md.Recipe.load(path))
    assert_ran(result, tomllib.loads(path.read_text("utf-8")))
    assert len(result.study.features)


def test_tables_that_format_1_combined_stay_one_assay_and_are_saved_in_format_2(tmp_path):
    path = Path(__file__).with_name("released") / "combined.mdesk"
    md.save_project(md.load_project(path), tmp_path / "again.mdesk")
    formats = [
        json.loads(ZipFile(p).read("project.json"))["format"]
        for p in (path, tmp_path / "again.mdesk")
    ]
    assert formats == [1, 2]
    project = md.load_project(tmp_path / "again.mdesk")
    values = md.run(project.study, project.recipe).study.to_frame()
    assert not project.study.assays
    assert values.loc["b_pos"].to_dict() == {"pos_1": 2, "pos_2": 5, "neg_1": 20}
