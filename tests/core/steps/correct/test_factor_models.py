"""FAMT and RRmix against other programs and a simulation's truth."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import multivariate_normal
from sklearn.decomposition import FactorAnalysis

from metabodesk.core.progress import UNWATCHED
from metabodesk.core.steps.correct.factor_model import (
    FactorModel,
    hit_correlation,
    principal_loadings,
)
from tests.core.steps.correct.runs import correct


def planted(seed=0, changed=60, lean=1.0, features=600):
    """Two factors, of which one leans on the groups, and an effect in the first features."""
    rng, treated = np.random.default_rng(seed), np.arange(40) % 2
    factors = rng.normal(size=(40, 2)) + np.outer(treated, [lean, 0])
    logs = 15 + factors @ rng.normal(0, 0.5, (2, features))
    logs += rng.normal(size=logs.shape) * rng.uniform(0.2, 0.5, features)
    logs[:, :changed] += np.outer(treated, rng.choice([-0.8, 0.8], changed))
    sheet = pd.DataFrame({"group": np.where(treated, "b", "a")}).rename("s{}".format)
    return pd.DataFrame(logs, sheet.index).add_prefix("f"), sheet, factors


def test_the_factor_model_is_that_of_scikit_learn():
    logs = planted(features=50, changed=0)[0].to_numpy()
    scaled = (logs - logs.mean(0)) / logs.std(0)
    unit = scaled / np.sqrt(len(logs))
    ours = FactorModel.of(unit, principal_loadings(unit, 2, UNWATCHED), UNWATCHED)
    theirs = FactorAnalysis(2, tol=1e-9, svd_method="lapack").fit(scaled)
    covariance = ours.loadings @ ours.loadings.T + np.diag(ours.uniqueness)
    np.testing.assert_allclose(covariance, theirs.get_covariance(), atol=1e-3)


@pytest.mark.parametrize("r", [0.0, 0.3, -0.7, 0.95])
def test_false_positives_go_together_as_the_bivariate_normal_says(r):
    limits = np.full(2, 1.959964)
    neither = multivariate_normal(cov=[[1, r], [r, 1]]).cdf(limits, lower_limit=-limits)
    expected = (neither - 0.95**2) / (0.05 * 0.95)
    assert hit_correlation(np.array([r]))[0] == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("kind", ["famt", "rrmix"])
def test_a_factor_that_leans_on_the_groups_goes_and_the_effects_stay(kind):
    logs, sheet, factors = planted()
    corrected, result = correct(kind, logs, sheet)
    found = result.study.samples.filter(regex="^(FAMT|RRmix)").to_numpy()
    assert found.shape[1] == 2
    factors -= factors.mean(0)
    assert (np.linalg.lstsq(found, factors)[1] < 0.01 * (factors**2).sum(0)).all()
    before, after = (t.groupby(sheet["group"]).mean().diff().iloc[1] for t in (logs, corrected))
    assert after[:60].abs().mean() == pytest.approx(0.8, abs=0.05)
    assert after[60:].std() < 0.15 < 0.3 < before[60:].std()


def probabilities(logs, sheet):
    return correct("rrmix", logs, sheet)[1].study.features["rrmix_probability"].to_numpy()


def test_rrmix_tells_which_features_have_an_effect():
    found = np.array([probabilities(*planted(seed)[:2]) for seed in range(5)])
    assert (found[:, :60] > 0.9).mean() > 0.85
    assert (found[:, 60:] > 0.9).sum() < 0.05 * (found > 0.9).sum()


def test_rrmix_recovers_the_share_of_features_with_an_effect_as_its_model_has_them():
    logs, sheet, _ = planted(changed=0, features=2000)
    logs.loc[sheet["group"] == "b", :"f399"] += np.random.default_rng(1).normal(0, 0.7, 400)
    assert probabilities(logs, sheet).mean() == pytest.approx(0.2, abs=0.03)


@pytest.mark.parametrize("repeats", [1, 3])
def test_rrmix_finds_no_effect_in_noise_however_often_it_is_injected(repeats):
    hits = 0
    for seed in range(5):
        logs, sheet, _ = planted(seed, changed=0, lean=0)
        again, rng = logs.index.repeat(repeats), np.random.default_rng(seed + 9)
        logs, sheet = logs.loc[again].reset_index(drop=True), sheet.loc[again].reset_index()
        logs = (logs + rng.normal(0, 0.05, logs.shape)).mask(rng.random(logs.shape) < 0.1)
        hits += (probabilities(logs, sheet.rename(columns={"index": "subject"})) > 0.9).sum()
    assert hits <= 1
