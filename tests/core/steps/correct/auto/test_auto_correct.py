"""What the automatic correction removes, on simulated runs whose truth is known."""

import numpy as np
import pytest

import metabodesk as md
from metabodesk.core.engine.cache import Cache
from metabodesk.core.recipe.context import Context
from metabodesk.core.steps.correct.auto import auto_correct
from metabodesk.core.steps.correct.auto.auto_correct import AutoCorrect
from metabodesk.core.steps.correct.drift import Drift
from tests.core.steps.correct.auto.auto_runs import auto, biology, with_injection_error
from tests.core.steps.correct.runs import NOISE, correct, simulated, spread
from tests.core.tolerances import FLOAT32_LOG
from tests.support import real_study


@pytest.mark.parametrize("gaps", [0, 0.15])
def test_drift_is_removed_down_to_the_noise(gaps):
    logs, sheet = simulated(gaps=gaps)
    corrected = auto(logs, sheet)[0]
    assert spread(logs, sheet, "sample") > 4 * NOISE
    assert 0.9 * NOISE < spread(corrected, sheet, "sample") < 1.3 * NOISE


def test_samples_come_closer_to_their_true_values_than_by_a_spline():
    logs, sheet = simulated(features=200)
    truth = biology(logs, sheet, 0.3)
    logs = with_injection_error(logs) + truth
    ours, result = auto(logs, sheet)
    spline = correct("qc_rsc", logs, sheet)[0]
    assert spread(ours - truth, sheet, "sample") < 0.65 * spread(spline - truth, sheet, "sample")
    assert "factor model" in result.sentence


def test_features_keep_their_scale_and_their_gaps():
    logs, sheet = simulated(gaps=0.1)
    corrected = auto(with_injection_error(logs), sheet)[0]
    np.testing.assert_array_equal(np.isfinite(corrected), logs.notna())
    qcs = sheet["type"] == "qc"
    np.testing.assert_allclose(corrected[qcs].median(), logs[qcs].median(), atol=0.25)


@pytest.mark.parametrize("base", [2, 10])
def test_logged_input_gives_the_same_intensities(base):
    logs, sheet = simulated(gaps=0.05)
    logs = with_injection_error(logs)
    logged = md.Study.from_frames(logs / np.log2(base), sheet, log_base=base)
    corrected = AutoCorrect().run(logged, Context()).study
    assert corrected.scale == logged.scale
    np.testing.assert_allclose(corrected.log2(), auto(logs, sheet)[0], rtol=0, atol=FLOAT32_LOG)


def test_imputed_cells_take_no_part():
    logs, sheet = simulated(gaps=0.1)
    gappy = md.Study.from_frames(2**logs, sheet)
    filled = gappy.with_values(
        np.nan_to_num(gappy.values, nan=1.0), origin=3 * logs.isna().to_numpy(np.uint8)
    )
    corrected = AutoCorrect().run(filled, Context()).study.to_frame().where(logs.notna())
    np.testing.assert_allclose(np.log2(corrected), auto(logs, sheet)[0])


def test_the_drift_plot_gets_the_curve_that_was_removed():
    logs, sheet = simulated()
    corrected, result = auto(logs, sheet, injection_error=False)
    drift = result.diagnostic(Drift)
    np.testing.assert_allclose(
        logs - drift.curve + drift.level, corrected, rtol=0, atol=FLOAT32_LOG
    )


def test_excluding_a_study_sample_reuses_the_fit_to_the_qcs(monkeypatch):
    logs, sheet = simulated()
    study, context = md.Study.from_frames(2**logs, sheet), Context(recall=Cache().recall)
    fewer = study.excluding(np.arange(len(logs)) == 1)
    fresh = AutoCorrect().run(fewer, Context()).study.values
    AutoCorrect().run(study, context)
    monkeypatch.setattr(auto_correct, "fit_qcs", None)
    np.testing.assert_array_equal(AutoCorrect().run(fewer, context).study.values, fresh)


def test_real_references_agree_better_where_a_spline_does_harm():
    """On this study, pmp's QC-RSC takes the references from 38% to 51%."""
    study = real_study("udn")
    values = AutoCorrect().run(study, Context()).study.to_frame()[study.rows("reference")]
    assert (values.std() / values.mean()).median() < 0.345
