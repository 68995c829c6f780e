"""Finds the dialogs that commands and controls open, and whether each control has an effect.

A route is a way in, followed by moves. Each route is taken from the same start, so a move has an
effect if a route ends differently with it than without. For a control that holds a value, the
difference must still be there once the dialog has been accepted.
"""

import ast
import sys
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from PySide6.QtCore import Qt
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import (
    QAbstractButton,
    QComboBox,
    QDialog,
    QLabel,
    QLineEdit,
    QListWidget,
    QPlainTextEdit,
    QPushButton,
    QTabBar,
    QTextBrowser,
    QToolButton,
)

import metabodesk.gui
from metabodesk.core.recipe.catalogue import modules_below
from metabodesk.gui.grid.table import TableView
from metabodesk.gui.widgets.basic import Dialog
from metabodesk.gui.widgets.form import Form
from tests.gui.driver import settle
from tests.gui.form_check import check_form
from tests.gui.gestures import (
    catch_up,
    click_on,
    close_popups,
    dialogs,
    gestures,
    is_passive,
    parts_of,
    press_key,
)

ACCEPT, ESCAPE = "accept", "escape"
_MOST_WAYS, _MOST_DETOURS = 4, 6


class Move(NamedTuple):
    dialog: str
    control: str
    gesture: str
    way: int = 0


def dialogs_in_the_source():
    """Each subclass of QDialog, and each line that makes a plain dialog."""
    list(modules_below("metabodesk.gui"))
    found, classes = set(), QDialog.__subclasses__()
    for kind in classes:
        classes += kind.__subclasses__()
        if kind.__module__.startswith("metabodesk") and not kind.__subclasses__():
            found.add(kind.__name__)
    for path in Path(metabodesk.gui.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Call) and ast.unparse(node.func) in ("Dialog", "QDialog"):
                found.add(f"{path.name}:{node.lineno}")
    return found - {"Dialog"}


@contextmanager
def dialogs_named_by_their_line():
    def make(self, *parts, make=Dialog.__init__, **options):
        make(self, *parts, **options)
        caller = sys._getframe(1)
        if type(self) is Dialog:
            self.setObjectName(f"{Path(caller.f_code.co_filename).name}:{caller.f_lineno}")

    with patch.object(Dialog, "__init__", make):
        yield


def _name(dialog):
    return dialog.objectName() or type(dialog).__name__


def _parts(dialog):
    """By names that stay the same when the dialog is opened again."""
    found, seen = {}, Counter()
    for part in parts_of(dialog):
        text = part.text() if isinstance(part, QAbstractButton) else ""
        text = "accept" if part is _accept_button(dialog) else text
        title = part.accessibleName() or part.property("placeholderText") or text
        name = f"{type(part).__name__} {title}"
        seen[name] += 1
        found[f"{name.strip()} #{seen[name]}"] = part
    return found


def _shown(part):
    match part:
        case QLabel():
            picture = part.pixmap().toImage()
            return part.text(), picture.isNull() or bytes(picture.constBits())
        case QComboBox():
            return part.currentText()
        case QLineEdit():
            return part.text()
        case QPlainTextEdit():
            return part.toPlainText()
        case QTextBrowser():
            return part.toPlainText(), part.textCursor().position()
        case QListWidget():
            items = map(part.item, range(part.count()))
            return [(i.text(), i.isHidden(), i.isSelected(), _swatch(i)) for i in items]
        case TableView():
            return part.isVisible(), part.frame().to_csv()
        case Form():
            return part.settings
    return None


def _swatch(item):
    """Not its icon, since no two of those are equal."""
    return None if isinstance(found := item.data(Qt.DecorationRole), QIcon) else found


def _accept_button(dialog):
    return getattr(dialog, "accept_button", None)


def _holds_a_value(control):
    """Buttons, tabs, tables and searches only change what the dialog shows."""
    is_search = isinstance(control, QLineEdit) and control.placeholderText() == "Search"
    return not (is_search or isinstance(control, QPushButton | QToolButton | QTabBar | TableView))


class Explorer:
    def __init__(self, window, ways_in, start_again, world):
        """`ways_in` are functions by name; `world` gives all that a dialog could change."""
        self.window, self.ways_in, self.start_again, self.world = (
            window,
            ways_in,
            start_again,
            world,
        )
        self.controls = set()  # every one that was seen, even if hidden
        self.reached = {}  # each gesture, with the routes after which it can be made
        self.working = {}  # each gesture that has an effect, with a route that shows it
        self._ends, self._forms = {}, set()
        self._questions = {}  # how each gesture's effect is told
        self._taken = None

    def explore(self):
        for name in self.ways_in:
            self._end_of((name,))
        tried = set()
        for detours in (False, True):
            while left := [
                (gesture, route)
                for gesture, routes in self.reached.items()
                for route in (routes[:1] if detours else routes)
                if gesture not in self.working and (gesture, route, detours) not in tried
            ]:
                gesture, route = left[0]
                tried.add((gesture, route, detours))
                starts = self._detours(gesture, route) if detours else [route]
                any(self._try(gesture, start) for start in starts)

    def _unsteady(self):
        """Routes that do not end the same way twice, on which every move would seem to work."""
        firsts = {gesture[0]: routes[0] for gesture, routes in reversed(self.reached.items())}
        for first in firsts.values():
            for route in (first, (*first, ACCEPT)):
                end = self._end_of(route)
                if not self._take(route) or self._look() != end:
                    yield route

    def faults(self):
        dead = self.reached.keys() - self.working.keys()
        unreached = self.controls - {gesture[:2] for gesture in self.reached}
        unopened = dialogs_in_the_source() - {dialog for dialog, _ in self.controls}
        return [
            *(f"{route} does not repeat itself" for route in self._unsteady()),
            *(
                f"{dialog}: {control}: '{what}' has no effect"
                for dialog, control, what in sorted(dead)
            ),
            *(
                f"{dialog}: {control} was never within reach"
                for dialog, control in sorted(unreached)
            ),
            *(f"{dialog} was never opened" for dialog in sorted(unopened)),
        ]

    def _detours(self, gesture, route):
        """Some controls matter only after another: the nearest are tried first."""
        order = list(self.reached)
        others = [
            g
            for g, way in self.working.items()
            if g[0] == gesture[0] and way[: len(route)] == route
        ]
        others.sort(key=lambda other: abs(order.index(other) - order.index(gesture)))
        return [self.working[other] for other in others[:_MOST_DETOURS]]

    def _try(self, gesture, route):
        for way in range(_MOST_WAYS):
            moved = (*route, Move(*gesture, way))
            if self._end_of(moved) is None:
                return False
            if self._has_effect(gesture, route, moved):
                self.working[gesture] = moved
                return True
        return False

    def _has_effect(self, gesture, route, moved):
        # What a control itself shows is no effect, except for the order of a table.
        own = None if gesture[2] == "sort" else gesture[:2]

        def differ(one, other):
            one, other = self._end_of(one), self._end_of(other)
            return any(one.get(key) != other.get(key) for key in {*one, *other} - {own})

        match self._questions[gesture]:
            case "leaves":
                return not differ(moved, (*route, ESCAPE))
            case "lasts":
                return differ((*moved, ACCEPT), (*route, ACCEPT))
        return differ(moved, route) and differ(moved, (*route, ESCAPE))

    def _end_of(self, route):
        """All that can be seen at the end of a route. None if it cannot be taken."""
        if route not in self._ends:
            self._ends[route] = self._look() if self._take(route) else None
            if self._ends[route] and dialogs():
                self._note_controls(route)
        return self._ends[route]

    def _take(self, route):
        taken, self._taken = self._taken, None
        if taken != route[:-1]:
            close_popups()
            for dialog in reversed(dialogs()):
                dialog.close()
                dialog.deleteLater()
            catch_up()
            self.start_again()
            taken = ()
        for move in route[len(taken) :]:
            if not self._make(move):
                return False
            settle(self.window)
        self._taken = route
        return True

    def _make(self, move):
        if move in self.ways_in:
            self.ways_in[move]()
        elif not dialogs():
            return move in (ACCEPT, ESCAPE)
        elif move == ACCEPT:
            if button := _accept_button(dialogs()[-1]):
                click_on(button)
        elif move == ESCAPE:
            press_key(dialogs()[-1], Qt.Key_Escape)
        else:
            dialog = dialogs()[-1]
            control = _parts(dialog).get(move.control) if _name(dialog) == move.dialog else None
            ways = (
                gestures(control).get(move.gesture, []) if control and control.isVisible() else []
            )
            if move.way >= len(ways):
                return False
            ways[move.way]()
        return True

    def _look(self):
        """A plan's table counts even behind its plot, which shows the same answer."""
        return self.world() | {
            (_name(dialog), name): (part.isEnabled(), _shown(part))
            for dialog in dialogs()
            for name, part in _parts(dialog).items()
            if isinstance(part, TableView)
            or (part.isVisible() and not isinstance(part.parentWidget(), QLineEdit))
        }

    def _note_controls(self, route):
        dialog, forms = dialogs()[-1], []
        can_accept = _accept_button(dialog) is not None
        for name, control in _parts(dialog).items():
            if is_passive(control):
                continue
            place, possible = (_name(dialog), name), gestures(control)
            assert possible is not None, f"{place}: this kind of control is not covered"
            self.controls.add(place)
            if not (control.isVisible() and control.isEnabled()):
                continue
            leaves = isinstance(control, QPushButton) and control.text() in ("Cancel", "Close")
            for what in possible:
                routes = self.reached.setdefault((*place, what), [])
                if route[0] not in [known[0] for known in routes]:
                    routes.append(route)
                lasts = can_accept and _holds_a_value(control) and what != "open"
                self._questions[*place, what] = "leaves" if leaves else "lasts" if lasts else ""
            if isinstance(control, Form) and place not in self._forms:
                self._forms.add(place)
                forms.append(control)
        for form in forms:
            self._taken = None
            with patch.object(self.window.worker, "submit"):
                check_form(form, lambda form=form: form.settings)
