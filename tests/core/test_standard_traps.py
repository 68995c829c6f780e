"""Studies on which the default recipe could give a plausible wrong answer."""

import numpy as np
import pandas as pd
import pytest

import metabodesk as md
from metabodesk.core.analyses.univariate.compare import Compare
from metabodesk.core.steps.correct.eigenms import EigenMs
from metabodesk.core.steps.correct.sva import Sva
from metabodesk.core.steps.normalize.pqn import NormalizePqn
from tests.support import groups_are_balanced

STANDARD = md.Recipe(steps=md.Recipe.preset("standard").steps, analyses=(Compare(),))


def noise(seed, controls, treated, features=300):
    """Log2 intensities of diluted samples, and which rows are treated."""
    rng, n = np.random.default_rng(seed), controls + treated
    logs = rng.normal(17, 2, features) + rng.normal(0, 0.45, (n, features))
    return logs + rng.normal(0, 0.2, (n, 1)), np.arange(n) >= controls


def run(values, treated, recipe=STANDARD, **columns):
    sheet = pd.DataFrame({"group": np.where(treated, "treated", "control"), **columns})
    return md.run(md.Study.from_frames(pd.DataFrame(values), sheet), recipe)


@pytest.mark.parametrize("gaps", [0, 0.2])
def test_a_third_of_the_features_doubling_does_not_make_the_others_fall(gaps):
    logs, treated = noise(0, 20, 20)
    logs[treated, :100] += 1
    logs[np.random.default_rng(1).random(logs.shape) < gaps] = np.nan
    table = run(2**logs, treated).tables["compare"]
    assert table["log2_fc"][:100].mean() == pytest.approx(1, abs=0.05)
    assert table["log2_fc"][100:].mean() == pytest.approx(0, abs=0.05)
    assert (table["q"][100:] <= 0.05).sum() < 10


def test_weighing_steady_features_keeps_a_one_sided_change_out_of_the_exported_values():
    logs, treated = noise(0, 20, 20)
    logs[treated, :100] += 1
    offsets = {}
    for weighted in (False, True):
        recipe = md.Recipe(steps=(NormalizePqn(steady_majority=weighted),))
        others = run(2**logs, treated, recipe).study.log2()[:, 100:]
        offsets[weighted] = others[treated].mean() - others[~treated].mean()
    assert offsets[False] < -0.2
    assert abs(offsets[True]) < 0.05


@pytest.mark.parametrize(("size", "limit"), [(5, 0.05), (6, 0.01), (10, 1e-6)])
def test_a_marker_that_one_small_group_lacks_is_a_hit_among_hundreds(size, limit):
    for seed in range(5):
        logs, treated = noise(seed, size, size)
        logs[~treated, 0] = np.nan
        marker = run(2**logs, treated).tables["compare"].iloc[0]
        assert marker["q"] < limit
        assert marker["log2_fc"] > 1
        assert "not detected in control" in marker["note"]


def test_a_small_group_that_falls_below_the_limit_by_chance_is_no_discovery():
    runs_with_a_hit = 0
    for seed in range(20):
        logs, treated = noise(seed, 6, 30)
        logs[logs < np.quantile(logs, 0.3)] = np.nan
        runs_with_a_hit += (run(2**logs, treated).tables["compare"]["q"] <= 0.05).any()
    assert runs_with_a_hit <= 3


@pytest.mark.parametrize("form", ["log2", "log10", "centred"])
def test_undeclared_logarithms_are_tested_as_they_are_and_get_no_fold_change(form):
    logs, treated = noise(0, 8, 8)
    logs[treated, :10] += 1
    logs = {"log2": logs, "log10": logs * np.log10(2), "centred": logs - logs.mean(0)}[form]
    result = run(logs, treated)
    table, expected = result.tables["compare"], logs[treated].mean(0) - logs[~treated].mean(0)
    assert table["log2_fc"].isna().all()
    np.testing.assert_allclose(table["difference"], expected, atol=1e-12)
    assert "give their base" in result.analyses[0].result.warnings["no_fold_change"]


def test_small_concentrations_are_not_mistaken_for_logarithms():
    logs, treated = noise(0, 8, 8, features=30)
    values = 10 * 2 ** (logs - logs.mean(0))
    assert run(values, treated).study.scale.name == "log2"


def test_a_comparison_says_when_its_groups_go_with_the_run():
    logs, treated = noise(0, 12, 12, features=20)
    apart = run(2**logs, treated, batch=treated + 1).analyses[0].result
    mixed = run(2**logs, treated, batch=np.arange(24) % 2).analyses[0].result
    assert "only QCs can tell them apart" in apart.warnings["groups_nested"]
    assert not mixed.warnings


@pytest.mark.parametrize("step", [Sva(), EigenMs()], ids=["sva", "eigenms"])
def test_hidden_trends_warn_of_groups_that_were_run_one_after_another(step):
    logs, treated = noise(0, 12, 12, features=40)
    result = run(2**logs, treated, md.Recipe(steps=(step,)), order=np.arange(24))
    assert "groups_uneven_order" in result.processed.stages[1].result.warnings


def test_randomised_subjects_are_balanced_though_each_is_injected_four_times_in_a_row():
    def is_balanced(groups):
        sheet = pd.DataFrame({"group": groups, "subject": range(24), "batch": np.arange(24) // 8})
        sheet = sheet.loc[sheet.index.repeat(4)].reset_index(drop=True).assign(order=range(96))
        return groups_are_balanced(md.Study.from_frames(pd.DataFrame(np.ones((96, 2))), sheet))

    rng, in_blocks = np.random.default_rng(0), np.repeat(["a", "b"], 12)
    assert sum(is_balanced(rng.permutation(in_blocks)) for _ in range(20)) >= 18
    assert not is_balanced(in_blocks)
