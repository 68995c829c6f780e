import numpy as np
import pytest

from metabodesk.core.analyses.quality.outliers import Outliers
from metabodesk.core.recipe.edits import Exclusion
from tests.core.analyses.quality.runs import analyse, clean_run
from tests.support import real_study, run


def suggested(result):
    table = result.tables["outliers"]
    return table["evidence"][table["suggested"] == "yes"].to_dict()


def test_clean_runs_of_any_size_have_none():
    for seed in range(12):
        logs, sheet = clean_run(seed, stretches=1 + seed)
        assert not suggested(analyse(logs, sheet, Outliers()))


@pytest.mark.parametrize("alike", [True, False])
def test_many_outliers_do_not_hide_each_other(alike):
    logs, sheet = clean_run()
    odd = sheet.index[sheet["type"] == "sample"][::5]
    logs.loc[odd] += np.random.default_rng(1).normal(0, 1, (1 if alike else len(odd), 150))
    result = analyse(logs, sheet, Outliers())
    assert set(suggested(result)) == set(odd)
    assert len(result.study.samples) == len(sheet)


def test_a_sample_far_along_a_common_direction_shows_in_t2():
    logs, sheet = clean_run()
    samples = logs[sheet["type"] == "sample"]
    _, sizes, directions = np.linalg.svd(samples - samples.mean(), full_matrices=False)
    logs.loc["s3"] = samples.mean() + 10 * sizes[0] / np.sqrt(len(samples)) * directions[0]
    found = suggested(analyse(logs, sheet, Outliers()))
    assert list(found) == ["s3"]
    assert "T²" in found["s3"]


def test_signal_and_gaps_are_evidence():
    logs, sheet = clean_run()
    logs.loc["s3"] -= 3
    logs.loc["s4", logs.columns[:45]] = np.nan
    found = suggested(analyse(logs, sheet, Outliers()))
    assert set(found) == {"s3", "s4"}
    assert "total signal" in found["s3"]
    assert found["s4"] == "30% more of the features missing than usual"


def test_a_qc_unlike_its_neighbours_is_found_amid_steep_drift():
    logs, sheet = clean_run()
    logs = logs.sub(1.2 * ((sheet["order"] - 1) % 41 / 40) ** 3, axis=0)
    logs.loc["q21"] += np.random.default_rng(1).normal(0, 0.6, 150)
    found = suggested(analyse(logs, sheet, Outliers()))
    assert [name for name, why in found.items() if "neighbouring QCs" in why] == ["q21"]


def test_a_small_group_that_truly_differs_is_spared():
    logs, sheet = clean_run()
    rare = sheet.index[sheet["type"] == "sample"][::11]
    logs.loc[rare] += np.random.default_rng(1).normal(0, 1, 150)
    assert set(suggested(analyse(logs, sheet, Outliers()))) == set(rare)
    sheet.loc[rare, "group"] = "rare"
    assert not suggested(analyse(logs, sheet, Outliers()))


def test_a_sample_is_never_suggested_for_resembling_the_other_group():
    logs, sheet = clean_run()
    logs[sheet["group"] == "b"] += np.random.default_rng(1).normal(0, 1, 150)
    sheet.loc["s3", "group"] = "a"
    assert not suggested(analyse(logs, sheet, Outliers()))


def test_one_wild_feature_makes_no_outlier():
    logs, sheet = clean_run()
    logs["drug"] = np.random.default_rng(1).normal(2, 0.3, len(logs))
    logs.loc["s3", "drug"] += 14
    assert not suggested(analyse(logs, sheet, Outliers()))


def test_an_excluded_outlier_is_not_suggested_again():
    logs, sheet = clean_run()
    logs.loc["s3"] -= 6
    assert not suggested(analyse(logs, sheet, Outliers(), exclusions=(Exclusion(sample="s3"),)))


def test_finds_the_nearly_empty_urine_sample_in_sacurine():
    assert "HU_neg_096_b2" in suggested(run(real_study("sacurine"), Outliers()))


def test_the_good_injections_are_not_the_outliers_of_a_run_that_is_mostly_dead():
    logs, sheet = clean_run(batches=1)
    logs[12:] -= 6
    assert set(suggested(analyse(logs, sheet, Outliers()))) == set(logs.index[12:])
