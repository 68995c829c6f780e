"""Asks how to cut sample names into columns."""

from collections.abc import Callable, Sequence

from PySide6.QtWidgets import QComboBox, QFormLayout, QLineEdit, QWidget

from metabodesk.core.wording import listing
from metabodesk.gui.widgets.basic import Dialog, ElidedLabel, label, row
from metabodesk.io.importing.sheets.samples import cut_names

_MOST_PARTS = 10
_SUGGESTED = ("", "group", "subject", "time", "batch", "order", "type", "replicate")


def ask_for_parts(
    parent: QWidget, ids: Sequence[str], then: Callable[[str, list[str]], object]
) -> None:
    """`then` gets the separator, and a column name (or none) for each part."""
    likeliest = max("_- .", key=lambda mark: sum(mark in name for name in ids))
    separator = QLineEdit(likeliest, maxLength=8)
    separator.setAccessibleName("Separator")
    separator.setFixedWidth(56)
    form, fields = QFormLayout(), []
    for place in range(_MOST_PARTS):
        name, values = QComboBox(editable=True), ElidedLabel(role="muted")
        name.addItems(_SUGGESTED)
        name.setFixedWidth(130)
        name.setAccessibleName(f"Column for part {place + 1}")
        if editor := name.lineEdit():
            editor.setPlaceholderText("Not used")
        form.addRow(name, values)
        fields.append((name, values))

    def show_parts() -> None:
        places = [str(place) for place in range(_MOST_PARTS)]
        parts = cut_names(ids, separator.text() or likeliest, places).values()
        for place, ((_, values), cells) in enumerate(zip(fields, parts, strict=True)):
            form.setRowVisible(place, any(cells))
            values.setText(listing(dict.fromkeys(filter(None, cells)), 6))

    def apply() -> None:
        names = [name.currentText() * form.isRowVisible(n) for n, (name, _) in enumerate(fields)]
        then(separator.text() or likeliest, names)

    separator.textChanged.connect(show_parts)
    heading = row(label("Cut the names at"), separator, label("and name the parts to keep:"), None)
    opened = Dialog(parent, "Columns from sample names", "Add", apply, heading, form, None)
    opened.setMinimumWidth(520)
    show_parts()
