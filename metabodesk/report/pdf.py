"""Sets a report on A4 pages. Qt would cut rows and figures in two, so this breaks the pages."""

import os
import sys
import textwrap
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from PySide6.QtCore import QBuffer, QMarginsF, QRectF, Qt
from PySide6.QtGui import (
    QAbstractTextDocumentLayout,
    QColor,
    QFont,
    QPageLayout,
    QPageSize,
    QPainter,
    QPalette,
    QPdfWriter,
    QTextDocument,
)
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QApplication

from metabodesk.charts.palette import resolve
from metabodesk.core.progress import Progress
from metabodesk.report.document import (
    Block,
    Figures,
    Heading,
    Listing,
    Paragraph,
    Picture,
    Remarks,
    Report,
    ReportTable,
)
from metabodesk.report.figure_choice import PAGE_WIDTH
from metabodesk.report.html import block_html
from metabodesk.report.svg.text import FAMILY

_DPI = 96  # that of CSS pixels
_MARGIN, _FOOTER = 14.0, 24  # millimetres; pixels
_MOST_ROWS = 70  # more than a page holds
_LONGEST_PARAGRAPH = 3000  # letters; less than a page holds


def report_pdf(report: Report, progress: Progress) -> bytes:
    _start_qt()
    file = QBuffer()
    file.open(QBuffer.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(file)
    writer.setResolution(_DPI)
    writer.setPageSize(QPageSize(QPageSize.PageSizeId.A4))
    writer.setPageMargins(QMarginsF(*[_MARGIN] * 4), QPageLayout.Unit.Millimeter)
    writer.setTitle(report.title)
    writer.setCreator("MetaboDesk")
    blocks = [report.masthead, *(part for block in report.blocks for part in _on_paper(block))]
    with QPainter(writer) as painter:
        painter.setRenderHint(QPainter.RenderHint.LosslessImageRendering)
        pages = list(_Paginator(writer).pages(blocks, progress))
        for number, page in enumerate(pages, 1):
            progress(1.0)
            if number > 1:
                writer.newPage()
            for top, piece in page:
                painter.translate(0, top)
                piece.paint(painter)
                painter.resetTransform()
            _footer(painter, writer, report.title, f"{number} of {len(pages)}")
    return bytes(file.data().data())


def _start_qt() -> None:
    """Qt sets no text without an application, which a script or a command does not have."""
    if QApplication.instance() is None:
        is_headless = sys.platform == "linux" and not os.environ.get("QT_QPA_PLATFORM")
        QApplication(["MetaboDesk", *["-platform", "offscreen"] * is_headless])


def _on_paper(block: Block) -> Iterator[Block]:
    if isinstance(block, ReportTable) and block.first:
        yield replace(block, rows=block.rows[: block.first], first=0)
        if len(block.rows) > block.first:
            yield Paragraph(f"{block.extent}. The web page and the workbook have all.", "small")
    elif isinstance(block, Paragraph):
        yield from (replace(block, text=t) for t in textwrap.wrap(block.text, _LONGEST_PARAGRAPH))
    elif not isinstance(block, Listing):
        yield block


class _Piece(NamedTuple):
    """A block as it is set: any pictures side by side, and its text below them."""

    text: QTextDocument
    pictures: tuple[Picture, ...]
    scale: float  # pixels in a millimetre

    @property
    def text_top(self) -> float:
        return self.scale * max((picture.size[1] for picture in self.pictures), default=0)

    @property
    def height(self) -> float:
        return self.text_top + self.text.size().height()

    def paint(self, painter: QPainter) -> None:
        for place, picture in enumerate(self.pictures):
            width, height = (self.scale * side for side in picture.size)
            QSvgRenderer(picture.svg.encode()).render(
                painter, QRectF(place * width, 0, width, height)
            )
        painter.translate(0, self.text_top)
        context = QAbstractTextDocumentLayout.PaintContext()
        context.palette = QPalette(QColor("white"))  # whatever the window's theme
        self.text.documentLayout().draw(painter, context)


def _footer(painter: QPainter, writer: QPdfWriter, left: str, right: str) -> None:
    font = QFont(FAMILY)
    font.setPixelSize(9)
    painter.setFont(font)
    painter.setPen(QColor(resolve("muted")))
    page = QRectF(0, 0, writer.width(), writer.height())
    painter.drawText(page, Qt.AlignmentFlag.AlignBottom | Qt.AlignmentFlag.AlignLeft, left[:100])
    painter.drawText(page, Qt.AlignmentFlag.AlignBottom | Qt.AlignmentFlag.AlignRight, right)


Page = list[tuple[float, _Piece]]


class _Paginator:
    def __init__(self, writer: QPdfWriter) -> None:
        self._writer, self._height = writer, writer.height() - _FOOTER

    def pages(self, blocks: list[Block], progress: Progress) -> Iterator[Page]:
        """A heading or a lead-in moves to the next page with what it introduces."""
        queue = blocks[::-1]
        page: Page = []
        leading: list[Block] = []  # the introductions at the foot of the page so far
        top = 0.0
        while queue:
            progress(1 - len(queue) / len(blocks))
            block = queue.pop()
            gap = _gap(block) if page else 0
            must_place = len(page) == len(leading)
            piece, rest = self._fitted(block, self._height - top - gap, must_place)
            if piece:
                page.append((top + gap, piece))
                top += gap + piece.height
                leading = [*leading, block] if _introduces(block) else []
            if rest:
                queue += [rest, *reversed(leading)]
                yield page[: len(page) - len(leading)]
                page, leading, top = [], [], 0
        yield page

    def _fitted(
        self, block: Block, room: float, must_place: bool
    ) -> tuple[_Piece | None, Block | None]:
        """As much of a block as fits, and what is left of it."""
        rows = _rows(block)
        if rows <= _MOST_ROWS and (whole := self._set(block)).height <= room:
            return whole, None

        def height(count: int) -> float:
            return self._set(_sliced(block, slice(count))).height

        fitting = bisect_right(range(1, min(rows, _MOST_ROWS)), room, key=height)
        if not must_place and (fitting < 3 or rows - fitting < 2 or rows < 8):
            fitting = rows - 2 if fitting >= 5 and rows >= 8 else 0
        if fitting:
            return self._set(_sliced(block, slice(fitting))), _sliced(block, slice(fitting, None))
        return (self._set(block), None) if must_place else (None, block)

    def _set(self, block: Block) -> _Piece:
        scale = (self._writer.width() - 8) / PAGE_WIDTH
        document = QTextDocument(documentMargin=0)
        document.setUseDesignMetrics(True)
        document.setHtml(block_html(block, scale))
        document.setTextWidth(self._writer.width())
        return _Piece(document, block.pictures if isinstance(block, Figures) else (), scale)


def _introduces(block: Block) -> bool:
    return isinstance(block, Heading) or (isinstance(block, Paragraph) and block.style == "lead")


def _gap(block: Block) -> int:
    if isinstance(block, Heading):
        return 22 if block.level == 2 else 16
    return 3 if isinstance(block, Paragraph) and block.style in ("reference", "small") else 8


def _rows(block: Block) -> int:
    if isinstance(block, ReportTable):
        return len(block.rows)
    return len(block.notes) if isinstance(block, Remarks) else 1


def _sliced(block: Block, part: slice) -> Block:
    if isinstance(block, ReportTable):
        return replace(block, rows=block.rows[part])
    return Remarks(block.notes[part]) if isinstance(block, Remarks) else block
