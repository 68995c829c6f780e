"""The questions that come before a file is written."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

from metabodesk.core.wording import listing
from metabodesk.gui.state.preferences import settings

Button = QMessageBox.StandardButton


def ask(parent: QWidget, text: str, *buttons: Button) -> Button:
    """Waits for the answer. The first button is the default."""
    box = QMessageBox(QMessageBox.Icon.Warning, "MetaboDesk", text, parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    for button in buttons:
        box.addButton(button)
    box.setDefaultButton(buttons[0])
    answer = Button(box.exec())
    box.deleteLater()
    return answer


def last_folder() -> Path:
    return Path(str(settings().value("folder", "")) or Path.home())


def ask_where(parent: QWidget, title: str, name: str, kinds: Mapping[str, str]) -> Path | None:
    """`kinds` names each ending, such as `.csv`; the path has one of them."""
    filters = {f"{kind} (*{ending})": ending for ending, kind in kinds.items()}
    suggested = last_folder() / (re.sub(r'[\\/:*?"<>|\s]+', " ", name).strip() + next(iter(kinds)))
    typed, chosen = QFileDialog.getSaveFileName(parent, title, str(suggested), ";;".join(filters))
    if not typed:
        return None
    path = Path(typed)
    settings().setValue("folder", str(path.parent))
    if path.suffix.lower() in kinds:
        return path
    path = path.with_name(path.name + filters.get(chosen, next(iter(kinds))))
    return path if may_replace(parent, [path]) else None  # the dialog asked about another name


def may_replace(parent: QWidget, paths: Iterable[Path]) -> bool:
    if not (existing := [path.name for path in paths if path.exists()]):
        return True
    return ask(parent, f"Replace {listing(existing)}?", Button.No, Button.Yes) == Button.Yes


def ask_for_file(parent: QWidget, title: str, kinds: str = "") -> Path | None:
    name, _ = QFileDialog.getOpenFileName(parent, title, str(last_folder()), kinds)
    return Path(name) if name else None


def ask_for_folder(parent: QWidget, title: str) -> Path | None:
    name = QFileDialog.getExistingDirectory(parent, title, str(last_folder()))
    return Path(name) if name else None


def ask_for_files(parent: QWidget, title: str, folder: Path | None = None) -> list[Path]:
    names, _ = QFileDialog.getOpenFileNames(parent, title, str(folder or last_folder()))
    return [Path(name) for name in names]
