import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.power import TTestIndPower, TTestPower

import metabodesk as md
from metabodesk.core.analyses.univariate.compare import Compare
from metabodesk.core.engine.pipeline import Pipeline
from metabodesk.core.planning.power import (
    FeatureSds,
    PowerQuestion,
    average_power,
    pilot_spread,
    power_curves,
)

LOG = md.Recipe.from_toml('[[step]]\nkind = "log"')


def simulated_power(sds, size, fold, share, paired=False, repeats=30):
    """By SciPy's tests and its Benjamini-Hochberg procedure."""
    rng, changed = np.random.default_rng(0), np.arange(len(sds)) < share * len(sds)
    found = []
    for _ in range(repeats):
        first, second = rng.normal(size=(2, size, len(sds))) * rng.permutation(sds)
        second += np.log2(fold) * changed
        test = (
            stats.ttest_rel(first, second)
            if paired
            else stats.ttest_ind(first, second, equal_var=False)
        )
        found.append((stats.false_discovery_control(test.pvalue)[changed] <= 0.05).mean())
    return np.mean(found)


def pilot(logs, **sheet):
    frame = pd.DataFrame(np.exp2(20 + logs))
    return Pipeline().process(md.Study.from_frames(frame, pd.DataFrame(sheet, frame.index)), LOG)


@pytest.mark.parametrize(
    ("size", "fold", "share", "paired"),
    [
        (4, 4, 0.2, False),
        (6, 2.5, 0.1, False),
        (20, 1.5, 0.1, False),
        (60, 1.3, 0.05, False),
        (10, 2, 0.1, True),
    ],
)
def test_power_agrees_with_simulation(size, fold, share, paired):
    sds = np.random.default_rng(1).lognormal(np.log(0.5), 0.35, 1500)
    question = PowerQuestion(fold_change=fold, changed=100 * share)
    computed = average_power(question, FeatureSds(sds, len(sds), paired, ""), size)
    assert 0.2 < computed < 0.9
    assert computed == pytest.approx(simulated_power(sds, size, fold, share, paired), abs=0.03)


@pytest.mark.parametrize(("paired", "peer"), [(False, TTestIndPower), (True, TTestPower)])
def test_one_feature_needs_the_textbook_size(paired, peer):
    effect = np.log(1.2) / np.sqrt(np.log(1 + 0.35**2)) / np.sqrt(1 + paired)
    curves = power_curves(PowerQuestion(fold_change=1.2, features=1, paired=paired))
    assert curves.needed == np.ceil(peer().solve_power(effect, alpha=0.05, power=0.8))


def test_a_small_pilot_gives_a_size_that_reaches_the_power():
    rng = np.random.default_rng(2)
    sds = rng.lognormal(np.log(0.45), 0.4, 1500)
    logs = rng.normal(size=(8, 1500)) * sds
    logs[4:] += rng.normal(0, 1, 1500)  # the pilot's own differences are no noise
    spread = pilot_spread(pilot(logs, group=list("aaaabbbb")), Compare())
    needed = power_curves(PowerQuestion(variances="from_the_study"), spread).needed
    assert simulated_power(sds, needed, 1.5, 0.1) == pytest.approx(0.8, abs=0.03)


def test_a_pilot_counts_subjects_and_pairs_as_the_comparison_does():
    rng = np.random.default_rng(3)
    logs = rng.normal(0, 1, (10, 300)).repeat(2, 0) + rng.normal(0, 0.2, (20, 300))
    subject = np.repeat(list("abcdefghij"), 2)
    repeats = pilot_spread(pilot(logs, subject=subject), Compare())
    pairs = pilot_spread(pilot(logs, subject=subject, group=["before", "after"] * 10), Compare())
    assert not repeats.paired and "10 samples" in repeats.source
    assert np.median(repeats.sds) == pytest.approx(1, rel=0.07)
    assert pairs.paired and np.median(pairs.sds) == pytest.approx(0.2, rel=0.07)


@pytest.mark.parametrize(("fold", "rsd", "needed"), [(1.001, 500, None), (1000, 0.1, 2)])
def test_extreme_questions_get_an_answer(fold, rsd, needed):
    curves = power_curves(PowerQuestion(fold_change=fold, rsd=rsd))
    assert curves.needed == needed and curves.table["power"].between(0, 1).all()
