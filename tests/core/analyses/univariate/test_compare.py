from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

import metabodesk as md
from metabodesk.core.analyses.univariate.compare import Compare
from metabodesk.core.recipe.catalogue import step_kinds
from metabodesk.core.study.study import Origin
from metabodesk.io.exporting.results import write_results
from tests.core.analyses.univariate.simulation import log_study, noise, observed
from tests.support import REAL_STUDIES, real_study, run, small_frames

TWO = np.repeat(["treated", "control"], [6, 9])
THREE = np.repeat(["a", "b", "c"], [5, 7, 8])


def table(study, *steps, **settings):
    return run(study, *(step_kinds()[s]() for s in steps), Compare(**settings)).tables["compare"]


@pytest.mark.parametrize(
    ("first", "second", "t", "p"),
    [
        (
            [3.7115, 4.6523, 4.4784, 6.2735, 6.8245],
            [6.4887, 8.1105, 7.2392, 7.3301, 8.2745],
            3.4451,
            0.0129,
        ),
        (
            [8.348, 9.1208, 6.688, 5.4239, 4.6899],
            [13.216, 12.0602, 11.3926, 8.5134, 6.2748],
            2.2587,
            0.0587,
        ),
    ],
)
def test_worked_examples(first, second, t, p):
    sheet = pd.DataFrame({"group": np.repeat(["a", "b"], 5)})
    found = table(md.Study.from_frames(pd.DataFrame(first + second), sheet), test="welch").iloc[0]
    assert (found["statistic"], found["p"]) == pytest.approx((t, p), abs=6e-5)
    assert found["log2_fc"] == pytest.approx(np.log2(stats.gmean(second) / stats.gmean(first)))


@pytest.mark.parametrize("test", ["welch", "student"])
def test_two_groups_agree_with_scipy_despite_gaps_and_ties(test):
    values = noise(15, gaps=0.08).round(1)
    found = table(log_study(values, group=TWO), test=test)
    for row, column in zip(found.itertuples(), values.T, strict=True):
        treated, control = observed(column[:6]), observed(column[6:])
        theirs = stats.ttest_ind(treated, control, equal_var=test == "student")
        assert (row.statistic, row.p, row.df) == pytest.approx((*theirs, theirs.df))
        assert (row.log2_fc_low, row.log2_fc_high) == pytest.approx(theirs.confidence_interval())
        assert (row.n_treated, row.mean_control) == pytest.approx((len(treated), control.mean()))
        truth = np.repeat([1, 0], [len(treated), len(control)])
        assert row.auc == pytest.approx(roc_auc_score(truth, observed(column)))
        d = stats.ttest_ind(treated, control)[0] * np.sqrt(1 / len(treated) + 1 / len(control))
        assert row.effect_size == pytest.approx(d)


@pytest.mark.parametrize(
    ("test", "overall", "equal"),
    [
        ("anova", stats.f_oneway, True),
        ("welch_anova", lambda *groups: stats.f_oneway(*groups, equal_var=False), False),
        ("kruskal", stats.kruskal, None),
    ],
)
def test_three_groups_and_their_pairs_agree_with_scipy(test, overall, equal):
    values = noise(20, 3, gaps=0.1).round(1) + np.outer(THREE == "c", [0, 1, 4])
    tables = run(log_study(values, group=THREE), Compare(test=test)).tables
    for j, column in enumerate(values.T):
        groups = [observed(column[name == THREE]) for name in "abc"]
        assert tuple(tables["compare"].iloc[j][["statistic", "p"]]) == pytest.approx(
            overall(*groups)
        )
        if equal is not None:
            theirs = stats.tukey_hsd(*groups, equal_var=equal).pvalue[1, 2]
            assert tables["compare_contrasts"]["c / b: p"].iloc[j] == pytest.approx(
                theirs, abs=1e-9, rel=1e-6
            )


def test_a_pair_is_adjusted_once_over_the_features_and_not_again_by_tukey():
    values = noise(20, 40) + np.outer(THREE == "c", np.arange(40) / 15)
    pairs = run(log_study(values, group=THREE), Compare(test="welch")).tables["compare_contrasts"]
    p = stats.ttest_ind(values[THREE == "c"], values[THREE == "b"], equal_var=False).pvalue
    assert pairs["c / b: q"].to_numpy() == pytest.approx(stats.false_discovery_control(p))


def test_copies_of_a_feature_count_once():
    values = noise(15, 30) + 4 * np.outer(TWO == "treated", np.arange(30) < 3)
    distinct = run(log_study(values, group=TWO), Compare(test="welch"))
    copied = run(log_study(values[:, [*range(30), 0, 0, 9]], group=TWO), Compare(test="welch"))
    found = copied.tables["compare"]
    assert copied.analyses[0].result.outcome == distinct.analyses[0].result.outcome
    p = stats.ttest_ind(values[:6], values[6:], equal_var=False).pvalue
    q = found["q"].to_numpy()
    assert q[:30] == pytest.approx(stats.false_discovery_control(p), rel=1e-12, abs=0)
    assert q[30:].tolist() == q[[0, 0, 9]].tolist()
    assert found["note"].iloc[30:].tolist() == [f"same values as f{j}" for j in (0, 0, 9)]
    assert "3 features" in copied.warnings["compare.copies"]


def test_one_sample_is_tested_against_the_expected_ratio():
    values = noise(7, gaps=0.1) - 14
    found = table(log_study(values), test="one_sample", expected=2)
    assert found["p"].to_numpy() == pytest.approx(
        stats.ttest_1samp(values, 1, nan_policy="omit")[1]
    )
    assert found["log2_fc"].to_numpy() == pytest.approx(np.nanmean(values, 0) - 1)


def test_subjects_in_both_groups_are_paired_however_the_rows_lie():
    values, order = noise(16, gaps=0.1), np.random.default_rng(0).permutation(16)
    group, subject = np.repeat(["pre", "post"], 8), np.tile(np.arange(8), 2)
    result = run(
        log_study(values[order], group=group[order], subject=subject[order]), Compare(test="welch")
    )
    found = result.tables["compare"]
    theirs = stats.ttest_rel(values[8:], values[:8], nan_policy="omit")
    assert found["p"].to_numpy() == pytest.approx(theirs.pvalue)
    assert found["log2_fc"].to_numpy() == pytest.approx(np.nanmean(values[8:] - values[:8], 0))
    assert "post / pre" in result.summary() and "paired t" in result.summary()


def test_repeats_of_a_subject_count_once():
    values = noise(24, gaps=0.1)
    study = log_study(values, group=np.repeat(["a", "b"], 12), subject=np.arange(24) // 3)
    means = np.nanmean(values.reshape(8, 3, -1), 1)
    found = table(study, test="welch")
    assert found["p"].to_numpy() == pytest.approx(
        stats.ttest_ind(means[4:], means[:4], equal_var=False)[1]
    )
    assert set(found["n_a"]) == {4}
    assert table(study, subject=None)["n_a"].max() == 12


def test_a_time_course_is_compared_per_time_point_with_untimed_controls():
    values = noise(18)
    study = log_study(
        values,
        group=["patient"] * 12 + ["control"] * 6,
        subject=[*range(6), *range(6), *range(10, 16)],
        timepoint=["T2"] * 6 + ["T10"] * 6 + [None] * 6,
    )
    early, late = (
        stats.ttest_ind(values[s : s + 6], values[12:], equal_var=False)[1] for s in (0, 6)
    )
    tables = run(study, Compare(test="welch")).tables
    assert tables["compare"]["p"].to_numpy() == pytest.approx(late)
    assert tables["compare_contrasts"]["patient / control at T2: p"].to_numpy() == pytest.approx(
        early
    )
    assert table(study, at="T2", test="welch")["p"].to_numpy() == pytest.approx(early)


def test_imputed_values_count_only_where_they_are_below_the_limit():
    values = noise(15, 3)
    origin = np.zeros(values.shape, np.uint8)
    origin[:2, 0], origin[:4, 1] = Origin.IMPUTED, Origin.BELOW_LIMIT
    found = table(replace(log_study(values, group=TWO), origin=origin), test="welch")
    expected = [
        stats.ttest_ind(values[s:6, j], values[6:, j], equal_var=False)[1]
        for j, s in enumerate([2, 0, 0])
    ]
    assert found["p"].to_numpy() == pytest.approx(expected)
    assert found["n_treated"].tolist() == [4, 2, 6]
    assert found["note"].tolist() == ["", "mostly not detected in treated", ""]


def test_untestable_features_keep_a_reason_and_do_not_count():
    values = noise(15, 5)
    values[:, 0], values[1:6, 1] = 12.3, np.nan
    found = table(log_study(values, group=TWO), test="moderated", adjustment="bonferroni")
    assert found["note"][:2].tolist() == [
        "not tested: its values do not vary",
        "not tested: fewer than two values in treated",
    ]
    assert found[["p", "q"]][:2].isna().all(axis=None)
    assert found["q"][2:].to_numpy() == pytest.approx(np.minimum(3 * found["p"][2:].to_numpy(), 1))


def test_neither_scaling_nor_the_base_of_the_logarithm_changes_a_result():
    study = md.Study.from_frames(*small_frames())
    plain = table(study, "log")
    pd.testing.assert_frame_equal(plain, table(study, "log", "scale"))
    tens = run(study, step_kinds()["log"](base=10), Compare()).tables["compare"]
    pd.testing.assert_frame_equal(
        plain[["log2_fc", "log2_fc_low", "p"]], tens[["log2_fc", "log2_fc_low", "p"]]
    )
    assert table(study)["log2_fc"].to_numpy() == pytest.approx(plain["log2_fc"].to_numpy())


def test_negative_values_are_tested_but_get_no_fold_change():
    values = noise(15) - 15
    result = run(
        md.Study.from_frames(pd.DataFrame(values), pd.DataFrame({"group": TWO})), Compare()
    )
    found = result.tables["compare"]
    assert found["log2_fc"].isna().all() and "compare.no_fold_change" in result.warnings
    assert found["difference"].to_numpy() == pytest.approx(values[:6].mean(0) - values[6:].mean(0))


def test_after_glog_a_feature_with_zeros_still_has_a_fold_change():
    values = 2 ** noise(15, 2)
    values[6:9, 0] = 0
    study = md.Study.from_frames(
        pd.DataFrame(values), pd.DataFrame({"group": TWO}), keep_zeros=True
    )
    result = run(study, step_kinds()["glog"](), Compare())
    glogs, logs = result.study.values[:, 0], np.log2(values[:, 1])
    expected = [x[:6].mean() - x[6:].mean() for x in (glogs, logs)]
    assert result.tables["compare"]["log2_fc"].tolist() == pytest.approx(expected)


def test_a_fold_change_can_be_worked_out_from_the_exported_files(tmp_path):
    result = md.run(md.Study.from_frames(*small_frames(gaps=0.15)))
    write_results(result, tmp_path)
    values, samples, found = (
        pd.read_csv(tmp_path / f"{name}.csv", index_col=0)
        for name in ("normalized", "samples", "compare")
    )
    imputed = pd.read_csv(tmp_path / "imputed.csv").query("how == 'imputed'")
    assert len(imputed)
    for cell in imputed.itertuples():
        values.loc[cell.sample, cell.feature] = np.nan
    treated, control = (
        stats.gmean(values[samples["group"] == name], nan_policy="omit")
        for name in ("treated", "control")
    )
    assert found["log2_fc_plain"].to_numpy() == pytest.approx(np.log2(treated / control), abs=1e-6)


def test_named_comparisons_each_use_their_own_subset():
    values, sex = noise(24), np.tile(["f", "m"], 12)
    study = log_study(values, group=np.repeat(["a", "b"], 12), sex=sex)
    tables = run(
        study, *(Compare(name=s, test="welch", subset_column="sex", subset=(s,)) for s in "fm")
    ).tables
    for name in "fm":
        theirs = stats.ttest_ind(*values[sex == name].reshape(2, 6, -1), equal_var=False)
        assert tables[name]["p"].to_numpy() == pytest.approx(theirs.pvalue)


@pytest.mark.parametrize(
    ("columns", "settings", "message"),
    [
        ({"subject": TWO}, {}, "two independent subjects.*Subject to off"),
        ({}, {"groups": ("control", "treatd")}, "Did you mean 'treated'"),
        ({}, {"column": "grup"}, "Did you mean 'group'"),
        ({}, {"test": "wilcoxon"}, "measured in both groups"),
        ({}, {"subset": ("x",)}, "needs 'subset_column'"),
        ({}, {"at": "T1"}, "time point 'T1'"),
        ({"arm": THREE[:15]}, {"column": "arm", "test": "bayes"}, "needs two groups"),
    ],
)
def test_says_what_is_wrong(columns, settings, message):
    with pytest.raises(md.MetaboDeskError, match=message):
        table(log_study(noise(15), group=TWO, **columns), **settings)


OUTCOMES = {
    "sacurine": "Male / Female",
    "mtbls79": "sheep / cow",
    "amide": "colorectal_cancer / chronic_enteritis",
    "man_qc": "No groups",
    "udn": "Male / Female",
    "ff4": "No groups",
    "devset": "two independent subjects",
    "mtbls290": "Patient / Control at T6",
    "tidyms": "two independent subjects",
}


@pytest.mark.parametrize("name", REAL_STUDIES)
def test_the_default_suits_each_real_study(name):
    assert OUTCOMES[name] in run(real_study(name), Compare(optional=True)).summary()
