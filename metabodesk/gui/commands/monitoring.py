"""Watching a run, and the instrument's history. Their code is imported when it is first wanted."""

from dataclasses import asdict
from pathlib import Path

from metabodesk.core.study.study import Study
from metabodesk.gui.dialogs.importing.opening import ask_for_study
from metabodesk.gui.shell.command import Command, always
from metabodesk.gui.shell.file_dialogs import ask_for_file, ask_for_files
from metabodesk.gui.shell.window import Window
from metabodesk.io.output import input_paths, source_name

_WATCH = "File/Watch a Run"


def watch_study(window: Window) -> None:
    """Its table, which the user is asked for if it has moved, or its folder of raw files."""
    from metabodesk.gui.monitoring.watcher import watcher
    from metabodesk.io.watching.start import feed_of
    from metabodesk.io.watching.table import TableFeed

    study = window.document.study
    assert study
    feed = feed_of(study)
    if isinstance(feed, TableFeed) and not input_paths(study)[0].exists():
        if not (table := ask_for_file(window, f"Where is {source_name(study.sources[0])} now?")):
            return
        feed = TableFeed.of(study, table)
    watcher(window).start(feed, study)


def watch_table(window: Window) -> None:
    def open_and_watch(study: Study) -> None:
        from metabodesk.io.watching.feed import recipe_for_run

        files = input_paths(study)
        if window.open_study(study, recipe_for_run(study), files[0].name, files=files):
            watch_study(window)

    if paths := ask_for_files(window, "The table that grows, with its sheets"):
        ask_for_study(window, paths, open_and_watch)


def watch_folder(window: Window) -> None:
    from metabodesk.gui.dialogs.raw.extraction import Search, ask_what_to_extract
    from metabodesk.gui.monitoring.watcher import watcher
    from metabodesk.io.watching.folder import FolderFeed

    def start(folder: Path, compounds: Path, sheets: list[Path], search: Search) -> None:
        feed = FolderFeed(folder, compounds, sheets, **asdict(search))
        window.worker.submit(
            "watch", lambda _: feed.check(), lambda _: watcher(window).start(feed, None)
        )

    purpose = "Integrates and judges each mzML, mzXML or netCDF file that comes into a folder."
    ask_what_to_extract(window, "Watch a folder of raw files", "Watch", purpose, start)


def show_history(window: Window) -> None:
    from metabodesk.gui.monitoring.history_dialog import HistoryDialog

    HistoryDialog(window).open()


COMMANDS = (
    Command("watch_study", "This Study", _WATCH, watch_study, 33),
    Command("watch_table", "A Table That Grows…", _WATCH, watch_table, 34, enabled=always),
    Command("watch_folder", "A Folder of Raw Files…", _WATCH, watch_folder, 35, enabled=always),
    Command("history", "Instrument History…", "Data", show_history, 63, enabled=always),
)
