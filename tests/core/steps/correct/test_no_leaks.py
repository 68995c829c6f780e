"""Corrections that read group labels must not manufacture findings."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_ind

import metabodesk as md
from metabodesk.core.recipe.catalogue import analysis_kinds, step_kinds
from tests.core.steps.correct.runs import WITH_QCS, correct, simulated, step
from tests.support import run

LABEL_READERS = {
    "combat": {"protect": "group"},
    "remove_batch": {"protect": "group"},
    "sva": {},
    "eigenms": {},
    "famt": {},
    "rrmix": {},
}


def null_study(seed, features=300, every=4):
    """No feature differs between the groups. By default they lie 3 : 1 and 1 : 3 in the batches."""
    rng, place = np.random.default_rng(seed), np.arange(24)
    batch = place // 12
    sheet = pd.DataFrame(
        {"batch": batch, "group": np.where((place % every == 0) ^ batch, "b", "a")}
    )
    logs = rng.normal(15, 0.3, (24, features)) + rng.normal(0, 0.4, (2, features))[batch]
    logs[rng.random(logs.shape) < 0.05] = np.nan
    return md.Study.from_frames(pd.DataFrame(2**logs), sheet)


@pytest.mark.parametrize("kind", LABEL_READERS)
def test_later_tests_keep_their_error_rate(kind):
    method, compare = step(kind, **LABEL_READERS[kind]), analysis_kinds()["compare"]()
    results = [run(null_study(seed), method, compare) for seed in range(5)]
    assert 0.03 < np.mean([r.tables["compare"]["p"] < 0.05 for r in results]) < 0.07
    # A test that knew nothing of the correction would be fooled.
    logs, treated = results[0].study.log2(), results[0].study.labels("group") == "b"
    assert np.mean(ttest_ind(logs[treated], logs[~treated], nan_policy="omit").pvalue < 0.05) > 0.08


def cross_validated(study, *corrections):
    later = [step_kinds()[name]() for name in ("impute_knn", "log", "scale")]
    model = analysis_kinds()["plsda"](components=1, permutations=0, repeats=1, folds=4)
    return run(study, *corrections, *later, model).tables["plsda_summary"]["q2"].iloc[0]


@pytest.mark.parametrize(
    ("kind", "every", "limit"),
    [
        ("combat", 2, 0),
        ("remove_batch", 2, 0),
        ("sva", 2, 0),
        ("sva", 4, 0.25),
        ("famt", 2, 0),
        ("rrmix", 2, 0),
    ],
)
def test_later_models_learn_nothing_from_the_labels(kind, every, limit):
    """With groups 3 : 1 in the batches, the batch alone explains a quarter of their variance."""
    method = step(kind, **LABEL_READERS[kind])
    assert np.mean([cross_validated(null_study(s, 100, every), method) for s in range(4)]) < limit


@pytest.mark.parametrize("kind", ["combat", "remove_batch"])
def test_models_refuse_a_protected_correction_of_uneven_batches(kind):
    with pytest.raises(md.MetaboDeskError, match="spread unevenly"):
        cross_validated(null_study(0, 100), step(kind, **LABEL_READERS[kind]))


def test_models_refuse_to_follow_eigenms():
    with pytest.raises(md.MetaboDeskError, match="EigenMS"):
        cross_validated(null_study(0), step("eigenms"))


@pytest.mark.parametrize("kind", [*WITH_QCS, "combat", "remove_batch"])
def test_by_default_no_label_is_read(kind):
    logs, sheet = simulated(features=12, biology=0.3)
    with_labels, without = (correct(kind, logs, s)[0] for s in (sheet, sheet.drop(columns="group")))
    pd.testing.assert_frame_equal(with_labels, without)
