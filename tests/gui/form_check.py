"""Changes every field of a form by hand, and checks what each change does."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QComboBox, QLineEdit, QListWidget

from metabodesk.core.recipe.parameters import IS_SET, Picks, parameters
from metabodesk.gui.widgets.basic import Picker
from metabodesk.gui.widgets.choice_names import word_for
from metabodesk.gui.widgets.fields import Opener
from tests.gui.gestures import (
    click_item,
    click_on,
    dialogs,
    is_passive,
    named,
    open_list,
    parts_of,
    pick,
    type_into,
)


def check_form(form, current, undo=None):
    """`current` gives the settings that the form is meant to change."""
    declared = {name: p for name, p in parameters(type(current())).items() if not p.stored}
    assert form.fields.keys() == declared.keys()
    fields = [field.widget for field in form.fields.values()]
    others = [part for part in parts_of(form) if not is_passive(part) and part not in fields]
    assert [part.text() for part in others] == ["More options"], "a control is not covered"
    for parameter in declared.values():
        where = f"{type(current()).__name__}.{parameter.name}"
        widget, changes = _brought_up(form, parameter, current), 0
        for edit in _edits(widget, parameter, current):
            before, shown = current(), _shown(widget)
            value = edit()
            assert not form.problem.isVisible(), f"{where}: {form.problem.text()}"
            assert current() == _with(before, parameter, value), f"{where} is not {value!r}"
            assert _shows(widget, parameter, value), f"{where} shows {_shown(widget)!r}"
            changes += current() != before
            if undo and current() != before:
                undo()
                assert (current(), _shown(widget)) == (before, shown), f"{where} is not undone"
        assert changes, f"{where} could not be changed"


def _with(settings, parameter, value):
    """Nothing else changes, except that the levels of a former column are forgotten."""
    if getattr(settings, parameter.name) == value:
        return settings
    levels = {
        other.name: other.default
        for other in parameters(type(settings)).values()
        if other.of == parameter.name and other.picks in (Picks.LEVEL, Picks.FEATURE_LEVEL)
    }
    return replace(settings, **{parameter.name: value}, **levels)


def _brought_up(form, parameter, current):
    """The parameter's widget, after whatever a user must do to see it."""
    declared, needs = parameters(type(current())), dict(parameter.when)
    if parameter.picks in (Picks.LEVEL, Picks.FEATURE_LEVEL) and parameter.of in declared:
        needs.setdefault(parameter.of, IS_SET)
    for name, values in needs.items():
        if getattr(current(), name) not in values:
            other = _brought_up(form, declared[name], current)
            edits = _edits(other, declared[name], current)
            assert any(edit() in values for edit in edits), f"{parameter.name} cannot be reached"
    widget = form.fields[parameter.name].widget
    if parameter.advanced and not widget.isVisible():
        click_on(named(form, "More options"))
    assert widget.isVisible(), f"{type(current()).__name__}.{parameter.name} is not shown"
    return widget


def _edits(widget, parameter, current):
    """Functions that each change the widget, and give the value that the user means by that."""
    now = getattr(current(), parameter.name)
    if type(widget) is QCheckBox and parameter.type is bool:
        return [partial(_toggle, widget)]
    if type(widget) is Opener:
        return [partial(_tick, widget, parameter, current)]
    if type(widget) is Picker and not parameter.many:
        rows = [row for row in range(widget.count()) if row != widget.currentIndex()]
        rows = rows if parameter.choices else dict.fromkeys(rows[:1] + rows[-1:])
        return [partial(_pick, widget, parameter, widget.itemText(row)) for row in rows]
    if type(widget) is QLineEdit and parameter.type in (str, int, float):
        item = "abc" if parameter.type is str else _another_number(parameter, now)
        values = [(item, item * 2) if parameter.many else item]
        values += [None] * (parameter.nullable and now is not None)
        return [partial(_type, widget, value) for value in values]
    raise AssertionError(f"{parameter.name}: a {type(widget).__name__} for it is not covered")


def _toggle(box):
    wanted = not box.isChecked()
    click_on(box)
    return wanted


def _pick(picker, parameter, text):
    pick(picker, picker.findText(text))
    keywords = (*parameter.choices, None if parameter.nullable else "")
    return next((word for word in keywords if word_for(parameter, word) == text), text)


def _tick(opener, parameter, current):
    open_list(opener)
    items = dialogs()[-1].findChild(QListWidget)
    item = items.item(items.count() - 1)
    name, was_ticked = item.data(Qt.UserRole), item.checkState() == Qt.Checked
    assert word_for(parameter, name) in item.text()
    before = getattr(current(), parameter.name)
    click_item(items, items.indexFromItem(item))
    click_on(named(dialogs()[-1], "Apply"))
    if not parameter.many:
        return name
    return tuple(other for other in before or () if other != name) + (name,) * (not was_ticked)


def _type(line, value):
    type_into(line, _typed(value))
    return value


def _typed(value):
    items = () if value is None else value if isinstance(value, tuple) else (value,)
    return ", ".join(item if isinstance(item, str) else f"{item:g}" for item in items)


def _another_number(parameter, now):
    usual = now if isinstance(now, int | float) else parameter.low or 0
    for step in (1, -1) if parameter.type is int else (0.25, -0.25, 0.01):
        number = round(usual + step, 4)
        if parameter.nearest(number) == number or parameter.high is None:
            return number
    return parameter.high if usual != parameter.high else parameter.low


def _shown(widget):
    if isinstance(widget, QCheckBox):
        return widget.isChecked()
    return widget.currentText() if isinstance(widget, QComboBox) else widget.text()


def _shows(widget, parameter, value):
    if isinstance(widget, QComboBox):
        items = value or [""] if parameter.many else [value]
        return _shown(widget) == ", ".join(word_for(parameter, item) for item in items)
    return _shown(widget) == (value if isinstance(widget, QCheckBox) else _typed(value))
