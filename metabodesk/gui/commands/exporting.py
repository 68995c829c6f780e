"""Everything that leaves the window as a file."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QApplication, QCheckBox

from metabodesk.core.engine.result import Result
from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.progress import Progress
from metabodesk.gui.dialogs.report import REPORT_KINDS, ReportDialog
from metabodesk.gui.shell.command import Command, has_results
from metabodesk.gui.shell.file_dialogs import ask_for_folder, ask_where, may_replace
from metabodesk.gui.shell.session import session
from metabodesk.gui.shell.window import Window
from metabodesk.gui.state.worker import Lane
from metabodesk.gui.widgets.basic import Dialog, Picker, label
from metabodesk.io.exporting.other_tools import EXPORT_LAYOUTS, write_layout
from metabodesk.io.exporting.results import result_files, write_results
from metabodesk.io.exporting.script import replay_script
from metabodesk.io.exporting.table_writer import write_table
from metabodesk.io.output import refuse_inputs, write_text
from metabodesk.report.details import ReportDetails
from metabodesk.report.methods_text import methods_text
from metabodesk.report.workbook import write_workbook


def _whole_result(window: Window) -> Callable[[Progress], Result]:
    """To be called in a worker, where it finishes whatever the window has not yet shown."""
    project, pipeline = session(window).project(), window.document.pipeline

    return partial(pipeline.run, project.study, project.recipe, strict=False)


def _write(
    window: Window,
    path: Path,
    work: Callable[[Progress], object],
    then: Callable[[], object] = lambda: None,
) -> None:
    def written(_: object) -> None:
        window.tell(f"Wrote {path}", "good")
        then()

    refuse_inputs([path], session(window).inputs)
    window.worker.submit(path, work, written, lane=Lane.BACKGROUND)


def export_report(window: Window) -> None:
    own = session(window)
    before = ReportDetails.of(own.report)

    def keep(details: ReportDetails) -> None:
        if details != before:
            own.describe_report(details.stored())
            details.remember_lab(since=before)

    def start(details: ReportDetails, ending: str, opens: bool) -> None:
        own.describe_report(details.stored())
        kinds = {ending: REPORT_KINDS[ending]} | REPORT_KINDS
        name = f"{own.name} {'report' if details.for_client else 'QC record'}"
        if path := ask_where(window, "Report", name, kinds):
            url = QUrl.fromLocalFile(path)
            then = partial(QDesktopServices.openUrl, url) if opens else lambda: None
            titled = replace(details, title=details.title or own.name)
            _write(window, path, report_job(window, titled, path), then)
        details.remember_lab(since=before)

    dialog = ReportDialog(window, before, own.name, start)
    dialog.rejected.connect(lambda: keep(dialog.details))  # a stray Esc must not lose typed text


def report_job(window: Window, details: ReportDetails, path: Path) -> Callable[[Progress], None]:
    result, document, log = _whole_result(window), window.document, session(window).log
    look, pipeline = document.look, document.pipeline

    def write(progress: Progress) -> None:
        from metabodesk.report.build import build_report, save_report

        report = build_report(
            result(progress), details, look=look, log=log, pipeline=pipeline, progress=progress
        )
        save_report(report, path, progress=progress)

    return write


def export_workbook(window: Window) -> None:
    result, name = _whole_result(window), f"{session(window).name} results"
    if path := ask_where(window, "Workbook", name, {".xlsx": "Excel workbook"}):
        _write(window, path, lambda go: write_workbook(result(go), path, progress=go))


def export_table(window: Window) -> None:
    table = window.workbench.grid.table
    page, rows, columns = table.cells.page, table.cells.rows, table.cells.columns
    if not len(rows) or not window.workbench.grid.veil.isHidden():
        raise MetaboDeskError("The table has no rows, or is not up to date yet.")
    kinds = {".xlsx": "Excel workbook", ".csv": "Comma-separated text"}
    if path := ask_where(window, "Export the table", f"{session(window).name} {page.name}", kinds):
        _write(window, path, lambda go: write_table(page.frame(rows, columns), path, progress=go))


def export_data(window: Window) -> None:
    processed = window.document.processed
    assert processed
    step, layout, assay = Picker(), Picker(), Picker()
    assay.offer({"": "All assays"} | {name: f"Only {name}" for name in processed.assays})
    titles = [f"After {n}. {stage.title}" for n, stage in enumerate(processed.stages[1:], 1)]
    shown = len((window.document.shown or processed).stages) - 1
    step.offer(dict(enumerate(["Raw data", *titles])), shown)
    layout.offer({kind: known.title for kind, known in EXPORT_LAYOUTS.items()})
    linear = QCheckBox("As intensities: without the logarithm and the scaling")
    linear.setChecked(True)

    def start() -> None:
        chosen, kind = (
            (processed.assays.get(assay.value) or processed).up_to(step.value),
            layout.value,
        )
        chosen.check()
        ending = Path(EXPORT_LAYOUTS[kind].paths("data")[0]).suffix
        name = f"{session(window).name} {kind}"
        if (path := ask_where(window, "Export the data", name, {ending: "Text"})) is None:
            return
        paths = EXPORT_LAYOUTS[kind].paths(path.with_suffix(""))
        refuse_inputs(paths, session(window).inputs)
        if may_replace(window, (other for other in paths if other != path)):
            write = partial(write_layout, stem=path.with_suffix(""), linear=linear.isChecked())
            _write(window, paths[0], lambda go: write(chosen.kept_study(), kind, progress=go))

    note = label("Excluded injections are left out, and after any step so are blanks.", "muted")
    parts = step, *[assay] * bool(processed.assays), layout, linear, note
    Dialog(window, "Export the data", "Save…", start, *parts)


def export_results(window: Window) -> None:
    inputs = session(window).inputs
    if not (folder := ask_for_folder(window, "All tables")):
        return

    def computed(result: Result) -> None:
        paths = [folder / file for file in result_files(result)]
        refuse_inputs(paths, inputs)
        if may_replace(window, paths):
            _write(window, folder, lambda go: write_results(result, folder, progress=go))

    window.worker.submit(folder, _whole_result(window), computed, lane=Lane.BACKGROUND)


def export_recipe(window: Window) -> None:
    text, name = window.document.recipe.to_toml(), f"{session(window).name} recipe"
    if path := ask_where(window, "Export the recipe", name, {".toml": "Recipe"}):
        _write(window, path, lambda _: write_text(text, path))


def export_script(window: Window) -> None:
    """The script reads the project, which must therefore be saved."""
    own = session(window)
    if (own.home.path is None or own.is_modified) and not own.save_and_wait():
        return
    path = ask_where(window, "Export a script", own.name, {".py": "Python script"})
    if path and own.home.path:
        text = replay_script(window.document.recipe, own.home.path, path)
        _write(window, path, lambda _: write_text(text, path))


def copy_methods(window: Window) -> None:
    def computed(result: Result) -> None:
        QApplication.clipboard().setText(str(methods_text(result)))
        window.tell("The methods and their references are on the clipboard.", "good")

    window.worker.submit("methods", _whole_result(window), computed, lane=Lane.BACKGROUND)


_EXPORT = "File/Export"
COMMANDS = (
    Command(
        "report",
        "Report…",
        "File",
        export_report,
        40,
        "Ctrl+P",
        toolbar="right",
        keywords="PDF HTML print",
    ),
    Command(
        "export_workbook",
        "Workbook for the Client…",
        _EXPORT,
        export_workbook,
        41,
        keywords="Excel xlsx",
    ),
    Command("export_results", "All Tables as CSV…", _EXPORT, export_results, 42),
    Command("export_data", "Data at Any Step…", _EXPORT, export_data, 43, enabled=has_results),
    Command(
        "export_table",
        "Export Table…",
        _EXPORT,
        export_table,
        46,
        enabled=has_results,
        popups=("grid",),
    ),
    Command("export_recipe", "Recipe…", _EXPORT, export_recipe, 47),
    Command("export_script", "Python Script…", _EXPORT, export_script, 48),
    Command("copy_methods", "Copy the Methods", _EXPORT, copy_methods, 49),
)
