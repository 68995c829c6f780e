"""The grid's tabs and search box; it builds the visible page in the worker."""

from collections.abc import Callable
from enum import StrEnum
from functools import partial

from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtWidgets import QApplication, QLineEdit, QTabBar, QWidget

from metabodesk.core.analyses.sets.contrasts import FeatureSets
from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.recipe.analysis import Analysis
from metabodesk.core.recipe.catalogue import analysis_kinds
from metabodesk.core.recipe.edits import Edit
from metabodesk.core.recipe.processed import Processed
from metabodesk.core.study.metadata import as_text
from metabodesk.core.study.units import quantity, units_of
from metabodesk.core.wording import capitalised, count
from metabodesk.gui.grid.model import PageModel
from metabodesk.gui.grid.pages import GridPage, features_page, samples_page, table_page, values_page
from metabodesk.gui.grid.table import TableView
from metabodesk.gui.state.document import Document
from metabodesk.gui.state.selection import Selection
from metabodesk.gui.state.worker import Lane
from metabodesk.gui.widgets.basic import ElidedLabel, Picker, Veil, column, row, styled
from metabodesk.io.exporting.table_writer import clipboard_text


class GridTab(StrEnum):
    DATA = "Data"
    SAMPLES = "Samples"
    FEATURES = "Features"
    RESULTS = "Results"


_PAGES = {GridTab.DATA: values_page, GridTab.SAMPLES: samples_page, GridTab.FEATURES: features_page}
_MOST_COPIED = 5_000_000


class DataGrid(QWidget):
    menu_wanted = Signal()

    def __init__(self, document: Document, selection: Selection) -> None:
        super().__init__()
        self._document = document
        self._built: object = None
        self.clicked_column = ""  # the column under the last right click
        self.tabs, self.table = QTabBar(), TableView(selection)
        self.search = QLineEdit(placeholderText="Filter", clearButtonEnabled=True)
        self.search.setMaximumWidth(150)
        self.analyses, self.tables = Picker("quiet"), Picker("quiet")
        self._hint = ElidedLabel("", "muted")
        self.veil = Veil(self.table)
        for tab in GridTab:
            self.tabs.addTab(tab.value)
        self.tabs.setUsesScrollButtons(False)
        header = row(
            self.tabs, self.analyses, self.tables, self._hint, self.search, grow=self._hint
        )
        header.setContentsMargins(0, 0, 4, 0)
        self.setLayout(column(header, self.table, spacing=2))
        styled(self, "surface")
        self.tabs.currentChanged.connect(self.search.clear)
        self.search.textChanged.connect(self.table.search)
        self.search.textChanged.connect(self._show_hint)
        picked = self.analyses.picked, self.tables.picked
        for signal in (self.tabs.currentChanged, *picked, document.changed):
            signal.connect(self._refresh)
        document.activated.connect(self._list_results)
        document.opened.connect(self.search.clear)
        document.opened.connect(lambda: self.table.present(GridPage()))  # forgets sizes and sorting
        self.table.edited.connect(self._edit)
        self.table.copy_wanted.connect(self.copy)
        for part in (self.table, self.table.horizontalHeader()):
            part.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
            part.customContextMenuRequested.connect(self._ask_for_menu)

    @property
    def tab(self) -> GridTab:
        return list(GridTab)[self.tabs.currentIndex()]

    def show_tab(self, tab: GridTab) -> None:
        self.tabs.setCurrentIndex(list(GridTab).index(tab))

    def copy(self) -> None:
        """The selected cells with their headers, or all that is listed."""
        cells = self.table.cells
        rows, columns = self.table.chosen()
        if not len(rows):
            rows, columns = cells.rows, cells.columns
        if len(rows) * len(columns) > _MOST_COPIED:
            raise MetaboDeskError(f"Up to {_MOST_COPIED:,} cells can be copied. Export the table.")
        page = cells.page

        def text(_: object) -> str:
            frame = page.frame(rows, columns)
            return as_text(frame.iat[0, 0]) if frame.size == 1 else clipboard_text(frame)

        self._document.worker.submit("copy", text, QApplication.clipboard().setText, lane=Lane.DRAW)

    def _list_results(self, current: Analysis | None = None) -> dict[str, Analysis]:
        """The recipe's analyses, then the implicit ones."""
        listed = {a.table_name(): a for a in self._document.recipe.analyses}
        for kind in analysis_kinds().values():
            if kind.implicit and not any(isinstance(other, kind) for other in listed.values()):
                listed.setdefault(kind.kind, kind())
        titles = {name: analysis.shown_name for name, analysis in listed.items()}
        self.analyses.offer(titles, current.table_name() if current else self.analyses.value)
        return listed

    def _refresh(self) -> None:
        document = self._document
        for picker in (self.analyses, self.tables):
            picker.setVisible(self.tab is GridTab.RESULTS)
        processed = document.shown
        if processed is None:
            self._wait(document.waiting_text)
        elif self.tab is GridTab.RESULTS:
            self._show_result(processed)
        else:
            processed = document.in_assay(processed)
            self._build((self.tab, processed.key), partial(_PAGES[self.tab], processed))
            self._show_hint()

    def _show_hint(self) -> None:
        document = self._document
        if self.tab is GridTab.RESULTS or (processed := document.shown) is None:
            return
        if self.tab is GridTab.DATA:
            hint = _of_values(document.in_assay(processed))
        else:
            hint = _of_rows(self.table.cells) if self.veil.isHidden() else ""
        self._hint.setText(f"{document.assay}: " * bool(document.assay) + hint)

    def _show_result(self, processed: Processed) -> None:
        analysis = self._list_results().get(self.analyses.value)
        if analysis is None or (done := self._document.analysed(analysis)) is None:
            self._wait(
                self._document.waiting_text if analysis else "Add an analysis in the sidebar."
            )
            return
        self._hint.setText(done.headline)
        parts = {
            key: key.replace("_", " ").capitalize() or "Main table" for key in done.result.tables
        }
        self.tables.offer(parts, self.tables.value)
        self.tables.setVisible(len(parts) > 1)
        if (key := self.tables.value) is not None:
            name, table = analysis.table_name(key), done.result.tables[key]
            sets = done.result.diagnostic(FeatureSets)
            self._build((name, done), partial(table_page, name, table, processed.raw, sets=sets))
        else:
            self.table.present(GridPage())
            self._wait(done.headline)

    def _wait(self, text: str) -> None:
        self._document.worker.withdraw(self)
        self._built = None
        self._hint.setText("")
        self.veil.cover(text)

    def _build(self, basis: object, make: Callable[[], GridPage]) -> None:
        if basis != self._built:
            self._built = basis
            self.veil.cover("Updating…")
            self._document.worker.submit(self, lambda _: make(), self._present, lane=Lane.DRAW)

    def _present(self, page: GridPage) -> None:
        self.table.present(page)
        self.veil.hide()
        self._show_hint()

    def _edit(self, edits: list[Edit]) -> None:
        try:
            self._document.edit_cells(f"Edit {edits[0].column}", edits)
        except MetaboDeskError as error:
            self._document.worker.failed.emit(error)

    def _ask_for_menu(self, place: QPoint) -> None:
        index = self.table.columnAt(place.x())
        self.clicked_column = self.table.cells.header(index) if index >= 0 else ""
        self.menu_wanted.emit()


def _of_rows(cells: PageModel) -> str:
    """The count comes first, since a narrow window cuts the end."""
    page, removed = cells.page, int(cells.page.dimmed[cells.rows].sum())
    listed = count(len(page.ids), "injection" if page.noun == "sample" else "feature")
    listed = f"{len(cells.rows):,} of " * (len(cells.rows) < len(page.ids)) + listed
    return (
        listed
        + f", {removed:,} removed" * bool(removed)
        + ". Double-click to edit; right-click for more"
    )


def _of_values(processed: Processed) -> str:
    study = processed.study
    scaled = ", scaled" if study.before_scaling is not None else ""
    if units_of(study).any():
        what = f"{study.scale.name} {quantity(study)}".removeprefix("linear ")
        return f"{capitalised(what)}{scaled}. Arrows are outside the limits, amber is imputed"
    return f"{study.scale.name.capitalize()}{scaled}. Amber is imputed, a dash is missing"
