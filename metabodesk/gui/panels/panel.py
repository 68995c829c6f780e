"""A panel shows one of its views of the document, and keeps it up to date."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial

from PySide6.QtCore import QTimer, Signal
from PySide6.QtGui import QResizeEvent, QShowEvent
from PySide6.QtWidgets import QStackedWidget, QWidget

from metabodesk.charts.chart import Chart, Choice, Noun, Offer
from metabodesk.charts.describe import describe
from metabodesk.charts.gallery import Gallery
from metabodesk.charts.notes import Notes
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import Content, View, home_of
from metabodesk.core.errors import MetaboDeskError, Need, NotApplicable
from metabodesk.core.progress import Progress
from metabodesk.core.recipe.analysis import Analysis
from metabodesk.core.recipe.parameters import parameters
from metabodesk.core.recipe.processed import Processed, Status
from metabodesk.core.study.assay import in_assay
from metabodesk.gui.panels.empty_state import offer_to_add, remedies
from metabodesk.gui.panels.gallery import GalleryWidget
from metabodesk.gui.panels.notes import NotesWidget
from metabodesk.gui.plot.widget import ChartWidget
from metabodesk.gui.state.document import Document
from metabodesk.gui.state.selection import Selection
from metabodesk.gui.state.worker import Lane
from metabodesk.gui.widgets.basic import (
    Picker,
    Veil,
    button,
    clear,
    column,
    holder,
    label,
    row,
    styled,
    tool,
)
from metabodesk.gui.widgets.theme import is_dark

_LOW = 260  # pixels


class Panel(QStackedWidget):
    """Its `header` is a separate widget, so that a dock can use it as its title bar."""

    menu_wanted = Signal(object)  # with the panel
    view_wanted = Signal(str)
    move_wanted = Signal(int)  # through the features
    analysis_wanted = Signal(object)
    card_wanted = Signal(object)  # of this analysis
    command_wanted = Signal(str)
    chose = Signal(str, str)  # a shared choice's name, and the option
    emptied = Signal(bool)  # whether it has no view for the selected step

    def __init__(self, document: Document, selection: Selection, views: Sequence[View]) -> None:
        super().__init__()
        self.document, self.selection, self.views = document, selection, views
        self.view = views[0]
        self.tab: QWidget | None = None  # while it shows, it wants to know if this one is empty
        self.wanted = ""  # the id of the view that the user picked
        self.content: Content | None = None  # None while a message shows
        self.message = label("", "muted", wrap=True, centred=True)
        self._choices: dict[str, str] = {}
        self._pickers: dict[str, Picker] = {}
        self._drawn: tuple[object, ...] = (None,)  # what the content was, or is being, built from
        self._on_screen: tuple[object, ...] = (None,)
        self._titles, self._choice_row = Picker("title"), row(spacing=0)
        self._titles.picked.connect(self.choose)
        self.offered: list[View] = []
        self.sources = Picker("quiet")  # shown where several analyses could feed the view
        self.sources.setToolTip("The analysis shown")
        self.sources.picked.connect(document.activate)
        self.tools = row(tool("more", "More", partial(self.menu_wanted.emit, self)), spacing=0)
        parts = self._titles, self.sources, self._choice_row, None, self.tools
        self.header = holder(row(*parts, margin=2, spacing=2), "surface")
        self.sources.hide()
        self._offers = column()
        self._offered_kinds: tuple[type[Analysis], ...] = ()
        self._message_page = holder(column(None, self.message, self._offers, None, margin=12))
        self.addWidget(self._message_page)
        self.veil = Veil(styled(self, "surface"))
        self.setMinimumSize(180, 90)
        document.changed.connect(self.refresh)
        document.opened.connect(self._choices.clear)
        selection.changed.connect(self._follow)

    # Each kind of page is made when it is first needed.

    @cached_property
    def plot(self) -> ChartWidget:
        self.addWidget(page := ChartWidget(self.selection, self._describe))
        page.guide_dragged.connect(self._set_parameter)
        page.offer_taken.connect(self._work_out)
        page.menu_wanted.connect(partial(self.menu_wanted.emit, self))
        return page

    @cached_property
    def gallery(self) -> GalleryWidget:
        self.addWidget(page := GalleryWidget(self.selection, self._describe))
        page.menu_wanted.connect(partial(self.menu_wanted.emit, self))
        return page

    @cached_property
    def notes(self) -> NotesWidget:
        self.addWidget(page := NotesWidget(self.selection))
        page.view_wanted.connect(self.view_wanted)
        page.offer_taken.connect(self._take)
        return page

    @property
    def chart(self) -> Chart | None:
        """What the panel shows, if it can be exported as a figure."""
        if isinstance(self.content, Gallery):
            return self.gallery.page()
        return self.plot.chart if isinstance(self.content, Chart) else None

    def step(self, by: int) -> None:
        """Arrow keys go through a gallery in its own order."""
        (self.gallery.step if isinstance(self.content, Gallery) else self.move_wanted.emit)(by)

    def choose(self, view: View) -> None:
        self.wanted = view.id
        self.refresh()

    def showEvent(self, event: QShowEvent) -> None:
        QTimer.singleShot(0, self, self.refresh)

    def resizeEvent(self, event: QResizeEvent) -> None:
        if (event.size().height() < _LOW) != (event.oldSize().height() < _LOW):
            QTimer.singleShot(0, self, self.refresh)

    def list_views(self) -> None:
        if processed := self.document.shown:
            self.offered = [view for view in self.views if self._has_input(view, processed)]
            self.emptied.emit(not self.offered)

    def refresh(self) -> None:
        document = self.document
        if (processed := document.shown) is None:
            self._wait()
            return
        if self.isVisible() or (self.tab and self.tab.isVisible()):
            self.list_views()
        if not self.offered or not self.isVisible():
            return
        self.view = view = self._view_to_show()
        titles = {
            v: in_assay(v.title, document.assay) if v.per_assay and document.assay else v.title
            for v in self.offered
        }
        self._titles.offer(titles, view)
        self._titles.setEnabled(len(self.offered) > 1)
        self._list_sources()
        analysed = None
        if view.source:
            if (analysis := document.analysis_for(view.source)) is None:
                self._stop_drawing()
                self._offer_analysis(view.source)
                return
            if (analysed := document.analysed(analysis)) is None:
                self._wait()
                return
        feature, sample = self.selection.feature, self.selection.sample
        processed = self._input_of(view, processed)
        scene = Scene(processed, document.look, feature, sample, dict(self._choices), analysed)
        low = self.height() < _LOW
        scene = replace(scene, raw_files=document.raw_files, time=self.selection.time, low=low)
        followed = getattr(scene, view.follows) if view.follows else None
        data, subject = (view, processed.key, analysed), (view, followed, scene.choices)
        basis = data, subject, scene.look, is_dark(), scene.raw_files, low
        if basis != self._drawn:
            if data != self._on_screen[0]:
                self.veil.cover("Updating…")
            self._withdraw_offers()
            self._drawn = basis
            work = partial(_build, view, scene)
            document.worker.submit(self, work, self._present, self._fail, Lane.DRAW)

    def _view_to_show(self) -> View:
        """Where the settings give no such view as was wanted, another of the same analysis."""
        kinds = {kind for view in self.views if view.id == self.wanted for kind in view.source}
        return min(self.offered, key=lambda v: (v.id != self.wanted, kinds.isdisjoint(v.source)))

    def _follow(self) -> None:
        if self.view.follows and self.isVisible():
            self.refresh()
        self._follow_sets()

    def _follow_sets(self) -> None:
        selected = self.selection.features
        for choice in self.content.choices if self.content and selected else ():
            same = [
                option
                for option, ids in choice.selects.items()
                if len(ids) == len(selected) and selected.issuperset(ids)
            ]
            if same and choice.current not in same:
                self.set_choice(choice.name, same[0])

    def _select_set(self, name: str, option: str) -> None:
        for choice in self.content.choices if self.content else ():
            if choice.name == name and option in choice.selects:
                self.selection.select(features=choice.selects[option])

    def _list_sources(self) -> None:
        candidates = [a for a in self.document.recipe.analyses if isinstance(a, self.view.source)]
        # Also where a neighbouring panel may show another of the recipe's analyses.
        home = home_of(type(candidates[0])) if candidates and self.view.source[1:] else None
        rivals = [a for a in self.document.recipe.analyses if home and home_of(type(a)) is home]
        self.sources.setVisible(len(candidates) > 1 or len(rivals) > 1)
        titles = {analysis: analysis.shown_name for analysis in candidates}
        self.sources.offer(titles, self.document.analysis_for(self.view.source))

    def _has_input(self, view: View, processed: Processed) -> bool:
        """Views of an analysis that has not run yet stay listed, since choosing one starts it."""
        analysis = self.document.analysis_for(view.source)
        analysed = self.document.analysed(analysis, start=False) if analysis else None
        if view.source and not (analysed and analysed.status is Status.DONE):
            return True
        return view.input(Scene(self._input_of(view, processed), analysed=analysed)) is not None

    def _input_of(self, view: View, processed: Processed) -> Processed:
        return self.document.in_assay(processed) if view.per_assay else processed

    def _stop_drawing(self) -> None:
        self.document.worker.withdraw(self)
        self._drawn = (None,)

    def _wait(self) -> None:
        self._stop_drawing()
        if self._on_screen[0] is None:
            self.message.clear()
            self._withdraw_offers()
        self.veil.cover(self.document.waiting_text)

    def _present(self, content: Content) -> None:
        same_subject = self._drawn[1:2] == self._on_screen[1:2]
        self.content, self._on_screen = content, self._drawn
        if isinstance(content, Chart):
            self.setCurrentWidget(self.plot)
            self.plot.present(content, keep_zoom=same_subject)
        elif isinstance(content, Notes):
            self.setCurrentWidget(self.notes)
            self.notes.present(content)
        else:
            self.setCurrentWidget(self.gallery)
            self.gallery.present(content, keep_place=same_subject)
        self._show_choices(content.choices)
        self.veil.hide()
        self._follow_sets()

    def _fail(self, error: Exception) -> None:
        if isinstance(error, MetaboDeskError):
            self._say(str(error))
            self._offer_remedies(error.need if isinstance(error, NotApplicable) else None)
        else:
            self._say("This view could not be drawn.")
            self.document.worker.failed.emit(error)

    def _offer_remedies(self, need: Need | None) -> None:
        offers = remedies(need, self.command_wanted.emit) if need else []
        analysis = self.document.analysis_for(self.view.source)
        if analysis and not offers and analysis in self.document.recipe.analyses:
            analysed = self.document.analysed(analysis, start=False)
            if analysed and analysed.status is not Status.DONE:
                wanted = partial(self.card_wanted.emit, analysis)
                offers = [button(f"Open {analysis.title}", wanted)]
        self._offers.addLayout(row(None, column(*offers), None))

    def _offer_analysis(self, kinds: tuple[type[Analysis], ...]) -> None:
        if kinds != self._offered_kinds:  # or a menu of it would close under the mouse
            self._say("")
            self._offers.addLayout(offer_to_add(kinds, self.analysis_wanted.emit))
            self._show_choices(())
            self._offered_kinds = kinds

    def _say(self, text: str) -> None:
        self.content, self._on_screen = None, (None,)
        self.message.setText(text)
        self.message.setVisible(bool(text))
        self._withdraw_offers()
        self.setCurrentWidget(self._message_page)
        # The user's own choice may be why there is nothing to show, so it must stay within reach.
        if not self._choices.keys() & self._pickers.keys():
            self._show_choices(())
        self.veil.hide()

    def _withdraw_offers(self) -> None:
        clear(self._offers)
        self._offered_kinds = ()

    def _show_choices(self, choices: Sequence[Choice]) -> None:
        if [choice.name for choice in choices] != list(self._pickers):
            clear(self._choice_row)
            self._pickers = {choice.name: Picker("quiet") for choice in choices}
            for choice, (name, picker) in zip(choices, self._pickers.items(), strict=True):
                picker.setToolTip(name)
                picker.picked.connect(partial(self.set_choice, name))
                picker.picked.connect(partial(self._select_set, name))
                if choice.shared:
                    picker.picked.connect(partial(self.chose.emit, name))
                self._choice_row.addWidget(picker)
        for choice in choices:
            self._pickers[choice.name].offer(choice.options, choice.current)

    def set_choice(self, name: str, option: str) -> None:
        self._choices[name] = option
        self.refresh()

    def _describe(self, noun: Noun, name: str) -> str:
        processed = self.document.processed
        return describe(self._input_of(self.view, processed).raw, noun, name) if processed else name

    def _take(self, offer: Offer) -> None:
        if self.view.per_assay:
            self.document.edit_assay(offer.label, offer.change)
        else:
            self.document.edit(offer.label, offer.change(self.document.recipe))

    def _work_out(self, offer: Callable[[], Offer]) -> None:
        """For a dropped guide, which snaps back unless the edit moves it."""
        document, study = self.document, self.document.study

        def taken(made: Offer) -> None:
            if document.study is study:
                self._take(made)

        document.worker.submit((self, "offer"), lambda _: offer(), taken)
        if isinstance(self.content, Chart):
            self.plot.present(self.content, keep_zoom=True)

    def _set_parameter(self, name: str, value: float) -> None:
        """Sets it in the view's analysis, or else in the selected step."""
        document, recipe = self.document, self.document.recipe
        if (processed := document.shown) is None:
            return
        analysis = document.analysis_for(self.view.source)
        place = len(processed.stages) - 2
        parameter = parameters(type(analysis or recipe.steps[place]))[name]
        change = {name: parameter.nearest(value)}
        if analysis is None:
            recipe = recipe.replacing("steps", place, replace(recipe.steps[place], **change))
        elif analysis in recipe.analyses:
            place = recipe.analyses.index(analysis)
            recipe = recipe.replacing("analyses", place, replace(analysis, **change))
        else:
            recipe = recipe.adding(replace(analysis, **change))
        self._drawn = (None,)  # a guide dragged out of bounds snaps back
        document.edit(f"Set {parameter.label}", recipe)
        self.refresh()


def _build(view: View, scene: Scene, _: Progress) -> Content:
    scene.processed.check()
    return view.build(scene)
