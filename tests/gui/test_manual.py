import re

from PySide6.QtCore import QUrl

from metabodesk.core.recipe.catalogue import analysis_kinds, step_kinds
from metabodesk.gui.dialogs.manual import Manual, manual_pages, page_html
from metabodesk.report.reference import methods_page


def test_help_opens_the_tutorial_and_follows_links_and_searches(window):
    window.run("manual")
    manual = window.findChild(Manual)
    assert manual.text.toPlainText().startswith("Tutorial")
    manual.follow(QUrl("methods.md#normalize_pqn"))
    assert manual.text.toPlainText().startswith("Methods")
    assert manual.text.verticalScrollBar().value() > 0
    manual.search.setText("origin.npy")
    assert manual.text.textCursor().selectedText() == "origin.npy"


def test_every_link_and_picture_in_the_manual_is_there():
    pages = {path.resolve(): page_html(path.read_text("utf-8")) for path in manual_pages()}
    for path, page in pages.items():
        for link in re.findall(r'<(?:a href|img [^>]*?src)="(?!https?:)(.*?)"', page):
            name, _, place = link.partition("#")
            target = (path.parent / name).resolve() if name else path
            assert target.exists(), f"{path.name}: {link}"
            assert not place or f'name="{place}"' in pages[target], f"{path.name}: {link}"


def test_the_page_of_methods_matches_the_code():
    page = next(path for path in manual_pages() if path.name == "methods.md").read_text("utf-8")
    assert all(f"### {kind}\n" in page for kind in [*step_kinds(), *analysis_kinds()])
    assert page == methods_page(), "run: python -m metabodesk.report.reference docs/methods.md"
