import json

import numpy as np
import pandas as pd
import pytest

import metabodesk as md
from tests.support import REAL_STUDIES, SHARED, real_study, shared, study_files

CASES = sorted(path.parent.name for path in SHARED.glob("exports/*/expected.json"))


@pytest.mark.parametrize("case", CASES or ["none"])
def test_a_real_export_gives_the_figures_read_independently(case):
    expected = json.loads(shared("exports", case, "expected.json").read_text("utf-8"))
    files = [shared("exports", case, name) for name in expected["files"]]
    study = md.read(*files)
    samples = study.samples
    assert len(samples) == expected["n_samples"]
    assert samples.index[0] == expected["first_sample"]
    assert samples.index[-1] in (expected["last_sample"], expected["last_sample"] + "_4")
    assert ("order" in samples, "batch" in samples) == (
        expected["has_order"],
        expected["has_batch"],
    )
    assert {kind: (samples["type"] == kind).sum() for kind in expected["roles"]} == expected[
        "roles"
    ]
    if expected["n_features"] is None:  # a sequence
        return
    assert len(study.features) == expected["n_features"]
    assert np.isnan(study.values).sum() == expected["n_missing"] + expected["n_zero"]
    assert np.nansum(study.values) == pytest.approx(expected["sum"], rel=1e-9)
    if "group" in samples:
        assert md.run(study, md.Recipe.preset("standard")).study.values.size


@pytest.mark.parametrize("name", REAL_STUDIES)
def test_a_real_study_reads_as_pandas_reads_it(name):
    table, sheet = study_files(name)
    expected = pd.read_csv(table, index_col=0).replace(0, np.nan)
    study = real_study(name)
    np.testing.assert_array_equal(study.values, expected)
    assert list(study.features.index) == list(expected.columns.str.strip())
    assert list(study.types) == list(pd.read_csv(sheet, index_col=0).loc[expected.index, "type"])
