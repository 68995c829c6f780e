"""The numerical engines of the QC corrections, against independent implementations."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import make_smoothing_spline
from sklearn.svm import SVR

from metabodesk.core.numerics.smoothing import svr
from metabodesk.core.numerics.smoothing.leave_one_out import median_of_others
from metabodesk.core.numerics.smoothing.loess import loess
from metabodesk.core.numerics.smoothing.spline import smoothing_spline


def wavy(points=16, features=5, gaps=0.15):
    rng = np.random.default_rng(0)
    x = np.cumsum(rng.uniform(0.3, 1.7, points))
    values = np.sin(x[:, None] * np.linspace(0, 0.8, features))
    values += rng.normal(0, 0.1, values.shape)
    values[rng.random(values.shape) < gaps] = np.nan
    return x, values


def test_the_spline_and_its_left_out_values_are_scipys():
    x, values = wavy()
    ours = smoothing_spline(x, values, np.array([2.0]))
    for feature, y in enumerate(values.T):
        seen = np.flatnonzero(~np.isnan(y))
        at = np.linspace(*x[seen[[0, -1]]], 50)
        expected = make_smoothing_spline(x[seen], y[seen], lam=0.5)(at)
        np.testing.assert_allclose(ours.at(x, at)[:, feature], expected, atol=1e-6)
        for knot in seen:
            rest = seen[seen != knot]
            held = np.clip(x[knot], *x[rest[[0, -1]]])
            expected = make_smoothing_spline(x[rest], y[rest], lam=0.5)(held)
            assert ours.left_out[knot, feature] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(("fit", "settings"), [(smoothing_spline, [0, 5]), (loess, [np.inf, 0.12])])
def test_validation_picks_a_line_for_a_line_and_a_curve_for_a_wave(fit, settings):
    x, values = wavy(40, 2, gaps=0)
    chosen, flexible = (fit(x, values, np.array(s, float)).level for s in (settings, settings[1:]))
    line = np.polyval(np.polyfit(x, values[:, 0], 1), x)
    np.testing.assert_allclose(chosen[:, 0], line, atol=1e-6)
    np.testing.assert_allclose(chosen[:, 1], flexible[:, 1])


def test_loess_is_rs():
    table = pd.read_csv(Path(__file__).parent / "fixtures" / "loess.csv")
    fit = loess(table["x"].to_numpy(float), table[["y"]].to_numpy(), [0.45])
    np.testing.assert_allclose(fit.level[:, 0], table["fitted"], atol=1e-5)


def test_a_left_out_loess_value_is_the_fit_with_that_value_emptied():
    x, values = wavy(gaps=0)
    left_out = loess(x, values, [0.5]).left_out
    for knot in range(len(x)):
        emptied = values.copy()
        emptied[knot] = np.nan
        expected = loess(x, emptied, [0.5]).level[np.clip(knot, 1, len(x) - 2)]
        np.testing.assert_allclose(left_out[knot], expected, atol=1e-9)


@pytest.mark.parametrize(("cost", "epsilon"), [(0.2, 0.03), (2.0, 0.1), (1.0, 3.0)])
def test_svr_is_libsvms(cost, epsilon):
    x, values = wavy()
    gram = np.exp(-0.1 * (x[:, None] - x) ** 2)
    beta, intercept = svr.fit(
        gram[None], np.zeros(5, int), values.T.copy(), np.full(5, cost), epsilon
    )
    for feature, y in enumerate(values.T):
        seen = ~np.isnan(y)
        theirs = SVR(C=cost, epsilon=epsilon, gamma=0.1, tol=1e-6).fit(x[seen, None], y[seen])
        ours = gram @ beta[feature] + intercept[feature]
        np.testing.assert_allclose(ours, theirs.predict(x[:, None]), atol=5e-3)


def test_the_median_of_the_others():
    values = wavy(gaps=0.3)[1].round(1)
    expected = [np.nanmedian(np.delete(values, row, 0), axis=0) for row in range(len(values))]
    np.testing.assert_allclose(median_of_others(values), expected)
