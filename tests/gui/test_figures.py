"""The figure editor, with the mouse."""

from dataclasses import replace

import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

import metabodesk as md
from metabodesk.charts.chart import Points
from metabodesk.charts.figures.settings import restored
from metabodesk.core.progress import UNWATCHED
from metabodesk.gui.shell.recovery import Recovery
from metabodesk.gui.shell.session import open_project, session
from metabodesk.gui.widgets.basic import Picker
from tests.gui.driver import open_dialog, save_as, settle, show
from tests.gui.gestures import click_in_menu, click_on, click_tab, named, pick, type_into


def from_the_menu(window, view, item):
    click_on(named(show(window, view).header, "More"))
    click_in_menu(QApplication.activePopupWidget(), item)
    settle(window)
    return open_dialog(window)


def choose(editor, name, text):
    (picker,) = (
        p for p in editor.findChildren(Picker) if p.isVisible() and p.accessibleName() == name
    )
    pick(picker, picker.findText(text))
    settle(editor.parent())


def pixel(editor, panel, x, y):
    area = editor.drawing.page.parts[panel].plots[0].area
    return (QPointF(*map(float, area.place(x, y))) * editor.preview.scale).toPoint()


def kept(window):
    return [restored(stored) for stored in session(window).figures]


def texts(editor, panel=0):
    return " ".join(text.text for text in editor.drawing.page.parts[panel].texts)


def test_a_panel_keeps_its_feature_choices_and_colours_through_a_save(desk, tmp_path):
    desk.selection.look_at("f02")
    show(desk, "drift").set_choice("Axis", "log2")
    editor = from_the_menu(desk, "drift", "Add to Figure…")
    choose(editor, "Add a panel", "Inspector: Box plot")
    click_on(named(editor, "Close"))
    assert desk.isWindowModified()
    desk.selection.look_at("f07")
    desk.document.set_look(replace(desk.document.look, colour_by="batch"))
    save_as(desk, tmp_path / "a.mdesk")
    settle(desk)
    desk.open_study(desk.document.study, md.Recipe(), "Other")
    assert not kept(desk)
    open_project(desk, tmp_path / "a.mdesk")
    settle(desk)
    assert not desk.isWindowModified()
    desk.run("figures")
    settle(desk)
    editor = open_dialog(desk)
    assert texts(editor).startswith("A f02") and "log2" in texts(editor)
    assert texts(editor, 1).startswith("B f02") and "treated" in texts(editor, 1)
    assert not desk.isWindowModified()


def test_a_figure_is_kept_from_its_first_change_and_survives_a_crash(desk):
    editor = from_the_menu(desk, "volcano", "Export Figure…")
    assert not kept(desk) and not desk.isWindowModified()
    click_tab(editor.tabs.tabBar(), 1)
    type_into(editor.style_form.fields["title"].widget, "hits", end=None)
    editor.close()
    assert kept(desk)[0].panels[0].title == "hits"
    session(desk).autosave_timer.timeout.emit()
    settle(desk)
    project, *_ = Recovery(session(desk)._recovery._folder).restore(UNWATCHED)
    assert list(map(restored, project.figures)) == kept(desk)


def test_a_click_labels_a_point_and_a_drag_sets_the_ranges(desk):
    editor = from_the_menu(desk, "volcano", "Export Figure…")
    layers = editor.drawing.page.parts[0].plots[0].facet.layers
    points = next(layer for layer in layers if isinstance(layer, Points))
    top = points.y.argmax()
    click_on(editor.preview, pixel(editor, 0, points.x[top], points.y[top]))
    settle(desk)
    (label,) = (label for label in editor.drawing.page.parts[0].labels if label.needed)
    assert label.text == points.ids[top] and label.leader
    QTest.mousePress(editor.preview, Qt.LeftButton, pos=pixel(editor, 0, 0, 1))
    QTest.mouseRelease(editor.preview, Qt.LeftButton, pos=pixel(editor, 0, 1, 5))
    settle(desk)
    area = editor.drawing.page.parts[0].plots[0].area
    assert (*area.x, *area.y) == pytest.approx((0, 1, 1, 5), abs=0.06)
    for _ in range(2):
        click_on(named(editor, "Undo"))
    assert not kept(desk) and not desk.isWindowModified()


def test_a_panel_whose_analysis_is_gone_says_so_until_another_is_chosen(desk):
    from_the_menu(desk, "volcano", "Add to Figure…").close()
    recipe = desk.document.recipe
    renamed = replace(recipe.analyses[1], name="by batch", column="batch")
    desk.document.edit("Replace", recipe.replacing("analyses", 1, renamed))
    settle(desk)
    desk.run("figures")
    settle(desk)
    editor = open_dialog(desk)
    assert "'compare', is not in the recipe" in editor.status.text()
    assert not editor.drawing.page.parts[0].plots
    choose(editor, "Analysis", "by batch")
    assert "2 / 1" in texts(editor)


def test_a_figure_of_a_later_version_stays_in_the_project(desk):
    session(desk).keep_figures((later := {"name": "Figure 1", "hologram": True},))
    from_the_menu(desk, "volcano", "Add to Figure…")
    assert session(desk).figures[0] == later and session(desk).figures[1]["name"] == "Figure 2"
