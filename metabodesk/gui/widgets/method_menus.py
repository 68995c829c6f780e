"""The menus that add a step or an analysis."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from PySide6.QtWidgets import QMenu, QWidget

from metabodesk.charts.view import Workspace, home_of
from metabodesk.core.recipe.catalogue import analysis_kinds, step_kinds
from metabodesk.core.recipe.method import Method
from metabodesk.core.recipe.step import Phase
from metabodesk.gui.widgets.basic import menu_item, tooltip

# They come first in their menus, since they suit most studies.
_USUAL = (
    *("auto_correct", "normalize_pqn", "impute_auto", "log"),
    *("quality", "compare", "pca", "plsda", "cluster"),
)


def step_menu(parent: QWidget, add: Callable[[Any], None]) -> QMenu:
    menu = QMenu(parent)
    for phase in Phase:
        fill(menu.addMenu(phase.value), (k for k in step_kinds().values() if k.phase is phase), add)
    return menu


def analysis_menu(parent: QWidget, add: Callable[[Any], None]) -> QMenu:
    """Each analysis is listed under the workspace that shows it."""
    menu, homes = QMenu(parent), {kind: home_of(kind) for kind in analysis_kinds().values()}
    for workspace in (*Workspace, None):
        if kinds := [kind for kind, home in homes.items() if home is workspace]:
            fill(menu.addMenu(workspace.value if workspace else "Other"), kinds, add)
    return menu


def fill(menu: QMenu, kinds: Iterable[type[Method]], add: Callable[[Any], None]) -> None:
    menu.setToolTipsVisible(True)
    listed = sorted(kinds, key=lambda kind: kind.title.casefold())
    usual = [kind for kind in listed if kind.kind in _USUAL]
    for group in (usual, [kind for kind in listed if kind not in usual]):
        menu.addSeparator()
        for kind in group:
            menu_item(menu, kind.title, partial(add, kind())).setToolTip(
                tooltip(kind.description())
            )
