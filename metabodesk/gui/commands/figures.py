"""The ways into the figure editor."""

from contextlib import suppress

from metabodesk.charts.comparisons import TESTS
from metabodesk.charts.figures.settings import Figure
from metabodesk.charts.view import views
from metabodesk.core.errors import MetaboDeskError
from metabodesk.gui.dialogs.figures import taking
from metabodesk.gui.dialogs.figures.drafts import Draft
from metabodesk.gui.dialogs.figures.editor import FigureEditor
from metabodesk.gui.panels.panel import Panel
from metabodesk.gui.shell.command import Command, has_results
from metabodesk.gui.shell.session import session
from metabodesk.gui.shell.window import Window


def _own_panel(window: Window) -> Panel:
    """The one whose menu was used."""
    if window.panel is None or window.panel not in taking.on_screen(window):
        raise MetaboDeskError("This panel shows no up-to-date plot.")
    return window.panel


def _edit(window: Window, figure: Figure) -> None:
    FigureEditor(window, Draft(session(window), figure))


def open_figures(window: Window) -> FigureEditor:
    """At the last figure that this version can read."""
    draft = Draft(session(window), taking.new_figure(window))
    for place in range(len(draft.names)):
        with suppress(MetaboDeskError):
            draft.turn_to(place)
    return FigureEditor(window, draft)


def export_figure(window: Window) -> None:
    if not (panels := taking.on_screen(window)):
        raise MetaboDeskError("No panel shows an up-to-date plot.")
    _edit(window, taking.figure_of(window, panels[0]))


def add_to_figure(window: Window) -> None:
    panel = taking.as_on_screen(window, _own_panel(window))
    open_figures(window).add(panel)


def export_hits(window: Window) -> None:
    if window.document.analysis_for(TESTS) is None:
        raise MetaboDeskError("There is no test yet. Add an analysis such as Compare groups.")
    _edit(window, taking.new_figure(window, taking.panel_of(window, views()["hit_plots"])))


def copy_figure(window: Window) -> None:
    taking.copy_figure(window, taking.figure_of(window, _own_panel(window)))


_EXPORT = "File/Export"
COMMANDS = (
    Command(
        "figures",
        "Figures…",
        "File",
        open_figures,
        40,
        enabled=has_results,
        keywords="PDF SVG PNG TIFF",
    ),
    Command(
        "export_figure", "Export Figure…", _EXPORT, export_figure, 44, "Ctrl+E", popups=("panel",)
    ),
    Command("add_to_figure", "Add to Figure…", "", add_to_figure, 45, popups=("panel",)),
    Command("copy_figure", "Copy Figure", "", copy_figure, 45, popups=("panel",)),
    Command("export_hits", "Plots of All Hits…", _EXPORT, export_hits, 45, enabled=has_results),
)
