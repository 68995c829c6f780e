"""Shows how a folder's files match the injections, and links them if the user agrees."""

from __future__ import annotations

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QPlainTextEdit

from metabodesk.charts.view import Workspace
from metabodesk.core.recipe.processed import Processed
from metabodesk.core.study.assay import in_assay
from metabodesk.core.study.joining import split_assays
from metabodesk.core.study.requirements import ORDER
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count
from metabodesk.gui.shell.file_dialogs import ask_for_folder
from metabodesk.gui.shell.session import session
from metabodesk.gui.shell.window import Window
from metabodesk.gui.state.worker import Lane
from metabodesk.gui.widgets.basic import Dialog, ElidedLabel, label
from metabodesk.io.raw.linking import Linked, Matching, link, match_files


def ask(window: Window) -> None:
    """For the assay that is shown."""
    document = window.document
    assert document.processed
    processed, assay = document.in_assay(document.processed), document.assay
    if (folder := ask_for_folder(window, _titled("The folder of the raw files", assay))) is None:
        return
    window.worker.submit(
        "link",
        lambda _: match_files(processed.raw, folder),
        partial(_review, window, processed, assay, folder),
    )


def _titled(title: str, assay: str) -> str:
    return in_assay(title, assay) if assay else title


def _review(
    window: Window, processed: Processed, assay: str, folder: Path, matching: Matching
) -> None:
    remarks = QPlainTextEdit("\n\n".join(matching.remarks), readOnly=True)
    remarks.setMinimumSize(540, 170)
    order = QCheckBox("Take the injection order from the files' acquisition times")
    order.setChecked(not ORDER.is_met(processed.raw))

    def start() -> None:
        work = partial(link, processed.source, matching, order.isChecked())
        done = partial(_linked, window, processed.source, assay, matching)
        window.worker.submit("link", work, done, lane=Lane.BACKGROUND)

    note = label("The files are read once, and are not copied into the project.", "muted")
    Dialog(
        window,
        _titled("Link raw files", assay),
        "Link",
        start,
        ElidedLabel(str(folder), "strong"),
        remarks,
        order,
        note,
    )


def _linked(window: Window, old: Study, assay: str, matching: Matching, linked: Linked) -> None:
    document, selection = window.document, window.selection
    whole = document.study
    if whole is None or (split_assays(whole).get(assay) or whole) is not old:
        window.tell("The data changed while the raw files were read. Link them again.")
        return
    update, feature = linked.within(whole, document.recipe, assay, matching), selection.feature
    session(window).update(update, "Link raw files", count(len(matching.paths), "file"))
    document.set_raw_files(linked.files)
    if feature:
        selection.look_at(feature)
    window.workbench.visit(Workspace.CHROMATOGRAMS)
    said = " ".join([matching.remarks[0], *linked.remarks[:3]])
    window.tell(said, "warn" if linked.problems else "good")
