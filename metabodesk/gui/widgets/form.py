"""A form generated from declared parameters. Each edit applies at once."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QGridLayout, QSizePolicy, QWidget

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.recipe.parameters import Parameter, Picks, Settings, parameters
from metabodesk.core.study.metadata import as_text
from metabodesk.core.study.study import Study
from metabodesk.core.wording import natural_key
from metabodesk.gui.widgets.basic import button, column, label, tooltip
from metabodesk.gui.widgets.fields import Field, field_for


class Form(QWidget):
    edited = Signal(object, str)  # the new settings, and the label of what changed

    def __init__(self, settings: Settings, study: Study | None = None) -> None:
        super().__init__()
        self.settings, self._study = settings, study
        self.fields: dict[str, Field] = {}
        self._labels: dict[str, QWidget] = {}
        self._show_advanced = False
        grid = QGridLayout()
        grid.setSpacing(4)
        declared = _in_order(parameters(type(settings)))
        for place, parameter in enumerate(declared):
            field = field_for(
                parameter, partial(self._commit, parameter), partial(self._options, parameter)
            )
            name = label(parameter.label + f" ({parameter.unit})" * bool(parameter.unit), wrap=True)
            for widget in (field.widget, name):
                widget.setToolTip(tooltip(parameter.help))
            field.widget.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            field.widget.setAccessibleName(parameter.label)
            if isinstance(field.widget, QCheckBox):
                grid.addWidget(field.widget, place, 0, 1, 2)
            else:
                grid.addWidget(name, place, 0)
                grid.addWidget(field.widget, place, 1)
                self._labels[parameter.name] = name
            self.fields[parameter.name] = field
        wordy = any(parameter.unit for parameter in declared)  # long labels, short numbers
        grid.setColumnStretch(0, 4 if wordy else 2)
        grid.setColumnStretch(1, 3)
        self._more = button("More options", self._unfold, "link")
        self.problem = label("", "bad", wrap=True)
        self.setLayout(column(grid, self._more, self.problem, spacing=2))
        self.problem.hide()
        self.present(settings, study)

    def present(self, settings: Settings, study: Study | None) -> None:
        if settings != self.settings:
            self.problem.hide()
        elif self.problem.isVisible():
            return  # the user is still correcting an entry
        self.settings, self._study = settings, study
        folded = False
        for name in self.fields:
            parameter = parameters(type(settings))[name]
            value = getattr(settings, name)
            applies = all(
                getattr(settings, other) in values for other, values in parameter.when.items()
            )
            hidden = parameter.advanced and not self._show_advanced and value == parameter.default
            folded |= applies and hidden
            for widget in filter(None, (self.fields[name].widget, self._labels.get(name))):
                widget.setVisible(applies and not hidden)
            if applies and not hidden:
                self.fields[name].show(value)
        self._more.setVisible(folded)

    def complain(self, text: str) -> None:
        self.problem.setText(text)
        self.problem.show()

    def _unfold(self) -> None:
        self._show_advanced = True
        self.problem.hide()
        self.present(self.settings, self._study)

    def _commit(self, parameter: Parameter, value: Any) -> None:
        changes = {parameter.name: value}
        if value != getattr(self.settings, parameter.name):  # a new column has other levels
            changes |= {
                other.name: other.default
                for other in parameters(type(self.settings)).values()
                if other.of == parameter.name and other.picks in (Picks.LEVEL, Picks.FEATURE_LEVEL)
            }
        try:
            parameter.checked(value)
        except ValueError:
            self.complain(f"{parameter.label} must be {parameter.expectation}.")
            return
        try:
            changed = replace(self.settings, **changes)
        except MetaboDeskError as error:
            self.complain(str(error))
            return
        self.problem.hide()
        self.present(changed, self._study)
        self.edited.emit(changed, parameter.label)

    def _options(self, parameter: Parameter) -> dict[str, str]:
        if parameter.picks is Picks.FEATURE and self._study is not None:
            features = self._study.features
            pairs = zip(features.index.tolist(), features["label"].tolist(), strict=True)
            return {name: text if text == name else f"{text} ({name})" for name, text in pairs}
        names = *self.settings.offered(parameter.name), *self._names(parameter)
        return {name: name for name in names}

    def _names(self, parameter: Parameter) -> list[str]:
        if (study := self._study) is None:
            return []
        source = getattr(self.settings, parameter.of, parameter.of)
        match parameter.picks:
            case Picks.SAMPLE_COLUMN:
                return list(study.samples.columns)
            case Picks.NUMERIC_COLUMN:
                return list(study.samples.select_dtypes("number").columns)
            case Picks.FEATURE_COLUMN:
                return list(study.features.columns)
            case Picks.LEVEL:
                return study.levels(source, np.ones(len(study.samples), bool))
            case Picks.FEATURE_LEVEL if source in study.features:
                return sorted(set(map(as_text, study.features[source].dropna())), key=natural_key)
            case Picks.SAMPLE:
                return list(study.samples.index.tolist())
        return []


def _in_order(declared: dict[str, Parameter]) -> list[Parameter]:
    """As declared, but a column's levels follow the column, and the name comes last."""
    names = list(declared)

    def place(parameter: Parameter) -> tuple[bool, bool, float]:
        owner = declared.get(parameter.of) if parameter.picks is Picks.LEVEL else None
        follows = owner is not None and owner.advanced == parameter.advanced
        at = names.index(parameter.of) + 0.5 if follows else names.index(parameter.name)
        return parameter.advanced, parameter.name == "name", at

    return sorted((p for p in declared.values() if not p.stored), key=place)
