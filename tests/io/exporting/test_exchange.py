import numpy as np
import pandas as pd
import pytest

import metabodesk as md
from metabodesk.io.exporting.other_tools import EXPORT_LAYOUTS, write_layout
from tests.support import small_frames


@pytest.mark.parametrize("layout", EXPORT_LAYOUTS)
def test_our_reader_takes_each_layout_back(layout, tmp_path):
    values, sheet = small_frames()
    names = {"sample03": '=odd, "one"', "sample04": "-20°C"}
    values = values.rename(index=names, columns={"f00": "+H adduct", "f01": "@5 min"})
    sheet = sheet.rename(index=names).replace({"control": "-drug", "treated": "+drug"})
    study = md.Study.from_frames(values, sheet)
    logged = md.run(study, md.Recipe.from_toml('[[step]]\nkind = "log"')).processed.study
    again = md.read(*write_layout(logged, layout, tmp_path / "out"))

    pd.testing.assert_frame_equal(again.to_frame(), study.to_frame(), rtol=1e-12)
    assert again.types.tolist() == study.types.tolist()
    samples = study.study_rows
    assert again.labels("group")[samples].tolist() == study.labels("group")[samples].tolist()
    if layout != "metaboanalyst":
        assert again.labels("batch").tolist() == study.labels("batch").tolist()
        np.testing.assert_array_equal(again.position, study.position)
