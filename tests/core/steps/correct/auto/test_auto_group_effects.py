"""A true difference between groups stays whole, and in the features that have it."""

import numpy as np
import pandas as pd
import pytest

import metabodesk as md
from metabodesk.core.analyses.univariate.compare import Compare
from metabodesk.core.analyses.univariate.linear_model import LinearModel
from metabodesk.core.steps.correct.auto.auto_correct import AutoCorrect
from metabodesk.core.steps.correct.auto.description import Stages
from tests.core.steps.correct.auto.auto_runs import (
    auto,
    difference,
    loud_run,
    plates,
    shifted,
    with_a_trend,
)
from tests.core.steps.correct.runs import correct
from tests.support import run


def after_correction(logs, sheet, analysis):
    return run(md.Study.from_frames(2**logs, sheet), AutoCorrect(), analysis).tables[analysis.kind]


@pytest.mark.parametrize(
    ("make", "effect"),
    [(loud_run, [0.12]), (plates, [0.3]), (plates, [1.0, -1.0])],
    ids=["one way", "one way on plates", "both ways on plates"],
)
def test_a_shift_in_a_quarter_of_the_features_leaves_the_others_alone(make, effect):
    false = []
    for seed in range(6):
        logs, sheet = make(seed)
        logs = shifted(logs, sheet["group"] == "b", np.resize(effect, 50))
        false.append(np.mean(after_correction(logs, sheet, Compare())["p"][50:] < 0.05))
    assert np.mean(false) < 0.075


def test_a_trend_with_age_leaves_the_other_features_alone():
    false = []
    for seed in range(8):
        logs, sheet = with_a_trend(*plates(seed), seed, 0.15)
        false.append(
            np.mean(after_correction(logs, sheet, LinearModel(column="age"))["p"][50:] < 0.05)
        )
    assert np.mean(false) < 0.075


def test_a_shift_of_all_features_that_looks_like_injection_volume_is_kept():
    logs, sheet = loud_run(0)
    logs = shifted(logs, sheet["group"] == "b", np.full(200, 0.3))
    by_spline = difference(correct("qc_rsc", logs, sheet)[0], sheet).mean()
    found = after_correction(logs, sheet, Compare())["log2_fc"].mean()
    assert found == pytest.approx(by_spline, rel=0.05)


def test_no_label_changes_the_correction():
    logs, sheet = with_a_trend(*loud_run(0), 0, 0.3)
    logs = shifted(logs, sheet["group"] == "b", np.full(200, 0.3))
    blind = auto(logs, sheet[["type", "batch", "order"]])[0]
    pd.testing.assert_frame_equal(auto(logs, sheet)[0], blind, check_exact=True)


def test_factors_that_faded_away_are_not_counted():
    # Three causes, the volume, and what the curve misses of an offset and a wave in two batches.
    assert 4 <= auto(*loud_run(1))[1].diagnostic(Stages).factors <= 8
