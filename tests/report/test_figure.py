import re
from io import BytesIO
from typing import get_args
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image as Picture

import metabodesk as md
from metabodesk.charts import chart as parts
from metabodesk.charts.chart import Axis, Chart, Facet, Labels, Points
from metabodesk.charts.marks import named_axis
from metabodesk.report.figure import render
from metabodesk.report.figure_choice import natural_size

RED, UNIT = "#ff0000", Axis(limits=(0, 4))
ONE, TWO = np.array([1.0, 1.0]), np.array([1.0, 3.0])
LAYERS = {
    parts.Points: Points(TWO, TWO, colour=RED, size=20, opacity=1),
    parts.Line: parts.Line(TWO, TWO, RED, 4),
    parts.Area: parts.Area(np.array([1, 3, 3]), np.array([1, 1, 3]), RED, 1),
    parts.Bars: parts.Bars(ONE, TWO, ONE, TWO, colour=RED, opacity=1),
    parts.Image: parts.Image(np.array([[1, np.nan]]), 0, 1, ("#000000", RED)),
    parts.Labels: Labels(TWO, TWO, ("HHHH", "HHHH"), RED),
    parts.Span: parts.Span(1, 3),
    parts.Guide: parts.Guide("x", 2, colour=RED),
}


def pixels(*facets, **options):
    png = render(Chart(facets, **options), (50.8, 50.8), "png", 200)
    return np.asarray(Picture.open(BytesIO(png)).convert("RGB")).astype(int)


def red(picture):
    return np.argwhere((picture[..., 0] > 200) & (picture[..., 1] < 80))


def texts(chart, **options):
    svg = ElementTree.fromstring(render(chart, (90, 70), "svg", **options))
    return [element.text for element in svg.iter("{http://www.w3.org/2000/svg}text")]


@pytest.mark.parametrize("kind", get_args(parts.Layer))
def test_every_kind_of_layer_is_drawn(kind):
    picture = pixels(Facet(UNIT, UNIT, (LAYERS[kind],)))
    assert picture.shape == (400, 400, 3)
    shaded = (picture == (0xF0, 0xF3, 0xF7)).all(axis=2).mean() > 0.2
    assert shaded if kind is parts.Span else len(red(picture)) > 50


def test_a_pdf_has_the_size_that_was_asked_for():
    pdf = render(Chart((Facet(UNIT, UNIT, ()),)), (254, 127), "pdf")
    assert re.search(rb"/MediaBox \[ 0 0 720 360 \]", pdf)


def test_an_inverted_axis_puts_the_first_row_of_an_image_on_top():
    image = parts.Image(np.array([[1.0], [0.0]]), 0, 1, ("#000000", RED))
    upright, inverted = (pixels(Facet(Axis(), Axis(inverted=i), (image,))) for i in (False, True))
    assert red(inverted)[:, 0].mean() < 200 < red(upright)[:, 0].mean()


def test_shared_axes_put_equal_values_at_equal_heights():
    mark = Points(ONE, ONE, colour=RED, size=15, opacity=1)
    far = Points(ONE, np.array([-5.0, 30.0]))
    facets = (Facet(Axis(), Axis(), layers) for layers in ((mark,), (mark, far)))
    rows = red(pixels(*facets, columns=2, share_y=True))[:, 0]
    assert np.ptp(rows) < 30


def test_users_text_stays_text():
    names = [r"$\frac{a$", "$5 to $6", "<b>&amp;", "_hidden"]
    layers = (Points(TWO, TWO, name=names[3]), Labels(TWO[:1], TWO[:1], (names[0],)))
    facet = Facet(Axis(names[1], limits=(0, 4)), Axis(ticks=((1, names[2]),)), layers)
    assert {*names, "$x$"} <= set(texts(Chart((facet,), "$x$"), caption=True))


def test_crowded_labels_and_ticks_are_thinned_with_the_first_kept():
    names = tuple(f"name {number}" for number in range(300))
    at = np.full(300, 2.0)
    assert "name 0" in (kept := texts(Chart((Facet(UNIT, UNIT, (Labels(at, at, names),)),))))
    assert len(set(kept) & set(names)) <= 4
    ticks = Axis(ticks=tuple(enumerate(names)), limits=(0, 300))
    assert 10 < len(set(texts(Chart((Facet(UNIT, ticks, ()),)))) & set(names)) < 28


def test_a_colour_scale_is_not_counted_among_the_keys_that_a_legend_leaves_out():
    scale = parts.Image(np.array([[0.0, 1.0]]), 0, 1, ("#000000", RED), name="z")
    groups = [Points(TWO, TWO, name=f"group {number}") for number in range(30)]
    written = texts(Chart.single(Axis(), Axis(), [scale, *groups]))
    assert sum(text.startswith("group") for text in written) == 23
    assert "and 7 more" in written


def test_long_names_are_wrapped_or_slanted_and_stay_within_the_figure():
    names = named_axis(f"A rather long name of group {number}" for number in range(5))
    picture = pixels(Facet(names, UNIT, ()))
    assert picture[:, [0, -1]].min() == picture[[0, -1]].min() == 255
    lines = texts(Chart.single(names, Axis(ticks=()), ()))  # where there is room for a few lines
    assert " ".join(lines) == " ".join(name for _, name in names.ticks)
    names = named_axis(f"A rather long name of group {number}" for number in range(10))
    assert [text[-1] for text in texts(Chart.single(names, Axis(ticks=()), ()))] == list(
        "0123456789"
    )


@pytest.mark.parametrize(("per_injection", "width"), [(True, 180), (False, 90)])
def test_a_report_gives_a_plot_of_injections_the_whole_page(per_injection, width):
    across = Axis("Injection volume", per_injection=per_injection)
    assert natural_size(Chart.single(across, UNIT, ()))[0] == width


def test_an_absurd_size_is_refused():
    with pytest.raises(md.MetaboDeskError, match="too large"):
        render(Chart((Facet(UNIT, UNIT, ()),)), (600, 600), "png", 1200)
