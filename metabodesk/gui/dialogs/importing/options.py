"""The import choices as a form. Each list starts with what was detected."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFormLayout, QLineEdit, QWidget

from metabodesk.gui.dialogs.importing.preview import ROLE_TITLES
from metabodesk.gui.widgets.basic import Picker, label, tooltip
from metabodesk.io.importing.choices import Choices
from metabodesk.io.importing.importer import Reading
from metabodesk.io.importing.layouts import LAYOUTS
from metabodesk.io.importing.vocabulary import bare

_MEANINGS = ("group", "type", "batch", "order", "subject", "time")
_ROW_ORDER, _NO_COLUMN = "\0rows", ""
_FIXED: dict[str, tuple[str, dict[str, Any]]] = {
    "samples_in": ("Samples in", {"Rows": "rows", "Columns": "columns"}),
    "decimal": ("Decimal mark", {"Point": "point", "Comma": "comma"}),
    "log_base": ("Values", {"Intensities": None, "log2": 2.0, "log10": 10.0, "ln": math.e}),
    "keep_zeros": ("Zeros", {"Not detected": False, "Real values": True}),
    "rt_unit": ("RT in the file", {"Minutes": "minutes", "Seconds": "seconds"}),
    "dates": ("Dates", {"Day first": "day_first", "Month first": "month_first"}),
}


class Options(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.choices = Choices()
        self.pickers: dict[str, Picker] = {}
        self._values: dict[str, list[Any]] = {}
        self._origins: Mapping[str, str] = {}
        self._form = QFormLayout(self)
        self._form.setContentsMargins(0, 0, 0, 0)
        self._form.setVerticalSpacing(4)
        self._form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self._form.addRow(label("Table", "heading"))
        titles = {"layout": "Layout", "sheet": "Sheet", "block": "Intensities"}
        titles |= {"header_row": "Header"} | {name: title for name, (title, _) in _FIXED.items()}
        for name, title in titles.items():
            self._add(name, title, self._choose_option)
        self.missing = QLineEdit(placeholderText="More words, such as: sat, bad")
        self.missing.editingFinished.connect(self._choose_missing)
        self._form.addRow("Missing", self.missing)
        self._form.addRow(label("Sample columns", "heading"))
        for meaning in _MEANINGS:
            self._add(meaning, ROLE_TITLES[meaning], self._choose_meaning)
        self.show_reading(None, (), "")

    def choose(self, **changes: Any) -> None:
        if (chosen := replace(self.choices, **changes)) != self.choices:
            self.choices = chosen
            self.changed.emit()

    def give_role(self, header: str, role: str) -> None:
        """Most roles fit one column only, which takes the role from any other."""
        is_shared = role in ("intensity", "metadata", "ignore")
        roles = {
            h: r
            for h, r in self.choices.columns.items()
            if h != header and (is_shared or r != role)
        }
        self.choose(columns=roles | ({header: role} if role else {}))

    def show_reading(self, reading: Reading | None, sheets: Sequence[str], error: str) -> None:
        """Without a reading, the lists that depend on one stay as they are."""
        table, name = (reading.table, reading.layout.title) if reading else (None, "")
        layouts = sorted(LAYOUTS, key=lambda layout: layout.title.casefold())
        self._offer("layout", {layout.title: layout.name for layout in layouts}, name)
        self._offer(
            "sheet", {s: s for s in sheets}, reading.sheet if reading else "", len(sheets) > 1
        )
        number = self.choices.header_row
        self._offer("header_row", {f"Row {number}": number}, "", number is not None)
        detected = {}
        if reading and table:
            self._offer("block", {b: b for b in table.blocks}, table.block, len(table.blocks) > 1)
            detected["samples_in"] = table.samples_in.title()
            detected["decimal"] = "Comma" if table.regions.grid.notation.comma else "Point"
            detected["rt_unit"] = reading.rt_unit.title()
            self._origins = reading.origins
        elif "block" not in self._values:
            self._offer("block", {}, "", False)
        wanted = {
            "samples_in": not table or bool(table.samples_in),
            "rt_unit": bool(reading and reading.rt_unit),
            "dates": bool(self.choices.dates) or "--dates" in error,
        }
        for option, (_, values) in _FIXED.items():
            self._offer(option, values, detected.get(option, ""), wanted.get(option, True))
        if reading or "group" not in self._values:
            for meaning in _MEANINGS:
                self._offer_columns(meaning, reading)
                self.pickers[meaning].setEnabled(reading is not None)

    def _add(self, name: str, title: str, choose: Callable[[str, Any], None]) -> None:
        self.pickers[name] = picker = Picker()
        picker.setAccessibleName(title)
        picker.activated.connect(lambda place: choose(name, self._values[name][place]))
        self._form.addRow(title, picker)

    def _offer(self, name: str, options: dict[str, Any], detected: str, shown: bool = True) -> None:
        chosen = getattr(self.choices, name)
        if name not in ("log_base", "keep_zeros"):
            first = f"{detected} (detected)" if detected and chosen is None else "Detect"
            options = {first: None, **options}
        self._fill(name, options, chosen)
        self._form.setRowVisible(self.pickers[name], shown or bool(chosen))

    def _fill(self, name: str, options: dict[str, Any], chosen: Any) -> None:
        self._values[name] = list(options.values())
        current = next((title for title, value in options.items() if value == chosen), "")
        self.pickers[name].offer(options, current)
        self.pickers[name].setToolTip(tooltip(current))

    def _offer_columns(self, meaning: str, reading: Reading | None) -> None:
        headers = list(reading.sample_headers) if reading else []
        likely = reading.group_candidates if reading and meaning == "group" else ()
        current = self._origins.get(meaning, _NO_COLUMN)
        options = {"None": _NO_COLUMN}
        if reading and meaning == "type" and not current and set(reading.study.types) != {"sample"}:
            options, current = {"From names and labels": "\0found", "None": _NO_COLUMN}, "\0found"
        elif meaning == "type" and not self.choices.types_from_names:
            options["From names and labels"] = "\0found"
        if meaning == "order":
            options["As listed in the table"] = _ROW_ORDER
            current = _ROW_ORDER if self.choices.row_order else current
        for header in sorted(headers, key=lambda header: header not in likely):
            options[bare(header) + " (candidate)" * (header in likely and not current)] = header
        self._fill(meaning, options, current)

    def _choose_option(self, name: str, value: Any) -> None:
        # Another sheet or layout has other blocks and headers.
        anew: dict[str, Any] = (
            {"block": None, "header_row": None, "columns": {}}
            if name in ("sheet", "layout")
            else {}
        )
        if value != getattr(self.choices, name):
            self.choose(**anew, **{name: value})

    def _choose_meaning(self, meaning: str, header: str) -> None:
        roles = {h: role for h, role in self.choices.columns.items() if role != meaning}
        changes: dict[str, Any] = {}
        if meaning == "order":
            changes["row_order"] = header == _ROW_ORDER
        if meaning == "type":
            changes["types_from_names"] = header != _NO_COLUMN
        if header == _NO_COLUMN and meaning in self._origins:
            roles[self._origins[meaning]] = "metadata"
        elif header and not header.startswith("\0"):
            roles[header] = meaning
        self.choose(columns=roles, **changes)

    def _choose_missing(self) -> None:
        words = (word.strip() for word in self.missing.text().split(","))
        self.choose(missing=tuple(filter(None, words)))
