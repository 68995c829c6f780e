from itertools import combinations

import numpy as np
import pytest

from metabodesk.charts.chart import Axis, Bars, Chart, Facet, Guide, Labels, Numbering, Points, Span
from metabodesk.charts.layout.area import Box, PlotArea
from metabodesk.charts.layout.axes import fitted_facets
from metabodesk.charts.layout.labels import place_labels
from metabodesk.charts.layout.text import Font, wrapped
from metabodesk.charts.layout.ticks import x_ticks, y_ticks
from metabodesk.charts.marks import named_axis

FONT = Font(lambda text: 10 * len(text), height=20)
AREA = PlotArea(Box(0, 0, 400, 200), x=(0, 400), y=(200, 0))  # data are pixels


def label_at(x, y):
    return Labels(np.array([x]), np.array([y]), ("name",))


def boxes(*layers):
    return [label.box for label in place_labels(layers, AREA, FONT)]


def test_stacked_facets_share_their_limits_and_only_the_last_shows_the_x_axis():
    marks = (Points(np.array([x]), np.array([x / 2])) for x in (0, 100))
    facets = tuple(Facet(Axis("x"), Axis(), (points,)) for points in marks)
    upper, lower = fitted_facets(Chart(facets, share_x=True, share_y=True))
    assert (
        (upper.x.limits, upper.y.limits)
        == (lower.x.limits, lower.y.limits)
        == ((-3, 103), (-4, 54))
    )
    assert (upper.x.label, upper.x.ticks, lower.x.label, lower.x.ticks) == ("", (), "x", None)


def test_only_the_facet_that_names_the_batches_leaves_room_for_them():
    facet = Facet(Axis(), Axis(), (Span(0, 1, "1"), Points(np.zeros(2), np.array([0, 100]))))
    upper, lower = fitted_facets(Chart((facet, facet), share_x=True))
    assert (upper.y.limits, lower.y.limits) == ((-8, 108), (-28, 108))


@pytest.mark.parametrize(
    ("numbering", "limits", "texts", "second_at"),
    [
        (Numbering.LINEAR, (-0.1, 0.3), "−0.1 0.0 0.1 0.2 0.3", 0),
        (Numbering.LINEAR, (0, 4e4), "0 10k 20k 30k 40k", 1e4),
        (Numbering.LOG10, (0, 1.1), "1 2 5 10", 0.30103),
        (Numbering.LOG10, (-1, 3), "0.1 1 10 100 1000", 0),
        (Numbering.LOG10, (0, 12), "1 1000 1M 1G 1T", 3),
        (Numbering.LOG2_AS_PERCENT, (-0.4, 0.3), "80 90 100 110 120", -0.152003),
    ],
)
def test_numbers_are_round(numbering, limits, texts, second_at):
    ticks = y_ticks(Axis(limits=limits, numbering=numbering), 200, FONT, longest=100)
    assert (ticks.texts, ticks.values[1]) == (texts.split(), pytest.approx(second_at))


def test_rows_are_thinned_evenly_and_shortened_in_the_middle():
    axis = named_axis([f"Leucine isomer {number}" for number in range(10)], inverted=True)
    ticks = y_ticks(axis, 60, FONT, longest=100)  # rows are 6 apart and need 16
    assert ticks.texts == ["Leucin…r 0", "Leucin…r 3", "Leucin…r 6", "Leucin…r 9"]


@pytest.mark.parametrize(
    ("length", "room", "texts", "slanted"),
    [
        (240, 200, ["QC", "Control group", "Ref."], True),
        (300, 200, ["QC", "Control group", "Ref."], False),  # it uses its neighbours' room
        (240, 0, ["QC", "Contro…oup", "Ref."], False),
        (120, 0, ["QC", "Ref."], False),
    ],
)
def test_names_side_by_side_are_slanted_shortened_or_thinned(length, room, texts, slanted):
    ticks = x_ticks(named_axis(["QC", "Control group", "Ref."]), length, FONT, room)
    assert (ticks.texts, ticks.slanted) == (texts, slanted)


def test_a_label_goes_to_the_right_unless_a_mark_or_the_edge_is_there():
    assert boxes(label_at(100, 50)) == [(109, 41.5, 46, 17)]
    assert boxes(label_at(100, 50), Points(np.array([130]), np.array([50])))[0].left == 45
    assert boxes(label_at(390, 50))[0].left == 335
    assert boxes(label_at(401, 50), label_at(np.nan, 50)) == []


def test_a_label_keeps_off_bars_and_a_guides_goes_above_them():
    bars = Bars(*np.array([[0], [400], [60], [200]]))
    assert boxes(bars, label_at(100, 65))[0].top + 17 <= 60
    (label,) = place_labels([bars, Guide("y", 150, "name")], AREA, FONT)
    assert label.box.top + 17 <= 60 and label.leader[1::2] == (150, label.box.top + 17)


def test_a_label_in_a_cloud_moves_out_of_it_on_a_leader():
    x, y = np.mgrid[170:231:10, 70:131:10].reshape(2, -1)
    (label,) = place_labels([Points(x, y), label_at(200, 100)], AREA, FONT)
    assert not label.box.holds(x, y).any()
    assert np.hypot(*np.subtract(label.leader[:2], (200, 100))) < 5
    assert label.box.holds(*label.leader[2:])


@pytest.mark.parametrize("seed", range(5))
def test_a_label_without_a_leader_is_nearest_to_its_own_point(seed):
    x, y = np.random.default_rng(seed).uniform(0, [[400], [200]], (2, 25))
    names = tuple(f"{number} long name" for number in range(20))
    placed = place_labels([Points(x, y), Labels(x[:20], y[:20], names)], AREA, FONT)
    assert len(placed) > 8
    for label in (label for label in placed if not label.leader):
        left, top, width, height = label.box
        to_box = np.hypot(x - x.clip(left, left + width), y - y.clip(top, top + height))
        to_middle = np.hypot(x - left - width / 2, y - top - height / 2)
        assert to_box.argmin() == to_middle.argmin() == names.index(label.text)
        assert np.sort(to_box)[1] >= 2 * to_box.min()


def test_the_names_of_bands_leave_a_row_of_points_together():
    x = np.arange(0.0, 300, 4)
    found = boxes(Points(x, np.full(len(x), 190)), *(Span(n, n + 99, "1") for n in (0, 100, 300)))
    assert [box[:2] for box in found] == [(3, 0), (103, 0), (303, 0)]


def test_the_room_for_the_names_of_bands_is_at_the_bottom_of_an_inverted_axis_too():
    layers = Span(0, 1, "1"), Points(np.zeros(2), np.array([0, 100]))
    (facet,) = fitted_facets(Chart.single(Axis(), Axis(inverted=True), layers))
    assert facet.y.ends == (128, -8)


def test_a_long_name_of_a_band_is_shortened():
    spans = Span(0, 132, "Control, untreated males"), Span(132, 160, "1234")
    assert [label.text for label in place_labels(spans, AREA, FONT)] == ["Control,…les"]


def test_a_shortened_title_keeps_its_last_number_whole():
    assert wrapped("A very long name of a compound, 0.0026", 14, len, 2)[1].endswith(" 0.0026")


def test_guides_and_spans_are_labelled_within_the_plot():
    assert boxes(Guide("x", 390, "name")) == [(339.5, 0, 46, 17)]
    assert boxes(Guide("y", 5, "name")) == [(354, 9.5, 46, 17)]
    assert boxes(Span(-50, 60, "name"), Span(60, 100, "name")) == [(3, 180, 46, 17)]


@pytest.mark.parametrize("side", ["any", "beside", "centre"])
def test_labels_neither_overlap_nor_leave_the_plot(side):
    x, y = np.random.default_rng(0).uniform(0, [[400], [200]], (2, 200))
    labels = Labels(x, y, tuple("n" * (1 + n % 50) for n in range(200)), side=side)
    found = boxes(labels, Guide("x", 200, "g" * 60), Guide("y", 30, "limit"), Span(0, 99, "1"))
    corners = [np.array([b[:2], np.add(b[:2], b[2:])]) for b in found]
    assert len(corners) > 10
    assert np.min(corners) >= 0 and (np.max(corners, (0, 1)) <= (400, 200)).all()
    assert all((a[1] <= b[0]).any() or (b[1] <= a[0]).any() for a, b in combinations(corners, 2))
