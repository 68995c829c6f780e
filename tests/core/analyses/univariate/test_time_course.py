from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.anova import AnovaRM

import metabodesk as md
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import views
from metabodesk.core.analyses.univariate.findings import Comparison
from metabodesk.core.analyses.univariate.time_course import TimeCourse
from tests.core.analyses.univariate.simulation import log_study, noise, time_series
from tests.support import run


def test_patients_over_time_and_against_controls_without_a_time():
    subject = np.r_[np.tile(np.arange(6), 3), 0, 10:18]
    time = np.r_[np.repeat([0.5, 2, 10], 6), 24, [np.nan] * 8]
    values = noise(27, 3) + 3 * noise(18, 3, seed=1)[subject]
    study = log_study(
        values, group=np.where(subject < 10, "ill", "healthy"), subject=subject, time=time
    )
    result = run(study, TimeCourse(test="ordinary"))
    others = result.tables["time_course_contrasts"]
    for j, column in enumerate(values.T):
        long = study.samples.assign(y=column)[:18]
        theirs = AnovaRM(long, "y", "subject", ["time"]).fit().anova_table["Pr > F"].iloc[0]
        assert result.tables["time_course"]["p"].iloc[j] == pytest.approx(theirs, rel=1e-3)
        welch = stats.ttest_ind(column[6:12], column[19:], equal_var=False).pvalue
        assert others["ill / healthy at 2: p"].iloc[j] == pytest.approx(welch)
        assert others["10 / 0.5 in ill: log2_fc"].iloc[j] == pytest.approx(
            (column[12:18] - column[:6]).mean()
        )
    assert "ill at 24" in result.warnings["time_course.sparse"]


def test_without_subjects_or_groups_time_is_a_one_way_anova():
    values = noise(12)
    found = run(log_study(values, day=np.repeat([1, 3, 7], 4)), TimeCourse(test="ordinary")).tables[
        "time_course"
    ]
    assert found["p"].to_numpy() == pytest.approx(stats.f_oneway(*values.reshape(3, 4, -1)).pvalue)


def test_ar1_errors_at_uneven_times_with_gaps_agree_with_nlme():
    folder = Path(__file__).parent / "fixtures"
    series, theirs = (pd.read_csv(folder / f"{name}.csv") for name in ("series", "nlme"))
    columns = {name: series[name].to_numpy() for name in ("group", "subject", "time")}
    study = log_study(series.filter(regex=r"f\d").to_numpy(), **columns)
    result = run(study, TimeCourse(test="ordinary", errors="ar1"))
    ours = {c.name: c.table for c in result.analyses[0].require(Comparison).contrasts}
    whole, last = ours["group × time"], ours["12 / 0 in treated"]
    np.testing.assert_allclose(whole["autocorrelation"], theirs["phi"] ** 2, atol=1e-3)  # two days
    np.testing.assert_allclose(whole["statistic"], theirs["f"], rtol=1e-3)
    np.testing.assert_allclose(last[["log2_fc", "statistic"]], theirs[["change", "t"]], rtol=1e-3)


@pytest.mark.parametrize("gaps", [None, "low"])
def test_a_long_series_is_flattered_only_without_autocorrelation(gaps):
    study = time_series(0, features=600, gaps=gaps)
    default, flat = (run(study, TimeCourse(errors=e)).tables for e in ("auto", "independent"))
    assert (flat["time_course"]["p"] < 0.01).mean() > 0.03
    assert (default["time_course"]["p"] < 0.01).mean() < 0.02
    assert (default["time_course_contrasts"]["9 / 0 in treated: p"] < 0.05).mean() < 0.075
    assert default["time_course"]["autocorrelation"].median() == pytest.approx(0.7, abs=0.1)


def test_a_third_visit_of_a_few_subjects_makes_no_cliff():
    study = time_series(0, times=(0, 1, 2), changed=60)
    two, three = (
        run(study.take_samples(np.arange(36) < size), TimeCourse()).tables["time_course_contrasts"]
        for size in (24, 28)
    )
    before, after = np.log10(two["Time in treated: p"]), np.log10(three["1 / 0 in treated: p"])
    assert (after - before).abs().median() < 0.1
    assert after[:60].mean() == pytest.approx(before[:60].mean(), rel=0.1)


def test_time_points_may_be_named_with_units():
    study = time_series(0, times=(0, 0.5, 2, 24), features=30)
    names = study.samples["time"].map({0: "0 h", 0.5: "30 min", 2: "2 h", 24: "1 d"})
    named = replace(study, samples=study.samples.assign(time=names))
    ours, theirs = (run(each, TimeCourse()).tables["time_course"]["p"] for each in (study, named))
    np.testing.assert_allclose(ours, theirs, rtol=1e-4)


def test_each_assay_has_its_own_series():
    first, second = (time_series(s, range(5), phi=(phi, phi)) for s, phi in enumerate((0, 0.8)))
    both = md.combine(pos=first, neg=second.take_samples(np.arange(60) % 12 != 0))
    phi = run(both, TimeCourse()).tables["time_course"]["autocorrelation"]
    assert phi.filter(like="pos").median() < 0.2 < 0.55 < phi.filter(like="neg").median()


@pytest.mark.parametrize("name", ["tested_values", "top_hits_heat_map"])
def test_plots_of_the_interaction_name_times_on_the_axis_and_groups_in_the_legend(name):
    result = run(time_series(0, (0, 2, 10), features=20), TimeCourse())
    chart = views()[name].build(Scene(result.processed, analysed=result.analyses[0]))
    assert [text for _, text in chart.facets[0].x.ticks] == ["0", "2", "10"]
    assert {"control", "treated"} <= {layer.name for layer in chart.legend()}
