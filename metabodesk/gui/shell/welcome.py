"""What the window shows before a study is open."""

import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from metabodesk.gui.state.preferences import settings
from metabodesk.gui.widgets.basic import button, column, holder, label, row, styled, tooltip
from metabodesk.gui.widgets.theme import icon

_MOST_RECENT = 6


def recent_files() -> list[list[Path]]:
    return [list(map(Path, names)) for names in json.loads(str(settings().value("recent", "[]")))]


def remember_files(paths: Sequence[Path]) -> None:
    opened = [path.absolute() for path in paths]
    listed = [opened, *(other for other in recent_files() if other != opened)][:_MOST_RECENT]
    settings().setValue("recent", json.dumps([list(map(str, files)) for files in listed]))


class Welcome(QWidget):
    command_wanted = Signal(str)
    files_wanted = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        styled(self, "surface")
        line = partial(label, centred=True)
        logo = line()
        logo.setPixmap(icon("metabodesk").pixmap(64))
        heading = (
            logo,
            line("MetaboDesk", "display"),
            line("From a feature table to results that you can defend.\n", "muted"),
        )
        invitation = (
            line("Drop a feature table and its sample sheet here", "strong"),
            line("CSV, Excel, a peak picker's export or a MetaboDesk project\n", "muted"),
        )
        choices = [
            button("Open…", partial(self.command_wanted.emit, "open"), "primary"),
            button("Try the example", partial(self.command_wanted.emit, "example")),
        ]
        for choice in choices:
            choice.setMinimumSize(150, 34)
        target = column(*invitation, row(None, *choices, None, spacing=10), margin=32, spacing=4)
        page = column(None, *heading, row(None, holder(target, "drop"), None), spacing=4)
        extract = partial(self.command_wanted.emit, "extract")
        page.addLayout(
            row(
                None,
                button("No table yet? Extract compounds from raw files…", extract, "link"),
                None,
            )
        )
        if recent := recent_files():
            page.addWidget(line("\nRECENT", "heading"))
        for files in recent:
            text = f"{files[0].name}  ({files[0].parent.name})"
            link = button(text, partial(self.files_wanted.emit, files), "link")
            link.setToolTip(tooltip("\n".join(map(str, files))))
            page.addLayout(row(None, link, None))
        page.addStretch(1)
        self.setLayout(page)
