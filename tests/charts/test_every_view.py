"""What holds for the examples of all views."""

import re

import pytest

from metabodesk.charts.chart import Chart, Labels
from metabodesk.charts.notes import Notes
from metabodesk.charts.questions import QUESTIONS, question_of
from metabodesk.charts.view import views
from metabodesk.core.resources import RESOURCES
from tests.charts.examples import examples

OWN = {name for name, view in views().items() if view.draw.__module__.startswith("metabodesk.")}


@pytest.fixture(scope="module")
def drawn():
    return examples()


def texts_of(content):
    yield content.caption
    for choice in content.choices:
        yield from (choice.name, *choice.options)
    if isinstance(content, Notes):
        yield from (note.text for note in content.notes)
    for facet in content.facets if isinstance(content, Chart) else ():
        yield from (facet.title, facet.x.label, facet.y.label)
        yield from (text for axis in (facet.x, facet.y) for _, text in axis.ticks or ())
        for layer in facet.layers:
            yield from layer.texts if isinstance(layer, Labels) else [getattr(layer, "name", "")]


def test_every_view_has_an_example_and_a_thumbnail(drawn):
    """After adding a view, run packaging/thumbnails.py."""
    assert drawn.keys() >= OWN
    assert {path.stem for path in (RESOURCES / "thumbnails").iterdir()} == OWN


def test_every_question_is_answered_by_some_view():
    assert set(map(question_of, views().values())) == set(QUESTIONS)


def test_no_view_shows_an_internal_name(drawn):
    named = {
        (name, text)
        for name, content in drawn.items()
        for text in texts_of(content)
        if re.search(r"\b[a-z0-9]+_[a-z0-9_]+\b", text)
    }
    assert not named
