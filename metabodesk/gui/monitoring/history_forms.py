"""The small forms that change a history. Each hands its work to `change`."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QCompleter, QFormLayout, QLineEdit, QWidget

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.monitoring.control_chart import BASELINE_SIZE
from metabodesk.core.monitoring.events import Event, moment
from metabodesk.gui.shell.session import session
from metabodesk.gui.shell.window import Window
from metabodesk.gui.widgets.basic import Dialog, Part, Picker, label
from metabodesk.io.history.entries import acquisition_times
from metabodesk.io.history.history import History
from metabodesk.io.project.log import now

Fields = Mapping[str, QLineEdit | QCheckBox]
Change = Callable[[History, Callable[[], str]], object]


def ask_to_add(
    parent: QWidget,
    window: Window,
    path: Path,
    every: Sequence[History],
    current: History | None,
    change: Change,
) -> None:
    study, recipe, assay = window.document.study, window.document.recipe, window.document.assay
    assert study
    fields = {}
    for part in ("instrument", "method"):
        fields[part.title()] = line = QLineEdit(getattr(current, part, ""))
        line.setCompleter(known := QCompleter(sorted({getattr(h, part) for h in every}), line))
        known.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
    if assay:  # the method that was shown last is likely to be that of another assay
        fields["Method"].setText(assay)
    fields["Study"] = QLineEdit(session(window).name)
    if acquisition_times(window.document.edited_assay()) is None:
        # Not filled in: today's date would move a study that is added again.
        fields["Date of the run"] = QLineEdit(placeholderText=f"Such as {now()[:10]}")

    def planned() -> tuple[History, Callable[[], str]]:
        instrument, method, name, *day = (line.text() for line in fields.values())
        history, date = History(path, instrument, method), moment(day[0]) if any(day) else None
        return history, lambda: str(history.add(study, recipe, name=name, date=date, assay=assay))

    remark = "Adds the raw values of its QCs, controls, references and internal standards."
    remark += f" Only the assay that is shown is added: {assay}." * bool(assay)
    _ask(
        parent, "Add this study", "Add", fields, planned, change, label(remark, "muted", wrap=True)
    )


def ask_for_note(parent: QWidget, history: History, change: Change) -> None:
    text, day = QLineEdit(placeholderText="Such as: New column"), QLineEdit(now()[:10])
    restart = QCheckBox(f"Start a new baseline, of the next {BASELINE_SIZE} injections")
    until = QLineEdit(placeholderText="A date, for a longer baseline")
    until.textEdited.connect(lambda: restart.setChecked(True))
    restart.clicked.connect(lambda: until.clear())

    def planned() -> tuple[History, Callable[[], str]]:
        start, said, is_new, end = (
            day.text(),
            text.text(),
            restart.isChecked(),
            until.text().strip(),
        )
        event = Event.of(start, said, is_new, end)

        def work() -> str:
            history.note(start, said, new_baseline=is_new, until=end)
            return f"Noted {event}"

        return history, work

    fields: Fields = {"What happened": text, "Date": day, "": restart, "Baseline until": until}
    _ask(parent, "Note an event", "Note", fields, planned, change)


def ask_to_remove(
    parent: QWidget,
    history: History,
    studies: Sequence[str],
    events: Sequence[Event],
    change: Change,
) -> None:
    which = Picker()
    notes = {event.number: f"Note of {event}" for event in reversed(events)}
    which.offer({study: f"Study {study}" for study in reversed(studies)} | notes)

    def remove() -> None:
        chosen, said = which.value, f"Removed: {which.currentText()}"

        def work() -> str:
            history.remove(chosen) if isinstance(chosen, str) else history.remove_note(chosen)
            return said

        change(history, work)

    remark = f"This takes it out of {history} for everyone who uses the file, and cannot be undone."
    Dialog(
        parent,
        "Remove from the history",
        "Remove",
        remove,
        which,
        label(remark, "muted", wrap=True),
    )


def _ask(
    parent: QWidget,
    title: str,
    verb: str,
    fields: Fields,
    planned: Callable[[], tuple[History, Callable[[], str]]],
    change: Change,
    *below: Part,
) -> None:
    """It can be accepted only while `planned` finds nothing wrong with what is typed."""
    form, fault = QFormLayout(), label("", "warn", wrap=True)
    for name, control in fields.items():
        form.addRow(name, control)
        control.setAccessibleName(name)
    opened = Dialog(parent, title, verb, lambda: change(*planned()), form, *below, fault)

    def check() -> None:
        try:
            planned()
            fault.clear()
        except MetaboDeskError as error:
            fault.setText(str(error))
        opened.accept_button.setEnabled(not fault.text())
        opened.accept_button.setDefault(True)

    for control in fields.values():
        (control.toggled if isinstance(control, QCheckBox) else control.textChanged).connect(check)
    next(iter(fields.values())).setFocus()
    check()
