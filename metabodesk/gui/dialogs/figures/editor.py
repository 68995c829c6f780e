"""The dialog: the settings at the left, and the figure as it will be printed at the right."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QCheckBox, QDialog, QScrollArea, QTabWidget
from shiboken6 import isValid

from metabodesk.charts.figures.composing import first_chart, letter
from metabodesk.charts.figures.content import Shown
from metabodesk.charts.figures.settings import MOST_PANELS, Figure, Panel, Tiles
from metabodesk.charts.figures.styling import range_settings
from metabodesk.charts.gallery import Gallery
from metabodesk.charts.layout.facets import Plot
from metabodesk.charts.view import views
from metabodesk.core.errors import MetaboDeskError
from metabodesk.gui.dialogs.figures import taking
from metabodesk.gui.dialogs.figures.drafts import Draft
from metabodesk.gui.dialogs.figures.drawing import Drawing, draw, settled
from metabodesk.gui.dialogs.figures.page import PageSettings
from metabodesk.gui.dialogs.figures.preview import FigurePreview
from metabodesk.gui.dialogs.figures.subject import Subject
from metabodesk.gui.shell.file_dialogs import Button, ask, ask_where
from metabodesk.gui.shell.session import session
from metabodesk.gui.shell.toast import Level
from metabodesk.gui.shell.window import Window
from metabodesk.gui.state.errors import explain
from metabodesk.gui.state.worker import Lane
from metabodesk.gui.widgets.basic import (
    Picker,
    button,
    column,
    holder,
    label,
    row,
    scrolling,
    styled,
    tool,
    tooltip,
)
from metabodesk.gui.widgets.form import Form
from metabodesk.report.publishing import write_to

_KINDS = {".png": "PNG picture", ".pdf": "PDF drawing", ".svg": "SVG drawing"}
_KINDS |= {".tiff": "TIFF picture"}
_WHOLE = dict.fromkeys(("x_low", "x_high", "y_low", "y_high"))
_SIDE, _AROUND, _SCROLL_BAR = 330, 60, 14  # pixels
_HINT = "Click a panel to edit it. Then click a point to label it, or drag to set the ranges."


class FigureEditor(QDialog):
    def __init__(self, window: Window, draft: Draft) -> None:
        super().__init__(window)
        self.setWindowTitle("Figures")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._window, self.draft, self.current = window, draft, 0
        self.drawing: Drawing | None = None
        self._asked: object = None  # what the preview is, or is being, drawn from
        self.preview, self._scroll = FigurePreview(), QScrollArea()
        self._scroll.setWidget(self.preview)
        self._scroll.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.preview.panel_picked.connect(self._select)
        self.preview.point_picked.connect(self._toggle_label)
        self.preview.range_picked.connect(self._set_range)
        self._large, self._facts = QCheckBox("Enlarge the preview"), label("", "muted")
        self._large.clicked.connect(lambda: self._redraw())
        self.status = label(wrap=True)
        self.status.setFixedHeight(2 * self.fontMetrics().height())
        above = row(self._facts, None, self._large)
        picture = column(above, self._scroll, self.status, grow=self._scroll)
        self._controls = holder(column(*self._figure_bar(), *self._panel_bar(), self._tabs()))
        self._controls.setFixedWidth(_SIDE)
        self._undo = button("Undo", lambda: self._attempt(draft.undo))
        self._keep = button("Keep in the project", lambda: self._change(self.draft.figure))
        self._copy = button("Copy", lambda: taking.copy_figure(window, draft.figure, self._tell))
        self._export = button("Export…", self._write, "primary")
        foot = row(
            self._undo, self._keep, None, self._copy, self._export, button("Close", self.reject)
        )
        self._body = holder(row(self._controls, picture, spacing=12))
        self.setLayout(column(self._body, foot, margin=12, spacing=8, grow=self._body))
        self.resize(window.width() - _AROUND, window.height() - _AROUND // 2)
        window.document.changed.connect(self._redraw)
        self.open()
        self._present()
        if self.panel and draft.place is None:
            self._settle(self.panel, self._begin_with)

    def _figure_bar(self) -> list[Any]:
        self.figures = Picker()
        self.figures.setAccessibleName("Figure")
        self.figures.picked.connect(self._turn_to)
        self._new, self._delete = button("New", self._start), button("Delete", self._ask_to_delete)
        return [row(self.figures, self._new, self._delete, grow=self.figures)]

    def _panel_bar(self) -> list[Any]:
        window, self.panels, self.adder = self._window, Picker(), Picker()
        self.panels.setAccessibleName("Panel")
        self.panels.picked.connect(self._select)
        addable = taking.addable(window)
        self.adder.setAccessibleName("Add a panel")
        self.adder.offer(["Add a panel…", *addable])
        self.adder.picked.connect(lambda text: self.add(addable[text]) if text in addable else None)
        self._earlier = tool("up", "Move the panel forward", partial(self._move, -1))
        self._later = tool("down", "Move the panel back", partial(self._move, 1))
        self._remove = tool("close", "Remove the panel", self._drop)
        for made in (tools := (self._earlier, self._later, self._remove)):
            made.setFocusPolicy(Qt.FocusPolicy.StrongFocus)  # so that typing ends first
        return [self.adder, row(self.panels, *tools, spacing=2, grow=self.panels)]

    def _tabs(self) -> QTabWidget:
        self.tabs, self.subject = QTabWidget(), Subject(self._window.document)
        self.tiles, self.style_form = Form(Tiles()), Form(Panel())
        self.tiles.setAccessibleName("Small plots")
        self.style_form.setAccessibleName("Style")
        self.page_settings = PageSettings(self.draft.figure)
        self.subject.changed.connect(lambda panel: self._settle(panel, self._put))
        self.subject.labelled.connect(lambda ids: self._set(labelled=tuple(ids)))
        self.tiles.edited.connect(lambda tiles, _: self._set(tiles=tiles))
        self.style_form.edited.connect(lambda panel, _: self._put(panel))
        self.page_settings.edited.connect(self._change)
        self._selected = button("Label the selected points", self._label_selected, "link")
        self._whole = button("Show the whole range", lambda: self._set(**_WHOLE), "link")
        for title, parts in {
            "Content": (self.subject, self.tiles, self._selected, self._whole),
            "Style": (self.style_form,),
            "Whole figure": (self.page_settings,),
        }.items():
            self.tabs.addTab(scrolling(holder(column(*parts, None, margin=4))), title)
        return self.tabs

    # Editing

    @property
    def panel(self) -> Panel | None:
        panels = self.draft.figure.panels
        return panels[self.current] if panels else None

    def add(self, panel: Panel) -> None:
        def append(panel: Panel) -> None:
            figure = self.draft.figure
            if len(figure.panels) == 1 and figure.width == taking.ONE_PANEL_MM:
                figure = replace(figure, width=taking.FULL_WIDTH_MM)
            self.current = len(figure.panels)
            self._with_panels([*figure.panels, panel], figure)

        self.adder.setCurrentIndex(0)
        self._settle(panel, append)

    def _begin_with(self, panel: Panel) -> None:
        self._attempt(lambda: self.draft.start(replace(self.draft.figure, panels=[panel])))

    def _settle(self, panel: Panel, then: Callable[[Panel], None]) -> None:
        """Nothing else can be edited meanwhile, so the panel still has its place afterwards."""

        def done(made: Panel) -> None:
            self._body.setEnabled(True)
            then(made)

        def failed(error: Exception) -> None:
            self._body.setEnabled(True)
            self._fail(error)

        self._body.setEnabled(False)
        self._say("Drawing…")
        work = partial(settled, panel, taking.sources_in(self._window))
        self._window.worker.submit(self, work, done, failed)

    def _set(self, **settings: Any) -> None:
        if self.panel:
            self._put(replace(self.panel, **settings))

    def _put(self, panel: Panel) -> None:
        panels = list(self.draft.figure.panels)
        panels[self.current] = panel
        self._with_panels(panels)

    def _move(self, by: int) -> None:
        panels = list(self.draft.figure.panels)
        panels.insert(self.current + by, panels.pop(self.current))
        self.current += by
        self._with_panels(panels)

    def _drop(self) -> None:
        self._with_panels([p for n, p in enumerate(self.draft.figure.panels) if n != self.current])

    def _with_panels(self, panels: list[Panel], figure: Figure | None = None) -> None:
        self._attempt(
            lambda: self.draft.change(replace(figure or self.draft.figure, panels=panels))
        )

    def _change(self, figure: Figure) -> None:
        taking.remember_style(figure)
        self._attempt(partial(self.draft.change, figure))

    def _attempt(self, edit: Callable[[], object]) -> None:
        try:
            edit()
        except MetaboDeskError as error:
            self._present()
            self._fail(error)
        else:
            self._present()

    def _select(self, index: int) -> None:
        self.current = index
        self._present()

    def _toggle_label(self, name: str) -> None:
        if self.panel and self._found:
            others = tuple(other for other in self.panel.labelled if other != name)
            self._set(labelled=others if name in self.panel.labelled else (*others, name))

    def _label_selected(self) -> None:
        if self.panel:
            self._set(labelled=tuple(dict.fromkeys([*self.panel.labelled, *self._labelable()])))

    def _labelable(self) -> list[str]:
        """What is selected in the window, and is a point of this panel."""
        selection = self._window.selection
        chosen = selection.samples | selection.features
        return sorted(chosen & self._found.points().keys()) if chosen and self._found else []

    def _set_range(self, plot: Plot, x: list[float], y: list[float]) -> None:
        if (
            self.drawing
            and self.panel
            and self._found
            and not self.drawing.whole.problems[self.current]
        ):
            plots = self.drawing.page.parts[self.current].plots
            chart = first_chart(self.panel, self._found)
            self._set(**range_settings(chart, plots.index(plot), x, y))

    def _turn_to(self, place: int | None) -> None:
        if place is not None:
            self.current = 0
            self._attempt(partial(self.draft.turn_to, place))

    def _start(self) -> None:
        self._attempt(lambda: self.draft.start(taking.new_figure(self._window)))

    def _ask_to_delete(self) -> None:
        if ask(self, f"Delete {self.draft.figure.name}?", Button.No, Button.Yes) == Button.Yes:
            self.draft.delete()
            self._start()
            self._turn_to(0 if self.draft.names else None)

    # Showing

    @property
    def _found(self) -> Shown | None:
        """What the current panel shows, unless the drawing is still of another."""
        if not (self.drawing and self.panel):
            return None
        drawn = self.drawing.whole.figure.panels[self.current : self.current + 1]
        is_same = drawn and drawn[0].subject == self.panel.subject
        return self.drawing.offers[self.current] if is_same else None

    def _present(self) -> None:
        draft, figure = self.draft, self.draft.figure
        last = len(figure.panels) - 1
        self.current = max(min(self.current, last), 0)
        names: dict[int | None, str] = dict(enumerate(draft.names))
        unkept = {None: f"{figure.name} (not kept)"} if draft.place is None else {}
        self.figures.offer(names | unkept, draft.place)
        titles = (views()[p.view].title if p.view in views() else p.view for p in figure.panels)
        self.panels.offer(
            {n: f"{letter(figure, n)}  {t}" for n, t in enumerate(titles)}, self.current
        )
        self.page_settings.present(figure)
        self.preview.mark(self.current)
        for widget, enabled in (
            (self._undo, draft.history),
            (self._new, last >= 0 or draft.place is not None),
            (self._delete, draft.place is not None),
            (self.adder, last + 1 < MOST_PANELS),
            (self._earlier, self.current > 0),
            (self._later, self.current < last),
            *((part, last >= 0) for part in (self.panels, self._remove, self._copy, self._export)),
        ):
            widget.setEnabled(bool(enabled))
        self._keep.setVisible(draft.place is None and last >= 0)
        self._present_panel()
        self._redraw()

    def _present_panel(self) -> None:
        panel, found = self.panel or Panel(), self._found
        self.style_form.setVisible(self.panel is not None)
        self.style_form.present(panel, None)
        self.tiles.present(panel.tiles, None)
        self.tiles.setVisible(bool(found and isinstance(found.content, Gallery)))
        self.subject.present(panel, found)
        self._selected.setVisible(bool(set(self._labelable()) - set(panel.labelled)))
        self._whole.setVisible(any(getattr(panel, name) is not None for name in _WHOLE))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._redraw()

    def _redraw(self) -> None:
        if not self.isVisible():
            return
        size, sources = self._scroll.size(), taking.sources_in(self._window)
        room = (
            size.width() - _SCROLL_BAR,
            math.inf if self._large.isChecked() else size.height() - 2,
        )
        asked = self.draft.figure, sources.study, sources.recipe, sources.look, room
        if asked != self._asked:
            self._asked = asked
            self._say("Drawing…")
            work = partial(draw, self.draft.figure, sources, room, self.devicePixelRatioF())
            self._window.worker.submit(self.preview, work, self._arrived, self._fail)
        elif self.drawing and self.drawing.whole.figure == self.draft.figure:
            self._arrived(self.drawing)

    def _arrived(self, drawing: Drawing) -> None:
        self.drawing = drawing
        self.preview.present(drawing.page, drawing.image)
        self.page_settings.list_colours(drawing.colours)
        self._facts.setText(drawing.facts)
        remarks = " ".join(drawing.remarks)
        self._say(remarks or _HINT, "warn" if remarks else "muted")
        self._present_panel()

    def _say(self, text: str, level: str = "muted") -> None:
        styled(self.status, level).setText(text)
        self.status.setToolTip(tooltip(text))

    def _tell(self, text: str, level: Level) -> None:
        """Of work that may outlast the dialog."""
        (self._say if isValid(self) and self.isVisible() else self._window.tell)(text, level)

    def _fail(self, error: Exception) -> None:
        self._say(explain(error), "bad")

    def done(self, result: int) -> None:
        self.preview.setFocus()  # which takes in what is still being typed
        self._window.worker.withdraw(self, self.preview)
        super().done(result)

    def _write(self) -> None:
        window, figure, own = self._window, self.draft.figure, session(self._window)
        has_pages = self.drawing and self.drawing.whole.page_count > 1
        kinds = {".pdf": "", **_KINDS} if has_pages else _KINDS
        is_named = self.draft.place is not None or len(figure.panels) > 1
        name = figure.name if is_named else self.panels.currentText().partition("  ")[2]
        if (path := ask_where(self, "Export the figure", f"{own.name} {name}", kinds)) is None:
            return

        def written(remarks: list[str]) -> None:
            self._tell(" ".join([f"Wrote {path}.", *remarks]), "warn" if remarks else "good")

        self._say(f"Writing {path.name}…")
        work = partial(write_to, path, figure, taking.sources_in(window), own.inputs)
        window.worker.submit(
            path, work, written, lambda e: self._tell(explain(e), "bad"), Lane.BACKGROUND
        )
