from dataclasses import replace
from functools import cache
from typing import get_args

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

import metabodesk as md
from metabodesk.core.analyses.quality.corrections.candidates import correction_kinds
from metabodesk.core.planning import trial
from metabodesk.core.planning.scenario import Scenario
from metabodesk.core.planning.simulation import simulate
from metabodesk.core.planning.trial import CURRENT, Correction, Trial, try_recipes

DRIFTING = Scenario(
    injections=80, features=500, batches=1, drift="monotone", outliers=0, changed=20
)


def recipe_of(*kinds, test="welch"):
    steps = "".join(f'[[step]]\nkind = "{kind}"\n' for kind in kinds)
    return md.Recipe.from_toml(steps + f'[[analysis]]\nkind = "compare"\ntest = "{test}"')


@cache
def discoveries(order, *kinds, test="welch"):
    """Means over five runs: false hits, their share of all hits, and the true positive rate."""
    figures = []
    for seed in range(5):
        made = simulate(replace(DRIFTING, order=order, seed=seed, dilution_rsd=0))
        hits = (
            md.run(made.study, recipe_of(*kinds, "log", test=test)).tables["compare"]["q"] <= 0.05
        )
        changed = made.features["changed"]
        false = (hits & ~changed).sum()
        figures.append([false, false / max(hits.sum(), 1), hits[changed].mean()])
    return np.mean(figures, axis=0)


def test_drift_in_an_unrandomised_run_creates_false_discoveries():
    _, false_share, _ = discoveries("confounded")
    assert false_share > 0.6


@pytest.mark.parametrize("order", ["as_planned", "randomised"])
def test_randomising_removes_them(order):
    _, false_share, found = discoveries(order)
    assert false_share < 0.05 and found > 0.4


@pytest.mark.parametrize("kind", ["qc_rsc", "auto_correct"])
def test_qc_correction_removes_over_nine_in_ten_of_them(kind):
    """Not all: the error of the fitted curve is still confounded with the groups."""
    false, _, found = discoveries("confounded", kind)
    assert false < 0.1 * discoveries("confounded")[0] and found > 0.6


def test_the_default_test_allows_for_what_the_correction_leaves():
    _, false_share, found = discoveries("confounded", "auto_correct", test="auto")
    assert false_share < 0.1 and found > 0.3


def test_a_trial_shows_what_no_correction_would_cost():
    study = simulate(replace(DRIFTING, features=200, order="confounded")).study
    tried = try_recipes(
        study, recipe_of("qc_rsc", "log"), Trial(corrections=("combat",), repeats=3)
    )
    own, none = tried.table.loc[CURRENT], tried.table.loc["No correction"]
    assert none["false_discovery_rate"] > 0.5 > own["false_discovery_rate"]
    assert own["auc"] > none["auc"] + 0.1
    sentences = {finding.name: finding.sentence for finding in tried.findings}
    assert "No correction" in sentences["too_many_false"]
    assert sentences["refused"].startswith("ComBat was left out")  # there is one batch


def test_the_figures_are_those_of_an_independent_count(monkeypatch):
    made = simulate(replace(DRIFTING, random_gaps=0, below_limit=0))
    monkeypatch.setattr(trial, "simulate", lambda *_, **__: made)
    tried = try_recipes(made.study, recipe_of("log"), Trial(corrections=(), repeats=1))
    logs, group, changed = made.study.log2(), made.study.labels("group"), made.features["changed"]
    p = stats.ttest_ind(logs[group == "control"], logs[group == "treated"], equal_var=False).pvalue
    hits, own = stats.false_discovery_control(p) <= 0.05, tried.table.loc[CURRENT]
    assert own["auc"] == pytest.approx(roc_auc_score(changed, -p))
    assert np.trapezoid(tried.roc[CURRENT], tried.roc.index) == pytest.approx(own["auc"], abs=0.005)
    assert own["true_positive_rate"] == pytest.approx(hits[changed].mean())
    assert own["false_discovery_rate"] == pytest.approx(1 - changed[hits].mean())


def test_every_correction_can_be_chosen():
    assert set(get_args(Correction)) == set(correction_kinds())
