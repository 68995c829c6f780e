"""What must stay in sight on a laptop's screen."""

from dataclasses import replace

import numpy as np
from PySide6.QtWidgets import QLabel

import metabodesk as md
from metabodesk.charts.chart import Bars, Image
from metabodesk.core.analyses.clusters.hierarchical import Hierarchical
from metabodesk.core.recipe.edits import Exclusion
from metabodesk.gui.grid.grid import GridTab
from tests.gui.driver import settle, show
from tests.support import small_study


def test_the_note_on_the_step_that_is_shown_leaves_every_tab_whole(desk):
    desk.resize(1280, 680)
    for place in range(len(desk.document.recipe.steps)):
        desk.workbench.sidebar.open_card("steps", place)
        settle(desk)
        bar = desk.workbench.tabs.tabBar()
        assert bar.width() >= bar.sizeHint().width()


def test_long_names_leave_the_q_column_in_sight(window):
    study = small_study()
    names = [f"{n} 1-palmitoyl-2-arachidonoyl-sn-glycero-3-phosphocholine" for n in range(99)]
    features = study.features.assign(label=names[: len(study.features)])
    features.index += " with the long id of a peak picker"
    window.resize(1280, 680)
    window.open_study(replace(study, features=features), md.Recipe.preset("standard"), "Long")
    settle(window)
    window.document.activate(window.document.recipe.analyses[-1])
    (grid := window.workbench.grid).show_tab(GridTab.RESULTS)
    settle(window)
    table, q = grid.table, grid.table.cells.page.headers.index("q")
    assert table.columnViewportPosition(q) + table.columnWidth(q) <= table.viewport().width()


def test_the_features_are_counted(window):
    study, grid = small_study(features=30), window.workbench.grid
    window.open_study(study, md.Recipe(exclusions=(Exclusion(feature="f21"),)), "Study")
    grid.show_tab(GridTab.FEATURES)
    settle(window)
    for text, counted in (("", "30 features, 1 removed."), ("f1", "10 of 30 features.")):
        grid.search.setText(text)
        assert any(label.text().startswith(counted) for label in grid.findChildren(QLabel))


def test_a_selection_is_marked_beside_a_heat_map_and_hides_no_cell(desk):
    desk.document.add_analysis(Hierarchical())
    panel = show(desk, "heat_map")
    (image,) = (a for a in panel.content.facets[0].layers if isinstance(a, Image))
    box, (bottom, right) = panel.plot.boxes[0], np.array(image.values.shape) - 0.5
    desk.selection.select(image.column_ids[:1], image.row_ids[:1])
    bars = [a for a in box.highlights.layers if isinstance(a, Bars) and a.opacity == 1]
    (_, widest), (_, lowest) = box.viewRange()
    assert len(bars) == 2
    for bar in bars:
        assert (right < bar.x0 < bar.x1 <= widest + 1e-9) or (
            bottom < bar.y0 < bar.y1 <= lowest + 1e-9
        )
