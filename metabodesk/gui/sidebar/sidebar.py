"""Lists the recipe's steps and analyses, and edits the recipe for them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtWidgets import QScrollArea

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.recipe.advice import Advice, advise, insertion_index
from metabodesk.core.recipe.analysis import Analysis
from metabodesk.core.recipe.method import Method
from metabodesk.core.recipe.processed import Stage, Status
from metabodesk.core.recipe.recipe import Recipe, Section
from metabodesk.core.recipe.step import Step
from metabodesk.gui.sidebar.card import Card
from metabodesk.gui.sidebar.excluded import ExcludedList
from metabodesk.gui.state.document import Document
from metabodesk.gui.state.selection import Selection
from metabodesk.gui.widgets.basic import column, holder, label, menu_button, row
from metabodesk.gui.widgets.method_menus import analysis_menu, step_menu


class Sidebar(QScrollArea):
    step_opened = Signal()

    def __init__(self, document: Document, selection: Selection) -> None:
        super().__init__()
        self._document = document
        self.cards: dict[Section, list[Card]] = {"steps": [], "analyses": []}
        self._lists = {section: column(spacing=3) for section in self.cards}
        self._open_analysis: int | None = None
        self.raw_card = Card(None)
        self.raw_card.clicked.connect(partial(self._toggle, "steps", -1))
        self.step_menu = step_menu(self, self.add_step)
        self.analysis_menu = analysis_menu(self, self.add_analysis)
        add_step = menu_button("+ Add step", self.step_menu)
        add_analysis = menu_button("+ Add analysis", self.analysis_menu)
        content = column(
            row(label("RECIPE", "heading"), None, add_step),
            self.raw_card,
            self._lists["steps"],
            row(label("ANALYSES", "heading"), None, add_analysis),
            self._lists["analyses"],
            ExcludedList(document, selection),
            None,
            spacing=3,
        )
        content.setContentsMargins(6, 4, 1, 4)
        self.setWidget(page := holder(content))
        page.setObjectName("sidebar")
        self.setWidgetResizable(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setMinimumWidth(240)
        self._follows_open_card = False
        self.verticalScrollBar().rangeChanged.connect(self._reveal_soon)
        self.verticalScrollBar().actionTriggered.connect(self._stop_following)
        document.changed.connect(self._refresh)
        document.opened.connect(self.close_cards)

    def add_step(self, step: Step[Any]) -> None:
        recipe = self._document.recipe
        place = insertion_index(recipe.steps, step)
        steps = (*recipe.steps[:place], step, *recipe.steps[place:])
        self.add(f"Add {step.title}", replace(recipe, steps=steps), "steps", place)

    def add_analysis(self, analysis: Any) -> None:
        recipe = self._document.recipe
        self.add(f"Add {analysis.title}", recipe.adding(analysis), "analyses", len(recipe.analyses))

    def add(self, what: str, recipe: Recipe, section: Section, index: int) -> None:
        """Go to a recipe that has a new card in this place, and open that."""
        with self._document.at_once():
            self._document.edit(what, recipe)
            self.open_card(section, index)

    def open_card(self, section: Section, index: int) -> None:
        """Step -1 is the raw data."""
        self._open_analysis = index if section == "analyses" else None
        self._document.show_stage(index + 1 if section == "steps" else None)
        if section == "steps":
            self.step_opened.emit()
        else:
            self._document.activate(self._document.recipe.analyses[index])
        self._follows_open_card = True
        self._reveal_soon()

    def open_card_of(self, analysis: Analysis) -> None:
        if analysis in (analyses := self._document.recipe.analyses):
            self.open_card("analyses", analyses.index(analysis))

    def close_cards(self) -> None:
        self._open_analysis = None
        self._document.show_stage(None)

    def _reveal_soon(self) -> None:
        QTimer.singleShot(0, self, self._reveal)

    def _reveal(self) -> None:
        """A card grows as its form and its outcome arrive; follow it until the user scrolls."""
        for section, cards in self.cards.items():
            for index, card in enumerate(cards):
                if self._follows_open_card and self._is_open(section, index):
                    self.ensureVisible(0, card.geometry().bottom(), 0, 8)
                    self.ensureVisible(0, card.y(), 0, 8)

    def _stop_following(self) -> None:
        self._follows_open_card = False

    def _is_open(self, section: Section, index: int) -> bool:
        if section == "steps":
            return self._document.shown_stage == index + 1
        return self._open_analysis == index

    def _toggle(self, section: Section, index: int) -> None:
        if self._is_open(section, index):
            self.close_cards()
        else:
            self.open_card(section, index)

    def _refresh(self) -> None:
        for section in self.cards:
            self._make_cards(section, getattr(self._document.recipe, section))
        self._refresh_steps()
        self._refresh_analyses()

    def _refresh_steps(self) -> None:
        document = self._document
        stages = document.processed.stages if document.processed else ()
        own = document.in_assay(document.processed).stages if document.processed else ()
        advice = advise(document.recipe)
        for index, step in enumerate([None, *document.recipe.steps], -1):
            card = self.cards["steps"][index] if step else self.raw_card
            going_in = own[min(max(index, 0), len(own) - 1)].study if own else None
            if step and step.across_assays and document.processed:
                going_in = document.processed.raw
            card.present(step, going_in, is_open=self._is_open("steps", index))
            card.offer_assays(list(document.study.assays) if document.study else [])
            done = stages[index + 1] if document.is_current else None
            card.tell(
                done, document.waiting_text, self._in_brief(done, own[index + 1]) if done else ""
            )
            card.advise(
                [(a.text, a.fix_label, partial(self._fix, a)) for a in advice if a.index == index]
            )

    def _in_brief(self, joined: Stage, own: Stage) -> str:
        """A closed card has room for one assay: the one that is shown, if the step is for it."""
        alike = own.headline == joined.headline or own.status is Status.OFF
        return "" if alike else f"{self._document.assay}: {own.headline}"

    def _refresh_analyses(self) -> None:
        document = self._document
        study = document.processed.study if document.processed else None
        for index, analysis in enumerate(document.recipe.analyses):
            card, is_open = self.cards["analyses"][index], self._is_open("analyses", index)
            card.present(analysis, study, is_open=is_open)
            if not document.shows_final:
                card.tell(None, "An earlier step is shown")
                continue
            done = document.analysed(analysis, start=is_open)
            idle = document.is_current and not is_open and not document.is_running(analysis)
            card.tell(done, "Runs when shown" if idle else document.waiting_text)

    def _make_cards(self, section: Section, methods: tuple[Method, ...]) -> None:
        """Cards outlive edits to their parameters, so that a form keeps the keyboard focus."""
        if [type(card.method) for card in self.cards[section]] == list(map(type, methods)):
            return
        spare, self.cards[section] = self.cards[section], []
        for index, method in enumerate(methods):
            if card := next((card for card in spare if card.method == method), None):
                spare.remove(card)
                self._lists[section].removeWidget(card)
            self.cards[section].append(card := card or self._new_card(section, method))
            self._lists[section].insertWidget(index, card)
        for card in spare:
            self._lists[section].removeWidget(card)
            card.hide()
            card.deleteLater()

    def _new_card(self, section: Section, method: Method) -> Card:
        card = Card(method)

        def at_its_place(act: Callable[..., None]) -> Callable[..., None]:
            return lambda *more: act(section, self.cards[section].index(card), *more)

        card.clicked.connect(at_its_place(self._toggle))
        card.moved.connect(at_its_place(self._move))
        card.removed.connect(at_its_place(self._remove))
        card.edited.connect(partial(self._change, section, card))
        card.set_apart.connect(at_its_place(self._set_apart))
        return card

    def _change(self, section: Section, card: Card, method: Method, what: str) -> None:
        if card not in self.cards[section]:
            return  # a field that lost the focus while its card was being replaced
        index = self.cards[section].index(card)
        try:
            self._document.edit(what, self._document.recipe.replacing(section, index, method))
        except MetaboDeskError as error:
            card.refuse(str(error))
        if self._is_open("analyses", index) and section == "analyses":
            self._document.activate(self._document.recipe.analyses[index])

    def _set_apart(self, section: Section, index: int, assay: str) -> None:
        """The step stays for the other assays, and a copy of it follows for this one."""
        document = self._document
        assert document.study
        step = document.recipe.steps[index]
        others = tuple(name for name in step.assays or document.study.assays if name != assay)
        both = replace(step, assays=others), replace(step, assays=(assay,))
        with document.at_once():
            recipe = document.recipe.replacing(section, index, *both)
            self.add(f"Set {step.title} apart for {assay}", recipe, section, index + 1)
            document.show_assay(assay)

    def _move(self, section: Section, index: int, by: int) -> None:
        recipe = self._document.recipe
        methods = list(getattr(recipe, section))
        if 0 <= (other := index + by) < len(methods):
            methods.insert(other, moved := methods.pop(index))
            changed: dict[str, Any] = {section: tuple(methods)}
            self._document.edit(f"Move {moved.title}", replace(recipe, **changed))
            self.open_card(section, other)

    def _remove(self, section: Section, index: int) -> None:
        recipe = self._document.recipe
        self.close_cards()
        title = getattr(recipe, section)[index].title
        self._document.edit(f"Remove {title}", recipe.replacing(section, index))

    def _fix(self, advice: Advice) -> None:
        self.close_cards()
        self._document.edit(advice.fix_label, advice.fix(self._document.recipe))
