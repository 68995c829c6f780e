"""The import dialog: what the files hold, and every choice that would change it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QKeySequence, QShortcut
from PySide6.QtWidgets import QApplication, QDialog, QProgressBar, QTabWidget, QWidget

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.progress import Progress
from metabodesk.core.study.study import Study
from metabodesk.gui.dialogs.importing.names import ask_for_parts
from metabodesk.gui.dialogs.importing.options import Options
from metabodesk.gui.dialogs.importing.preview import Preview, legend, unread
from metabodesk.gui.dialogs.importing.readings import Glimpse, Readings, glimpses
from metabodesk.gui.dialogs.importing.tables import FrameView, unmatched
from metabodesk.gui.dialogs.naming import ask_for_name
from metabodesk.gui.shell.file_dialogs import ask_for_files
from metabodesk.gui.state.errors import explain
from metabodesk.gui.state.worker import Worker
from metabodesk.gui.widgets.basic import (
    ElidedLabel,
    Picker,
    button,
    clear,
    column,
    holder,
    label,
    row,
    scrolling,
    styled,
    tool,
)
from metabodesk.io.combining import without_order
from metabodesk.io.importing.cells.feature_table import Regions
from metabodesk.io.importing.choices import Choices, ImportFault, without_remedies
from metabodesk.io.importing.importer import Importer, Mismatch, Reading
from metabodesk.io.importing.questions import Question
from metabodesk.io.importing.saved_choices import save_template, template_path
from metabodesk.io.importing.worksheets import main_sheet

_NO_ORDER = (
    "No injection order, which drift correction needs. "
    "Add the sequence or a sample sheet, or use the table's order."
)


class Use(Enum):
    TABLE = "Table"
    SHEET = "Sheet"
    COMBINE = "Assay"  # a further table of the same samples


@dataclass(frozen=True)
class _Attempt:
    files: list[Path]
    reading: Reading | None = None
    error: str = ""
    fault: ImportFault | None = None
    regions: Regions | None = None
    sheets: Sequence[str] = ()
    glimpses: Sequence[Glimpse] = ()
    is_unicode: bool = True
    assays: Mapping[str, Reading] = field(default_factory=dict)  # also if they cannot be joined


def _attempt(
    importer: Importer, files: list[Path], choices: Choices, arrange: bool, progress: Progress
) -> _Attempt:
    """A file that cannot be read as it is still shows its cells, so that choices can be made."""
    found = _Attempt(files)
    try:
        found = _Attempt(importer.table_first(files, progress) if arrange else files)
        book = importer.book(found.files[0], choices, progress)
        found = replace(found, sheets=book.sheets, is_unicode=importer.is_unicode)
        if len((grid := book.grid(main_sheet(book))).used_rows):
            found = replace(found, regions=unread(grid))
        reading = importer.read(found.files, choices, progress)
    except Question as asked:
        offered = glimpses(importer, found.files, choices, asked, progress)
        return replace(found, error=asked.doubt, fault=asked, glimpses=offered)
    except Mismatch as error:
        return replace(found, error=str(error), assays=error.reading.assays)
    except MetaboDeskError as error:
        fault = error if isinstance(error, ImportFault) else None
        return replace(found, error=str(error), fault=fault)
    found = replace(found, assays=reading.assays, is_unicode=importer.is_unicode)
    return replace(found, reading=reading, regions=reading.table.regions)


class ImportDialog(QDialog):
    def __init__(
        self,
        parent: QWidget,
        worker: Worker,
        paths: Sequence[Path],
        then: Callable[[Study], object],
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Import")
        self.setAcceptDrops(True)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(min(1180, parent.width() - 40), min(690, parent.height() - 20))
        self.files = list(dict.fromkeys(paths))
        self.reading: Reading | None = None
        self._assays: Mapping[str, Reading] = {}
        self._worker, self._then, self._importer = worker, then, Importer()
        self._is_arranged = self._accept_when_read = False
        self.options, self.preview, self.readings = Options(), Preview(), Readings()
        self.samples, self.unmatched = FrameView(104), FrameView(190)
        self.summary, self.notices = label(role="strong", wrap=True), label(wrap=True)
        self.notices.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.row_order = button("Use Table Order", lambda: self.options.choose(row_order=True))
        self.row_order.setToolTip("The table lists the injections in the order they were run")
        self.same_order = button("Same Order in All", lambda: self.options.choose(same_order=True))
        self.same_order.setToolTip("An assay without an order was run like the first")
        self.cut = button("Cut Names…", self._cut_names)
        self.keep = button("Save as Template…", self._save_template)
        self.keep.setToolTip("Keeps your answers and choices, for the next file of this kind")
        self.forget = button("Reset Choices", lambda: self.options.start_from(None))
        self.accept_button = button("Import", self.accept, "primary")
        self.accept_button.setDefault(True)
        self._file_list, self._pages = column(spacing=2), QTabWidget(documentMode=True)
        self._bar = QProgressBar(maximum=100, textVisible=False)
        self._bar.setFixedWidth(160)
        self._ticker = QTimer(self, interval=100)
        self._arrange()
        self._ticker.timeout.connect(self._show_progress)
        self.options.changed.connect(self._read)
        self.readings.answered.connect(self.options.answer)
        self.preview.role_chosen.connect(self.options.give_role)
        self.preview.header_row_chosen.connect(
            lambda number: self.options.choose(header_row=number)
        )
        QShortcut(QKeySequence.StandardKey.Paste, self, self.paste)
        self._read()

    def _arrange(self) -> None:
        self._pages.addTab(holder(column(self.preview, legend())), "File")
        self._pages.addTab(self.samples, "Samples")
        self._pages.addTab(self.unmatched, "Unmatched")
        adding = row(button("Add File…", self._choose_files), button("Paste", self.paste), self.cut)
        settings = column(label("Files", "heading"), self._file_list, adding, self.options, None)
        settings.setContentsMargins(0, 0, 8, 0)
        left = scrolling(holder(settings))
        self._notes = scrolling(holder(column(self.notices, None)))
        left.setFixedWidth(320)
        self._notes.setFixedHeight(0)
        heading = row(self.summary, self.row_order, self.same_order, grow=self.summary)
        right = column(heading, self.readings, self._pages, self._notes, grow=self._pages)
        closing = row(
            self.keep,
            self.forget,
            None,
            self._bar,
            self.accept_button,
            button("Cancel", self.reject),
        )
        self.setLayout(column(row(left, right, spacing=12), closing, margin=14, spacing=8))

    # Files

    def add_files(self, paths: Sequence[Path]) -> None:
        known = set(self._all_files())
        self.files += [path for path in dict.fromkeys(paths) if path not in known]
        self._read()

    def use_file(self, path: Path, use: Use | str | None) -> None:
        """A text is the assay whose sheet it is to be. Without a use, the file is removed."""
        choices, first = self.options.choices, self.files[0]
        groups = {
            name: [other for other in files if other != path] + [path] * (use == name)
            for name, files in self._groups().items()
        }
        for name, files in self._groups().items():
            if files[0] == path and name != next(iter(groups)):  # its sheets stay, for any table
                groups[next(iter(groups))] += groups.pop(name)
        files, *more = groups.values()
        files = [path] * (use is Use.TABLE) + files + [path] * (use is Use.SHEET)
        more += [[path]] * (use is Use.COMBINE)
        if not files:
            self._list_files()
            return
        self._is_arranged, self._assays = True, {}
        # Choices were made for the columns of the files as they were.
        kept = replace(choices, columns={}) if files[0] == first else Choices(pasted=choices.pasted)
        self.files, self.options.choices = files, replace(kept, combine=more)
        self._read()

    def _groups(self) -> dict[str, list[Path]]:
        """Each assay's table and sheets: as they were read, or else as they were given."""
        given = [self.files, *(list(map(Path, files)) for files in self.options.choices.combine)]
        spelt = {path.resolve(): path for files in given for path in files}
        read = {
            name: [spelt.get(Path(source.path).resolve()) for source in reading.study.sources]
            for name, reading in self._assays.items()
        }
        if {path for files in read.values() for path in files} == set(spelt.values()):
            return {name: list(filter(None, files)) for name, files in read.items()}
        return {f" {place}": files for place, files in enumerate(given)}

    def _all_files(self) -> list[Path]:
        return list(dict.fromkeys(path for files in self._groups().values() for path in files))

    def paste(self) -> None:
        self.options.choose(pasted=QApplication.clipboard().text() or " ")

    def _choose_files(self) -> None:
        if paths := ask_for_files(self, "Add sheets", self.files[0].parent):
            self.add_files(paths)

    def _cut_names(self) -> None:
        def cut(separator: str, parts: list[str]) -> None:
            self.options.choose(name_separator=separator, name_parts=tuple(parts))
            self._pages.setCurrentWidget(self.samples)

        if self.reading:
            ask_for_parts(self, self.reading.table.sample_ids, cut)

    def _save_template(self) -> None:
        def save(name: str) -> None:
            save_template(name, self.options.choices)
            self.options.choose(template=name)

        remark = "Keeps your answers and choices, for the next file from this instrument."
        ask_for_name(self, "template", remark, template_path, save)

    def _list_files(self) -> None:
        clear(self._file_list)
        groups = self._groups()
        for place, path in enumerate(self._all_files()):
            owners = [name for name, files in groups.items() if path in files]
            uses: dict[Use | str, str] = {each: each.value for each in Use}
            current: Use | str = Use.SHEET
            if groups.keys() == self._assays.keys():
                uses |= {name: f"For {name}" for name in groups if groups[name][0] != path}
                current = Use.SHEET if owners[1:] else owners[0]
            if groups[owners[0]][0] == path:
                current = Use.COMBINE if place else Use.TABLE
            use = Picker()
            use.offer(uses, current)
            use.setFixedWidth(88)
            use.picked.connect(partial(self.use_file, path))
            remove = tool("close", "Remove this file", partial(self.use_file, path, None))
            remove.setEnabled(place > 0 or len(self.files) > 1)
            self._file_list.addLayout(row(ElidedLabel(path.name), use, remove, spacing=2))
        if self.options.choices.pasted:
            remove = tool("close", "Remove it", lambda: self.options.choose(pasted="", columns={}))
            self._file_list.addLayout(row(ElidedLabel("Pasted sheet"), remove))

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QDropEvent) -> None:
        urls = event.mimeData().urls()
        self.add_files([Path(url.toLocalFile()) for url in urls if url.isLocalFile()])

    # Reading

    def _read(self) -> None:
        arrange = not self._is_arranged
        work = partial(_attempt, self._importer, list(self.files), self.options.choices, arrange)
        self._worker.submit("import", work, self._show, self._crashed)
        self._list_files()
        styled(self.summary, "strong").setText(f"Reading {self.files[0].name}…")
        self.accept_button.setEnabled(True)
        self.row_order.hide()
        self.same_order.hide()
        self.readings.hide()
        self.forget.setEnabled(bool(self.options.choices.given()))
        self._bar.setValue(0)
        self._bar.show()
        self._ticker.start()

    def _show_progress(self) -> None:
        for job in self._worker.jobs:
            if job.key == "import":
                self._bar.setValue(round(100 * job.fraction))

    def _crashed(self, error: Exception) -> None:
        self._show(_Attempt(self.files, error=explain(error)))

    def _show(self, attempt: _Attempt) -> None:
        self._ticker.stop()
        self._bar.hide()
        self.files, self.reading = attempt.files, (reading := attempt.reading)
        self._assays = attempt.assays
        is_first = reading is not None and not self._is_arranged
        self._is_arranged |= is_first
        self._list_files()
        self.options.show_reading(reading, attempt.sheets, attempt.is_unicode)
        self.options.offer_matching([each.study for each in attempt.assays.values()])
        self.readings.offer(attempt.glimpses)
        roles = {header: role for role, header in reading.origins.items()} if reading else {}
        roles |= self.options.choices.columns
        self.preview.cells.show(attempt.regions, roles, bool(reading))
        if is_first:
            self.preview.show_intensities()
        for control in (self.accept_button, self.cut, self.keep):
            control.setEnabled(reading is not None)
        self._pages.setTabVisible(1, reading is not None)
        lone = unmatched(reading)
        self.unmatched.show_frame(lone)
        self._pages.setTabText(2, f"Unmatched ({len(lone):,})")
        self._pages.setTabVisible(2, len(lone) > 0)
        if reading is None:
            self._accept_when_read = False
            self._show_error(attempt.error, attempt.fault)
            return
        self.summary.setText(reading.summary)
        in_the_form = self.options.choices.notices()
        notices = [without_remedies(n) for n in reading.study.notices if n not in in_the_form]
        unordered = without_order(reading.study)
        if unordered and next(iter(reading.assays)) not in unordered:
            self.same_order.show()
        elif unordered or not (reading.assays or "order" in reading.study.samples):
            self.row_order.show()
            notices.insert(0, _NO_ORDER)
        self._show_notices(notices)
        self.samples.show_frame(reading.study.samples.reset_index(allow_duplicates=True))
        if is_first and reading.assays and len(lone):
            self._pages.setCurrentWidget(self.unmatched)
        if self._accept_when_read:
            self.accept()

    def _show_notices(self, notices: list[str]) -> None:
        self.notices.setText("\n".join(f"• {notice}" for notice in notices))
        height = self.notices.heightForWidth(self._notes.width() - 16)
        self._notes.setFixedHeight(min(height + 4, 140) if notices else 0)

    def _show_error(self, error: str, fault: ImportFault | None) -> None:
        role = "strong" if isinstance(fault, Question) else "bad"
        styled(self.summary, role).setText(without_remedies(error))
        self._show_notices([])
        self._pages.setCurrentIndex(0)
        if fault and fault.cell and fault.cell[0].startswith(self.files[0].name):
            self.preview.point_at(*fault.cell[1:])

    # Closing

    def accept(self) -> None:
        """Never with a study that is older than the current choices."""
        self._accept_when_read = self._ticker.isActive()
        if self.reading and not self._accept_when_read:
            study = self.reading.study
            super().accept()
            self._then(study)

    def done(self, result: int) -> None:
        if self._ticker.isActive():
            self._ticker.stop()
            self._worker.withdraw("import")
            self._worker.changed.emit()
        # The files' cells take several times the study's memory.
        self.reading, self._importer, self._assays = None, Importer(), {}
        self.preview.cells.show(None, {}, False)
        super().done(result)
