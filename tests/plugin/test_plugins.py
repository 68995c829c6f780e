"""A lab's package, installed as pip would leave it, in a program that starts afresh."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import metabodesk as md
from tests.support import small_frames, small_study

ROOT, SOURCE = Path(__file__).parents[2], Path(__file__).with_name("lab_methods.py")
RECIPE = '[[step]]\nkind = "cap"\npercentile = 50\n[[analysis]]\nkind = "medians"\n'


@pytest.fixture
def python(tmp_path):
    info = tmp_path / "lab_methods-1.2.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: lab-methods\nVersion: 1.2\n")
    (info / "entry_points.txt").write_text("[metabodesk.plugins]\nlab = lab_methods\n")
    shutil.copy(SOURCE, tmp_path)
    for name, frame in zip(("table", "samples"), small_frames(gaps=0), strict=True):
        frame.rename_axis("sample").to_csv(tmp_path / f"{name}.csv")
    (tmp_path / "lab.toml").write_text(RECIPE)
    env = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (ROOT, tmp_path)))}

    def run(*words):
        command = [sys.executable, *map(str, words)]
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


def test_it_runs_from_a_recipe_and_its_project_opens_whole_without_it(python, tmp_path):
    python("-m", "metabodesk", "run", "table.csv", "samples.csv", "--recipe=lab.toml", "--out=out")
    values, sheet = small_frames(gaps=0)
    limits = values[sheet["type"] == "sample"].median()
    capped = pd.read_csv(tmp_path / "out" / "processed.csv", index_col=0)
    pd.testing.assert_series_equal(capped.max(), limits)
    assert (tmp_path / "out" / "medians.csv").exists()
    assert "lab-methods 1.2" in (tmp_path / "out" / "report.html").read_text("utf-8")

    project = md.load_project(next((tmp_path / "out").glob("*.mdesk")))
    assert project.recipe.to_toml() == (tmp_path / "out" / "recipe.toml").read_text("utf-8")
    with pytest.raises(md.MetaboDeskError, match="plug-in 'lab-methods', which is not installed"):
        md.run(project.study, project.recipe)


def test_an_absent_step_is_never_skipped_but_can_be_switched_off():
    entry = '[[step]]\nkind = "cap"\nplugin = "lab-methods"\noptional = true\n'
    with pytest.raises(md.MetaboDeskError, match="not installed"):
        md.run(small_study(), md.Recipe.from_toml(entry))
    off = md.Recipe.from_toml(entry + "enabled = false\n")
    assert "cap: Switched off" in md.run(small_study(), off).summary()


def test_it_is_held_to_the_contract(python):
    contract = ROOT / "tests" / "core" / "test_contract.py"
    told = python("-m", "pytest", "-v", "-p", "no:cacheprovider", contract, "-k", "cap or medians")
    assert "late[cap] PASSED" in told
    assert "test_does_not_depend_on_row_order[medians] PASSED" in told


def test_it_gets_a_menu_entry_a_form_and_a_page_in_the_manual(python):
    told = python(
        "-c",
        """
from PySide6.QtWidgets import QApplication, QMenu, QWidget
from metabodesk.gui.dialogs.manual import Manual
from metabodesk.gui.widgets.form import Form
from metabodesk.gui.widgets.method_menus import step_menu
app, parent, added = QApplication([]), QWidget(), []
menus = step_menu(parent, added.append).findChildren(QMenu)
next(a for menu in menus for a in menu.actions() if a.text() == "Cap high values").trigger()
print(list(Form(added[0], None).fields))
manual = Manual(parent)
manual.contents.setCurrentRow(manual.contents.count() - 1)
print(ascii(manual.text.toPlainText()))
""",
    )
    assert "['percentile']" in told
    assert "lab-methods 1.2" in told
    assert "Higher values are lowered." in told


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("import numpy as np", "import no_such_library", "No module named 'no_such_library'"),
        ('kind = "cap"', 'kind = "log"', "the kind 'log' is taken"),
        ("high=100", "high=99", "Version 1.2 of the plug-in 'lab-methods' cannot read it"),
    ],
)
def test_a_broken_or_changed_plugin_is_named_and_stops_nothing_else(
    python, tmp_path, old, new, said
):
    (tmp_path / SOURCE.name).write_text(SOURCE.read_text("utf-8").replace(old, new))
    told = python(
        "-c",
        """
import metabodesk as md
study = md.read("table.csv", "samples.csv")
md.run(study, md.Recipe.from_toml('[[step]]\\nkind = "log"'))
recipe = md.Recipe.from_toml('[[step]]\\nkind = "cap"\\nplugin = "lab-methods"\\npercentile = 100')
try:
    md.run(study, recipe)
except md.MetaboDeskError as error:
    print(error)
""",
    )
    assert said in told


def test_the_manual_shows_this_very_plugin():
    code = SOURCE.read_text("utf-8").partition("\n\n")[2]
    assert code in (ROOT / "docs" / "plugins.md").read_text("utf-8")
