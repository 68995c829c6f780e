"""The toolbar: the main commands, the colouring and the search for a sample or feature."""

from dataclasses import replace
from itertools import chain

from PySide6.QtCore import QSize, QStringListModel, Qt
from PySide6.QtWidgets import QCompleter, QLineEdit, QSizePolicy, QToolBar, QWidget

from metabodesk.gui.shell.menus import Menus
from metabodesk.gui.state.document import Document
from metabodesk.gui.state.selection import Selection
from metabodesk.gui.widgets.basic import Picker, label

_MOST_SUGGESTED = 30


class Toolbar(QToolBar):
    def __init__(self, menus: Menus, document: Document, selection: Selection) -> None:
        super().__init__("Toolbar", movable=False, iconSize=QSize(15, 15))
        self._document, self._selection = document, selection
        self.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.toggleViewAction().setVisible(False)
        self.colour_by = Picker()
        self.colour_by.picked.connect(
            lambda name: document.set_look(replace(document.look, colour_by=name))
        )
        self.assays = Picker()
        self.assays.setToolTip("The assay whose run, steps and data are shown. Results are of all.")
        self.assays.picked.connect(document.show_assay)
        self.finder = QLineEdit(placeholderText="Find a sample or feature")
        self.finder.setMaximumWidth(280)
        self._suggestions = QStringListModel(self)
        completer = QCompleter(self._suggestions, self)
        completer.setCompletionMode(QCompleter.CompletionMode.UnfilteredPopupCompletion)
        completer.activated.connect(self._find)
        self.finder.setCompleter(completer)
        self.finder.textEdited.connect(self._suggest)
        self.finder.returnPressed.connect(lambda: self._find(self.finder.text()))
        space = QWidget()
        space.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.addActions([menus.actions[c.id] for c in menus.commands if c.toolbar == "left"])
        self.addSeparator()
        self._assay_parts = [
            self.addWidget(w) for w in (label("Assay ", "muted"), self.assays, label("  "))
        ]
        colouring = label("Colour by ", "muted"), self.colour_by, label("  ")
        for widget in (*colouring, self.finder, space):
            self.addWidget(widget)
        self.addActions([menus.actions[c.id] for c in menus.commands if c.toolbar == "right"])
        document.opened.connect(self.finder.clear)
        document.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        study = self._document.study
        self.assays.offer(list(study.assays) if study else [], self._document.assay)
        for part in self._assay_parts:
            part.setVisible(bool(self._document.assay))
        if processed := self._document.processed:
            tables = (
                each.raw.samples.columns for each in (self._document.in_assay(processed), processed)
            )
            look, columns = self._document.look, list(dict.fromkeys(chain(*tables)))
            if look.colour_by not in columns and "group" in columns:  # a sheet has just arrived
                self._document.set_look(replace(look, colour_by="group"))
            else:
                nothing = {} if look.colour_by in columns else {look.colour_by: "(nothing)"}
                self.colour_by.offer(nothing | {name: name for name in columns}, look.colour_by)

    def _matches(self, text: str) -> tuple[list[str], dict[str, str]]:
        """Sample ids, and feature ids with their labels: the exact matches if there are any."""
        processed, text = self._document.processed, text.strip().casefold()
        if not (processed and text):
            return [], {}
        raw = processed.raw
        labels = list(zip(raw.features.index.tolist(), raw.features["label"].tolist(), strict=True))
        for fits in (str.__eq__, str.__contains__):
            samples = [name for name in raw.samples.index.tolist() if fits(name.casefold(), text)]
            features = {
                n: name
                for n, name in labels
                if fits(n.casefold(), text) or fits(name.casefold(), text)
            }
            if samples or features:
                break
        return samples, features

    def _suggest(self, text: str) -> None:
        samples, features = self._matches(text)
        self._suggestions.setStringList(
            [*samples[:_MOST_SUGGESTED], *features.values()][: 2 * _MOST_SUGGESTED]
        )

    def _find(self, text: str) -> None:
        self._selection.select(*self._matches(text))
