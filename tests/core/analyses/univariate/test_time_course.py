import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.anova import AnovaRM

from metabodesk.core.analyses.univariate.time_course import TimeCourse
from tests.core.analyses.univariate.simulation import log_study, noise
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
