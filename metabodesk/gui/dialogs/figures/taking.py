"""Takes what the window shows into a figure, or onto the clipboard."""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import get_type_hints

from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication

from metabodesk.charts.chart import Chart
from metabodesk.charts.figures.content import Sources, is_of_a_step, step_keys
from metabodesk.charts.figures.settings import Figure, Panel, Tiles
from metabodesk.charts.gallery import Gallery
from metabodesk.charts.notes import Notes
from metabodesk.charts.view import View, Workspace, views
from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.progress import Progress
from metabodesk.core.raw.linked import RawFiles
from metabodesk.core.recipe.processed import Processed
from metabodesk.gui.panels.panel import Panel as WindowPanel
from metabodesk.gui.shell.session import session
from metabodesk.gui.shell.toast import Level
from metabodesk.gui.shell.window import Window
from metabodesk.gui.state.errors import explain
from metabodesk.gui.state.preferences import settings
from metabodesk.gui.state.worker import Lane
from metabodesk.report.publishing import drawn, linked_files

ONE_PANEL_MM, FULL_WIDTH_MM = 120.0, 183.0
_COPIED_MM = ONE_PANEL_MM, 90.0
_CARRIED_OVER = ("font", "font_size", "dpi", "letters")  # from one new figure to the next


def sources_in(window: Window) -> Sources:
    document, opened = window.document, window.document.raw_files
    assert document.study

    def raw_files(processed: Processed) -> RawFiles:
        return opened if opened.runs else linked_files(processed)

    return Sources(document.study, document.recipe, document.look, document.pipeline, raw_files)


def new_figure(window: Window, *panels: Panel, width: float = FULL_WIDTH_MM) -> Figure:
    taken = {stored.get("name") for stored in session(window).figures}
    name = next(n for number in range(len(taken) + 1) if (n := f"Figure {number + 1}") not in taken)
    usual = json.loads(str(settings().value("figure_style", "{}")))
    return Figure(name=name, width=width, panels=panels, **usual)


def remember_style(figure: Figure) -> None:
    style = {name: getattr(figure, name) for name in _CARRIED_OVER}
    settings().setValue("figure_style", json.dumps(style))


def figure_of(window: Window, panel: WindowPanel) -> Figure:
    chart = panel.chart
    is_wide = chart and (chart.columns > 1 or any(f.x.per_injection for f in chart.facets))
    width = FULL_WIDTH_MM if is_wide else ONE_PANEL_MM
    return new_figure(window, as_on_screen(window, panel), width=width)


def on_screen(window: Window) -> list[WindowPanel]:
    """The panels with an up-to-date plot, and first the one whose menu was opened last."""
    if window.document.shown is None:
        return []
    panels = (p for p in window.workbench.panels if p.isVisible() and p.veil.isHidden() and p.chart)
    return sorted(panels, key=lambda panel: panel is not window.panel)


def as_on_screen(window: Window, panel: WindowPanel) -> Panel:
    document, content, shown = window.document, panel.content, window.document.shown
    assert content and shown
    made = panel_of(window, panel.view)
    if not document.shows_final or is_of_a_step(panel.view):
        # A step that did not run passes on the data of the last one that did.
        stage = shown.stages.index(shown.done[-1]) if shown.done else 0
        made = replace(made, step=step_keys(document.recipe.steps)[stage])
    if isinstance(content, Gallery):
        made = replace(made, tiles=Tiles(first=panel.gallery.first_visible + 1))
    elif panel.chart:
        made = replace(made, angles=panel.chart.facets[0].angles or ())
    return replace(made, choices={choice.name: choice.current for choice in content.choices})


def panel_of(window: Window, view: View) -> Panel:
    """Of the final data, with the analysis, the assay and the feature that are current."""
    document, selection, follows = window.document, window.selection, view.follows
    made = Panel(view=view.id, assay=document.assay if view.per_assay else "")
    if analysis := document.analysis_for(view.source):
        implicit = analysis not in document.recipe.analyses
        made = replace(made, analysis=analysis.table_name(), implicit=implicit)
    if follows in ("feature", "cell", "scan") and selection.feature:
        shown = document.shown
        removed = shown is not None and selection.feature not in shown.study.features.index
        made = replace(made, feature=selection.feature, removed=removed)
    if follows in ("sample", "cell", "scan"):
        time = selection.time if follows == "scan" else None
        made = replace(made, sample=selection.sample or "", time=time)
    return made


def addable(window: Window) -> dict[str, Panel]:
    """What is on screen, and then by workspace the plots that the final data could give."""
    document = window.document
    found = {f"On screen: {p.view.title}": as_on_screen(window, p) for p in on_screen(window)}
    for workspace in Workspace:
        for view in views().values():
            is_plot = get_type_hints(view.draw).get("return") is not Notes
            if workspace is not next(iter(view.places)) or is_of_a_step(view) or not is_plot:
                continue
            analysis, processed = document.analysis_for(view.source), document.processed
            if (view.source and not analysis) or (view.of_assays and not document.assay):
                continue
            if processed and (workspace is not Workspace.CHROMATOGRAMS or document.raw_files.runs):
                found[f"{workspace.value}: {view.title}"] = panel_of(window, view)
    return found


def copy_figure(
    window: Window, what: Figure | Chart | None, tell: Callable[[str, Level], object] | None = None
) -> None:
    if what is None:
        raise MetaboDeskError("This panel shows no up-to-date plot.")
    sources, say = sources_in(window) if isinstance(what, Figure) else None, tell or window.tell

    def draw(progress: Progress) -> tuple[bytes, list[str]]:
        from metabodesk.report.figure import render

        if isinstance(what, Chart):
            return render(what, _COPIED_MM, "png", caption=True), []
        assert sources
        return drawn(what, sources, "png", progress)

    def copied(made: tuple[bytes, list[str]]) -> None:
        png, remarks = made
        QApplication.clipboard().setImage(QImage.fromData(png))
        say(" ".join(["The figure is on the clipboard.", *remarks]), "warn" if remarks else "good")

    window.worker.submit(
        "copy figure", draw, copied, lambda error: say(explain(error), "bad"), Lane.BACKGROUND
    )
