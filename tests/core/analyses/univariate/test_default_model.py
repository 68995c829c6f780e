"""The default test against direct computations, and in the designs that mislead other tests."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import metabodesk as md
from metabodesk.core.analyses.models.pls import PlsDa
from metabodesk.core.analyses.univariate.compare import Compare
from metabodesk.core.analyses.univariate.default_model.random_effects import MixedBlock, Terms
from metabodesk.core.analyses.univariate.linear_model import LinearModel
from metabodesk.core.analyses.univariate.time_course import TimeCourse
from metabodesk.core.planning.example import example_study
from metabodesk.core.recipe.edits import Exclusion
from tests.core.analyses.univariate.simulation import log_study, noise
from tests.support import run, small_frames

STEPS = md.Recipe.preset("standard").steps


def features(rng, samples, count=300, sd=0.25):
    """Log2 intensities of features that differ in level and in spread."""
    spread = sd * np.exp(rng.normal(0, 0.3, count))
    return rng.normal(17, 2, count) + spread * rng.normal(size=(samples, count))


def standard(logs, *analyses, exclusions=(), **columns):
    study = md.Study.from_frames(pd.DataFrame(2**logs), pd.DataFrame(columns))
    return run(study, *STEPS, *(analyses or [Compare()]), exclusions=exclusions)


def rates(tables, changed):
    """The mean share of false hits, and of the changed features that are found."""
    hits = np.array([table["q"].reindex(map(str, range(len(changed)))) <= 0.05 for table in tables])
    return np.mean(hits[:, ~changed].sum(1) / hits.sum(1).clip(1)), hits[:, changed].mean()


# The equations


def test_at_given_ratios_it_is_generalised_least_squares():
    rng, subjects = np.random.default_rng(0), np.arange(18) // 3
    fixed, waves = np.linalg.qr(rng.normal(size=(18, 2)))[0], rng.normal(size=(18, 4))
    y, weights = rng.normal(size=18), rng.uniform(0.5, 2, 18) * (np.arange(18) != 4)
    terms = Terms(fixed, 1, {"drift": waves}, subjects)
    block = MixedBlock(terms, y[:, None], weights[:, None], np.array([15.0]), np.zeros((1, 2, 2)))
    block.ratios = {"subject": np.array([1.5]), "drift": np.array([0.3])}
    ours, unscaled, _ = block.covariance(np.eye(6)[4:], 0)
    seen = weights > 0
    shared = 1.5 * (subjects == subjects[:, None]) + 0.3 * waves @ waves.T
    precision = np.linalg.inv(np.diag(1 / weights[seen]) + shared[np.ix_(seen, seen)])
    covariance = np.linalg.inv(fixed[seen].T @ precision @ fixed[seen])
    assert unscaled[0] == pytest.approx(covariance)
    assert ours[0] == pytest.approx(covariance @ fixed[seen].T @ precision @ y[seen])


def test_gaps_below_a_limit_give_the_censored_likelihoods_estimate():
    rng, treated = np.random.default_rng(0), np.arange(200) >= 100
    logs = 15 + rng.normal(size=(200, 40)) - 0.8 * treated[:, None]
    table = np.hstack([np.where(logs > 14, logs, np.nan), rng.normal(20, 1, (200, 160))])
    found = run(log_study(table, group=treated), Compare())

    def deviance(guess, y):
        mean, sd = guess[0] + guess[1] * treated, np.exp(guess[2])
        return -np.where(
            y > 14, stats.norm.logpdf(y, mean, sd), stats.norm.logcdf(14, mean, sd)
        ).sum()

    theirs = np.array([optimize.minimize(deviance, [15, 0, 0], y).x[1] for y in logs.T])
    table = found.tables["compare"][:40]
    # A third of a standard error, and no bias, where the plain ratio has lost half of the effect.
    assert (table["log2_fc"] - theirs).std() < 0.05
    assert table["log2_fc"].mean() == pytest.approx(theirs.mean(), abs=0.04)
    assert table["log2_fc_plain"].mean() > 0.6 * theirs.mean()


@pytest.mark.parametrize("paired", [False, True])
def test_with_nothing_to_allow_for_it_is_close_to_limma(paired):
    rng, subject = np.random.default_rng(0), np.arange(16) % (8 if paired else 16)
    logs = features(rng, 16, 1000) + paired * rng.normal(size=(16, 1000))[subject]
    study = log_study(logs, group=np.arange(16) // 8, subject=subject)
    ours, limma = (run(study, Compare(test=t)).tables["compare"] for t in ("auto", "moderated"))
    assert (ours["statistic"] - limma["statistic"]).std() < 0.2
    assert 0.03 < (ours["p"] < 0.05).mean() < 0.07


# Designs


def test_three_against_three_finds_far_more_than_welch():
    changed, treated = np.arange(300) < 30, np.arange(6) % 2
    effect = np.outer(treated, changed * np.resize([1.2, -1.2], 300))
    runs = [
        standard(
            features(np.random.default_rng(seed), 6) + effect,
            Compare(),
            Compare(test="welch", name="welch"),
            group=treated,
        )
        for seed in range(6)
    ]
    false_share, power = rates([result.tables["compare"] for result in runs], changed)
    assert false_share < 0.09
    assert power > 0.5 > 2 * rates([result.tables["welch"] for result in runs], changed)[1]


def test_half_the_material_gives_no_hits_and_no_model():
    hits, q2, treated = [], [], np.arange(12) % 2
    for seed in range(6):
        logs = features(np.random.default_rng(seed), 12) - treated[:, None]
        logs[logs < np.quantile(logs, 0.3)] = np.nan
        tables = standard(logs, Compare(), PlsDa(permutations=0, repeats=2), group=treated).tables
        hits.append((tables["compare"]["q"] <= 0.05).sum())
        q2.append(tables["plsda_summary"]["q2"].iloc[0])
    assert np.mean(hits) < 0.75
    assert np.mean(q2) < 0.1


def test_a_third_of_a_small_panel_may_double():
    changed, treated = np.arange(30) < 9, np.arange(20) % 2
    tables = [
        standard(
            features(np.random.default_rng(seed), 20, 30) + np.outer(treated, changed),
            group=treated,
        ).tables["compare"]
        for seed in range(10)
    ]
    false_share, power = rates(tables, changed)
    assert false_share < 0.1 and power > 0.9


def test_concentrations_that_were_not_normalized_keep_their_offset():
    logs, treated = features(np.random.default_rng(0), 20, 60), np.arange(20) % 2
    table = run(log_study(logs + 0.5 * treated[:, None], group=treated), Compare()).tables[
        "compare"
    ]
    assert table["log2_fc"].mean() == pytest.approx(0.5, abs=0.05)


def test_it_says_when_no_majority_is_unchanged_and_only_then():
    rng, treated = np.random.default_rng(0), np.arange(40) % 2
    logs = features(rng, 40)
    assert "compare.no_majority" not in standard(logs, group=treated).warnings
    logs += np.outer(treated, rng.normal(0, 1, 300))
    assert "compare.no_majority" in standard(logs, group=treated).warnings


def test_groups_that_were_injected_in_blocks_of_a_drifting_run():
    changed, treated, tables = np.arange(300) < 30, np.arange(60) // 30, []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        logs = features(rng, 60) + rng.normal(0, 0.04, (60, 300)).cumsum(0)
        logs += np.outer(treated, changed * np.resize([1.2, -1.2], 300))
        tables.append(standard(logs, group=treated, order=range(60)).tables["compare"])
    false_share, power = rates(tables, changed)
    assert false_share < 0.1 and power > 0.7


@pytest.mark.parametrize(("batches", "least_power"), [(2, 0), (6, 0.9)])
def test_groups_that_share_no_batch_are_judged_by_how_much_batches_differ(batches, least_power):
    changed, treated, tables = np.arange(300) < 15, np.arange(48) // 24, []
    batch = np.arange(48) * batches // 48
    for seed in range(8):
        rng = np.random.default_rng(seed)
        logs = features(rng, 48) + rng.normal(0, 0.12, (batches, 300))[batch]
        logs += np.outer(treated, changed * np.resize([2.5, -2.5], 300))
        tables.append(standard(logs, group=treated, batch=batch).tables["compare"])
    false_share, power = rates(tables, changed)
    assert false_share < 0.1 and power >= least_power
    assert set(tables[0]["p"].nsmallest(15).index) == set(tables[0].index[changed])


@pytest.mark.parametrize(("responding", "size"), [(40, 0.6), (30, 1.0)])
def test_a_class_of_compounds_that_varies_together_keeps_its_response(responding, size):
    treated, changed, tables = np.arange(20) % 2, np.arange(300) < responding, []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        logs = features(rng, 20, sd=0.2) + np.outer(rng.normal(0, 0.5, 20), np.arange(300) < 40)
        tables.append(
            standard(logs + size * np.outer(treated, changed), group=treated).tables["compare"]
        )
    found = pd.concat([table[changed] for table in tables])
    assert found["log2_fc"].mean() == pytest.approx(found["log2_fc_plain"].mean(), rel=0.1)
    assert ((found["log2_fc_low"] < size) & (size < found["log2_fc_high"])).mean() > 0.85
    assert rates(tables, changed)[0] < 0.12


def test_it_does_not_matter_which_group_is_the_reference():
    rng, group = np.random.default_rng(0), np.repeat(list("abc"), [4, 8, 14])
    logs = features(rng, 26) + rng.normal(size=(26, 2)) @ rng.normal(0, 0.2, (2, 300))
    logs[group == "a", :60] += 1
    orders = [Compare(groups=tuple(order), name=order) for order in ("abc", "cba")]
    tables = standard(logs, *orders, group=group).tables
    np.testing.assert_allclose(tables["abc"]["p"], tables["cba"]["p"], rtol=1e-6)


def test_nor_in_which_order_the_features_stand():
    rng, treated = np.random.default_rng(0), np.arange(12) % 2
    logs = features(rng, 12, 2500) + rng.normal(size=(12, 2)) @ rng.normal(0, 0.2, (2, 2500))
    first, second = (standard(x, group=treated).tables["compare"] for x in (logs, logs[:, ::-1]))
    np.testing.assert_allclose(first["p"], second["p"][::-1], rtol=1e-6)


def test_nor_how_the_processor_rounds_in_a_table_too_wide_to_learn_from_whole():
    values, sheet = small_frames(features=4500)
    nudged = values * (1 + 1e-6 * np.random.default_rng(0).normal(size=values.shape))
    first, second = (
        run(md.Study.from_frames(table, sheet), *STEPS, Compare()).tables["compare"]["p"]
        for table in (values, nudged)
    )
    assert np.log(first / second).abs().max() < 0.01


def test_nor_the_order_of_the_features_in_a_run_that_is_corrected_and_imputed():
    study = example_study(120, 3500, 1)
    values, sheet = study.to_frame(), study.samples
    first, second = (
        run(md.Study.from_frames(table, sheet), *STEPS).processed.study.to_frame()
        for table in (values, values.iloc[:, ::-1])
    )
    assert list(first) == list(second)[::-1]
    assert (first - second).abs().stack().quantile(0.99) < 1e-3


def test_one_of_two_features_that_changes_does_not_move_the_other():
    treated = np.arange(20) % 2
    logs = features(np.random.default_rng(0), 20, 2) + np.outer(treated, [2, 0])
    table = standard(logs, group=treated).tables["compare"]
    np.testing.assert_allclose(table["log2_fc"], [2, 0], atol=0.3)


def test_nor_much_whether_one_other_feature_is_there():
    rng, treated = np.random.default_rng(0), np.arange(24) % 2
    logs = features(rng, 24, 3001) + rng.normal(size=(24, 3)) @ rng.normal(0, 0.15, (3, 3001))
    logs = logs[:, np.argsort(-logs.mean(0))]  # without the weakest, all others change rank
    first, second = (standard(x, group=treated).tables["compare"] for x in (logs, logs[:, :-1]))
    assert np.log(first["p"] / second["p"]).abs().median() < 0.02


def test_doses_that_were_injected_in_order_get_a_warning_and_keep_the_error_rate():
    dose, changed, tables = np.arange(20) // 4, np.arange(300) < 30, []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        logs = features(rng, 20, sd=0.4) + np.outer(np.linspace(-1, 1, 20), rng.normal(0, 0.2, 300))
        logs += np.outer(dose, changed * np.resize([0.5, -0.5], 300))
        result = standard(logs, LinearModel(column="dose"), dose=dose, order=range(20))
        tables.append(result.tables["linear_model"])
    assert "dose" in result.warnings["linear_model.groups_uneven_order"]
    false_share, power = rates(tables, changed)
    assert false_share < 0.1 and power > 0.5


def test_logarithms_are_not_logged_again_where_no_step_has_looked_at_them():
    logs, treated = features(np.random.default_rng(0), 12), np.arange(12) % 2
    logs[:, 0] += 2 * treated
    result = run(
        md.Study.from_frames(pd.DataFrame(logs), pd.DataFrame({"group": treated})), Compare()
    )
    assert result.tables["compare"]["difference"].iloc[0] == pytest.approx(2, abs=0.4)
    assert result.tables["compare"]["log2_fc"].isna().all()


def test_shared_variation_is_taken_out_which_gains_power():
    changed, treated, found = np.arange(300) < 30, np.arange(40) % 2, []
    for seed in range(30):  # few runs have any false hit, but those have many
        rng = np.random.default_rng(seed)
        logs = features(rng, 40) + rng.normal(size=(40, 3)) @ rng.normal(0, 0.3, (3, 300))
        logs += np.outer(treated, changed * np.resize([0.4, -0.4], 300))
        found.append(
            standard(logs, Compare(), Compare(test="moderated", name="limma"), group=treated).tables
        )
    false_share, power = rates([tables["compare"] for tables in found], changed)
    assert false_share < 0.09
    assert power > rates([tables["limma"] for tables in found], changed)[1] + 0.25


def test_a_small_noisy_group_keeps_the_level_of_the_test():
    rng, small = np.random.default_rng(0), np.arange(15) < 3
    logs = features(rng, 15, 3000)
    logs[small] += rng.normal(0, 0.4, (3, 3000))
    assert (standard(logs, group=small).tables["compare"]["p"] < 0.05).mean() < 0.075


# Gaps


def test_values_that_the_user_masked_say_nothing_of_a_limit():
    logs, treated = features(np.random.default_rng(0), 12), np.arange(12) % 2
    masks = tuple(Exclusion(sample=str(row), feature="7") for row in np.flatnonzero(treated))
    logs[treated == 1, 8] = np.nan
    q = standard(logs, exclusions=masks, group=treated).tables["compare"]["q"]
    assert q["8"] < 1e-3
    assert not q["7"] < 0.5


def test_a_peak_that_one_batch_lacks_is_no_difference_between_uneven_groups():
    batch, treated = np.arange(80) // 40, (np.arange(80) % 4 == 0) != (np.arange(80) >= 40)
    logs = features(np.random.default_rng(0), 80)
    logs[batch == 1, :30] = np.nan
    table = standard(logs, group=treated, batch=batch).tables["compare"][:30]
    assert table["q"].min() > 0.05 and abs(table["log2_fc"].mean()) < 0.06


def test_a_compound_that_appears_only_after_treatment_is_an_interaction():
    treated, late = np.arange(24) % 2, np.arange(24) // 12
    logs = features(np.random.default_rng(0), 24)
    logs[treated * late == 0, 0] = np.nan
    logs[treated == 0, 1] = np.nan  # at both times, so it is a difference between groups
    study = log_study(logs, group=treated, time=late, subject=np.arange(24) % 12)
    table = run(study, TimeCourse()).tables["time_course"]
    assert table["q"]["f0"] < 1e-3 and table["log2_fc"]["f0"] > 1
    assert not table["q"]["f1"] < 0.5


def test_one_sample_more_or_less_changes_the_result_a_little():
    rng, treated = np.random.default_rng(0), np.arange(24) % 2
    logs = features(rng, 24) + rng.normal(size=(24, 2)) @ rng.normal(0, 0.2, (2, 300))
    logs[:, :60] += 0.5 * treated[:, None]
    t = [standard(logs[:n], group=treated[:n]).tables["compare"]["statistic"] for n in range(6, 25)]
    assert np.diff(t, axis=0).std(1).max() < 0.8


def test_the_result_says_what_was_allowed_for_and_nothing_else():
    plain = run(log_study(noise(8, 5), group=np.arange(8) % 2), Compare())
    assert "The test allowed for unequal variances." in plain.summary()
    logs = features(np.random.default_rng(0), 16)
    logs[0, :20] = np.nan
    columns = {"group": np.arange(16) % 2, "subject": np.arange(16) // 2, "order": range(16)}
    found = standard(logs, **columns, batch=np.arange(16) // 8).analyses[0].result
    for term in ("subject", "batches", "drift", "detection limit", "features share", "normaliz"):
        assert term in found.remark
    assert found.remark in found.sentence
