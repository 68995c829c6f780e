"""Goes to a workspace, or to the samples, from the keyboard."""

from __future__ import annotations

from functools import partial

from metabodesk.charts.view import Workspace
from metabodesk.gui.grid.grid import GridTab
from metabodesk.gui.shell.command import Command
from metabodesk.gui.shell.window import Window


def go_to(workspace: Workspace, window: Window) -> None:
    window.workbench.visit(workspace)


def show_samples(window: Window) -> None:
    window.workbench.grid.show_tab(GridTab.SAMPLES)
    window.workbench.grid.table.setFocus()


_TABS = tuple(
    Command(f"go_{tab.name.lower()}", tab.value, "View", partial(go_to, tab), n, f"Ctrl+{n}")
    for n, tab in enumerate(Workspace, 1)
    if tab is not Workspace.INSPECTOR
)
COMMANDS = (
    *_TABS,
    Command("show_samples", "Edit the Samples", "Data", show_samples, 52),
)
