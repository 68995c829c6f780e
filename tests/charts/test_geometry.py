import numpy as np
from matplotlib.path import Path

from metabodesk.charts.chart import Axis, Facet, Points
from metabodesk.charts.geometry import linked_marks, under, within
from metabodesk.charts.marks import histogram


def marks(*layers):
    return list(linked_marks(Facet(Axis(), Axis(), layers)))


def test_a_lasso_takes_in_what_matplotlib_says_is_inside():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(2, 500))
    ids, angle = np.arange(500).astype(str).astype(object), np.linspace(0, 6.2, 40)
    star = rng.uniform(0.3, 2, (40, 1)) * np.column_stack([np.cos(angle), np.sin(angle)])
    expected = ids[Path(star).contains_points(np.column_stack([x, y]))]
    assert within(marks(Points(x, y, ids)), star) == {"sample": expected.tolist()}


def test_a_click_finds_the_nearest_point_in_pixels():
    points = Points(np.array([0.0, 3.0]), np.array([0.05, 0.0]), np.array(["a", "b"], object))
    assert under(marks(points), 0, 0, pixel=(1, 0.01)) == {"sample": ["b"]}
    assert under(marks(points), 50, 0, pixel=(1, 0.01)) == {}


def test_a_histogram_bar_stands_for_all_that_it_counts():
    bars = histogram(np.array([0.5, 1.5, 1.6, 9]), np.arange(4.0), np.array(list("abcd"), object))
    assert bars.y1.tolist() == [1, 2, 1]
    assert under(marks(bars), 1.5, 1, pixel=(0.01, 0.01)) == {"feature": ["b", "c"]}
