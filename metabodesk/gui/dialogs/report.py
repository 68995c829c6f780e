"""Asks what a report is to hold."""

from collections.abc import Callable
from dataclasses import replace

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QPainter, QPixmap
from PySide6.QtWidgets import QCheckBox, QFormLayout, QLineEdit, QPlainTextEdit, QWidget

from metabodesk.core.errors import MetaboDeskError
from metabodesk.gui.shell.file_dialogs import ask_for_file
from metabodesk.gui.state.preferences import settings
from metabodesk.gui.widgets.basic import Dialog, Picker, button, column, label, row, styled
from metabodesk.report.details import SECTIONS, TEMPLATES, TEXTS, ReportDetails, logo_png

REPORT_KINDS = {".html": "Web page", ".pdf": "PDF document"}
_LINES = {
    "title": "",
    "client": "",
    "approved_by": "Adds lines for signatures and dates",
    "lab": "",
    "analyst": "",
}
_PASSAGES = {
    "instrument_method": "The instrument, the column, the gradient and so on",
    "comments": "They follow the summary",
}
_LOGO_SIZE = 170, 40
_KIND_SETTING = "report/kind"


class ReportDialog(Dialog):
    """`start` gets the details, the file's ending, and whether to open it."""

    def __init__(
        self,
        parent: QWidget,
        details: ReportDetails,
        usual_title: str,
        start: Callable[[ReportDetails, str, bool], object],
    ) -> None:
        self._details = details
        self.template, self.kind = Picker(), Picker()
        self.template.offer({name: t.title for name, t in TEMPLATES.items()}, details.template)
        self.kind.offer(REPORT_KINDS, settings().value(_KIND_SETTING))
        self._purpose = label("", "muted", wrap=True)
        self._purpose.setFixedSize(230, 4 * self._purpose.fontMetrics().lineSpacing())
        self._purpose.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.sections = {name: QCheckBox(title) for name, title in SECTIONS.items()}
        opens = QCheckBox("Open it when done")
        opens.setChecked(True)
        self.lines = {name: QLineEdit(getattr(details, name)) for name in _LINES}
        for name, hint in (_LINES | {"title": usual_title}).items():
            self.lines[name].setPlaceholderText(hint)
            self.lines[name].setAccessibleName(TEXTS[name])
        self.passages = {name: _passage(name, getattr(details, name)) for name in _PASSAGES}
        self._logo = label("", "muted", wrap=True)
        self._logo.setMinimumSize(*_LOGO_SIZE)
        self._remove_logo = button("Remove", lambda: self._take_logo(""))

        def accepted() -> None:
            settings().setValue(_KIND_SETTING, self.kind.value)
            start(self.details, self.kind.value, opens.isChecked())

        choices = column(
            *(label("Template", "heading"), self.template, self._purpose),
            *(label("Sections", "heading"), *self.sections.values(), None),
            *(label("File", "heading"), self.kind, opens),
        )
        form = self._form()
        both = row(choices, form, spacing=24, grow=form)
        super().__init__(parent, "Report", "Save…", accepted, both, leave="Close")
        self.resize(780, self.height())
        self.template.picked.connect(self._show_template)
        for box in self.sections.values():
            box.toggled.connect(self._tick)
        self._show_template(details.template)
        self._take_logo(details.logo)

    @property
    def details(self) -> ReportDetails:
        texts = {name: line.text().strip() for name, line in self.lines.items()}
        texts |= {name: passage.toPlainText().strip() for name, passage in self.passages.items()}
        return self._details.given(**texts)

    def _form(self) -> QFormLayout:
        form, fields = (
            QFormLayout(verticalSpacing=6, horizontalSpacing=10),
            self.lines | self.passages,
        )
        form.addRow(label("Kept in this project", "heading"))
        for name in ("title", "client", *_PASSAGES, "approved_by"):
            form.addRow(label(TEXTS[name]), fields[name])
        form.addRow(label("Kept for your next projects too", "heading"))
        for name in ("lab", "analyst"):
            form.addRow(label(TEXTS[name]), fields[name])
        logo = row(
            self._logo, button("Choose…", self._choose_logo), self._remove_logo, grow=self._logo
        )
        form.addRow(label("Logo"), logo)
        return form

    def _show_template(self, name: str) -> None:
        self._details = replace(self._details, template=name)
        self._purpose.setText(TEMPLATES[name].purpose)
        for section, box in self.sections.items():
            with QSignalBlocker(box):
                box.setChecked(section in self._details.shown)
        self.accept_button.setEnabled(True)

    def _tick(self) -> None:
        if ticked := [name for name, box in self.sections.items() if box.isChecked()]:
            self._details = self._details.given(sections=ticked)
        self.accept_button.setEnabled(bool(ticked))

    def _choose_logo(self) -> None:
        if path := ask_for_file(
            self, "Logo", "Pictures (*.png *.jpg *.jpeg *.bmp *.gif *.tif *.tiff)"
        ):
            try:
                self._take_logo(str(path))
            except MetaboDeskError:
                self._logo.setText("That file is not a picture. Choose a PNG or JPEG.")

    def _take_logo(self, source: str) -> None:
        self._details = self._details.given(logo=source)
        self._remove_logo.setEnabled(bool(source))
        self._logo.setText("None")
        if source:
            (picture := QPixmap()).loadFromData(logo_png(self._details.logo))
            fitting = Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation
            picture = picture.scaled(*_LOGO_SIZE, *fitting)
            with QPainter(picture) as painter:  # as on the page, also in the dark theme
                painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_DestinationOver)
                painter.fillRect(picture.rect(), Qt.GlobalColor.white)
            self._logo.setPixmap(picture)


def _passage(name: str, text: str) -> QPlainTextEdit:
    made = QPlainTextEdit(text, placeholderText=_PASSAGES[name], tabChangesFocus=True)
    made.setAccessibleName(TEXTS[name])
    made.setFixedHeight(6 * made.fontMetrics().lineSpacing())
    return styled(made, "typed")
