import re
from dataclasses import replace

import numpy as np
import pytest

from metabodesk.charts.chart import Area, Guide, Image, Labels, Line, Points
from metabodesk.charts.letters import letters
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import views
from metabodesk.core.analyses.models.pca import Pca
from metabodesk.core.analyses.univariate.assumptions import Assumptions
from metabodesk.core.analyses.univariate.compare import Compare
from metabodesk.core.analyses.univariate.exclusion_effect import ExclusionEffect
from metabodesk.core.analyses.univariate.linear_model import LinearModel
from metabodesk.core.analyses.univariate.time_course import TimeCourse
from metabodesk.core.errors import NotApplicable
from metabodesk.core.recipe.edits import Exclusion
from tests.charts.support import layers
from tests.core.analyses.univariate.simulation import log_study, noise
from tests.support import run

GROUP = np.repeat(["a", "b", "c"], 8)


def scene_of(study, *analyses, **recipe):
    result = run(study, *analyses, **recipe)
    return Scene(result.processed, feature="f0", analysed=result.analyses[-1] if analyses else None)


def drawn(view, scene, kind):
    return layers(views()[view].build(scene), kind)


@pytest.fixture(scope="module")
def three_groups():
    return scene_of(
        log_study(noise(24) + np.outer(GROUP == "c", [6, -6, *[0] * 6]), group=GROUP), Compare()
    )


@pytest.fixture(scope="module")
def course():
    subject, time = np.r_[0:4, 0:4, 4:10], np.r_[[1] * 4, [5] * 4, [np.nan] * 6]
    return log_study(
        noise(14), group=np.where(subject < 4, "ill", "control"), subject=subject, time=time
    )


def test_the_volcano_offers_every_pair_and_its_guides_set_the_limits(three_groups):
    (contrasts,) = views()["volcano"].build(three_groups).choices
    assert contrasts.options == ("3 groups", "b / a", "c / a", "c / b")
    assert contrasts.shared
    pair = replace(three_groups, choices={"Contrast": "c / b"})
    named = {p.name: list(p.ids) for p in drawn("volcano", pair, Points) if p.name}
    assert named == {"1 higher": ["f0"], "1 lower": ["f1"]}
    q, fold = drawn("volcano", pair, Guide)
    assert (q.parameter, q.to_parameter(q.value), fold.to_parameter(-1.5)) == ("q_limit", 0.05, 1.5)
    assert q.while_dragging(q.value) == "q = 0.05: 2 hits"
    above = {name for p in drawn("volcano", pair, Points) for name in p.ids[p.y >= q.value]}
    assert above == {"f0", "f1"}


def test_groups_that_differ_get_different_letters(three_groups):
    (found,) = drawn("tested_values", three_groups, Labels)
    assert dict(zip(found.x, found.texts, strict=True)) == {0: "b", 1: "b", 2: "a"}
    assert found.y.max() < views()["tested_values"].build(three_groups).facets[0].y.limits[1]
    assert letters([2, 1, 0], [(0, 2)]) == {2: "a", 1: "ab", 0: "b"}


def test_the_heat_map_shows_the_hits_under_their_own_ids(three_groups):
    (image,) = drawn("top_hits_heat_map", three_groups, Image)
    values = three_groups.study.to_frame().loc[image.column_ids, image.row_ids]
    assert list(image.row_ids) == ["f0", "f1"]
    assert image.values == pytest.approx(((values - values.mean()) / values.std()).T.to_numpy())


@pytest.mark.parametrize("view", ["box_plot", "violin_plot", "tested_values"])
def test_every_sample_is_a_point_at_its_value(three_groups, view):
    points = drawn(view, three_groups, Points)
    heights = {i: y for p in points for i, y in zip(p.ids, p.y, strict=True)}
    assert heights == three_groups.study.to_frame()["f0"].to_dict()


def test_controls_without_a_time_are_a_band_behind_the_trajectories(course):
    (band,) = drawn("trajectories", scene_of(course), Area)
    controls = course.values[8:, 0]
    assert (band.y.mean(), np.ptp(band.y)) == pytest.approx(
        (controls.mean(), 2 * controls.std(ddof=1))
    )
    subjects = next(
        line for line in drawn("trajectories", scene_of(course), Line) if line.opacity < 1
    )
    assert subjects.y[:3] == pytest.approx([*course.values[[0, 4], 0], np.nan], nan_ok=True)


def test_the_paired_plot_joins_each_subject_or_says_what_it_needs(three_groups):
    study = log_study(noise(6), group=np.repeat(["pre", "post"], 3), subject=[1, 2, 3, 1, 2, 3])
    (line,) = drawn("paired_plot", scene_of(study), Line)
    assert line.y[:2] == pytest.approx(study.values[[0, 3], 0])
    with pytest.raises(NotApplicable, match="No subject is in two groups"):
        views()["paired_plot"].build(three_groups)


@pytest.mark.parametrize("analysis", [TimeCourse(), Compare(), LinearModel(column="time")])
def test_every_contrast_can_be_drawn(course, analysis):
    scene = scene_of(course, analysis)
    for name in (
        views()["volcano"].build(scene).choices[0].options
        if analysis.kind != "linear_model"
        else [""]
    ):
        for view in (
            "volcano",
            "p_histogram",
            "top_hits_heat_map",
            "effect_intervals",
            "tested_values",
        ):
            assert views()[view].build(replace(scene, choices={"Contrast": name})).caption


@pytest.mark.parametrize("seed", range(5))
def test_the_p_histogram_tells_the_share_that_was_planted(seed):
    group = np.repeat(["a", "b"], 10)
    logs = np.random.default_rng(seed).normal(15, 0.3, (20, 800))
    logs[group == "b", :160] += 1
    caption = (
        views()["p_histogram"].build(scene_of(log_study(logs, group=group), Compare())).caption
    )
    assert 20 <= int(re.search(r"about (\d+)%", caption)[1]) <= 28


def test_a_distant_excluded_sample_is_drawn_near_but_outside_the_ellipse():
    # Two tight clusters, beyond which the ellipse reaches far.
    pattern = np.random.default_rng(0).normal(size=30)
    logs = np.random.default_rng(1).normal(15, 0.1, (41, 30))
    logs += np.outer([*[-1, 1] * 20, 12], pattern) / 3
    study = log_study(logs)
    name = study.samples.index[-1]
    scene = scene_of(study, Pca(), exclusions=(Exclusion(sample=name),))
    (outline,) = drawn("pca_scores", scene, Line)
    (cross,) = (p for p in drawn("pca_scores", scene, Points) if list(p.ids) == [name])
    assert outline.x.max() < abs(cross.x[0]) < 1.5 * outline.x.max()


def test_the_exclusion_view_counts_what_changed():
    values = noise(16) + np.outer(np.arange(16) // 8, [5, 5, *[0] * 6])
    values[0, 0] += 60
    study = log_study(values, group=GROUP[:16])
    scene = scene_of(study, ExclusionEffect(), exclusions=(Exclusion(sample="s000"),))
    assert (
        views()["exclusion_changes"]
        .build(scene)
        .caption.startswith("Excluding 1 injection: 1 hit gained, 0 lost, 1 kept.")
    )


def test_unequal_variances_in_unequal_groups_earn_advice_only_for_students_test():
    values = noise(50) * np.repeat([5, 1], [10, 40])[:, None]
    study = log_study(values, group=np.repeat([0, 1], [10, 40]))
    for test, level in (("student", "warn"), ("welch", "good")):
        notes = (
            views()["assumption_advice"]
            .build(scene_of(study, Compare(test=test), Assumptions()))
            .notes
        )
        assert notes[1].level == level
