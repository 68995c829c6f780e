"""Appending a batch changes nothing that is known of an injection."""

import numpy as np
import pandas as pd
import pytest

import metabodesk as md
from metabodesk.core.steps.quantify.calibrate import Calibrate
from metabodesk.io.project.update.append import append_batch
from metabodesk.io.project.update.feature_matching import Tolerances

LEVELS = np.array([1.0, 2, 5, 10, 20])
RECIPE = md.Recipe(steps=(Calibrate(),))


def batch(number, lot=1, table=None, features=(), **columns):
    """Five calibrants, named alike in every batch, and a sample of 7 nM."""
    names = [f"Cal{n}.d" for n in range(5)] + [f"s{number}"]
    values = pd.DataFrame(
        {"Drug": np.r_[lot * LEVELS, 7] * (100 + 37 * number), "ISTD": 9.0}, names
    )
    sheet = pd.DataFrame({"type": ["calibrant"] * 5 + ["sample"], **columns}, names)
    described = pd.DataFrame(dict(features), values.columns)
    if table:
        unit, size = table
        described["concentration_unit"] = [unit, ""]
        for n, level in enumerate(LEVELS):
            described[f"nominal Cal{n}"] = [lot * level / size, np.nan]
    return md.Study.from_frames(values, sheet, described)


def column(header, size=1):
    return {header: [*LEVELS / size, np.nan]}


def of_sample(header, cell):
    return {header: [None] * 5 + [cell]}


def appended(study, *batches):
    for new in batches:
        study = append_batch(study, RECIPE, new, Tolerances()).study
    return study


def concentrations(study):
    result = md.run(study, RECIPE)
    assert not {"no_nominal", "run_curve"} & set(result.warnings)
    return result.study.linear(result.study.types == "sample")[:, 0]


NANOMOLAR = {"table": ("nM", 1)}


@pytest.mark.parametrize("first", [NANOMOLAR, column("Concentration (nM)")])
@pytest.mark.parametrize(
    "later",
    [NANOMOLAR, {"lot": 2, "table": ("µmol/L", 1000)}, column("Concentration (µM)", 1000)],
)
def test_each_batch_keeps_its_nominals(first, later, tmp_path):
    study = appended(batch(1, **first), batch(2, **later), batch(3, lot=3, **NANOMOLAR))
    md.save_project(md.Project(study, RECIPE), tmp_path / "p.mdesk")
    np.testing.assert_allclose(concentrations(md.read(tmp_path / "p.mdesk")), [7, 7, 7])


def test_a_batch_without_nominals_has_the_levels_of_the_study():
    np.testing.assert_allclose(concentrations(appended(batch(1, **NANOMOLAR), batch(2))), [7, 7])


def test_a_batch_keeps_its_nominals_as_part_of_an_assay():
    both = md.combine(a=batch(1, **NANOMOLAR), b=batch(1, **NANOMOLAR))
    both = append_batch(both, RECIPE, batch(2, lot=2, **NANOMOLAR), Tolerances(), "a").study
    np.testing.assert_allclose(concentrations(both), [7, 7])


def test_factors_and_amounts_may_have_other_headers_and_units():
    first = of_sample("Dilution factor", 10) | of_sample("Sample amount (mg)", 10)
    later = (
        of_sample("DF", 2) | of_sample("sample_amount", 0.02) | of_sample("sample_amount_unit", "g")
    )
    study = appended(
        batch(1, **NANOMOLAR, **first, **of_sample("extract_volume", 100)),
        batch(2, **NANOMOLAR, **later, **of_sample("Final volume (mL)", 0.4)),
    )
    np.testing.assert_allclose(concentrations(study), [7 * 10 * 100 / 10, 7 * 2 * 400 / 20])


@pytest.mark.parametrize(
    ("later", "message"),
    [
        ({"table": ("ng/mL", 1)}, "in nM in the study, and in ng/mL"),
        ({"table": ("", 1000)}, "in no stated unit in the new batch"),
        (of_sample("Sample amount (µL)", 5), "is in mg"),
        ({"features": {"Conc (nM)": [np.nan, 2]}}, "another concentration of ISTD"),
    ],
)
def test_what_cannot_be_kept_is_refused(later, message):
    known = {"features": {"Conc (nM)": [np.nan, 1]}, **of_sample("Sample amount (mg)", 10)}
    with pytest.raises(md.MetaboDeskError, match=message):
        appended(batch(1, **NANOMOLAR, **known), batch(2, **later))
