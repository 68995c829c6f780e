import numpy as np
import pytest
from scipy import optimize, stats

import metabodesk as md
from tests.core.steps.tables import study_of

GROUPS = np.repeat(["a", "b"], 20)


def compared(values, lloq, uloq, test=""):
    limits = {"unit": "nM", "lloq": lloq, "uloq": uloq}
    study = study_of(values, {k: [v] * values.shape[1] for k, v in limits.items()}, group=GROUPS)
    steps = 'step = [{kind = "mark_limits"}, {kind = "log"}]'
    recipe = md.Recipe.from_toml(f'{steps}\nanalysis = [{{kind = "compare"{test}}}]')
    return md.run(study, recipe).tables["compare"]


def tobit(logs, low, high):
    """The difference of the groups by maximum likelihood."""

    def cost(terms):
        normal = stats.norm(terms[0] + terms[1] * (GROUPS == "b"), np.exp(terms[2]))
        sides = [normal.logcdf(low), normal.logsf(high)]
        return -np.select([logs < low, logs > high], sides, normal.logpdf(logs)).sum()

    return optimize.minimize(cost, [logs.mean(), 0, 0]).x[1]


@pytest.mark.parametrize(("low", "high"), [(5, 20), (-20, 6), (4.5, 6.5)])
def test_the_default_test_recovers_the_effect_that_the_limits_cut_off(low, high):
    logs = np.random.default_rng(0).normal(5, 1, (40, 200))
    logs[GROUPS == "b", :40] += 1
    table = compared(2**logs, 2.0**low, 2.0**high)
    expected = [tobit(logs[:, column], low, high) for column in range(40)]
    assert table["log2_fc"][:40].mean() == pytest.approx(np.mean(expected), abs=0.05)
    assert (table["p"][40:] < 0.05).mean() < 0.09
    # What lies outside the limits has no say.
    wild = np.where(logs < low, logs - 9, np.where(logs > high, logs + 9, logs))
    np.testing.assert_allclose(compared(2**wild, 2.0**low, 2.0**high)["p"], table["p"], rtol=1e-4)


def test_other_tests_take_half_the_lower_limit_and_the_upper_one():
    values = np.random.default_rng(1).lognormal(3, 1, (40, 3))
    logs = np.log2(np.where(values < 10, 5, values.clip(max=50)))
    expected = stats.ttest_ind(logs[:20], logs[20:], equal_var=False).pvalue
    np.testing.assert_allclose(compared(values, 10, 50, ', test = "welch"')["p"], expected)


def test_a_group_wholly_outside_the_limits_differs_in_the_right_direction():
    values = np.random.default_rng(2).lognormal(3, 0.2, (40, 12))
    values[20:, 0] *= 100
    values[20:, 1] /= 100
    values[:, 2] /= 100
    table = compared(values, 5, 80)
    assert (table["q"][:2] < 0.01).all()
    np.testing.assert_allclose(table["log2_fc"][:2], np.log2([80 / 20, 2.5 / 20]), atol=0.2)
    assert np.isnan(table["p"].iloc[2]) and "quantified in fewer" in table["note"].iloc[2]
