"""The false discovery rate holds, and power is kept, on simulated studies with 20% gaps."""

from dataclasses import replace

import numpy as np
import pytest

import metabodesk as md
from metabodesk.core.analyses.univariate.compare import Compare
from tests.core.analyses.univariate.simulation import after, error_rates, log_study, noise
from tests.support import real_study, run

RUNS = 5


def assert_holds(recipe, least_power, **design):
    """The limits allow about three standard errors of so few runs above 5% and 1%."""
    false_share, power, _ = error_rates(recipe, RUNS, **design)
    assert false_share < 0.09
    assert power > least_power
    assert error_rates(recipe, RUNS, true=0, **design)[2] < 0.018


@pytest.mark.parametrize("preset", md.Recipe.preset_names())
def test_under_every_preset(preset):
    assert_holds(replace(md.Recipe.preset(preset), analyses=(Compare(),)), 0.6)


def test_with_gaps_below_the_detection_limit():
    assert_holds(after("impute_auto", "log"), 0.45, gaps="low")


@pytest.mark.parametrize("kind", ["sva", "eigenms", "famt", "rrmix"])
def test_after_removing_hidden_factors_which_gains_power(kind):
    uncorrected = error_rates(
        replace(after("log"), analyses=(Compare(test="welch"),)), RUNS, hidden=3
    )[1]
    assert_holds(after(kind, "normalize_pqn", "log"), 2 * uncorrected, hidden=3)


def test_after_surrogate_variables_that_took_replicates_for_independent():
    assert_holds(after("sva", "log"), 0.8, hidden=3, repeats=3)


def test_shuffled_labels_give_no_hits_after_eigenms_on_real_correlated_features():
    study, rng, with_hits = real_study("sacurine"), np.random.default_rng(0), 0
    for _ in range(15):
        shuffled = replace(study, samples=study.samples.assign(group=rng.choice(["a", "b"], 210)))
        with_hits += (
            md.run(shuffled, after("eigenms", "log")).tables["compare"]["q"] <= 0.05
        ).any()
    assert with_hits <= 2


def test_after_removing_batches_over_which_the_groups_are_uneven():
    assert_holds(after("combat", "log"), 0.6, lopsided=True)


@pytest.mark.parametrize("design", [{"repeats": 3}, {"shared": 1}, {"shared": 0.5}])
def test_with_repeated_subjects(design):
    assert_holds(after("qc_median", "log"), 0.7, **design)


@pytest.mark.parametrize(
    "columns",
    [
        {"group": np.repeat([0, 1], [3, 21])},
        {"group": np.repeat([0, 1], 12), "subject": np.r_[0:12, 0:3, 12:21]},
    ],
    ids=["a tiny group against a large one", "very few pairs"],
)
def test_the_smallest_p_values_are_as_rare_as_they_claim(columns):
    p = run(log_study(noise(24, 20_000, gaps=0.2), **columns), Compare()).tables["compare"]["p"]
    assert (p.dropna() < 0.001).mean() < 0.002
