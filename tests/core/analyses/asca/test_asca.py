from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from statsmodels.formula.api import ols
from statsmodels.stats.anova import AnovaRM, anova_lm

import metabodesk as md
from metabodesk.charts.chart import Line
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import views
from metabodesk.core.analyses.asca.asca import Asca
from metabodesk.core.analyses.models.pca import Pca
from metabodesk.core.steps.correct.sva import Sva
from tests.core.analyses.univariate.simulation import log_study, noise, time_series
from tests.support import run


def test_uneven_groups_have_the_type_three_sums_of_squares_of_statsmodels():
    rng, values = np.random.default_rng(0), noise(40, 6)
    study = log_study(values, diet=rng.choice(list("abc"), 40), sex=rng.choice(list("fm"), 40))
    ours = run(study, Asca(factors=("diet", "sex"))).tables["asca"]
    fits = (
        ols("y ~ C(diet, Sum) * C(sex, Sum)", study.samples.assign(y=y)).fit() for y in values.T
    )
    squares = sum(anova_lm(fit, typ=3)["sum_sq"] for fit in fits).to_numpy()
    np.testing.assert_allclose(ours["share"], squares[1:4] / values.var(0).sum() / 40)
    np.testing.assert_allclose(ours["statistic"], squares[1:4] / [2, 1, 2] / (squares[4] / 34))


def test_even_groups_give_the_pca_of_the_level_means():
    study = time_series(0, range(4), features=40, changed=10)
    centred = study.to_frame() - study.to_frame().mean()
    by_group, by_time, by_both = (
        centred.groupby([study.samples[c] for c in columns]).transform("mean")
        for columns in (["group"], ["time"], ["group", "time"])
    )
    parts = {"group": by_group, "time": by_time, "group × time": by_both - by_group - by_time}
    tables = run(study, Asca()).tables
    for name, part in parts.items():
        share = (part**2).sum(axis=None) / (centred**2).sum(axis=None)
        assert tables["asca"].loc[name, "share"] == pytest.approx(share)
        first = np.linalg.svd(part)[2][0]
        assert abs(tables["asca_loadings"][f"{name}: PC1"] @ first) == pytest.approx(1)
    assert (tables["asca"]["p"] < 0.01).all()
    leading = tables["asca_loadings"]["group × time: PC1"].abs().nlargest(10)
    assert set(leading.index) == {f"f{j}" for j in range(10)}


def test_time_is_tested_as_in_a_repeated_measures_anova():
    study = time_series(0, range(4), features=1)
    long = study.samples.assign(y=study.values[:, 0])
    theirs = AnovaRM(long, "y", "subject", ["time"]).fit().anova_table["F Value"].iloc[0]
    ours = run(study, Asca(factors="time")).tables["asca"]
    assert ours["statistic"].iloc[0] == pytest.approx(theirs)


def test_autocorrelated_noise_with_missed_visits_stays_at_chance():
    found = []
    for seed in range(60):
        study = time_series(seed, range(6), features=30, gaps="random")
        study = study.take_samples(np.random.default_rng(seed).random(72) > 0.1)
        found.append(run(study, Asca(permutations=99)).tables["asca"]["p"])
    assert ((pd.DataFrame(found) <= 0.05).mean() < 0.12).all()
    assert pd.DataFrame(found).mean().between(0.4, 0.6).all()


def share_found(sizes, spread=1.0, effect=0.0, visits=1, studies=100):
    """By term. The second group has this SD, and this effect in 20 features."""
    second = np.repeat([False, True], sizes).repeat(visits)
    subject, time = np.divmod(np.arange(len(second)), visits)
    found = []
    for seed in range(studies):
        values = noise(len(second), 200, seed=seed)
        values[second] = 15 + spread * (values[second] - 15) + effect * (np.arange(200) < 20)
        study = log_study(values, group=second, subject=subject, time=time)
        found.append(run(study, Asca(permutations=99)).tables["asca"]["p"])
    return (pd.DataFrame(found) <= 0.05).mean()


@pytest.mark.parametrize(("sizes", "visits"), [((20, 10), 1), ((14, 4), 1), ((10, 4), 3)])
def test_a_wider_spread_is_no_effect(sizes, visits):
    assert (share_found(sizes, spread=1.5, visits=visits) < 0.1).all()


@pytest.mark.parametrize(("sizes", "effect"), [((20, 10), 1), ((14, 4), 1.5), ((30, 3), 3)])
def test_an_effect_is_found_in_uneven_groups(sizes, effect):
    assert share_found(sizes, effect=effect)["group"] > 0.9


def test_repeated_injections_add_no_evidence():
    study = time_series(0, range(3), features=20)
    thrice = log_study(
        study.values.repeat(3, 0),
        **{c: study.samples[c].to_numpy().repeat(3) for c in ("group", "time", "subject")},
    )
    pd.testing.assert_frame_equal(*(run(each, Asca()).tables["asca"] for each in (study, thrice)))


def test_no_p_follows_a_step_that_read_the_labels():
    result = run(time_series(0, range(3), features=20), Sva(trends=2), Asca())
    assert result.tables["asca"]["p"].isna().all() and "asca.labels_read" in result.warnings


@pytest.mark.parametrize(
    ("diet", "said"),
    [
        (np.arange(36) % 2, "Leave one of them out"),
        (np.arange(36) % 12 < 6 * (np.arange(36) % 2), "Switch Interactions off"),
        ((np.arange(36) % 4 < 2) | (np.arange(36) == 2), "within only 1 of 12 subjects"),
        (np.arange(36), "two independent subjects"),
    ],
)
def test_a_design_that_cannot_be_split_is_refused(diet, said):
    study = time_series(0, range(3), features=20)
    with pytest.raises(md.MetaboDeskError, match=said):
        run(
            replace(study, samples=study.samples.assign(diet=diet)), Asca(factors=("group", "diet"))
        )


def test_pca_trajectories_join_each_group_s_mean_scores_in_the_order_of_time():
    study = time_series(0, (0, 2, 10), changed=50)
    result = run(study, Pca())
    chart = views()["pca_trajectories"].build(Scene(result.processed, analysed=result.analyses[0]))
    paths = [np.c_[line.x, line.y] for line in chart.facets[0].layers if isinstance(line, Line)]
    means = result.tables["pca"].groupby([study.samples["group"], study.samples["time"]]).mean()
    np.testing.assert_allclose(np.vstack(paths), means[["PC1", "PC2"]])
