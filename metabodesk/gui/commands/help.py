"""The Help menu, and the program's icon."""

from functools import partial

from PySide6.QtCore import QUrl, qVersion
from PySide6.QtWidgets import QApplication

from metabodesk.gui.shell.command import Command, always
from metabodesk.gui.shell.window import Window
from metabodesk.gui.widgets.basic import Dialog, label
from metabodesk.gui.widgets.theme import icon
from metabodesk.report.provenance import software


def install(window: Window) -> None:
    QApplication.setWindowIcon(icon("metabodesk"))
    QApplication.setDesktopFileName("metabodesk")


def show_manual(window: Window, page: str) -> None:
    from metabodesk.gui.dialogs.manual import Manual

    manual = window.findChild(Manual) or Manual(window)
    manual.show()
    manual.follow(QUrl(page))
    manual.raise_()
    manual.activateWindow()


def _about(window: Window) -> None:
    versions = f"{software()}, with Qt {qVersion()}."
    licence = "Qt is used under the LGPL 3. MetaboDesk never uses the network."
    lines = (
        label("MetaboDesk", "display"),
        label(versions, wrap=True),
        label(licence, "muted", wrap=True),
    )
    copy = partial(QApplication.clipboard().setText, versions)
    Dialog(window, "About MetaboDesk", "Copy", copy, *lines, leave="Close")


COMMANDS = (
    Command("manual", "Manual", "Help", partial(show_manual, page="tutorial.md"), 10, "F1", always),
    Command("methods", "Methods", "Help", partial(show_manual, page="methods.md"), 11, "", always),
    Command("about", "About MetaboDesk", "Help", _about, 20, enabled=always),
)
