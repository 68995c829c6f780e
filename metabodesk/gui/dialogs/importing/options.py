"""The import choices as a form. Each list starts with what was detected."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from enum import Enum
from functools import partial
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFormLayout, QLineEdit, QWidget

from metabodesk.core.study.study import Study
from metabodesk.gui.dialogs.importing.preview import ROLE_TITLES
from metabodesk.gui.widgets.basic import Picker, label, tooltip
from metabodesk.io.importing.choices import Choices
from metabodesk.io.importing.importer import Reading
from metabodesk.io.importing.layouts import LAYOUTS
from metabodesk.io.importing.questions import Answer
from metabodesk.io.importing.saved_choices import template_names, with_template
from metabodesk.io.importing.vocabulary import bare

_MEANINGS = ("group", "type", "batch", "order", "subject", "time")
_ENCODINGS = {
    "cp1252": "Western European",
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp1257": "Baltic",
    "gbk": "Chinese, simplified",
    "cp950": "Chinese, traditional",
    "cp932": "Japanese",
    "cp949": "Korean",
    "mac_roman": "Western, from a Mac",
}
_FIXED: dict[str, tuple[str, dict[Any, str]]] = {
    "samples_in": ("Samples in", {"rows": "Rows", "columns": "Columns"}),
    "encoding": ("Encoding", _ENCODINGS),
    "decimal": ("Decimal mark", {"point": "Point", "comma": "Comma"}),
    "log_base": ("Values", {None: "Intensities", 2.0: "log2", 10.0: "log10", math.e: "ln"}),
    "keep_zeros": ("Zeros", {False: "Not detected", True: "Real values"}),
    "rt_unit": ("RT in the file", {"minutes": "Minutes", "seconds": "Seconds"}),
    "dates": ("Dates", {"day_first": "Day first", "month_first": "Month first"}),
}


class _Source(Enum):
    """Where a sample column comes from, other than from a column of a file."""

    NONE = "None"
    NAMES = "From names and labels"
    ROW_ORDER = "As listed in the table"


class Options(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.choices = Choices()
        self.pickers: dict[str, Picker] = {}
        self._origins: Mapping[str, str] = {}
        self._form = QFormLayout(self)
        self._form.setContentsMargins(0, 0, 0, 0)
        self._form.setVerticalSpacing(4)
        self._form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self._add("match_by", "Match by", self._choose_option)
        self.offer_matching([])
        self._form.addRow(label("Table", "heading"))
        self._add("template", "Template", lambda _, name: self.start_from(name))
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
        self.show_reading(None, ())

    def choose(self, **changes: Any) -> None:
        if (chosen := replace(self.choices, **changes)) != self.choices:
            self.choices = chosen
            self.changed.emit()

    def give_role(self, header: str, role: str) -> None:
        """Most roles fit one column only, which takes the role from any other."""
        is_shared = role in ("intensity", "metadata", "ignore")
        chosen = self.choices.columns.items()
        roles = {h: r for h, r in chosen if h != header and (is_shared or r != role)}
        self.choose(columns=roles | ({header: role} if role else {}))

    def start_from(self, template: str | None) -> None:
        files = {"pasted": self.choices.pasted, "combine": self.choices.combine}
        self.choose(**vars(with_template({"template": template, **files})))

    def answer(self, answer: Answer) -> None:
        self.choose(**vars(answer.applied_to(self.choices)))

    def show_reading(
        self, reading: Reading | None, sheets: Sequence[str], is_unicode: bool = True
    ) -> None:
        """Without a reading, the lists that depend on one stay as they are."""
        table, name = (reading.table, reading.layout.title) if reading else (None, "")
        templates = template_names()
        self._fill("template", {None: "None", **{t: t for t in templates}}, self.choices.template)
        self._form.setRowVisible(self.pickers["template"], bool(templates))
        self.missing.setText(", ".join(self.choices.missing))
        layouts = sorted(LAYOUTS, key=lambda layout: layout.title.casefold())
        self._offer("layout", {layout.name: layout.title for layout in layouts}, name)
        self._offer(
            "sheet", {s: s for s in sheets}, reading.sheet if reading else "", len(sheets) > 1
        )
        number = self.choices.header_row
        self._offer("header_row", {number: f"Row {number}"} if number else {}, "", False)
        detected = {}
        if reading and table:
            self._offer("block", {b: b for b in table.blocks}, table.block, len(table.blocks) > 1)
            detected["samples_in"] = table.samples_in.title()
            detected["decimal"] = "Comma" if table.regions.grid.notation.comma else "Point"
            detected["rt_unit"] = reading.rt_unit.title()
            self._origins = reading.origins
        elif not self.pickers["block"].options:
            self._offer("block", {}, "", False)
        wanted = {
            "samples_in": not table or bool(table.samples_in),
            "rt_unit": bool(reading and reading.rt_unit),
            "encoding": not is_unicode,
            "dates": False,
        }
        for option, (_, values) in _FIXED.items():
            self._offer(option, values, detected.get(option, ""), wanted.get(option, True))
        if reading or not self.pickers["group"].options:
            for meaning in _MEANINGS:
                self._offer_columns(meaning, reading)
                self.pickers[meaning].setEnabled(reading is not None)

    def offer_matching(self, assays: Sequence[Study]) -> None:
        """The columns by which several assays' samples could be paired."""
        chosen, tables = self.choices.match_by, [study.samples for study in assays]
        shared = [
            h for table in tables[:1] for h in table.columns if all(h in other for other in tables)
        ]
        columns = [
            *(h for h in shared if h not in ("type", "batch", "group")),
            *filter(None, [chosen]),
        ]
        self._fill("match_by", {None: "Sample names"} | {h: h for h in columns}, chosen)
        self._form.setRowVisible(self.pickers["match_by"], bool(assays or chosen))

    def _add(self, name: str, title: str, choose: Callable[[str, Any], None]) -> None:
        self.pickers[name] = picker = Picker()
        picker.setAccessibleName(title)
        picker.picked.connect(partial(choose, name))
        self._form.addRow(title, picker)

    def _offer(self, name: str, options: dict[Any, str], detected: str, shown: bool = True) -> None:
        chosen = getattr(self.choices, name)
        if name not in ("log_base", "keep_zeros"):
            first = f"{detected} (detected)" if detected and chosen is None else "Detect"
            options = {None: first, **options}
            if name == "encoding":
                options[None] = "Western (assumed)"
        self._fill(name, options, chosen)
        self._form.setRowVisible(self.pickers[name], shown or bool(chosen))

    def _fill(self, name: str, options: dict[Any, str], chosen: Any) -> None:
        self.pickers[name].offer(options, chosen)
        self.pickers[name].setToolTip(tooltip(options.get(chosen, "")))

    def _offer_columns(self, meaning: str, reading: Reading | None) -> None:
        headers = list(reading.sample_headers) if reading else []
        likely = reading.group_candidates if reading and meaning == "group" else ()
        origin = self._origins.get(meaning)
        sources, current = [_Source.NONE], origin or _Source.NONE
        if reading and meaning == "type" and not origin and set(reading.study.types) != {"sample"}:
            sources, current = [_Source.NAMES, _Source.NONE], _Source.NAMES
        elif meaning == "type" and not self.choices.types_from_names:
            sources.append(_Source.NAMES)
        if meaning == "order":
            sources.append(_Source.ROW_ORDER)
            current = _Source.ROW_ORDER if self.choices.row_order else current
        options: dict[_Source | str, str] = {source: source.value for source in sources}
        for header in sorted(headers, key=lambda header: header not in likely):
            options[header] = bare(header) + " (candidate)" * (header in likely and not origin)
        self._fill(meaning, options, current)

    def _choose_option(self, name: str, value: Any) -> None:
        changes = {name: value}
        if name in ("sheet", "layout"):  # another one has other blocks and headers
            changes |= {"block": None, "header_row": None, "columns": {}}
        if value != getattr(self.choices, name):
            self.choose(**changes)

    def _choose_meaning(self, meaning: str, source: _Source | str) -> None:
        roles = {h: role for h, role in self.choices.columns.items() if role != meaning}
        changes: dict[str, Any] = {}
        if meaning == "order":
            changes["row_order"] = source is _Source.ROW_ORDER
        if meaning == "type":
            changes["types_from_names"] = source is not _Source.NONE
        if source is _Source.NONE and meaning in self._origins:
            roles[self._origins[meaning]] = "metadata"
        elif isinstance(source, str):
            roles[source] = meaning
        self.choose(columns=roles, **changes)

    def _choose_missing(self) -> None:
        words = (word.strip() for word in self.missing.text().split(","))
        self.choose(missing=tuple(filter(None, words)))
