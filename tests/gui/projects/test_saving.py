from dataclasses import replace

import pytest
from PySide6.QtWidgets import QMessageBox, QPushButton

import metabodesk as md
from metabodesk.charts.look import Look
from metabodesk.charts.view import Workspace
from metabodesk.core.recipe.edits import Exclusion
from metabodesk.gui.commands.updating import review_update
from metabodesk.gui.shell.recovery import abandoned
from metabodesk.gui.shell.session import session
from metabodesk.gui.widgets.basic import Picker
from metabodesk.io.project.project_file import load_project, save_project
from metabodesk.io.project.update.replace import replace_table
from tests.gui.driver import open_dialog, settle
from tests.support import small_study

RECIPE = md.Recipe.from_toml('[[step]]\nkind = "log"')


@pytest.fixture
def edited(window):
    window.open_study(small_study(), RECIPE, "Small")
    assert not window.isWindowModified()
    exclude(window, "qc06")
    assert window.isWindowModified()
    return window


def exclude(window, name):
    recipe = window.document.recipe.excluding([Exclusion(sample=name, reason="leak")])
    window.document.edit("Exclude", recipe)


def run(window, command):
    window.run(command)
    settle(window)


def autosave(window):
    assert session(window).autosave_timer.isActive()
    session(window).autosave_timer.timeout.emit()
    settle(window)


def crash(window):
    """What a killed process leaves: its files, and no live lock."""
    autosave(window)
    assert not list(abandoned()), "a running window's work must not be offered to another"
    session(window)._recovery.release()


def test_saved_work_comes_back_with_its_log_look_and_layout(edited, typing, tmp_path):
    typing(tmp_path / "my study")
    edited.document.undo()
    edited.document.redo()
    edited.document.set_look(look := Look("batch", colours={"batch": {"1": "#123456"}}))
    edited.workbench.show_workspace(Workspace.MODELS)
    run(edited, "save")
    assert not edited.isWindowModified()
    recipe = edited.document.recipe

    edited.open_study(small_study(seed=1), md.Recipe(), "Other")
    edited.open_files([tmp_path / "my study.mdesk"])
    settle(edited)
    document = edited.document
    assert (document.title, document.recipe, document.look) == ("my study", recipe, look)
    assert edited.workbench.workspace is Workspace.MODELS
    told = ["Excluded qc06: leak", "Restored qc06", "Excluded qc06: leak"]
    assert [entry.text for entry in session(edited).log] == told
    assert not edited.isWindowModified()


def test_closing_asks_and_stays_open_unless_the_work_is_safe(edited, typing, answers, tmp_path):
    autosave(edited)
    answers += [QMessageBox.Cancel, QMessageBox.Save, QMessageBox.Save, QMessageBox.Save]
    assert not edited.close()
    typing("")
    assert not edited.close()
    (tmp_path / "file").touch()
    typing(tmp_path / "file" / "impossible.mdesk")
    assert not edited.close()
    assert "cannot be written" in edited.message.text()
    assert list(tmp_path.glob("settings/*/recovery/*"))
    path = typing(tmp_path / "a.mdesk")
    assert edited.close()
    assert load_project(path).recipe.exclusions[0].sample == "qc06"
    assert not list(tmp_path.glob("settings/*/recovery/*"))


def test_quick_saves_follow_each_other_but_not_another_windows(edited, typing, tmp_path):
    path = typing(tmp_path / "a.mdesk")
    run(edited, "save")
    for name in ("qc10", "qc14"):
        exclude(edited, name)
        edited.run("save")
    settle(edited)
    assert len(load_project(path).recipe.exclusions) == 3

    save_project(replace(load_project(path), recipe=md.Recipe(seed=7)), path)
    exclude(edited, "qc18")
    run(edited, "save")
    assert "another window" in edited.message.text()
    assert edited.isWindowModified()
    assert load_project(path).recipe.seed == 7


def test_work_is_recovered_after_a_crash(edited, typing, tmp_path):
    path = typing(tmp_path / "a.mdesk")
    run(edited, "save")
    exclude(edited, "qc10")
    autosave(edited)
    exclude(edited, "qc14")
    crash(edited)
    recipe = edited.document.recipe

    edited.guards.clear()  # as in a fresh window
    edited.open_study(small_study(seed=1), md.Recipe(), "Other")
    session(edited).autosave_timer.stop()
    typing("")
    run(edited, "recover")
    open_dialog(edited).accept()
    settle(edited)
    assert (edited.document.title, edited.document.recipe) == ("a", recipe)
    assert edited.isWindowModified()
    run(edited, "save")
    assert load_project(path).recipe == recipe
    assert not list(tmp_path.glob("settings/*/recovery/*"))


def test_abandoned_work_stays_until_it_is_deleted(edited):
    crash(edited)
    run(edited, "recover")
    open_dialog(edited).reject()
    run(edited, "recover")
    next(b for b in open_dialog(edited).findChildren(QPushButton) if "Delete" in b.text()).click()
    assert not list(abandoned())


def test_a_damaged_project_leaves_the_open_study_and_its_guard(edited, answers, tmp_path):
    (path := tmp_path / "bad.mdesk").write_text("junk")
    answers += [QMessageBox.Discard, QMessageBox.Cancel]
    edited.open_files([path])
    settle(edited)
    assert "is damaged" in edited.message.text()
    assert not edited.close()


def test_updated_data_stays_in_the_same_project_with_its_exclusions(edited, typing, tmp_path):
    path = typing(tmp_path / "a.mdesk")
    run(edited, "save")
    review_update(edited, "Replace the table", replace_table, small_study(features=30))
    settle(edited)
    assert edited.document.study.values.shape[1] == 24
    open_dialog(edited).accept()
    assert edited.isWindowModified()
    typing("")
    run(edited, "save")
    project = load_project(path)
    assert project.study.values.shape[1] == 30
    assert project.recipe.exclusions[0].sample == "qc06"
    assert "New: 6 features" in project.log[-1].text


def test_a_recipe_from_a_file_is_one_step_to_undo(edited, typing, tmp_path):
    before = edited.document.recipe
    typing(tmp_path / "r.toml").write_text('[[step]]\nkind = "normalize_pqn"')
    run(edited, "apply_recipe")
    assert [step.kind for step in edited.document.recipe.steps] == ["normalize_pqn"]
    assert edited.document.recipe.exclusions == before.exclusions
    edited.document.undo()
    assert edited.document.recipe == before


def test_without_a_study_there_is_no_input_to_protect(window):
    assert session(window).inputs == []


@pytest.mark.parametrize("damage", ["", "[]", '{"title": "Old"}'])
def test_a_damaged_recovery_record_does_not_hide_the_others(edited, tmp_path, damage):
    crash(edited)
    broken = next(tmp_path.glob("settings/*/recovery")) / "broken"
    broken.mkdir()
    (broken / "work.json").write_text(damage)
    run(edited, "recover")
    offered = sorted(text for _, text in open_dialog(edited).findChild(Picker).options)
    assert len(offered) == 2 and offered[0].startswith("Damaged") and "as it was at" in offered[1]
