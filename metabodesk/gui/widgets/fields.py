"""One editor for each type of parameter."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from metabodesk.core.recipe.parameters import Parameter, Picks
from metabodesk.core.study.metadata import as_text
from metabodesk.gui.widgets.basic import Picker
from metabodesk.gui.widgets.checklist import ask_to_tick
from metabodesk.gui.widgets.choice_names import word_for

Commit = Callable[[Any], None]
Options = Callable[[], dict[str, str]]  # each value, with its text
_TYPING_PAUSE_MS = 700


@dataclass(frozen=True)
class Field:
    widget: QWidget
    show: Callable[[Any], None]


def field_for(parameter: Parameter, commit: Commit, options: Options) -> Field:
    if parameter.type is bool and not parameter.nullable:
        box = QCheckBox(parameter.label)
        box.clicked.connect(lambda: commit(box.isChecked()))
        return Field(box, box.setChecked)
    if parameter.picks or parameter.choices:
        is_long = parameter.many or parameter.picks in (Picks.FEATURE, Picks.SAMPLE)
        return (_ticked if is_long else _one_of)(parameter, commit, options)
    return _typed(parameter, commit)


def _one_of(parameter: Parameter, commit: Commit, options: Options) -> Field:
    picker = Picker()

    def show(value: Any) -> None:
        unset = [None] if parameter.nullable else [""] * (parameter.default == "")
        texts = {keyword: word_for(parameter, keyword) for keyword in (*unset, *parameter.choices)}
        texts |= options()
        texts.setdefault(value, f"{value} (absent)")
        picker.offer(texts, value)

    picker.picked.connect(commit)
    return Field(picker, show)


class Opener(Picker):
    """Looks like the drop-down lists around it, but opens a dialog."""

    def __init__(self, choose: Callable[[], None]) -> None:
        super().__init__()
        self._choose = choose

    def showPopup(self) -> None:
        self._choose()


def _ticked(parameter: Parameter, commit: Commit, options: Options) -> Field:
    chosen: list[str] = []

    def show(value: Any) -> None:
        chosen[:] = map(as_text, (value or ()) if parameter.many else filter(None, [value]))
        opener.offer([", ".join(word_for(parameter, item) for item in chosen or [""])])

    def apply(ticked: list[str]) -> None:
        commit(ticked if parameter.many else next(iter(ticked), parameter.default))

    def choose() -> None:
        keywords = {as_text(word): word_for(parameter, word) for word in parameter.choices}
        ask_to_tick(opener, parameter, keywords or options(), chosen, apply)

    opener = Opener(choose)
    return Field(opener, show)


def _typed(parameter: Parameter, commit: Commit) -> Field:
    can_be_unset = parameter.nullable or parameter.unset != "off"
    line = QLineEdit(placeholderText=word_for(parameter, None) if can_be_unset else "")
    pause = QTimer(line, singleShot=True, interval=_TYPING_PAUSE_MS)

    def item(text: str) -> Any:
        try:
            return text if parameter.type is str else float(text.replace(",", "."))
        except ValueError:
            return text  # validation then says what is expected

    def value() -> Any:
        text = line.text().strip()
        if parameter.many:
            return [
                item(part.strip()) for part in text.replace(";", ",").split(",") if part.strip()
            ]
        return None if parameter.nullable and not text else item(text)

    def finish() -> None:
        pause.stop()
        if line.isModified():
            commit(value())

    def show(shown: Any) -> None:
        if not pause.isActive() and shown != (tuple(value()) if parameter.many else value()):
            line.setText(", ".join(map(as_text, shown or ())) if parameter.many else as_text(shown))

    line.textEdited.connect(lambda: pause.start())
    pause.timeout.connect(finish)
    line.editingFinished.connect(finish)
    return Field(line, show)
