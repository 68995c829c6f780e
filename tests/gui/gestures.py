"""Finds a window's controls, and operates them with the mouse and the keyboard.

Events go to the window rather than to the widget, so a hidden or covered control does not get them.
"""

from functools import partial
from itertools import zip_longest

from PySide6.QtCore import QEvent, QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QCheckBox,
    QComboBox,
    QDialogButtonBox,
    QFrame,
    QLabel,
    QLineEdit,
    QListWidget,
    QMenu,
    QPlainTextEdit,
    QProgressBar,
    QRadioButton,
    QScrollArea,
    QScrollBar,
    QStackedWidget,
    QTabBar,
    QTabWidget,
    QTextBrowser,
    QWidget,
)
from shiboken6 import isValid

from metabodesk.gui.dialogs.figures.page import PageSettings
from metabodesk.gui.dialogs.figures.preview import FigurePreview
from metabodesk.gui.dialogs.figures.subject import Subject
from metabodesk.gui.dialogs.importing.options import Options
from metabodesk.gui.dialogs.importing.preview import Preview
from metabodesk.gui.dialogs.importing.readings import Readings
from metabodesk.gui.dialogs.importing.tables import FrameView
from metabodesk.gui.grid.table import TableView
from metabodesk.gui.main_window import MainWindow
from metabodesk.gui.panels.notes import NotesWidget
from metabodesk.gui.plot.widget import ChartWidget
from metabodesk.gui.widgets.basic import ElidedLabel, Veil
from metabodesk.gui.widgets.fields import Opener
from metabodesk.gui.widgets.form import Form


def catch_up():
    """Layouts, zero-length timers and deletions."""
    for _ in range(6):  # a change of size climbs one layout at a time
        QApplication.sendPostedEvents(None, QEvent.LayoutRequest)
    QApplication.processEvents()
    QApplication.sendPostedEvents(None, QEvent.DeferredDelete)


def dialogs():
    """The windows other than the main one, the frontmost last."""
    found = [
        widget
        for widget in QApplication.topLevelWidgets()
        if widget.isVisible()
        and widget.windowType() in (Qt.Dialog, Qt.Window)
        and not isinstance(widget, MainWindow)
    ]
    return sorted(found, key=lambda dialog: (dialog.isModal(), len(ancestors(dialog))))


def ancestors(widget):
    parent = widget.parentWidget()
    return [] if parent is None else [parent, *ancestors(parent)]


def click_on(widget, point=None, button=Qt.LeftButton, *, twice=False):
    if point is None:
        has_mark = isinstance(widget, QCheckBox | QRadioButton)
        point = QPoint(7, widget.height() // 2) if has_mark else widget.rect().center()
    top = widget.window()
    for area in ancestors(widget):
        if isinstance(area, QScrollArea) and area.widget().isAncestorOf(widget):
            inside = widget.mapTo(area.widget(), point)
            area.ensureVisible(inside.x(), inside.y(), 0, 12)
    if top.windowType() != Qt.Popup and not top.isActiveWindow():
        top.activateWindow()
        QApplication.processEvents()
    handle, place = top.windowHandle(), widget.mapTo(top, point)
    assert handle, f"{top} was never shown"  # or QTest would abort the process
    QTest.mouseMove(handle, place)
    (QTest.mouseDClick if twice else QTest.mouseClick)(handle, button, Qt.NoModifier, place)
    catch_up()


def press_key(widget, key, modifiers=Qt.NoModifier):
    QTest.keyClick(widget.window().windowHandle(), key, modifiers)
    catch_up()


def type_over(widget, text, end=Qt.Key_Tab):
    """Replaces the text of whatever has the keyboard in the widget's window."""
    handle = widget.window().windowHandle()
    QTest.keyClick(handle, Qt.Key_A, Qt.ControlModifier)
    if not text:
        QTest.keyClick(handle, Qt.Key_Backspace)
    for letter in text:
        QTest.keyClick(handle, letter)
    if end:
        QTest.keyClick(handle, end)
    catch_up()


def type_into(line, text, end=Qt.Key_Tab):
    click_on(line, QPoint(8, line.height() // 2))
    if isValid(line) and line.hasFocus():  # or the keys would go to another control
        type_over(line, text, end)


def open_list(combo):
    click_on(combo, QPoint(combo.width() - 8, combo.height() // 2))


def click_item(view, index, *, twice=False):
    """At its left, where its tick box is if it has one."""
    view.scrollTo(index)
    box = view.visualRect(index)
    click_on(view.viewport(), QPoint(box.left() + 9, box.center().y()), twice=twice)


def pick(combo, row):
    open_list(combo)
    if isValid(combo) and combo.view().isVisible():
        click_item(combo.view(), combo.model().index(row, 0))


def click_tab(bar, index):
    click_on(bar, bar.tabRect(index).center())


def items_of(menu):
    """Each item with the submenus that lead to it, for a menu or a menu bar."""
    for action in menu.actions():
        if inner := QMenu.menuInAction(action):
            yield from ((action, *route) for route in items_of(inner))
        elif not action.isSeparator():
            yield (action,)


def click_through(menu, route):
    for action in route:
        inner = QMenu.menuInAction(action)
        click_on(menu, menu.actionGeometry(action).center())
        menu = inner


def click_in_menu(menu, text):
    (route,) = (route for route in items_of(menu) if route[-1].text() == text)
    click_through(menu, route)


def close_popups():
    while popup := QApplication.activePopupWidget():
        popup.close()


def toolbar_button(window, command):
    return window.toolbar.widgetForAction(window.menus.actions[command])


def named(parent, name):
    """The visible button with this text or accessible name."""
    (found,) = (
        button
        for button in parent.findChildren(QAbstractButton)
        if button.isVisible() and name in (button.text(), button.accessibleName())
    )
    return found


# Widgets that only show something, or hold others. Their subclasses have to be listed too.
_PASSIVE = (
    *(QWidget, QFrame, QLabel, ElidedLabel, QProgressBar, QScrollArea, QStackedWidget),
    *(QTabWidget, QDialogButtonBox, Veil, NotesWidget, Options, Readings),
    *(PageSettings, Subject, FigurePreview),  # the last one's clicks are in test_figures.py
)


def is_passive(widget):
    return type(widget) in _PASSIVE or (isinstance(widget, QPlainTextEdit) and widget.isReadOnly())


def parts_of(parent):
    """The widgets in a dialog, hidden or not, but not those inside a control or a plot."""
    for widget in parent.children():
        if not isinstance(widget, QWidget) or widget.isWindow():
            continue
        if isinstance(widget, QScrollBar | ChartWidget | FrameView):
            continue  # Qt's own; tested with the plots; a table that can only be read
        if isinstance(parent, QLineEdit) and not parent.text():
            continue  # its button for clearing
        yield widget
        if is_passive(widget) or isinstance(widget, QLineEdit):
            yield from parts_of(widget)


def gestures(control):
    """Each thing that can be done with a control, with the ways of doing it. None if unknown."""
    match control:
        case QAbstractButton():
            return {"click": [partial(click_on, control)]}
        case Opener():
            return {"open": [partial(open_list, control)]}
        case QComboBox():
            rows = (row for row in range(control.count()) if row != control.currentIndex())
            found = {"pick": [partial(pick, control, row) for row in rows]}
            return found | (gestures(control.lineEdit()) if control.isEditable() else {})
        case QLineEdit():
            return {"type": [partial(type_into, control, text) for text in ("77", "1", "qc")]}
        case QPlainTextEdit():
            return {"type": [partial(_write, control, "77")]}
        case QTabBar():
            tabs = [tab for tab in range(control.count()) if control.isTabVisible(tab)]
            return {f"tab {tab}": [partial(click_tab, control, tab)] for tab in tabs}
        case QListWidget():
            rows = [row for row in range(control.count()) if not control.isRowHidden(row)]
            indexes = [control.model().index(row, 0) for row in rows]
            if rows and control.item(0).flags() & Qt.ItemIsEditable:
                return {"rename": [partial(_rename, control, index) for index in indexes]}
            return {"click": [partial(click_item, control, index) for index in indexes]}
        case QTextBrowser():
            return {"follow": [partial(_follow, control, place) for place in _links(control)]}
        case Form():
            return _form_gestures(control)
        case Preview():
            return _header_menus(control)
        case TableView():
            header = control.horizontalHeader()
            return {
                "sort": [partial(_click_section, header, n) for n in range(min(header.count(), 3))],
                "copy": [partial(_copy, control)],
            }
    return None


def _write(passage, text):
    click_on(passage.viewport())
    QTest.keyClicks(passage, text)


def _rename(view, index):
    click_item(view, index, twice=True)
    if isinstance(QApplication.focusWidget(), QLineEdit):
        type_over(view, "renamed", Qt.Key_Return)


def _links(browser):
    """A place in each link to another page."""
    block = browser.document().begin()
    while block.isValid():
        for part in block.textFormats():
            if part.format.anchorHref().endswith(".md"):
                yield block.position() + part.start + 1
        block = block.next()


def _follow(browser, place):
    cursor = browser.textCursor()
    cursor.setPosition(place)
    bar = browser.verticalScrollBar()
    bar.setValue(bar.value() + browser.cursorRect(cursor).top() - 40)
    click_on(browser.viewport(), browser.cursorRect(cursor).center())


def _form_gestures(form):
    """Its fields take turns, so that the first few ways are not all of one field."""
    shown = [gestures(field.widget) for field in form.fields.values() if field.widget.isVisible()]
    lists = [way for field in shown for way in field.pop("open", [])]
    turns = zip_longest(*(ways for field in shown for ways in field.values()))
    return {"edit": [way for turn in turns for way in turn if way]} | (
        {"open": lists} if lists else {}
    )


def _click_section(header, section):
    along = header.sectionViewportPosition(section) + header.sectionSize(section) // 2
    across = header.orientation() == Qt.Horizontal
    click_on(header.viewport(), QPoint(along, 8) if across else QPoint(8, along))


def _header_menus(preview):
    def choose(header, section, text):
        _click_section(header, section)
        if menu := QApplication.activePopupWidget():
            click_in_menu(menu, text)

    found = {}
    for header in (preview.horizontalHeader(), preview.verticalHeader()):
        for section in reversed(range(min(header.count(), 4))):
            menu = preview.menu(header.orientation(), section)
            for text in (item.text() for (item,) in items_of(menu) if item.isEnabled()):
                found.setdefault(text, []).append(partial(choose, header, section, text))
            menu.deleteLater()
    return found


def _copy(table):
    click_on(table.viewport(), QPoint(8, 8))
    press_key(table, Qt.Key_C, Qt.ControlModifier)
