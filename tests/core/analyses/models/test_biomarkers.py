import numpy as np
import pandas as pd
import pytest

import metabodesk as md
from metabodesk.core.analyses.models.biomarkers import Roc
from metabodesk.core.analyses.univariate.compare import Compare
from metabodesk.core.recipe.catalogue import step_kinds
from tests.model_support import fixture, fixture_study, frames, logged, simulated
from tests.support import run


def test_agrees_with_proc():
    table, expected = run(fixture_study(), Roc()).tables["roc"], fixture("proc")
    table["cut_off"] = np.log2(table["cut_off"])
    np.testing.assert_allclose(table[expected.columns], expected, atol=1e-9)
    assert table["higher_in"].iloc[:2].tolist() == ["treated", "control"]


def test_the_interval_covers_the_true_area():
    values, sheet = frames((12, 12), features=1500)
    values.iloc[12:] *= 2.0 ** (1.2816 * np.sqrt(2 * 1.01))  # a true AUC of 0.9
    table = run(logged(values, sheet), Roc()).tables["roc"]
    assert 0.93 < ((table["auc_low"] < 0.9) & (table["auc_high"] > 0.9)).mean() < 0.995


def test_measuring_each_subject_again_does_not_narrow_the_interval():
    values, sheet = frames(effect=1)
    sheet["subject"] = sheet.index
    twice = (pd.concat([table, table.add_suffix("b", axis=0)]) for table in (values, sheet))
    pd.testing.assert_series_equal(
        run(logged(*twice), Roc()).tables["roc"]["auc_se"],
        run(logged(values, sheet), Roc()).tables["roc"]["auc_se"],
    )


def test_guessed_values_and_scaling_do_not_count():
    study, steps = md.Study.from_frames(*frames(effect=1, gaps=0.2)), step_kinds()
    processed = run(study, steps["impute_knn"](), steps["scale"](), Roc())
    pd.testing.assert_frame_equal(processed.tables["roc"], run(study, Roc()).tables["roc"])


def test_a_reference_that_is_listed_alone_stands_against_the_rest():
    result = run(simulated(5, 6, 7), Roc(groups=("g0",)))
    assert result.tables["roc"][["controls", "cases"]].iloc[0].tolist() == [5, 13]
    assert result.analyses[0].result.outcome.startswith("g1 + g2 (cases) / g0")


def test_a_constant_feature_has_no_cut_off():
    values, sheet = frames()
    found = run(logged(values.assign(f00=8.0), sheet), Roc()).tables["roc"].loc["f00"]
    assert found["auc"] == pytest.approx(0.5)
    assert found[["cut_off", "higher_in"]].isna().all()


def test_a_high_area_that_comes_from_drift_is_no_hit():
    rng, late = np.random.default_rng(0), np.arange(40) // 20
    logs = 16 + rng.normal(0, 0.2, (40, 200)) + rng.normal(0, 0.06, (40, 200)).cumsum(0)
    logs[:, 0] += 3 * late
    sheet = pd.DataFrame({"group": late, "order": range(40)})
    tables = run(md.Study.from_frames(pd.DataFrame(2**logs), sheet), Roc(), Compare()).tables
    assert (tables["roc"]["auc_low"] > 0.5).sum() > 50
    assert tables["roc"].query("q <= 0.05").index.tolist() == ["0"]
    pd.testing.assert_series_equal(tables["roc"]["q"], tables["compare"]["q"])


def test_the_warnings_of_the_test_are_passed_on():
    values, sheet = frames(repeats=2)
    values["copy"], sheet["time"] = values["f00"], np.resize(["early", "late"], len(sheet))
    assert {"roc.copies", "roc.over_time"} <= run(logged(values, sheet), Roc()).warnings.keys()
