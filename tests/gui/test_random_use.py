"""A restless user: seeded random actions on the real window, often in mid-computation.

Most are made with the mouse and the keyboard, on whatever control is there.
METABODESK_ACTIONS sets how many there are in each run, and METABODESK_SEED the first seed.
"""

import gc
import os
import random
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
import psutil
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QComboBox,
    QLineEdit,
    QMenu,
    QTabBar,
    QWidget,
)
from shiboken6 import isValid

import metabodesk as md
from metabodesk.charts.chart import Chart
from metabodesk.charts.view import Workspace, views
from metabodesk.core.engine.pipeline import Pipeline
from metabodesk.core.recipe.catalogue import analysis_kinds, step_kinds
from metabodesk.core.recipe.edits import Edit
from metabodesk.gui.commands.updating import review_update
from metabodesk.gui.grid.grid import GridTab
from metabodesk.io.project.project_file import load_project
from metabodesk.io.project.update.append import append_batch
from metabodesk.io.project.update.assays import add_assay
from metabodesk.io.project.update.replace import replace_table
from tests.gui import driver
from tests.gui.driver import click, drag, marks, save_as
from tests.gui.gestures import (
    catch_up,
    click_on,
    click_through,
    close_popups,
    dialogs,
    gestures,
    is_passive,
    items_of,
    parts_of,
)
from tests.gui.outside import plain_study
from tests.random_recipes import random_method, with_random_change

ACTIONS = int(os.environ.get("METABODESK_ACTIONS", 150))
SEED = int(os.environ.get("METABODESK_SEED", 0))
CONTROLS = QAbstractButton | QComboBox | QLineEdit | QTabBar


def settle(window):
    """Like a person, it does not wait for permutations, which may refit a recipe for minutes."""

    def is_quick(job):
        return not (isinstance(job.key, tuple) and getattr(job.key[-1], "permutations", 0))

    driver.settle(window, waits_for=is_quick)


class User:
    """Each method whose name starts with `do_` is one kind of action."""

    def __init__(self, window, rng, folder):
        self.window, self.rng, self.folder = window, rng, folder
        self.document, self.workbench, self.sidebar = (
            window.document,
            window.workbench,
            window.workbench.sidebar,
        )
        self.actions = [getattr(self, name) for name in dir(self) if name.startswith("do_")]
        self.open()

    def open(self):
        study = plain_study(self.rng.randrange(9))
        self.window.open_study(study, md.Recipe.preset("standard"), "Study")

    def act(self):
        with suppress(md.MetaboDeskError):
            self.rng.choice(self.actions)()
        self.answer()
        QTest.qWait(self.rng.choice([0, 0, 1, 10, 30]))
        self.answer()  # some dialogs open only when a job has ended

    def answer(self):
        """Uses whatever menu or dialog is open, until none is."""
        catch_up()
        if isinstance(menu := QApplication.activePopupWidget(), QMenu):
            self.use_menu(menu)
        close_popups()
        while dialogs():
            dialog, luck = dialogs()[-1], self.rng.random()
            if luck < 0.6:
                self.use_one([part for part in parts_of(dialog) if not is_passive(part)])
            elif luck < 0.9 and hasattr(dialog, "accept_button"):
                click_on(dialog.accept_button)
            else:
                dialog.close()
            close_popups()
            QTest.qWait(self.rng.choice([0, 10, 50]))
            catch_up()

    def use_one(self, controls):
        if ready := [
            control for control in controls if control.isVisible() and control.isEnabled()
        ]:
            ways = self.rng.choice(list(gestures(self.rng.choice(ready)).values()) or [[]])
            if ways:
                self.rng.choice(ways)()

    def use_a_control_of(self, part):
        self.use_one([found for found in part.findChildren(QWidget) if isinstance(found, CONTROLS)])

    def use_menu(self, menu):
        leave = self.window.menus.actions["quit"]
        routes = [route for route in items_of(menu) if route[-1].isEnabled() and route[-1] != leave]
        for action in self.rng.choice(routes) if routes else ():
            inner = QMenu.menuInAction(action)
            click_through(menu, [action])
            # A job that ends just then may open a dialog, which takes the click.
            if not (menu := inner) or not isValid(menu) or not menu.isVisible():
                break

    def card(self):
        return self.rng.choice(
            [self.sidebar.raw_card, *self.sidebar.cards["steps"], *self.sidebar.cards["analyses"]]
        )

    def panel(self):
        return self.rng.choice(
            [panel for panel in self.workbench.panels if panel.isVisible()] or self.workbench.panels
        )

    def do_open_or_save(self):
        if self.rng.random() < 0.25:
            self.open()
        else:
            save_as(self.window, self.folder / "study.mdesk")

    def do_change_the_data(self):
        merge = self.rng.choice([add_assay, replace_table, append_batch])
        review_update(self.window, "Update", merge, plain_study(self.rng.randrange(9)))
        settle(self.window)

    def do_add(self):
        if self.rng.random() < 0.5:
            self.sidebar.add_step(random_method(self.rng, step_kinds(), self.document.study))
        else:
            self.sidebar.add_analysis(
                random_method(self.rng, analysis_kinds(), self.document.study)
            )

    def do_click_a_card(self):
        click_on(self.card(), QPoint(100, 8))

    def do_fill_in_a_form(self):
        card = self.card()
        if not (card.form and card.form.isVisible()):
            click_on(card, QPoint(100, 8))
            QTest.qWait(10)
        for _ in range(3):
            if isValid(card) and card.form:
                self.use_a_control_of(card.form)
                self.answer()

    def do_use_the_sidebar(self):
        self.use_a_control_of(self.sidebar)

    def do_use_the_toolbar(self):
        self.use_a_control_of(self.window.toolbar)

    def do_use_any_control(self):
        self.use_a_control_of(self.window)

    def do_use_the_menus(self):
        self.use_menu(self.window.menuBar())

    def do_right_click(self):
        if isinstance((panel := self.panel()).content, Chart) and self.rng.random() < 0.5:
            click_on(panel.plot.canvas.viewport(), button=Qt.RightButton)
        elif self.workbench.grid.isVisible():
            click_on(self.workbench.grid.table.viewport(), button=Qt.RightButton)

    def do_change_a_card(self):
        if (card := self.card()).method:
            card.edited.emit(
                with_random_change(self.rng, card.method, self.document.study), "Change"
            )

    def do_press_a_shortcut(self):
        undo, keys = QKeySequence("Ctrl+Z"), [a.shortcut() for a in self.window.actions()]
        keys = [key for key in keys if not key.isEmpty() and key != QKeySequence("Ctrl+Q")]
        self.window.activateWindow()
        catch_up()
        QTest.keySequence(
            self.window.windowHandle(), self.rng.choice([undo, self.rng.choice(keys)])
        )

    def do_cancel_or_resume(self):
        self.use_a_control_of(self.window.status)

    def do_look_elsewhere(self):
        self.workbench.show_view(self.rng.choice(sorted(views())))
        settle(self.window)

    def do_use_a_panel(self):
        panel = self.panel()
        self.use_a_control_of(self.rng.choice([panel, panel.header]))

    def do_select_and_perhaps_exclude(self):
        if isinstance((panel := self.panel()).content, Chart):
            size = panel.plot.canvas.size()
            points = [
                QPoint(self.rng.randrange(size.width()), self.rng.randrange(size.height()))
                for _ in range(3)
            ]
            (drag(panel, points) if self.rng.random() < 0.6 else click(panel, points[0]))
            if len(self.window.selection) < 6:
                self.window.run("exclude")

    def do_use_the_grid(self):
        grid = self.workbench.grid
        grid.show_tab(self.rng.choice(list(GridTab)))
        grid.search.setText(self.rng.choice(["", "", "qc", "1", "zzz"]))
        if columns := grid.table.cells.columnCount():
            grid.table.sort_by(self.rng.randrange(columns))
            grid.table.selectRow(self.rng.randrange(9))

    def do_edit_the_sheet(self):
        column = self.rng.choice(["group", "type", "batch", "order", "note"])
        value = self.rng.choice(["", "qc", "3", "<b>$x$"])
        name = self.rng.choice(self.document.study.samples.index)
        self.document.edit_cells("Edit", [Edit(sample=name, column=column, value=value)])

    def do_rearrange(self):
        tab = self.workbench.workspaces[self.workbench.workspace]
        tab.toggle_maximised(self.rng.choice(list(tab.panels)))
        column = self.rng.choice(self.document.study.samples.columns)
        self.document.set_look(replace(self.document.look, colour_by=column))


def memory_at_rest(user):
    user.open()
    driver.settle(user.window)
    gc.collect()
    return psutil.Process().memory_info().rss


@pytest.mark.parametrize("seed", [SEED, SEED + 1])
def test_what_is_shown_in_the_end_equals_a_fresh_run(window, outside, tmp_path, seed):
    user, document, held = User(window, random.Random(seed), tmp_path), window.document, []
    for number in range(ACTIONS):
        user.act()
        if number % 200 == 199:
            held.append(memory_at_rest(user))
    # Libraries load as they are first used, so only the later part can show a leak.
    assert len(held) < 10 or held[-1] < 1.15 * held[len(held) // 2], held

    settle(window)
    user.answer()
    user.sidebar.close_cards()
    document.resume()
    window.workbench.show_workspace(Workspace.OVERVIEW)
    window.workbench.grid.show_tab(GridTab.DATA)
    window.workbench.grid.search.clear()
    save_as(window, tmp_path / "last.mdesk")
    settle(window)
    saved = load_project(tmp_path / "last.mdesk")
    assert saved.recipe == document.recipe
    pipeline = Pipeline()
    fresh = pipeline.process(saved.study, saved.recipe)
    pd.testing.assert_frame_equal(
        window.workbench.grid.table.frame(),
        document.in_assay(fresh).study.to_frame(),
        check_like=True,
    )
    scores = window.workbench.show_view("pca_scores")
    settle(window)
    if isinstance(scores.content, Chart):
        table = pipeline.analyse(fresh, document.analysis_for(scores.view.source)).result.tables[""]
        across = table[scores.content.choices[0].current]
        np.testing.assert_allclose([marks(scores)[name][0] for name in across.index], across)

    document.edit("Close in mid-run", replace(document.recipe, seed=1))
