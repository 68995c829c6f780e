"""The lists that say what a panel shows. They depend on its view and on the data."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QGridLayout, QSizePolicy, QWidget

from metabodesk.charts.figures.content import Shown, is_of_a_step, step_keys
from metabodesk.charts.figures.settings import Panel
from metabodesk.charts.models import feature_labels
from metabodesk.charts.scene import shape_columns
from metabodesk.charts.view import View, views
from metabodesk.core.recipe.parameters import parameters
from metabodesk.core.recipe.processed import Processed
from metabodesk.core.wording import count
from metabodesk.gui.state.document import Document
from metabodesk.gui.widgets.basic import Picker, clear, label
from metabodesk.gui.widgets.checklist import ask_to_tick
from metabodesk.gui.widgets.fields import Opener


class Subject(QWidget):
    changed = Signal(object)  # the Panel, whose drop-down lists may now have other options
    labelled = Signal(object)  # ids

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document, self._panel, self._basis = document, Panel(), object()
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(4)
        self._grid.setColumnStretch(0, 2)
        self._grid.setColumnStretch(1, 3)
        self._rows: list[tuple[str, Mapping[Any, str], Callable[[Any], object] | None, Any]] = []
        self._openers: dict[str, Callable[[], None]] = {}

    def present(self, panel: Panel, found: Shown | None) -> None:
        """`found` may have other choices than the panel, if the panel's are no longer offered."""
        self._panel, self._rows = panel, []
        processed, view = self._document.processed, views().get(panel.view)
        if view and processed:
            self._add_sources(panel, view, processed)
            self._add_choices(panel, found)
            self._add_columns(panel, found, processed.assays.get(panel.assay, processed))
            self._add_labels(panel, found)
        # Made anew only if they differ, or a list would close under the mouse.
        if (basis := [(n, options, now) for n, options, _, now in self._rows]) != self._basis:
            self._basis = basis
            self._make_lists()

    def _make_lists(self) -> None:
        clear(self._grid)
        for place, (name, options, pick, current) in enumerate(self._rows):
            picker = Picker() if pick else Opener(partial(self._open, name))
            picker.offer(options, current)
            picker.setAccessibleName(name)
            picker.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            if pick:
                picker.picked.connect(pick)
            self._grid.addWidget(label(name, wrap=True), place, 0)
            self._grid.addWidget(picker, place, 1)

    def _open(self, name: str) -> None:
        self._openers[name]()

    def _list(
        self, name: str, options: Mapping[Any, str], current: Any, pick: Callable[[Any], object]
    ) -> None:
        if current not in options:
            options = {current: f"{current} (absent)" if current else "Choose…", **options}
        if len(options) > 1:
            self._rows.append((name, options, pick, current))

    def _set(self, setting: str, value: Any, **others: Any) -> None:
        self.changed.emit(replace(self._panel, **{setting: value}, **others))

    def _add_sources(self, panel: Panel, view: View, processed: Processed) -> None:
        recipe = self._document.recipe
        named = {
            a.table_name(): a.shown_name for a in recipe.analyses if isinstance(a, view.source)
        }
        implicit = {k.kind: k.title for k in view.source if k.implicit and k.kind not in named}
        if view.source:
            self._list(
                "Analysis",
                named | implicit,
                panel.analysis,
                lambda name: self._set("analysis", name, implicit=name in implicit),
            )
        if view.per_assay:
            assays = {name: name for name in processed.assays} or {"": "The only one"}
            self._list("Assay", assays, panel.assay, partial(self._set, "assay"))
        titles = ["Raw data", *(f"After {n}. {s.title}" for n, s in enumerate(recipe.steps, 1))]
        steps = dict(zip(step_keys(recipe.steps), titles, strict=True))
        steps = steps if is_of_a_step(view) else {"": "Final data", **steps}
        self._list("Data", steps, panel.step, partial(self._set, "step"))
        own = processed.assays.get(panel.assay, processed)
        if view.follows in ("feature", "cell", "scan"):
            ids = own.study.features.index
            names = dict(zip(ids, own.study.feature_names(ids), strict=True))
            self._ticked("feature", names, lambda name: self._set("feature", name, removed=False))
        if view.follows in ("sample", "cell", "scan"):
            names = {name: name for name in own.study.samples.index}
            self._ticked("sample", names, partial(self._set, "sample"))

    def _ticked(self, setting: str, names: dict[str, str], pick: Callable[[str], object]) -> None:
        parameter, current = parameters(Panel)[setting], getattr(self._panel, setting)
        self._rows.append((parameter.label, {0: names.get(current, current or "Choose…")}, None, 0))
        self._openers[parameter.label] = lambda: ask_to_tick(
            self, parameter, names, [current] * bool(current), lambda ids: ids and pick(ids[0])
        )

    def _add_choices(self, panel: Panel, found: Shown | None) -> None:
        def choose(name: str, option: str) -> None:
            choices = {**self._panel.choices, name: option}
            self._set("choices", {key: value for key, value in choices.items() if value})

        offered = {choice.name: choice for choice in (found.content.choices if found else ())}
        for name, choice in offered.items():
            current = panel.choices.get(name, choice.current)
            self._list(name, {o: o for o in choice.options}, current, partial(choose, name))
        for name in (name for name in panel.choices if name not in offered):
            options = {panel.choices[name]: panel.choices[name], "": "Whatever is offered"}
            self._list(name, options, panel.choices[name], partial(choose, name))

    def _add_columns(self, panel: Panel, found: Shown | None, processed: Processed) -> None:
        raw, look = processed.raw, self._document.look
        nouns = set(found.points().values()) if found else {"sample", "feature"}
        annotations = list(processed.study.features.columns.drop("label"))
        for noun, name, setting, columns in (
            ("sample", "Colour by", "colour_by", list(raw.samples.columns)),
            ("sample", "Shape by", "shape_by", shape_columns(raw)),
            ("feature", "Colour features by", "colour_features_by", annotations),
        ):
            if noun in nouns:
                own, options = getattr(panel, setting), {"": "None", **{c: c for c in columns}}
                current = getattr(look, setting) if own is None else own
                self._list(name, options, current, partial(self._set, setting))

    def _add_labels(self, panel: Panel, found: Shown | None) -> None:
        def choose() -> None:
            assert found
            names = {name: name for name in found.points()}
            ids = pd.Index(
                [name for name, of in found.points().items() if of == "feature"], dtype="str"
            )
            names |= dict(zip(ids, feature_labels(found.scene, ids), strict=True))
            names = dict(sorted(names.items(), key=lambda item: item[1].casefold()))
            ask_to_tick(self, parameter, names, self._panel.labelled, self.labelled.emit)

        parameter = parameters(Panel)["labelled"]
        if found and found.points():
            text = count(len(panel.labelled), "point") if panel.labelled else "None"
            self._rows.append((parameter.label, {0: text}, None, 0))
            self._openers[parameter.label] = choose
