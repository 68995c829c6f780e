"""Linking raw files, keeping them open, filling missed peaks, extraction, and the index."""

from __future__ import annotations

from functools import partial
from importlib import import_module

from PySide6.QtCore import QObject

from metabodesk.charts.view import Workspace
from metabodesk.core.progress import Progress
from metabodesk.core.raw.linked import RawFiles, raw_paths
from metabodesk.core.raw.repairing import Filling, fill_missed
from metabodesk.core.recipe.processed import Processed
from metabodesk.core.wording import count
from metabodesk.gui.shell.command import Command, always, has_results
from metabodesk.gui.shell.window import Window
from metabodesk.gui.state.worker import Lane

_JOB = "raw files"


def _assays(processed: Processed) -> list[Processed]:
    return list(processed.assays.values()) or [processed]


class Opener(QObject):
    """Keeps the document's raw files in step with its links.

    Files that are in the index are opened at once. Others are read only once the Chromatograms
    workspace is shown, and after a Cancel only once it is shown again.
    """

    def __init__(self, window: Window) -> None:
        super().__init__(window)
        self._window, self._document = window, window.document
        self._paths: frozenset[str] = frozenset()
        self._read_from = ""  # the key of the results whose links those are
        window.document.changed.connect(self._follow_links)
        window.workbench.tabs.currentChanged.connect(self._open)

    def _follow_links(self) -> None:
        document = self._document
        if document.raw_files.is_reading and not self._is_busy:
            document.set_raw_files(RawFiles())
        if document.processed is not None and document.processed.key != self._read_from:
            self._read_from = document.processed.key
            assays = _assays(document.processed)
            paths = frozenset(path for each in assays for path in raw_paths(each.raw).values())
            if paths != self._paths:
                self._paths = paths
                self._window.worker.withdraw(_JOB)
                if not paths or not self._are_open:
                    document.set_raw_files(RawFiles())
                    self._open()

    @property
    def _is_busy(self) -> bool:
        return any(job.key == _JOB for job in self._window.worker.jobs)

    @property
    def _are_open(self) -> bool:
        files = self._document.raw_files
        return bool(files.runs) and self._paths <= {*files.runs, *files.faults}

    def _open(self) -> None:
        document, paths = self._document, self._paths
        if not paths or self._are_open or document.raw_files.is_reading:
            return
        is_wanted = self._window.workbench.workspace is Workspace.CHROMATOGRAMS

        def work(progress: Progress) -> RawFiles:
            from metabodesk.io.raw.linking import are_indexed, open_files

            return open_files(paths, progress) if is_wanted or are_indexed(paths) else RawFiles()

        def opened(files: RawFiles) -> None:
            document.set_raw_files(files)
            if files.runs and files.faults:
                unread = count(len(files.faults), "raw file")
                self._window.tell(f"{unread} could not be read. {min(files.faults.values())}")

        def failed(error: Exception) -> None:
            document.set_raw_files(RawFiles())
            self._window.worker.failed.emit(error)

        self._window.worker.submit(_JOB, work, opened, failed, Lane.BACKGROUND)
        if is_wanted:
            document.set_raw_files(RawFiles(is_reading=True))


def install(window: Window) -> None:
    Opener(window)


def fill_gaps(window: Window, *, everywhere: bool) -> None:
    """In the assay that is shown."""
    document, selection = window.document, window.selection
    processed, files = document.processed, document.raw_files
    assert processed
    shown = document.in_assay(processed)
    runs, chosen = files.of(shown.raw), selection.features or {selection.feature}
    features = [name for name in shown.raw.features.index if everywhere or name in chosen]

    def filled(filling: Filling) -> None:
        if document.study is processed.source:
            redone = {r.feature for r in document.recipe.repairs if r.action == "integrate"}
            repairs = (repair for repair in filling.repairs if repair.feature not in redone)
            document.edit("Fill missed peaks", document.recipe.repairing(repairs))
            window.tell(filling.summary, "warn" if filling.left_out else "good")

    work = partial(fill_missed, shown, runs, features)
    window.worker.submit("fill", work, filled, lane=Lane.BACKGROUND)


def _has_raw_files(window: Window) -> bool:
    return has_results(window) and bool(window.document.raw_files.runs)


def _ask(module: str, window: Window) -> None:
    import_module(f"metabodesk.gui.dialogs.raw.{module}").ask(window)


_MENU = "Data/Raw Files"
COMMANDS = (
    Command(
        "extract",
        "Extract Compounds from Raw Files…",
        "File",
        partial(_ask, "extraction"),
        12,
        enabled=always,
    ),
    Command(
        "link_raw", "Link Raw Files…", _MENU, partial(_ask, "linking"), 75, enabled=has_results
    ),
    Command(
        "fill_selected",
        "Fill Missed Peaks of Selected Features",
        _MENU,
        partial(fill_gaps, everywhere=False),
        76,
        enabled=_has_raw_files,
    ),
    Command(
        "fill_all",
        "Fill All Missed Peaks",
        _MENU,
        partial(fill_gaps, everywhere=True),
        77,
        enabled=_has_raw_files,
    ),
    Command("raw_index", "Disk Space…", _MENU, partial(_ask, "index"), 78, enabled=always),
)
