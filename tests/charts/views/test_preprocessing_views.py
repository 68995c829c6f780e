from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import metabodesk as md
from metabodesk.charts.chart import Bars, Guide, Image, Points
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import views
from metabodesk.core.planning.example import example_study
from metabodesk.core.steps.filter.blank import FilterBlank
from metabodesk.core.steps.filter.duplicates import FilterDuplicates
from metabodesk.core.steps.filter.merging import AverageReplicates
from metabodesk.core.steps.filter.metadata import FilterMetadata
from metabodesk.core.steps.filter.missing import FilterMissing
from metabodesk.core.steps.filter.qc import FilterQc
from metabodesk.core.steps.filter.samples import FilterSamples
from metabodesk.core.steps.filter.variance import FilterVariance
from metabodesk.core.steps.normalize.pqn import NormalizePqn
from metabodesk.core.steps.transform.log import Log
from tests.charts.support import layers
from tests.core.steps.tables import after, study_of
from tests.support import run, small_study

STUDY = example_study(60, 200, 2)


def drawn(view, study, *steps, **choices):
    return views()[view].build(Scene(run(study, *steps).processed, choices=choices))


@pytest.mark.parametrize(
    ("step", "place"),
    [
        (FilterBlank(), 2.5),
        (FilterMissing(), 38),
        (FilterMissing(rule="any_group"), 95),
        (FilterQc(), 21),
        (FilterVariance(), 0.7),
        (FilterVariance(measure="intensity"), 5),
        (FilterMetadata(column="rt", test="between", low=2), 4),
    ],
)
def test_the_live_count_is_what_dropping_the_line_there_removes(step, place):
    chart = drawn("filter_limit", STUDY, step)
    (guide,) = layers(chart, Guide)
    moved = replace(step, **{guide.parameter: guide.to_parameter(place)})
    removed = len(after(STUDY, moved).removed_features)
    assert removed
    assert guide.while_dragging(place).startswith(f"{removed} feature")
    shown = {name for names in layers(chart, Bars)[1].ids for name in names}
    assert shown == set(after(STUDY, step).removed_features)


def test_the_line_on_the_injections_counts_them_too():
    study = study_of(np.outer([1, 1, 1, 0.1, 0.02], np.arange(1, 9)))
    (guide,) = layers(drawn("injection_drop", study, FilterSamples()), Guide)
    assert guide.label == "1 injection out at 30×"
    assert guide.while_dragging(np.log10(5)) == "2 injections out at 5×"


def test_a_removed_feature_is_listed_with_its_reason_and_kept_with_one_click():
    note = drawn("removed_features", STUDY, FilterBlank()).notes[0]
    assert "ratio to blanks is" in note.text
    recipe = note.offer.change(md.Recipe(steps=(FilterBlank(),)))
    assert note.features[0] in md.run(STUDY, recipe).study.features.index


def test_the_map_shows_each_gap_by_order_or_by_group():
    study = small_study()
    for arrangement in ("By order", "By group"):
        (image,) = layers(drawn("gap_map", study, Arrange=arrangement), Image)
        gaps = study.to_frame().loc[image.column_ids, image.row_ids].isna().T
        np.testing.assert_array_equal(image.values == 100, gaps)
    assert set(study.samples.loc[image.column_ids[:18], "group"]) == {"control"}


def test_the_share_of_normal_features_is_shapiro_wilks():
    values = np.random.default_rng(0).lognormal(10, 1, (30, 50))
    shares = [(stats.shapiro(x, axis=0).pvalue >= 0.05).mean() for x in (values, np.log(values))]
    caption = drawn("transform_histogram", study_of(values), Log()).caption
    assert caption.endswith("{:.0%} before, {:.0%} after".format(*shares))


def test_factors_are_drawn_for_each_injection():
    study = study_of(np.outer([0.5, 1, 4], np.arange(1, 9)))
    (points,) = layers(drawn("normalization_factors", study, NormalizePqn()), Points)
    np.testing.assert_allclose(points.y, [-1, 0, 2])


def test_merged_rows_and_columns_are_shown():
    values = {"a": [100, 121, 50, 60.5], "b": [100, 121, 50, 60.5], "c": [10, 12.1, 1, 1.21]}
    study = study_of(values, subject=list("ppqq"))
    assert "10.0%" in drawn("replicate_agreement", study, AverageReplicates()).caption
    assert drawn("duplicate_links", study, FilterDuplicates()).caption == "1 alias of 1 feature"
