"""Every plot as a small picture, under the question that it answers."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QIcon, QPixmap
from PySide6.QtWidgets import QLineEdit, QListView, QListWidget, QListWidgetItem

from metabodesk.charts.questions import QUESTIONS, question_of
from metabodesk.charts.view import View
from metabodesk.core.resources import RESOURCES
from metabodesk.gui.commands.finder import Findable, matches, plots
from metabodesk.gui.shell.command import Command
from metabodesk.gui.shell.window import Window
from metabodesk.gui.widgets.basic import Dialog, label, row, tooltip

THUMBNAILS, THUMBNAIL_SIZE = RESOURCES / "thumbnails", QSize(150, 88)


def _thumbnail(view: View) -> QIcon:
    """Blank for a plug-in's view."""
    if (picture := QPixmap(THUMBNAILS / f"{view.id}.png")).isNull():
        picture = QPixmap(THUMBNAIL_SIZE)
        picture.fill(Qt.GlobalColor.transparent)
    return QIcon(picture)


def pick_plot(window: Window) -> None:
    known, shown = {entry: view for view, entry in plots(window).items()}, list[Findable]()
    text, questions, tiles = QLineEdit(placeholderText="Search"), QListWidget(), QListWidget()
    asked = set(map(question_of, known.values()))
    questions.addItems([question for question in QUESTIONS if question in asked])
    questions.setSpacing(4)
    questions.setFixedWidth(questions.sizeHintForColumn(0) + 24)
    tiles.setViewMode(QListView.ViewMode.IconMode)
    tiles.setMovement(QListView.Movement.Static)
    tiles.setResizeMode(QListView.ResizeMode.Adjust)
    tiles.setWordWrap(True)
    tiles.setIconSize(THUMBNAIL_SIZE)
    cell = THUMBNAIL_SIZE + QSize(24, 2 * tiles.fontMetrics().height() + 18)
    tiles.setGridSize(cell)
    tiles.setMinimumSize(4 * cell.width() + 16, 3 * cell.height() + 4)

    def go() -> None:
        shown[tiles.currentRow()].act()

    note = label("The pictures are examples. Click one to see it for your study.", "muted")
    lists = row(questions, tiles, grow=tiles)
    opened = Dialog(window, "All plots", "Show", go, text, lists, note)

    def fill() -> None:
        question = questions.currentItem().text()
        here = [entry for entry, view in known.items() if question_of(view) == question]
        shown[:] = matches(list(known), text.text()) if text.text().strip() else here
        tiles.clear()
        for entry in shown:
            tile = QListWidgetItem(_thumbnail(known[entry]), entry.title, tiles)
            tile.setSizeHint(cell - QSize(6, 6))
            tile.setToolTip(tooltip(entry.where))
        tiles.setCurrentRow(0)
        opened.accept_button.setEnabled(bool(shown))

    questions.setCurrentRow(0)
    questions.currentRowChanged.connect(text.clear)
    questions.currentRowChanged.connect(fill)
    questions.itemClicked.connect(text.clear)
    text.textChanged.connect(fill)
    tiles.itemClicked.connect(opened.accept)
    fill()


COMMANDS = (Command("plots", "All Plots…", "View", pick_plot, 0, "Ctrl+G", toolbar="right"),)
