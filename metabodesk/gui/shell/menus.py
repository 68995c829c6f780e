"""Turns the commands into actions and menus."""

from collections.abc import Iterable

from PySide6.QtGui import QAction, QCursor, QKeySequence
from PySide6.QtWidgets import QMenu

from metabodesk.gui.shell.command import MENUS, Command
from metabodesk.gui.shell.window import Window
from metabodesk.gui.widgets.theme import icon


class Menus:
    def __init__(self, window: Window, commands: Iterable[Command]) -> None:
        self._window = window
        self.commands = sorted(commands, key=lambda command: command.rank)
        self.actions = {command.id: self._action(command) for command in self.commands}
        for name in MENUS:
            here = (c for c in self.commands if c.menu.partition("/")[0] == name)
            self._fill(window.menuBar().addMenu(f"&{name}"), here, nested=True)
        self._popups = {place: QMenu(window) for place in ("panel", "grid")}
        for place, menu in self._popups.items():
            self._fill(menu, (c for c in self.commands if place in c.popups), nested=False)

    def refresh(self) -> None:
        window = self._window
        for command in self.commands:
            self.actions[command.id].setEnabled(command.enabled(window))
            if command.checked:
                self.actions[command.id].setChecked(command.checked(window))
        for name, stack in (("undo", window.document.history), ("redo", window.document.undone)):
            what = f": {stack[-1][0]}".replace("&", "&&") if stack else ""
            self.actions[name].setText(name.title() + what)

    def pop_up(self, place: str) -> None:
        self._popups[place].popup(QCursor.pos())

    def _action(self, command: Command) -> QAction:
        action = QAction(command.title, self._window, checkable=command.checked is not None)
        action.setIconText(command.title.rstrip("…"))
        action.setShortcuts(QKeySequence.listFromString(command.shortcut))
        if command.toolbar:
            action.setIcon(icon(command.id))
        keys = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
        action.setToolTip(action.iconText() + f" ({keys})" * bool(keys))
        action.setData(command)
        action.triggered.connect(lambda: self._run(command))
        self._window.addAction(action)
        return action

    def _run(self, command: Command) -> None:
        try:
            if command.enabled(self._window):
                command.run(self._window)
        except Exception as error:
            self._window.report(error)
        self.refresh()

    def _fill(self, menu: QMenu, commands: Iterable[Command], *, nested: bool) -> None:
        menu.aboutToShow.connect(self.refresh)
        menus: dict[str, QMenu] = {"": menu}
        group = None
        for command in commands:
            inner = command.menu.partition("/")[2] if nested else ""
            if group != (group := command.rank // 10):
                menus.get(inner, menu).addSeparator()
            if inner not in menus:
                menus[inner] = menu.addMenu(inner)
            menus[inner].addAction(self.actions[command.id])
