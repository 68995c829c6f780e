"""A batch whose QCs do not behave like its samples gets a batch effect from the correction."""

import re

import numpy as np
import pandas as pd
import pytest

import metabodesk as md
from metabodesk.charts.chart import Guide
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import views
from metabodesk.core.recipe.catalogue import step_kinds
from metabodesk.core.recipe.edits import Keep
from metabodesk.core.steps.correct.qc_median import QcMedian
from metabodesk.core.steps.filter.base import FilterLimits
from metabodesk.core.steps.filter.merging import SumFeatures
from metabodesk.core.steps.filter.qc import FilterQc
from metabodesk.core.steps.normalize.simple import NormalizeColumn
from metabodesk.core.steps.transform.log import Log
from tests.charts.support import layers
from tests.core.steps.tables import after, study_of
from tests.support import real_study, run

NAME = "batch effect added by correction"


def batches(sizes=(20, 20), features=20, biology=0.2, technical=0.0, seed=0):
    """Log2 values of batches that each have eight faithful QCs, and their sheet."""
    rng = np.random.default_rng(seed)
    types = np.concatenate([["qc"] * 4 + ["sample"] * size + ["qc"] * 4 for size in sizes])
    batch = np.repeat(np.arange(len(sizes)), np.add(sizes, 8))
    logs = 16 + rng.normal(0, 0.05, (len(types), features))
    logs += rng.normal(0, biology, logs.shape) * (types == "sample")[:, None]
    logs += rng.normal(0, technical, (len(sizes), features))[batch]
    return logs, {"type": types, "batch": batch, "order": np.arange(len(types))}


def with_low_qcs(fold=8, columns=0, described=None, **options):
    logs, sheet = batches(**options)
    logs[(sheet["type"] == "qc") & (sheet["batch"] == 1), columns] -= np.log2(fold)
    return study_of(2**logs, described, **sheet)


def figures(result):
    return next(c.figures for c in result.diagnostic(FilterLimits).criteria if c.name == NAME)


@pytest.mark.parametrize("kind", ["auto_correct", "qc_median", "qc_rlsc", "qc_rsc", "serrf"])
def test_each_qc_correction_warns_of_the_feature_and_the_filter_removes_it(kind):
    stages = run(with_low_qcs(), step_kinds()[kind](), FilterQc()).processed.stages
    assert "further apart in 1 feature: 0." in stages[1].result.warnings["added_batch_effect"]
    ((name, reason),) = stages[2].result.removed_features.items()
    fold = float(re.fullmatch(f"{NAME} is (.*)×, over 2×", reason)[1])
    assert name == "0" and 5 < fold < 8.5
    assert "2-fold further apart" in stages[2].result.sentence


def test_in_large_batches_the_figure_is_the_ratio_of_the_medians_ratios():
    logs, sheet = batches((2000, 2000))
    second = sheet["batch"] == 1
    logs[second & (sheet["type"] == "sample"), 0] += 1  # twofold apart, and then twelvefold
    logs[second & (sheet["type"] == "qc"), 0] -= np.log2(6)
    logs[second, 1] += 2  # fourfold apart, which the correction removes
    result = after(study_of(2**logs, **sheet), QcMedian(), Log(), FilterQc())
    np.testing.assert_allclose(figures(result)[:3], [6, 1 / 4, 1], rtol=0.07)


def test_the_limit_can_be_moved_or_switched_off_and_a_feature_can_be_kept():
    study = with_low_qcs()
    for step, keeps in [
        (FilterQc(max_added_batch_effect=10), ()),
        (FilterQc(max_added_batch_effect=None), ()),
        (FilterQc(), (Keep(feature="0"),)),
    ]:
        assert not after(study, QcMedian(), step, keeps=keeps).removed_features
    scene = Scene(
        run(study, QcMedian(), FilterQc()).processed, choices={"Criterion": NAME.capitalize()}
    )
    (guide,) = layers(views()["filter_limit"].build(scene), Guide)
    assert (guide.parameter, guide.label) == ("max_added_batch_effect", "1 feature out at 2×")
    assert (guide.to_parameter(1.0), guide.while_dragging(1.0)) == (10, "0 features out at 10×")


def test_a_stored_recipe_without_the_parameter_gets_the_criterion():
    recipe = md.Recipe.from_toml('[[step]]\nkind = "qc_median"\n[[step]]\nkind = "filter_qc"')
    assert md.run(with_low_qcs(), recipe).removed["id"].tolist() == ["0"]


def test_without_a_correction_or_batches_nothing_is_tested_or_claimed():
    logs, sheet = batches()
    weighed = study_of(2**logs, weight=1 + 9 * sheet["batch"], **sheet)
    one_batch = study_of(2**logs, **sheet | {"batch": 1})
    for study, first in ((weighed, NormalizeColumn(column="weight")), (one_batch, QcMedian())):
        result = after(study, first, FilterQc(max_rsd=1000))
        assert len(result.diagnostic(FilterLimits).criteria) == 1
        assert "batch" not in result.sentence


def test_a_diluted_qc_pool_is_warned_of_and_left_to_normalization():
    study = with_low_qcs(4, slice(None))
    _, corrected, filtered = run(study, QcMedian(), FilterQc()).processed.stages
    assert list(corrected.result.warnings) == ["shifted_batch"]
    assert not filtered.result.removed_features


@pytest.mark.parametrize(
    "sizes", [(1, 30), (2, 2), (3, 3), (2,) * 10, (5, 5, 5), (8,) * 8, (40, 40)]
)
def test_where_the_qcs_are_right_sampling_noise_removes_next_to_nothing(sizes):
    logs, sheet = batches(sizes, 2000, biology=1.5, technical=1.0)
    removed = after(study_of(2**logs, **sheet), QcMedian(), FilterQc()).removed_features
    assert len(removed) <= 0.003 * 2000


def test_no_batch_size_switches_it_on():
    sizes = (2, 3, 4, 6, 8, 12, 20, 40)
    typical = []
    for size in sizes:
        study = with_low_qcs(16, slice(200), sizes=(size, size), features=600, biology=0.5)
        typical.append(np.median(figures(after(study, QcMedian(), FilterQc()))[:200]))
    growth = np.divide(typical[1:], typical[:-1])
    assert typical[0] > 2 and typical[-1] < 16 and ((growth > 1) & (growth < 2)).all()


def test_of_groups_nested_in_batches_it_removes_only_effects_that_a_batch_effect_hid():
    logs, sheet = batches((20, 20), 30)
    second = sheet["batch"] == 1
    logs[second & (sheet["type"] == "sample"), :4] += 2
    logs[second, :4] += [0, 1.5, -0.5, -2]
    study = study_of(2**logs, group=np.where(second, "b", "a"), **sheet)
    assert list(after(study, QcMedian(), FilterQc()).removed_features) == ["3"]


def test_sums_are_not_judged_by_the_correction_of_other_features():
    study = with_low_qcs(8, slice(4), {"class": np.repeat(list("edcba"), 4)})
    assert not after(study, QcMedian(), SumFeatures(), FilterQc()).removed_features


def test_standard_keeps_no_feature_of_amide_whose_batches_it_moved_far_apart():
    raw = real_study("amide")
    result = md.run(raw, md.Recipe(steps=md.Recipe.preset("standard").steps))
    assert result.removed.set_index("id").at["Var2319", "reason"].startswith(NAME)
    study = result.study
    samples = study.samples.query("type == 'sample'")
    before = np.log2(raw.to_frame().loc[samples.index, study.features.index])
    now = pd.DataFrame(study.log2(), study.samples.index, study.features.index).loc[samples.index]
    old, new = (logs.groupby(samples["batch"]).median() for logs in (before, now))
    widened = (new.max() - new.min()) - (old.max() - old.min())
    assert widened.max() < 2 and (widened > 1).mean() < 0.01 and len(widened) > 430
