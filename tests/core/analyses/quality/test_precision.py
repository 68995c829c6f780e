import numpy as np
import pandas as pd
from scipy.stats import median_abs_deviation, variation

import metabodesk as md
from metabodesk.core.analyses.quality.precision import Precision
from metabodesk.core.analyses.quality.verdict import Quality
from metabodesk.core.recipe.catalogue import step_kinds
from tests.core.analyses.quality.runs import analyse, clean_run
from tests.support import run


def steps(*kinds):
    return [step_kinds()[kind]() for kind in kinds]


def test_figures_follow_their_definitions():
    logs, sheet = clean_run()
    sheet.loc[["s2", "s7", "s12", "s17"], ["type", "group"]] = ["reference", None]
    table = analyse(logs, sheet, Precision()).tables["precision"]
    qcs, samples, references = (
        2 ** logs[sheet["type"] == t] for t in ("qc", "sample", "reference")
    )
    expected = {
        "qc_rsd": variation(qcs, ddof=1),
        "qc_rsd_robust": 1.4826 * median_abs_deviation(qcs) / qcs.median(),
        "reference_rsd": variation(references, ddof=1),
        "d_ratio": qcs.std() / samples.std(),
        "d_ratio_robust": median_abs_deviation(qcs) / median_abs_deviation(samples),
    }
    for name, values in expected.items():
        np.testing.assert_allclose(table[f"{name}_raw"], 100 * values)


def test_imputed_values_count_neither_as_detected_nor_as_precise():
    logs, sheet = clean_run()
    logs.loc[sheet["batch"] == 1, "f0"] = np.nan
    bare, filled = (
        analyse(logs, sheet, *steps("normalize_pqn", *later), Precision()).tables["precision"]
        for later in ((), ("impute_knn", "log", "scale"))
    )
    assert filled.loc["f0", "detected"] == 50
    np.testing.assert_allclose(filled["qc_rsd"], bare["qc_rsd"])


def test_drift_ranks_above_noise_and_one_failed_qc():
    logs, sheet = clean_run()
    logs["f0"] += sheet["order"] / 60
    logs["f1"] += np.resize([0.5, -0.5, 0.1], len(logs))
    logs.loc["q21", "f2"] -= 10
    drift = analyse(logs, sheet, Precision()).tables["precision"]["drift_raw"]
    assert drift["f0"] > 20
    assert drift.drop("f0").max() < 8


def test_removing_bad_features_is_not_passed_off_as_an_improvement():
    logs, sheet = clean_run()
    logs.iloc[:, :100] += np.random.default_rng(1).normal(0, 2, (len(logs), 100))
    result = analyse(logs, sheet, *steps("filter_qc", "qc_rsc"), Quality())
    sentences = result.tables["quality_verdict"]["sentence"]
    raw = 100 * np.median(
        variation(2 ** logs.loc[sheet["type"] == "qc", result.study.features.index], ddof=1)
    )
    assert f"(raw {raw:.1f}%)" in sentences["qc_rsd"]
    assert "most_removed" in sentences


def test_features_that_a_step_sums_are_judged_as_they_were_measured():
    logs, sheet = clean_run()
    classes = pd.DataFrame({"class": np.resize(["PC", "TG"], 150)}, logs.columns)
    study = md.Study.from_frames(2**logs, sheet, classes)
    plain, summed = (
        run(study, *steps("normalize_pqn", *later), Quality()).tables["quality_verdict"]["sentence"]
        for later in ((), ("sum_features",))
    )
    assert summed["qc_rsd"] == plain["qc_rsd"]
    assert "most_removed" not in summed
