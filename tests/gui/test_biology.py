import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QMessageBox

import metabodesk as md
from metabodesk.charts.chart import Points
from metabodesk.core.analyses.sets.enrich import Enrich
from metabodesk.core.analyses.univariate.compare import Compare
from metabodesk.core.recipe.edits import Edit
from metabodesk.gui.grid.grid import GridTab
from tests.core.analyses.sets.test_enrich import LOG, noise, study_of
from tests.gui.driver import click, open_dialog, pixel, settle, show
from tests.gui.gestures import click_item, click_on, named, pick, type_into


def features_of(name):
    return {f"f{j}" for j in range(100) if f"s{j // 10}" == name}


def command(window, name):
    window.menus.refresh()
    window.menus.actions[name].trigger()
    settle(window)


@pytest.fixture
def sets(window):
    recipe = md.Recipe(steps=(LOG,), analyses=(Compare(test="welch"), Enrich(sets="kind")))
    window.open_study(study_of(noise(moved=slice(30, 40))), recipe, "Sets")
    settle(window)
    return window


def test_choosing_a_set_anywhere_selects_its_features_and_shows_its_members(sets):
    members, dots = show(sets, "set_members"), show(sets, "enriched_sets")
    assert members.content.caption.startswith("s3:")
    facet = dots.content.facets[0]
    dot = [layer for layer in facet.layers if isinstance(layer, Points)][2]
    name = facet.y.ticks[2][1].split()[0]
    click(dots, pixel(dots, dot.x[0], dot.y[0]))
    settle(sets)
    assert sets.selection.features == features_of(name)
    assert members.content.caption.startswith(f"{name}:")

    sets.selection.select(features=["f0"])  # a look at one member does not lose the set
    settle(sets)
    assert members.content.caption.startswith(f"{name}:")

    pick(members._pickers["Set"], 0)
    settle(sets)
    assert sets.selection.features == features_of("s3")

    grid = sets.workbench.grid
    sets.document.activate(sets.document.recipe.analyses[1])
    grid.show_tab(GridTab.RESULTS)
    settle(sets)
    click_item(grid.table, grid.table.cells.index(1, 0))
    settle(sets)
    name = grid.table.frame().index[1]
    assert sets.selection.features == features_of(name)
    assert members.content.caption.startswith(f"{name}:")


def test_the_review_table_makes_one_edit_that_can_be_undone(window):
    names = ["Hipuric acid", "Kynurenin", "Methylxanthine", "Glycine"]
    window.open_study(study_of(noise(shape=(8, 4)), {"name": names}), md.Recipe(), "Names")
    settle(window)
    command(window, "review_names")
    dialog = open_dialog(window)
    assert list(dialog.table.frame()["label"]) == names[:3]
    click_on(named(dialog, "Accept the first candidate of each selected row"))
    click_item(dialog.table, dialog.table.cells.index(1, 0))
    click_item(dialog.options, dialog.options.model().index(dialog.options.count() - 2, 0))
    click_item(dialog.table, dialog.table.cells.index(2, 0))
    type_into(dialog.search, "caffei", end=None)
    click_item(dialog.options, dialog.options.model().index(0, 0))
    click_on(dialog.accept_button)
    settle(window)
    chosen = {"f0": "Hippuric acid", "f1": "none", "f2": "Caffeine"}
    edits = [Edit(feature=f, column="compound", value=text) for f, text in chosen.items()]
    assert list(window.document.recipe.edits) == edits
    assert list(window.document.processed.study.features["match"]) == [
        "given",
        "rejected",
        "given",
        "name",
    ]
    window.document.undo()
    assert window.document.recipe == md.Recipe()


def test_no_key_closes_the_review_on_pending_choices(window, monkeypatch):
    answers = [QMessageBox.Cancel, QMessageBox.Discard]
    monkeypatch.setattr(QMessageBox, "exec", lambda box: answers.pop(0))
    study = study_of(noise(shape=(8, 2)), {"name": ["Hipuric acid", "Glycine"]})
    window.open_study(study, md.Recipe(), "Names")
    settle(window)
    command(window, "review_names")
    dialog = open_dialog(window)
    click_on(named(dialog, "Accept the first candidate of each selected row"))
    type_into(dialog.search, "Citrate", end=Qt.Key_Return)
    QTest.keyClick(dialog.search, Qt.Key_Escape)
    assert dialog.isVisible() and len(answers) == 1
    QTest.keyClick(dialog.search, Qt.Key_Escape)
    assert not answers and not dialog.isVisible() and not window.document.recipe.edits


def test_selected_features_become_a_network_and_a_ratio(sets):
    sets.selection.select(features=["f2", "f7"])
    command(sets, "draw_network")
    assert show(sets, "correlation_network").content.caption.startswith("Pearson")
    assert sets.document.recipe.analyses[-1].features == ("f2", "f7")
    command(sets, "add_ratio")
    assert sets.document.processed.study.features.index[-1] == "f7 / f2"


def test_a_gmt_file_and_an_own_list_are_taken_into_the_recipe(sets, tmp_path, monkeypatch):
    files = {
        "gmt_sets": ("my.txt", "Mine\t\tf1\tf2\tf3\nRest\t\tf4\tf5\tf6\tf7"),
        "own_list": ("own.csv", "name,mz,rt\nA,100.5,2"),
    }
    for name, (file, text) in files.items():
        (path := tmp_path / file).write_text(text)
        monkeypatch.setattr("metabodesk.gui.commands.compounds.ask_for_file", lambda *_, p=path: p)
        command(sets, name)
    recipe = md.Recipe.from_toml(sets.document.recipe.to_toml())
    assert set(md.run(sets.document.study, recipe).tables["enrich_2"].index) == {"Mine", "Rest"}
    assert (recipe.steps[0].list_names, recipe.steps[0].list_rt) == (("A",), (2,))
