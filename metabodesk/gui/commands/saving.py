"""Saving, the log, and getting unsaved work back."""

from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QPlainTextEdit

from metabodesk.gui.shell.command import Command, always
from metabodesk.gui.shell.recovery import Home, Recovery, abandoned
from metabodesk.gui.shell.session import Session, session
from metabodesk.gui.shell.window import Window
from metabodesk.gui.widgets.basic import Dialog, Picker, button, label, row
from metabodesk.io.project.project_file import Project


def install(window: Window) -> None:
    Session(window)
    QTimer.singleShot(0, window, partial(offer_recovery, window))


def offer_recovery(window: Window) -> bool:
    if not (found := list(abandoned())):
        return False
    picker = Picker()
    picker.offer({recovery: recovery.describe() for recovery in found})

    def discard() -> None:
        if picker.value.claim():
            picker.value.discard()
        asked.reject()
        offer_recovery(window)

    def recover() -> None:
        _recover(window, picker.value)

    heading = label("MetaboDesk did not close properly, and has kept this work:")
    foot = row(
        label("Cancel keeps it for later.", "muted"), None, button("Delete it", discard, "link")
    )
    asked = Dialog(window, "Recover unsaved work", "Recover", recover, heading, picker, foot)
    return True


def _recover(window: Window, recovery: Recovery) -> None:
    def restored(work: tuple[Project, str, Home]) -> None:
        if not recovery.claim():
            window.tell("Another window has recovered that work.")
        elif session(window).open(*work, unsaved=recovery):
            window.tell("Your work is back. Save it to keep it.", "good")
        else:
            recovery.release()

    window.worker.submit("open", recovery.restore, restored)


def _recover_on_request(window: Window) -> None:
    if not offer_recovery(window):
        window.tell("There is no unsaved work from an earlier session.", "good")


def _show_log(window: Window) -> None:
    text = "\n".join(f"{entry.when}   {entry.text}" for entry in session(window).log)
    lines = QPlainTextEdit(text or "Nothing has been excluded or edited yet.", readOnly=True)
    lines.setMinimumSize(620, 300)
    copy = partial(QApplication.clipboard().setText, text)
    Dialog(window, "Log", "Copy", copy, lines, leave="Close")


COMMANDS = (
    Command(
        "save", "Save", "File", lambda window: session(window).save(), 20, "Ctrl+S", toolbar="left"
    ),
    Command(
        "save_as", "Save As…", "File", lambda w: session(w).save(ask_name=True), 21, "Ctrl+Shift+S"
    ),
    Command("recover", "Recover Unsaved Work…", "File", _recover_on_request, 22, enabled=always),
    Command("log", "Show the Log…", "Edit", _show_log, 90),
)
