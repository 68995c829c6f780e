"""Finds any view, step, analysis or command by a few typed letters."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QAction, QKeyEvent
from PySide6.QtWidgets import QApplication, QLineEdit, QListWidget

from metabodesk.charts.questions import question_of
from metabodesk.charts.view import View, views
from metabodesk.core.recipe.analysis import Analysis
from metabodesk.core.recipe.catalogue import analysis_kinds, step_kinds
from metabodesk.core.recipe.parameters import parameters
from metabodesk.core.recipe.processed import Processed
from metabodesk.core.recipe.step import Step
from metabodesk.gui.shell.command import Command
from metabodesk.gui.shell.window import Window
from metabodesk.gui.widgets.basic import Dialog
from metabodesk.gui.widgets.choice_names import word_for

_LIST_KEYS = (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown)


class Findable(NamedTuple):
    title: str
    where: str
    about: str  # searched too
    act: Callable[[], object]


def plots(window: Window) -> dict[View, Findable]:
    """All but the views of steps that the recipe lacks, which show when a step's card is open."""
    found, processed = {}, window.document.processed
    for view in views().values():
        stage = _stage_for(window, view)
        if not (view.source or view.takes is Processed or stage is not None):
            continue
        where = f"Plot in {next(iter(view.places)).value}"
        if processed and stage is not None:
            where = f"Plot of the step {window.document.in_assay(processed).stages[stage].title}"
        about = " ".join([*(kind.title for kind in view.source), question_of(view)])
        found[view] = Findable(view.title, where, about, partial(_show, window, view))
    return found


def findables(window: Window) -> Iterator[Findable]:
    document, workbench = window.document, window.workbench
    yield from plots(window).values()
    for step in step_kinds().values():
        add = partial(workbench.sidebar.add_step, step())
        yield Findable(step.title, "Add a step", _about(step), add)
    for kind in analysis_kinds().values():
        present = next((a for a in document.recipe.analyses if type(a) is kind), None)
        act = partial(workbench.sidebar.add_analysis, kind())
        if present:
            act = partial(workbench.sidebar.open_card_of, present)
        where = "Analysis in the recipe" if present else "Add an analysis"
        yield Findable(kind.title, where, _about(kind), act)
    for action in window.actions():
        command = action.data()
        if isinstance(command, Command) and command.menu and command.id != "finder":
            run = partial(_run, window, command, action)
            yield Findable(command.title, command.menu.replace("/", " → "), command.keywords, run)


def _about(kind: type[Step[Any] | Analysis]) -> str:
    """With its settings' options, since many a method is known only by the name of one."""
    options = (word_for(p, option) for p in parameters(kind).values() for option in p.choices)
    return " ".join([kind.kind, kind.description(), *options])


def _run(window: Window, command: Command, action: QAction) -> None:
    if command.enabled(window):
        action.trigger()
    else:
        window.tell(f"{command.title.rstrip('…')} has nothing to work on now.")


def _stage_for(window: Window, view: View) -> int | None:
    if (processed := window.document.processed) is None:
        return None
    stages = enumerate(window.document.in_assay(processed).stages)
    return next((n for n, stage in stages if stage.result.diagnostic(view.takes)), None)


def _show(window: Window, view: View) -> None:
    workbench = window.workbench
    if not view.source and (stage := _stage_for(window, view)):
        workbench.sidebar.open_card("steps", stage - 1)
    elif view.source and workbench.workspace not in view.places:
        workbench.visit(next(iter(view.places)))
    panel = workbench.show_view(view.id)
    panel.list_views()
    if view is workbench.peak.view and not panel.isVisible():
        window.tell(f"{view.title} needs the study's raw files. Link them in the Data menu.")
    elif window.document.shown and view not in panel.offered:
        window.tell(f"This study and its settings give no plot '{view.title}'.")


def matches(entries: list[Findable], text: str) -> list[Findable]:
    """Those with every word, and first those that have the words in their titles."""
    # A word starts where a word starts, and may run on into the next: "heatmap", "t-test".
    letters = (re.findall(r"[^\W_]", word) for word in text.split())
    words = [re.compile(r"(?<![^\W_])" + r"[\W_]*".join(own), re.IGNORECASE) for own in letters]

    def rank(entry: Findable) -> tuple[int, bool]:
        starts = entry.title.casefold().startswith(text.casefold().strip())
        return sum(not word.search(entry.title) for word in words), not starts

    found = (e for e in entries if all(word.search(" ".join(e[:3])) for word in words))
    return sorted(found, key=rank)


class _ArrowsToList(QObject):
    def __init__(self, listed: QListWidget) -> None:
        super().__init__(listed)
        self._listed = listed

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        is_arrow = isinstance(event, QKeyEvent) and event.key() in _LIST_KEYS
        return is_arrow and QApplication.sendEvent(self._listed, event)


def find(window: Window) -> None:
    entries, found = list(findables(window)), list[Findable]()
    text, listed = QLineEdit(placeholderText="Search"), QListWidget()
    listed.setMinimumSize(560, 320)
    text.installEventFilter(_ArrowsToList(listed))

    def go() -> None:
        found[listed.currentRow()].act()

    opened = Dialog(window, "Find a plot, step or command", "Go", go, text, listed)

    def search() -> None:
        found[:] = matches(entries, text.text())
        listed.clear()
        listed.addItems([f"{entry.title}  ·  {entry.where}" for entry in found])
        listed.setCurrentRow(0)
        opened.accept_button.setEnabled(bool(found))

    text.textChanged.connect(search)
    listed.itemDoubleClicked.connect(opened.accept)
    search()


COMMANDS = (Command("finder", "Find Anything…", "View", find, 0, "Ctrl+K", toolbar="right"),)
