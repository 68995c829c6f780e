import json

import numpy as np
import pandas as pd
import pytest

import metabodesk as md
from metabodesk.core.study.metadata import as_text
from metabodesk.io.name_matching import base_name, without_extension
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


SIGNED = sorted(
    path.parent.name
    for path in SHARED.glob("imports/real/*/expected.json")
    if not path.parent.name.startswith(("lab-", "core-"))
)


@pytest.mark.parametrize("case", SIGNED or ["none"])
def test_a_vendors_export_has_the_cells_read_independently(case):
    expected = json.loads(shared("imports", "real", case, "expected.json").read_text("utf-8"))
    study = md.read(*(shared("imports", "real", case, name) for name in expected["files"]))
    assert study.values.shape == (expected["n_samples"], expected["n_features"])
    names = study.samples.get("Sample Bar Code", study.samples.index.to_series()).map(as_text)
    stems = [without_extension(base_name(name)) for name in names]
    for sample, feature, value in expected["cells"]:
        row = stems.index(without_extension(base_name(sample)))
        place = feature if isinstance(feature, int) else study.features.index.get_loc(feature)
        assert study.values[row, place] == pytest.approx(value, rel=1e-6)
