"""What the preset reports is what the curves gave."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import metabodesk as md
from metabodesk.core.steps.quantify.calibrate import Calibrate
from metabodesk.core.study.amounts import Nominal
from metabodesk.core.study.study import Origin
from tests.core.steps.quantify.panels import LEVELS, panel
from tests.core.steps.tables import after, study_of

PRESET = md.Recipe.preset("targeted")


def plates(**more):
    """Each plate has its own pool, of 20 or 40, and a control of 10."""
    types = ["calibrant"] * 6 + ["control"] + ["qc", "sample"] * 6
    true = np.concatenate(
        [
            [*LEVELS, 10, *np.c_[pool + 0.1 * np.arange(6), 21 + np.arange(6)].flat]
            for pool in (20, 40)
        ]
    )
    known = np.where(np.isin(types * 2, ("calibrant", "control")), true, np.nan)
    values = {"Drug": true * np.repeat([100, 150], 19)} | {k: f(true) for k, f in more.items()}
    sheet = {"type": types * 2, "batch": np.repeat([1, 2], 19), "order": range(38)}
    return study_of(values, concentration=known, **sheet), true


def test_pools_do_not_move_what_a_curve_gave_but_correct_a_compound_without_one():
    study, true = plates(Other=lambda true: np.where(true > 0, 1e4 / true, 0))
    found = md.run(study, PRESET).study
    np.testing.assert_allclose(found.linear()[:, 0], true)
    pools = found.linear(found.types == "qc")[:, 1]
    assert pools.max() / pools.min() < 1.1


def test_controls_are_judged_on_the_corrected_values_that_are_reported():
    steps = (
        replace(step, correct_calibrated=True) if step.kind == "auto_correct" else step
        for step in PRESET.steps
    )
    result = md.run(plates()[0], replace(PRESET, steps=tuple(steps)))
    reported = result.study.linear(result.study.types == "control")[:, 0]
    assert (np.abs(reported - 10) > 2).all()
    np.testing.assert_allclose(result.tables["quantification_control_values"]["found"], reported)
    assert result.tables["quantification_controls"]["status"].tolist() == ["fail"]


def test_rare_compounds_are_reported_and_no_concentration_is_invented(tmp_path):
    rare, common = [np.nan] * 15 + [7], [*np.linspace(5, 20, 16)]
    standard = np.r_[[1000] * 7, np.nan, [1000] * 14, 1000]
    amounts = {"Rare": rare, "Common": common, "Absent": [np.nan] * 16}
    study = study_of(
        {name: 100 * np.r_[0.01, LEVELS, cells] for name, cells in amounts.items()}
        | {"Common D4": standard, "Rare D4": [1000] * 23, "Absent D4": [1000] * 23},
        type=["blank"] + ["calibrant"] * 6 + ["sample"] * 16,
        group=[""] * 7 + ["a", "b"] * 8,
        concentration=[np.nan, *LEVELS] + [np.nan] * 16,
    )
    result = md.run(study, PRESET)
    assert np.isnan(result.study.to_frame().loc["s7", "Common"])
    assert [done.status.value for done in result.analyses] == ["done"] * 3
    md.write_results(result, tmp_path)
    found = pd.read_csv(tmp_path / "normalized.csv", index_col=0).iloc[6:]
    np.testing.assert_allclose(found, np.c_[rare, [np.nan, *common[1:]], [np.nan] * 16])
    outside = pd.read_csv(tmp_path / "outside_limits.csv").query("feature == 'Rare'")
    assert outside["where"].tolist() == ["below the LOD"] * 15
    md.write_workbook(result, tmp_path / "w.xlsx")
    sheet = pd.read_excel(tmp_path / "w.xlsx", "Features", header=2, index_col=0, engine="calamine")
    assert sheet.loc["Rare", ["s8", "s22"]].tolist() == ["< LOD", pytest.approx(7)]
    assert pd.isna(sheet.loc["Common", "s7"])


def test_a_limit_is_converted_from_the_unit_in_its_header():
    limits = {"LLOQ (µg/mL)": [0.005, np.nan], "ULOQ (pg/mL)": [20_000, np.nan]}
    study = after(panel([3, 7, 30], limits), Calibrate()).study
    assert study.features.loc["Drug", ["lloq", "uloq"]].tolist() == [5, 20]
    assert study.origin[6:, 0].tolist() == [Origin.BELOW_LLOQ, Origin.MEASURED, Origin.ABOVE_ULOQ]
    with pytest.raises(md.MetaboDeskError, match="µM, which cannot be converted to the ng/mL"):
        after(panel([3], {"ULOQ (µM)": [1, np.nan]}), Calibrate())


@pytest.mark.parametrize(
    ("columns", "factors", "unused"),
    [
        ({"DF": [10, 5]}, [10, 5], ""),
        ({"Dil": [10, 1]}, [10, 1], ""),
        ({"Dilution": [10, 1]}, [10, 1], ""),
        ({"Dilution": [100, 50]}, [1, 1], "'Dilution'"),
        ({"Dilution": [0.1, 1]}, [1, 1], "'Dilution'"),
        ({"DF": ["1:10", "1"]}, [1, 1], "'DF'"),
        ({"dilution_factor": [2, 2], "DF": [3, 3]}, [2, 2], "'DF'"),
        (
            {"Weight (mg)": [20, 40], "Body weight": [20, 30], "Vol.": [5, 5]},
            [1, 1],
            "'Weight (mg)'",
        ),
        ({"Sample weight (mg)": [20, 40], "extract_volume": [200, 200]}, [10, 5], ""),
    ],
)
def test_a_column_of_amounts_is_used_or_named(columns, factors, unused):
    result = after(panel([10, 10], **columns), Calibrate())
    np.testing.assert_allclose(result.study.values[6:, 0] / 10, factors)
    if unused:
        assert f": {unused}. " in result.warnings["columns_unused"]
    else:
        assert "columns_unused" not in result.warnings


def named(names, types):
    values = pd.DataFrame({"Drug": np.arange(len(names)) + 1.0}, names)
    levels = pd.DataFrame({f"nominal Cal{n}": [n] for n in (1, 2, 11)}, ["Drug"])
    return md.Study.from_frames(values, pd.DataFrame({"type": types}, names), levels)


def test_replicates_find_their_level():
    study = named(["Cal1_1", "Cal1_2.d", "Cal2", "cal 2-rep2", "Cal11_1"], "calibrant")
    assert Nominal.of(study).values[:, 0].tolist() == [1, 1, 2, 2, 11]


def test_levels_that_match_no_calibrant_are_named_and_no_control_is_judged():
    study = named(
        ["A", "B", "LQC_1", "LQC_2", "s"], ["calibrant"] * 2 + ["control"] * 2 + ["sample"]
    )
    summary = md.run(study, PRESET).summary()
    assert "No calibrant (A and B) is named like a level" in summary
    assert "control level" not in summary and "No compound has been quantified" in summary
