from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import metabodesk as md
from metabodesk.core.recipe.edits import Exclusion, Keep
from metabodesk.core.steps.filter.blank import FilterBlank, blank_ratio
from metabodesk.core.steps.filter.missing import FilterMissing
from metabodesk.core.steps.filter.qc import FilterQc
from metabodesk.core.steps.filter.variance import FilterVariance
from metabodesk.core.steps.impute.constant import ImputeMin
from metabodesk.core.steps.transform.log import Log
from metabodesk.core.steps.transform.scaling import Scaling
from metabodesk.core.study.study import Origin
from tests.core.steps.tables import after, kept, study_of, with_gaps

NA = np.nan


def with_blanks():
    return study_of(
        {
            "real": [100] * 30 + [10, 10],
            "background": [100] * 30 + [40, 60],
            "clean": [100] * 30 + [NA, NA],
            "marker": [500] * 2 + [10] * 28 + [10, 10],
            "alanine-d4": [100] * 32,
        },
        type=["sample"] * 30 + ["blank"] * 2,
        group=["rare"] * 2 + ["common"] * 28 + [None] * 2,
    )


def test_background_goes_but_standards_and_the_marker_of_a_small_group_stay():
    result = after(with_blanks(), FilterBlank())
    assert result.removed_features == {"background": "ratio to blanks is 2, under 3"}
    assert result.outcome == "1 feature removed, 1 standard kept"


def test_a_removed_feature_can_be_kept_by_hand():
    assert "background" in kept(with_blanks(), FilterBlank(), keeps=(Keep(feature="background"),))


def test_a_masked_blank_value_is_unknown_rather_than_zero():
    masked = after(with_blanks(), exclusions=(Exclusion(sample="s31", feature="background"),))
    assert blank_ratio(masked.study)[1] == 2.5


def patchy():
    seen = {
        "everywhere": "1111111111",
        "one group": "1111000000",
        "scattered": "1100011000",
        "most": "1111011110",
        "rare": "1000010000",
        "single": "1000000000",
    }
    values = {name: [5 if c == "1" else NA for c in cells] for name, cells in seen.items()}
    return values, ["a"] * 5 + ["b"] * 5


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("blind", ["everywhere", "one group", "scattered", "most"]),
        ("any_group", ["everywhere", "one group", "most"]),
        ("all_groups", ["everywhere", "most"]),
        ("overall", ["everywhere", "most"]),
    ],
)
def test_each_rule_keeps_what_reaches_eighty_percent(rule, expected):
    values, group = patchy()
    assert kept(study_of(values, group=group), FilterMissing(rule=rule)) == expected
    assert FilterMissing(rule=rule).outcome_columns == (("group",) if "group" in rule else ())


def test_without_groups_a_fifth_of_the_samples_is_enough_and_many_gaps_are_warned_of():
    result = after(study_of(patchy()[0]), FilterMissing())
    assert list(result.removed_features) == ["single"]
    assert "20% of the study samples" in result.sentence
    assert "peak picker" in result.warnings["many_gaps"]


@pytest.mark.parametrize("small", [3, 5, 7, 15])
def test_the_blind_rule_keeps_all_that_the_modified_rule_keeps(small):
    values = with_gaps(np.ones((small + 20, 300)), np.random.default_rng(small), 0.4)
    study = study_of(values, group=["a"] * small + ["b"] * 20)
    assert set(kept(study, FilterMissing(rule="any_group"))) <= set(kept(study, FilterMissing()))


def test_zeros_and_imputed_values_are_no_detections():
    values, group = patchy()
    zeros = study_of({k: np.nan_to_num(v) for k, v in values.items()}, keep_zeros=True, group=group)
    assert "rare" not in kept(zeros, FilterMissing())
    assert "rare" not in kept(study_of(values, group=group), ImputeMin(), Log(), FilterMissing())


def test_gap_filled_values_can_be_discounted_by_cell_or_by_the_fill_share():
    study = study_of(np.ones((10, 3)), {"detected_before_filling": [1, NA, 0.1]})
    origin = study.origin.copy()
    origin[1:, 1] = Origin.GAP_FILLED
    study = replace(study, origin=origin)
    assert kept(study, FilterMissing()) == ["0", "1", "2"]
    assert kept(study, FilterMissing(count_gap_filled=False)) == ["0"]


def with_qcs():
    wide = [20, 60, 100, 140, 180]
    return study_of(
        {
            "precise": [98, 99, 100, 101, 102, *wide],
            "noisy": [40, 70, 100, 130, 160, *wide],
            "one bad QC": [98, 99, 100, 101, 1, *wide],
            "flat": [90, 95, 100, 105, 110] * 2,
            "rare": [100, NA, NA, NA, NA, *wide],
        },
        {"flag": ["theirs"] * 5},
        type=["qc"] * 5 + ["sample"] * 5,
    )


@pytest.mark.parametrize(
    ("settings", "removed"),
    [
        ({}, ["noisy"]),
        ({"robust": False}, ["noisy", "one bad QC"]),
        ({"max_d_ratio": 80, "max_rsd": None}, ["flat"]),
        ({"min_detection": 67}, ["noisy", "rare"]),
    ],
)
def test_each_qc_limit_removes_its_own(settings, removed):
    assert list(after(with_qcs(), FilterQc(**settings)).removed_features) == removed


def test_qc_figures_agree_with_scipy_even_after_log_and_scaling():
    qcs, samples = np.split(with_qcs().values[:, :4], 2)
    for robust in (True, False):
        step = FilterQc(max_d_ratio=1000, robust=robust)
        rsd, d_ratio = after(with_qcs(), Log(), Scaling(), step).diagnostics[0].criteria
        spread = stats.median_abs_deviation if robust else stats.tstd
        expected = 1.4826 * spread(qcs) / np.median(qcs, 0) if robust else spread(qcs) / qcs.mean(0)
        np.testing.assert_allclose(rsd.figures[:4], 100 * expected)
        np.testing.assert_allclose(d_ratio.figures[:4], 100 * spread(qcs) / spread(samples))


def test_a_feature_too_rare_to_judge_is_flagged_without_touching_the_users_columns():
    features = after(with_qcs(), FilterQc()).study.features
    assert features["qc_flag"].dropna().to_dict() == {
        "rare": "precision unknown",
        "one bad QC": "QC RSD over 30% because of one QC: s4",
    }
    assert set(features["flag"]) == {"theirs"}


def test_technical_replicates_stand_in_for_qcs():
    values = {"good": [10, 11, 50, 52, 90, 88], "bad": [10, 30, 50, 20, 90, 200]}
    study = study_of(values, subject=list("aabbcc"))
    assert kept(study, FilterQc(repeats="replicates")) == ["good"]
    with pytest.raises(md.MetaboDeskError, match="No QC injections"):
        after(study, FilterQc())


def test_a_filter_never_empties_the_table():
    study = study_of({"noisy": [1, 50, 100]}, type=["qc"] * 3)
    with pytest.raises(md.MetaboDeskError, match="No feature would pass"):
        after(study, FilterQc())
    assert kept(study, FilterQc(optional=True)) == ["noisy"]


@pytest.mark.parametrize(
    ("measure", "figure"),
    [
        ("iqr", lambda x: stats.iqr(np.log(x), axis=0)),
        ("sd", lambda x: np.log(x).std(0)),
        ("intensity", lambda x: np.median(x, 0)),
    ],
)
def test_the_lowest_quarter_goes(measure, figure):
    values = np.random.default_rng(0).lognormal(8, 1, (15, 20))
    removed = after(study_of(values), FilterVariance(measure=measure, lowest=25)).removed_features
    assert set(map(int, removed)) == set(np.argsort(figure(values))[:5])


def test_constant_features_go_but_one_that_varies_by_its_gaps_stays():
    values = {"a": [5] * 6, "b": [7] * 6, "c": [1, 2, 3, 4, 5, 6], "marker": [9, 9, 9, NA, NA, NA]}
    assert kept(study_of(values), FilterVariance()) == ["c", "marker"]


def with_bad_qcs():
    steady = [98, 99, 100, 100, 101, 102, 103]
    qcs = {
        "good": [*steady, 97],
        "spike": [*steady, 900],
        "dropout": [2, *steady],
        "also_spike": [*steady, 500],
        "two_spikes": [900, *steady[1:], 900],
        "noisy": [20, 50, 80, 110, 140, 170, 200, 230],
    }
    table = {name: [*values, 10, 100, 1000] for name, values in qcs.items()}
    return study_of(table, type=["qc"] * 8 + ["sample"] * 3)


@pytest.mark.parametrize(("robust", "form"), [(True, "robust "), (False, "")])
def test_reasons_name_the_form_of_the_rsd_and_of_the_d_ratio(robust, form):
    study, values = with_bad_qcs(), np.arange(20, 231, 30)
    rsd = stats.variation(values, ddof=1)
    if robust:
        rsd = stats.median_abs_deviation(values, scale="normal") / np.median(values)
    reason = after(study, FilterQc(robust=robust)).removed_features["noisy"]
    assert reason == f"{form}QC RSD is {100 * rsd:.4g}%, over 30%"
    by_ratio = after(study, FilterQc(robust=robust, max_rsd=None, max_d_ratio=10))
    assert by_ratio.removed_features["noisy"].startswith(f"{form}D-ratio is ")


def test_a_kept_feature_that_one_qc_spoils_is_flagged_with_that_qc():
    result = after(with_bad_qcs(), FilterQc())
    assert result.study.features["qc_flag"].dropna().to_dict() == {
        "spike": "QC RSD over 30% because of one QC: s7",
        "dropout": "QC RSD over 30% because of one QC: s0",
        "also_spike": "QC RSD over 30% because of one QC: s7",
        "two_spikes": "QC RSD over 30%, not from a single QC",
    }
    assert (
        "4 features. In 3, one QC is the cause (most often s7)" in result.warnings["high_plain_rsd"]
    )
    without = after(with_bad_qcs(), FilterQc(), exclusions=(Exclusion(sample="s7"),))
    assert (
        "2 features. In 2, one QC is the cause (most often s0)"
        in without.warnings["high_plain_rsd"]
    )
    assert not after(with_bad_qcs(), FilterQc(robust=False)).warnings
