"""The table in which matches are accepted or corrected."""

from collections.abc import Callable
from itertools import islice

import pandas as pd
from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import (
    QAbstractItemView,
    QApplication,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QTabBar,
    QWidget,
)

from metabodesk.core.compounds.identities import (
    NO_COMPOUND,
    Identity,
    Match,
    as_given,
    by_name,
    given_compounds,
    is_named,
)
from metabodesk.core.compounds.library import library
from metabodesk.core.compounds.names import read_name
from metabodesk.core.steps.annotate.annotate import Annotations, listed_candidates
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count
from metabodesk.gui.grid.pages import table_page
from metabodesk.gui.grid.table import TableView
from metabodesk.gui.shell.file_dialogs import Button, ask
from metabodesk.gui.state.selection import Selection
from metabodesk.gui.widgets.basic import Dialog, button, column, holder, label, row
from metabodesk.io.exporting.table_writer import clipboard_text

_MOST_LISTED = 60
_VALUE = Qt.ItemDataRole.UserRole
# By the automatic match, so that a row stays where it is while it is worked on.
_TABS: dict[str, Callable[[Identity], bool]] = {
    "To review": lambda found: bool(found.candidates) or found.match is Match.ISOMER,
    "Matched": lambda found: bool(found.compound),
    "No match": lambda found: found.match is Match.NONE,
    "All": lambda found: True,
}


class CompoundReview(Dialog):
    """`apply` gets the new text of the column `compound` for each feature that was changed."""

    def __init__(
        self,
        parent: QWidget,
        study: Study,
        annotations: Annotations,
        apply: Callable[[dict[str, str]], object],
    ) -> None:
        self._study, self._automatic = study, annotations.automatic
        self._found = dict(annotations.identities)
        given = given_compounds(study.features, self._automatic.values())
        self._before = dict(zip(self._found, given, strict=True))
        self._given = dict(self._before)
        self.selection = Selection(parent)  # its own, so that no plot is drawn meanwhile
        self.table, self.tabs = TableView(self.selection), QTabBar(expanding=False, drawBase=False)
        self.table.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.table.horizontalHeader().setStretchLastSection(True)
        self.options, self.search = QListWidget(), QLineEdit(placeholderText="Search")
        self.options.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.options.setWordWrap(True)
        self._title, self._told = label("", "strong", wrap=True), label("", "muted")
        hint = "Click a feature, then the compound that it is. Search for any other name or id."
        accept = button("Accept the first candidate of each selected row", self._accept_first)
        left = column(self.tabs, self.table, row(accept, self._told, None), grow=self.table)
        side = holder(column(self._title, self.search, self.options, grow=self.options))
        side.setFixedWidth(290)
        parts = label(hint, "muted"), row(left, side, spacing=12, grow=left)
        super().__init__(parent, "Review names", "Apply", lambda: apply(self._changes()), *parts)
        self.selection.setParent(self)
        self.resize(1240, 580)
        for title, belongs in _TABS.items():
            if number := sum(map(belongs, self._automatic.values())):
                self.tabs.setTabData(self.tabs.addTab(f"{title} ({number:,})"), title)
        self.tabs.currentChanged.connect(self._show_tab)
        self.selection.changed.connect(self.search.clear)
        for signal in (self.selection.changed, self.search.textChanged):
            signal.connect(self._list_options)
        self.options.itemClicked.connect(self._choose)
        self.options.itemActivated.connect(self._choose)
        self.table.copy_wanted.connect(self._copy)
        self.search.returnPressed.connect(self._go_to_options)
        self._show_tab()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Enter belongs to the search and the lists, and closes nothing."""
        if event.key() not in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            super().keyPressEvent(event)

    def reject(self) -> None:
        changes = self._changes()
        question = f"Discard {count(len(changes), 'change')}?"
        if not changes or ask(self, question, Button.Cancel, Button.Discard) == Button.Discard:
            super().reject()

    def _go_to_options(self) -> None:
        self.options.setFocus()
        self.options.setCurrentRow(0)

    def _copy(self) -> None:
        QApplication.clipboard().setText(clipboard_text(self.table.frame()))

    def _changes(self) -> dict[str, str]:
        return {name: text for name, text in self._given.items() if text != self._before[name]}

    def _show_tab(self) -> None:
        self._show_table()
        if "label" in (headers := self.table.cells.page.headers):
            self.table.sort_by(headers.index("label"))
        self.selection.select(features=self.table.cells.page.ids[self.table.cells.rows[:1]])

    def _show_table(self) -> None:
        title = self.tabs.tabData(self.tabs.currentIndex())
        rows = {
            name: (
                self._found[name].match.value,
                self._found[name].compound,
                listed_candidates(own),
            )
            for name, own in self._automatic.items()
            if _TABS[title](own)
        }
        table = pd.DataFrame.from_dict(rows, "index", columns=["match", "compound", "candidates"])
        self.table.present(table_page(title, table.rename_axis("feature"), self._study))
        headers = self.table.cells.page.headers
        for name, width in {"match": 140, "compound": 210, "candidates": 170}.items():
            self.table.setColumnWidth(headers.index(name), width)

    def _list_options(self) -> None:
        self.options.clear()
        if (feature := self.selection.feature) is None:
            return
        own, typed = self._automatic[feature], self.search.text().strip()
        self._title.setText(str(self._study.features.at[feature, "label"]))
        options = _found_by(typed) if typed else _options_for(own)
        for value, text in options.items():
            item = QListWidgetItem(text, self.options)
            item.setData(_VALUE, value)
            item.setSelected(value == self._given[feature])

    def _choose(self, item: QListWidgetItem) -> None:
        assert self.selection.feature
        self._set({self.selection.feature: item.data(_VALUE)})

    def _accept_first(self) -> None:
        offered = ((name, _names_for(self._automatic[name])) for name in self.selection.features)
        firsts = {name: next(iter(names)) for name, names in offered if names}
        self._set(firsts)
        self._list_options()
        if not firsts:
            self._told.setText("The selected rows have no candidates.")

    def _set(self, given: dict[str, str]) -> None:
        self._given |= given
        self._found |= {name: as_given(self._automatic[name], text) for name, text in given.items()}
        self._told.setText(f"{count(len(self._changes()), 'change')} to apply")
        self._show_table()


def _names_for(found: Identity) -> dict[str, str]:
    if found.match is Match.ISOMER:
        itself = read_name(found.compound).bare
        return {itself: f"{itself} itself"}
    return {candidate.name: str(candidate) for candidate in found.candidates[:_MOST_LISTED]}


def _options_for(found: Identity) -> dict[str, str]:
    automatic = f"As found: {found.compound or 'no compound yet'}"
    return _names_for(found) | {NO_COMPOUND: "Reject: none of these", "": automatic}


def _found_by(typed: str) -> dict[str, str]:
    """The compound with this name or id, then those whose name holds the text."""
    part = typed.casefold()
    holding = sorted((c.name for c in library().compounds if part in c.name.casefold()), key=len)
    names = filter(None, [by_name(typed).compound, *islice(holding, _MOST_LISTED)])
    options = {name: f"{name}  {by_name(name).formula}" for name in names}
    is_new = is_named(typed) and not by_name(typed).compound
    return options | {typed: f"Name it '{typed}'"} if is_new else options
