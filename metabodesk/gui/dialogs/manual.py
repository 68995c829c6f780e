"""Shows the manual's Markdown pages, without a browser or a network."""

import html
import re
from pathlib import Path

from markdown_it import MarkdownIt
from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QImage, QTextCursor, QTextDocument
from PySide6.QtWidgets import QLineEdit, QListWidget, QTextBrowser, QWidget

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.resources import MANUAL
from metabodesk.gui.widgets.basic import column, row
from metabodesk.gui.widgets.theme import colour
from metabodesk.report.reference import plugins_page

# In the order in which a user needs them; any other page follows.
_ORDER = (
    *("tutorial", "window", "importing", "assays", "quality", "raw-files", "chromatograms"),
    *("monitoring", "auto-correct", "correction", "preprocessing", "targeted"),
    *("statistics", "default-test", "survival", "models", "biology", "results", "figures"),
    *("planning", "methods", "command-line", "plugins", "install"),
)
_PICTURE_WIDTH = 760


def manual_pages() -> list[Path]:
    place = {name: number for number, name in enumerate(_ORDER)}
    if not (pages := sorted(MANUAL.glob("*.md"), key=lambda p: (place.get(p.stem, len(place)), p))):
        raise MetaboDeskError("The manual is missing from this installation. Install it again.")
    return pages


def anchor(heading: str) -> str:
    """As GitHub names headings, so that the same links work there and here."""
    return re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")


def page_html(markdown: str) -> str:
    def named(found: re.Match[str]) -> str:
        name = anchor(html.unescape(re.sub("<[^>]+>", "", found[2])))
        return f'<h{found[1]}><a name="{name}"></a>{found[2]}</h{found[1]}>'

    page = MarkdownIt("commonmark").enable("table").render(markdown)
    page = page.replace("<img ", f'<img width="{_PICTURE_WIDTH}" ').replace("\n</code>", "</code>")
    return re.sub(r"<h([1-4])>(.*?)</h\1>", named, page)


class Manual(QWidget):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, Qt.WindowType.Window)
        self.setWindowTitle("MetaboDesk manual")
        self.resize(1060, 700)
        self._pages = {path: path.read_text("utf-8") for path in manual_pages()}
        if installed := plugins_page():
            self._pages[MANUAL / "installed-plugins.md"] = installed
        self.contents, self.text = QListWidget(), QTextBrowser(openLinks=False)
        self.search = QLineEdit(placeholderText="Search", clearButtonEnabled=True)
        self.contents.addItems([t.partition("\n")[0].lstrip("# ") for t in self._pages.values()])
        for part in (self.contents, self.search):
            part.setFixedWidth(220)
        self.contents.setWordWrap(True)
        self.contents.setSpacing(2)
        self.text.document().setDocumentMargin(18)
        self.setLayout(row(column(self.search, self.contents), self.text, margin=8))
        self.contents.currentRowChanged.connect(self._show)
        self.text.anchorClicked.connect(self.follow)
        self.search.textChanged.connect(self._narrow)
        self.search.returnPressed.connect(self._find_next)

    def follow(self, link: QUrl) -> None:
        """Links that lead out of the manual stay where they are."""
        names = [path.name for path in self._pages]
        if link.path() in names:
            self.search.clear()
            self.contents.setCurrentRow(names.index(link.path()))
        self.text.scrollToAnchor(link.fragment())

    def _show(self, index: int) -> None:
        if index < 0:
            return
        path, markdown = list(self._pages.items())[index]
        line, shade, document = colour("line").name(), colour("shade").name(), self.text.document()
        document.setDefaultStyleSheet(
            "p, li { line-height: 125%; } table { border-collapse: collapse; margin: 8px 0; }"
            f"td, th {{ border-bottom: 1px solid {line}; padding: 4px 8px; text-align: left; }}"
            f"pre {{ background-color: {shade}; white-space: pre-wrap; }}"
        )
        self.text.setHtml(page_html(markdown))
        # Qt would shrink the pictures without smoothing.
        width = round(_PICTURE_WIDTH * self.devicePixelRatio())
        for name in re.findall(r"!\[[^\]]*\]\(([^)]+)\)", markdown):
            picture = QImage(path.parent / name)
            picture = picture.scaledToWidth(width, Qt.TransformationMode.SmoothTransformation)
            document.addResource(QTextDocument.ResourceType.ImageResource, QUrl(name), picture)
        document.markContentsDirty(0, document.characterCount())
        self._find_next()

    def _narrow(self, words: str) -> None:
        holds = [words.casefold() in text.casefold() for text in self._pages.values()]
        for index, found in enumerate(holds):
            self.contents.item(index).setHidden(not found)
        if any(holds):
            current = self.contents.currentRow()
            self.contents.setCurrentRow(current if holds[current] else holds.index(True))
            self.text.moveCursor(QTextCursor.MoveOperation.Start)
            self._find_next()

    def _find_next(self) -> None:
        if (words := self.search.text()) and not self.text.find(words):
            self.text.moveCursor(QTextCursor.MoveOperation.Start)
            self.text.find(words)
